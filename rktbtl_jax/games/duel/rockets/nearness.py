"""Whether any rockets might touch anything in a tick. In most ticks that is quickly ruled out."""

import functools
import itertools
import operator
from collections.abc import Sequence

from jax import Array

from rktbtl_jax.games.duel.arena.obstacles import within_reach
from rktbtl_jax.games.duel.arena.scene import Piece, Scene
from rktbtl_jax.games.duel.bodies import Vehicle, hull_shape, nearer_pad, pad_shape
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.body import Body
from rktbtl_jax.physics.sweep import Swept
from rktbtl_jax.speed.fusion import one_loop, stored


def may_touch(
    before: Sequence[Vehicle], moved: Sequence[Vehicle], scene: Scene | None, params: Physics
) -> Array:
    """Return false only if no hull overlaps another, a pad or an obstacle during its move."""
    starts, ends = ([vehicle.body for vehicle in each] for each in (before, moved))
    seats = range(len(moved))
    hulls = [Swept.of(starts[seat], ends[seat], hull_shape(params)) for seat in seats]
    are_near = [_near_a_pad(hulls[seat], ends[seat], params) for seat in seats]
    for a, b in itertools.combinations(seats, 2):
        are_near[a] |= hulls[a].may_meet(hulls[b])
    if scene and scene.obstacles:
        # One that crosses the centre may also meet the obstacles of the half that it has left.
        for seat in seats:
            are_near[seat] |= (starts[seat].position.x < 0) != (ends[seat].position.x < 0)
        hulls, are_near = stored((hulls, are_near))
        reached = (within_reach(scene, ends[seat].position.x, seat, params) for seat in seats)
        for near in zip(*reached, strict=True):
            are_near = _or_near(are_near, hulls, [piece for _, piece in near])
    return functools.reduce(operator.or_, are_near)


def _near_a_pad(hull: Swept, end: Body, params: Physics) -> Array:
    pad, shape = nearer_pad(end, params), pad_shape(params)
    return hull.may_meet_fixed(shape.centreline(pad.position, pad.up), shape.radius)


@one_loop
def _or_near(
    are_near: Sequence[Array], hulls: Sequence[Swept], pieces: Sequence[Piece]
) -> list[Array]:
    return [
        is_near | (piece.is_solid & hull.may_meet_fixed(piece.line, piece.radius))
        for is_near, hull, piece in zip(are_near, hulls, pieces, strict=True)
    ]
