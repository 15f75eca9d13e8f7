"""Where there is room. The arena is symmetric, so the right half answers for both."""

import functools
from collections.abc import Iterable

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.arena.obstacles import nearer_copies
from rktbtl_jax.games.duel.arena.scene import Kind, Piece, Scene
from rktbtl_jax.games.duel.bodies import Vehicle, pad_centre, pad_shape
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.geometry import Segment
from rktbtl_jax.physics.vector import Vec

FAR = 1e9
_AMPLE = 1.01
_LANDING_ROOM = 3.4  # body heights over a deck


def clearance(params: Physics) -> Array:
    """Return the radius that a hull sweeps as it turns about its centre of mass, or the larger
    craft's.
    """
    if params.craft:
        return params.craft.reach * 2 * params.hull_radius
    return jnp.maximum(params.com, 1 - params.com) * params.height + params.hull_radius


def reach_of(vehicle: Vehicle, params: Physics) -> Array:
    """Return the distance from a vehicle's centre of mass to its farthest edge."""
    return vehicle.craft.reach if vehicle.craft else clearance(params)


def centre_lane(params: Physics) -> Array:
    """Return half the width that drawn obstacles leave free in the middle.

    It is wide enough that a hull is near at most one copy of an obstacle.

    At the default sizes and 80 m/s, a centreline is within 1.65 m of where it is at mid-tick.
    """
    return 1.25 * clearance(params)


def pad_piece(side: Array | int, params: Physics) -> Piece:
    shape = pad_shape(params)
    return _level(pad_centre(side * params.pad_x, params), shape.high, shape.radius)


def pieces_and_pads(scene: Scene, params: Physics) -> list[Piece]:
    return [*scene.pieces(), pad_piece(1, params), pad_piece(-1, params)]


def reserved(params: Physics) -> list[Piece]:
    """Return the spaces that stay free: around a start, and around a pad with room to land."""
    around_a_start = params.spawn_jitter * 2**0.5 + 1.5 * clearance(params)
    bottom, top = params.pad_y - params.hull_radius, params.deck_y + _LANDING_ROOM * params.height
    return [
        _level(Vec(params.pad_x, params.start_y), jnp.float32(0), around_a_start),
        _level(Vec(params.pad_x, (bottom + top) / 2), params.pad_width / 2, (top - bottom) / 2),
    ]


def gap_to(pieces: Iterable[Piece], point: Vec) -> Array:
    """Return the gap from a point to the nearest piece that stands. It is negative inside one."""
    gaps = (jnp.where(p.stands, p.line.offset_of(point).length() - p.radius, FAR) for p in pieces)
    return functools.reduce(jnp.minimum, gaps, jnp.float32(FAR))


def is_clear_of(pieces: Iterable[Piece], point: Vec, gap: Array | float) -> Array:
    """Return whether `gap_to` gives at least this much, which needs no square root."""
    is_clear = jnp.bool_(True)
    for piece in pieces:
        squared = piece.line.offset_of(point).squared_length()
        is_clear &= ~piece.stands | (squared >= (piece.radius + gap) ** 2)
    return is_clear


def is_about_within(point: Vec, centre: Vec, reach: Array) -> Array:
    """Return whether a point is within reach of `centre` or its mirror image, erring to true."""
    return (Vec(abs(point.x), point.y) - centre).squared_length() < _AMPLE * reach**2


def is_open(point: Vec, gap: Array, scene: Scene, params: Physics) -> Array:
    """Return whether a point of the right half is this far from every obstacle, pad and bound."""
    pieces = [*nearer_copies(scene, jnp.float32(0), params), pad_piece(1, params)]
    return is_clear_of(pieces, point, gap) & (gap_to_the_bounds(point, params) >= gap)


def gap_to_the_bounds(point: Vec, params: Physics) -> Array:
    to_floor_or_ceiling = jnp.minimum(point.y, params.arena_height - point.y)
    return jnp.minimum(params.arena_half_width - abs(point.x), to_floor_or_ceiling)


def _level(middle: Vec, half_length: Array, radius: Array) -> Piece:
    line = Segment(middle, Vec.of(1, 0), -half_length, half_length)
    return Piece(jnp.int32(Kind.WALL), line, radius, jnp.float32(1))
