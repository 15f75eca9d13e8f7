"""Where there is room. The arena is symmetric, so the right half answers for both."""

import functools
from collections.abc import Iterable

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.arena.scene import Kind, Piece
from rktbtl_jax.games.duel.bodies import pad_centre, pad_shape
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.geometry import Segment
from rktbtl_jax.physics.vector import Vec

FAR = 1e9
_LANDING_ROOM = 3.4  # body heights over a deck


def clearance(params: Physics) -> Array:
    """The radius that a hull sweeps as it turns about its centre of mass, or the larger craft's."""
    if params.craft:
        return params.craft.reach * 2 * params.hull_radius
    return jnp.maximum(params.com, 1 - params.com) * params.height + params.hull_radius


def centre_lane(params: Physics) -> Array:
    """Half the width that drawn obstacles leave free, so that a hull is near one copy at most.

    At the default sizes and 80 m/s, a centreline is within 1.65 m of where it is at mid-tick.
    """
    return 1.25 * clearance(params)


def pad_piece(side: Array | int, params: Physics) -> Piece:
    shape = pad_shape(params)
    return _level(pad_centre(side * params.pad_x, params), shape.high, shape.radius)


def reserved(params: Physics) -> list[Piece]:
    """Around a start, and around a pad with the room to land on it."""
    around_a_start = params.spawn_jitter * 2**0.5 + 1.5 * clearance(params)
    bottom, top = params.pad_y - params.hull_radius, params.deck_y + _LANDING_ROOM * params.height
    return [
        _level(Vec(params.pad_x, params.start_y), jnp.float32(0), around_a_start),
        _level(Vec(params.pad_x, (bottom + top) / 2), params.pad_width / 2, (top - bottom) / 2),
    ]


def gap_to(pieces: Iterable[Piece], point: Vec) -> Array:
    """From a point to the nearest surface of those that stand. It is negative inside one."""
    gaps = (jnp.where(p.stands, p.line.offset_of(point).length() - p.radius, FAR) for p in pieces)
    return functools.reduce(jnp.minimum, gaps, jnp.float32(FAR))


def gap_to_the_bounds(point: Vec, params: Physics) -> Array:
    to_floor_or_ceiling = jnp.minimum(point.y, params.arena_height - point.y)
    return jnp.minimum(params.arena_half_width - abs(point.x), to_floor_or_ceiling)


def _level(middle: Vec, half_length: Array, radius: Array) -> Piece:
    line = Segment(middle, Vec.of(1, 0), -half_length, half_length)
    return Piece(jnp.int32(Kind.WALL), line, radius, jnp.float32(1))
