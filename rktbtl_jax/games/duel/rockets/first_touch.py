"""The end of stage 1: a move that would run deep into anything solid stops at first touch."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.arena.obstacles import as_body, within_reach
from rktbtl_jax.games.duel.arena.scene import Piece, Scene
from rktbtl_jax.games.duel.bodies import Dropped, Vehicle, hull_shape, nearer_pad, pad_shape
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.body import Body
from rktbtl_jax.physics.sweep import Path, share_to_drop, taken_back
from rktbtl_jax.speed.fusion import in_turn, one_loop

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
    moves = [
        _meet_pad(start.body, end.body, params) for start, end in zip(before, moved, strict=True)
    ]
    if scene:
        near = (within_reach(scene, _halfway(move), s, params) for s, move in enumerate(moves))
        pieces = [tuple(piece for _, piece in by_seat) for by_seat in zip(*near, strict=True)]
        paths = [move.path for move in moves]
        meet = functools.partial(_meet_obstacles, paths, params)
        moves = list(map(_Move, paths, in_turn(meet, [move.past_pad for move in moves], pieces)))
    pairs = itertools.combinations(range(len(moves)), 2)
    past_hulls = {(a, b): _meet_hull(moves[a], moves[b], params) for a, b in pairs}

    def stopped(seat: int) -> Vehicle:
        own = [past for pair, past in past_hulls.items() if seat in pair] or [jnp.float32(0)]
        past_hull = functools.reduce(jnp.maximum, own)
        return Vehicle(moved[seat].rocket, _stop(moved[seat].body, moves[seat], past_hull))

    dropped = Dropped([move.past_pad for move in moves], past_hulls)
    return list(map(stopped, range(len(moves)))), dropped


@one_loop
def _meet_pad(start: Body, end: Body, params: Physics) -> _Move:
    path, pad = Path.between(start, end), Path.at_rest(nearer_pad(start, params))
    past_pad = share_to_drop(
        path, hull_shape(params), pad, pad_shape(params), params.allowed_overlap, _PAD_MOMENTS
    )
    return _Move(path, past_pad)


@one_loop
@jax.jit
def _meet_obstacles(
    paths: Sequence[Path], params: Physics, pasts: Sequence[Array], pieces: Sequence[Piece]
) -> list[Array]:
    """Find both rockets' first touch of an obstacle, at once, since XLA merges one-result loops."""

    def meet(path: Path, past: Array, piece: Piece) -> Array:
        solid, shape = as_body(piece)
        at_rest, hull = Path.at_rest(solid), hull_shape(params)
        own = share_to_drop(path, hull, at_rest, shape, params.allowed_overlap, _PAD_MOMENTS)
        return jnp.maximum(past, jnp.where(piece.is_solid, own, 0))

    return list(map(meet, paths, pasts, pieces))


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
