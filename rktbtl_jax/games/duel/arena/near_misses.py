"""A cheap bound on which missiles can burst in a tick, so that a batch can skip all the others."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.arena.feature import Turn
from rktbtl_jax.games.duel.arena.obstacles import folded
from rktbtl_jax.games.duel.arena.scene import Piece
from rktbtl_jax.games.duel.arena.space import FAR, pad_piece, reach_of
from rktbtl_jax.games.duel.arena.weapons import Missile
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import SEATS
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.fusion import one_loop

_SPARE = 0.002  # metres, so that rounding hides nothing


class _Box(NamedTuple):
    """The bounding box of a capsule."""

    axis: Vec
    middle: Vec  # along that axis, and across it
    half_size: Vec

    @staticmethod
    @one_loop
    def around(piece: Piece) -> "_Box":
        line, width = piece.line, jnp.where(piece.is_solid, piece.radius, -FAR)
        return _Box(line.axis, line.origin.seen_along(line.axis), Vec(line.high + width, width))

    def gap_to(self, point: Vec) -> Array:
        """Return a lower bound on the gap between this box's capsule and a point."""
        away = point.seen_along(self.axis) - self.middle
        return jnp.maximum(abs(away.x) - self.half_size.x, abs(away.y) - self.half_size.y)


def near_misses(turn: Turn, params: Physics) -> list[Array]:
    """Return a flag for each missile, seat 0's first. It is false only if that one met nothing."""
    boxes = [_Box.around(piece) for piece in folded(turn.scene, params)]
    return [
        _room(missile, seat, boxes, turn, params) < _SPARE
        for seat in SEATS
        for missile in turn.scene.missiles[seat]
    ]


@one_loop
@functools.partial(jax.jit, static_argnums=1)
def _room(
    missile: Missile, owner: int, boxes: Sequence[_Box], turn: Turn, params: Physics
) -> Array:
    """Return a number that is positive only if the missile is clear of everything.

    A loop over floats is faster than one over flags.
    """
    start, shift = missile.last_flight(params)
    middle, pad = start + shift * 0.5, pad_piece(1, params)
    point = Vec(abs(middle.x), middle.y)
    to_pad = point - pad.line.origin
    gaps = [box.gap_to(point) for box in boxes] + [
        jnp.maximum(abs(to_pad.x) - pad.line.high, abs(to_pad.y)) - pad.radius,
        point.y,
        params.arena_half_width - point.x,
        params.missiles.range - abs(middle.x - missile.launch_x),
    ]
    room = functools.reduce(jnp.minimum, gaps) - (abs(shift.x) + abs(shift.y)) / 2
    for seat, vehicle in enumerate(turn.before):
        away, closing = start - vehicle.body.position, shift - turn.move_of(seat)
        approach = jnp.where(away.dot(closing) < 0, abs(closing.x) + abs(closing.y), 0)
        spare = away.squared_length() - (reach_of(vehicle, params) + approach) ** 2
        room = jnp.minimum(
            room, jnp.where(missile.has_left, spare, FAR) if seat == owner else spare
        )
    return jnp.where(
        turn.playing & missile.flies, jnp.where(turn.tick < missile.ends, room, 0), FAR
    )
