"""Holding an arena that a user has laid out to the promises that a drawn one keeps."""

import functools

import jax
import numpy as np
from jax import Array

from rktbtl_jax.games.duel.arena.drawing import overlaps
from rktbtl_jax.games.duel.arena.placing import Placed, laid_out
from rktbtl_jax.games.duel.arena.reach import is_playable
from rktbtl_jax.games.duel.arena.space import reserved
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.util.trees import is_traced

_RESERVED = "a start", "a pad, or the room to land on it"


def terrain_fault(params: Physics) -> str | None:
    """Return why this terrain is refused, in any match of a batch.

    Traced values cannot be checked.
    """
    terrain = params.arena and params.arena.terrain
    if not terrain or is_traced(params):
        return None
    if not np.any(terrain.weights, axis=0).all():
        return "terrain needs a weight above 0 for some kind: to have none, set it false"
    if not (layout := terrain.obstacles.layout):
        return None
    with jax.core.eval_context():  # even while a caller is being traced
        clashes, is_open = jax.device_get(_faults(params, layout))
    width, height = map(np.min, jax.device_get((params.arena_half_width, params.arena_height)))
    for index, placed in enumerate(layout):
        what = f"obstacle {index + 1}, the {placed.kind} at ({placed.x:g}, {placed.y:g}),"
        if abs(placed.x) > width or placed.y > height:
            return f"{what} is outside the arena"
        for place, clash in zip(_RESERVED, clashes[index], strict=True):
            if clash.any():
                return f"{what} is too near {place}"
    if not is_open.all():
        return "these obstacles leave a rocket no way from its start to both pads"
    return None


@functools.partial(jax.jit, static_argnames="layout")
@usual_promotion()
def _faults(params: Physics, layout: tuple[Placed, ...]) -> tuple[list[list[Array]], Array]:
    if params.shape:
        return jax.vmap(lambda each: _faults(each, layout))(params)
    placed = [laid_out(each) for each in layout]
    clashes = [
        [
            overlaps(each.piece(1), zone) | overlaps(each.piece(-1), zone)
            for zone in reserved(params)
        ]
        for each in placed
    ]
    return clashes, is_playable([each.piece(side) for each in placed for side in (1, -1)], params)
