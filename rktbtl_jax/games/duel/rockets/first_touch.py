"""The end of stage 1: a move that would run deep into anything solid stops at first touch."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.arena.obstacles import as_body, within_reach
from rktbtl_jax.games.duel.arena.scene import Piece, Scene
from rktbtl_jax.games.duel.bodies import Dropped, Vehicle, hull_shape, nearer_pad, pad_shape
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.body import Body
from rktbtl_jax.physics.sweep import Path, share_to_drop, taken_back
from rktbtl_jax.speed.fusion import one_loop

# The fewest moments that meet the sweep's guarantee at the default sizes, 80 m/s and 40 rad/s:
# a hull then closes on a pad by 1.99 m a tick (0.502 a moment is safe), and on a hull by 2.64
# (0.562 is safe).
_PAD_MOMENTS = 4
_HULL_MOMENTS = 5


class _Move(NamedTuple):
    path: Path
    past_pad: Array  # the share of it that lies past first touch with a pad or an obstacle


def stop_at_first_touch(
    before: Sequence[Vehicle], moved: Sequence[Vehicle], scene: Scene | None, params: Physics
) -> tuple[list[Vehicle], Dropped]:
    # Pads come first, so that a rocket which a pad has stopped is where the other one can hit it.
    a, b = (
        _meet_pad(start.body, end.body, params) for start, end in zip(before, moved, strict=True)
    )
    if scene:
        near = (
            within_reach(scene, _halfway(move), seat, params) for seat, move in enumerate((a, b))
        )
        for (_, by_a), (_, by_b) in zip(*near, strict=True):
            a, b = _meet_obstacles((a, b), (by_a, by_b), params)
    past_hull = _meet_hull(a, b, params)
    stopped = [
        Vehicle(vehicle.rocket, _stop(vehicle.body, move, past_hull))
        for vehicle, move in zip(moved, (a, b), strict=True)
    ]
    return stopped, Dropped([a.past_pad, b.past_pad], past_hull)


@one_loop
def _meet_pad(start: Body, end: Body, params: Physics) -> _Move:
    path, pad = Path.between(start, end), Path.at_rest(nearer_pad(start, params))
    past_pad = share_to_drop(
        path, hull_shape(params), pad, pad_shape(params), params.allowed_overlap, _PAD_MOMENTS
    )
    return _Move(path, past_pad)


@one_loop
def _meet_obstacles(
    moves: Sequence[_Move], pieces: Sequence[Piece], params: Physics
) -> list[_Move]:
    """One for each rocket. Together, since XLA merges loops that have a single result."""

    def meet(move: _Move, piece: Piece) -> _Move:
        solid, shape = as_body(piece)
        path, hull = Path.at_rest(solid), hull_shape(params)
        past = share_to_drop(move.path, hull, path, shape, params.allowed_overlap, _PAD_MOMENTS)
        return _Move(move.path, jnp.maximum(move.past_pad, jnp.where(piece.is_solid, past, 0)))

    return list(map(meet, moves, pieces))


def _halfway(move: _Move) -> Array:
    return move.path.start.position.x + move.path.shift.x / 2


@one_loop
def _meet_hull(a: _Move, b: _Move, params: Physics) -> Array:
    """The share of what the pads have left of both moves that lies past first touch."""
    hull = hull_shape(params)
    path_a, path_b = (move.path.shortened(move.past_pad) for move in (a, b))
    return share_to_drop(path_a, hull, path_b, hull, params.allowed_overlap, _HULL_MOMENTS)


@one_loop
def _stop(end: Body, move: _Move, past_hull: Array) -> Body:
    return taken_back(end, move.path, move.past_pad + (1 - move.past_pad) * past_hull)
