"""Everything that does not move, as each module meets it: pads, obstacles and the bounds."""

from collections.abc import Iterator
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.arena.obstacles import Near, nearer_copies, within_reach
from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.arena.space import is_clear_of, pad_piece
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import Death
from rktbtl_jax.physics.cluster import Flight, Press, inverse_time_of_impact, pressed
from rktbtl_jax.physics.vector import Vec, clamp
from rktbtl_jax.speed.fusion import one_loop


class Touch(NamedTuple):
    press: Press
    harm: Array  # the `Death` that it would be for a core
    label: Array  # of an obstacle that it touches, or 0


def allowed_depth(params: Physics) -> Array:
    """Return how deep a module may sink. It is shallow, so none is squeezed between two others."""
    return jnp.minimum(params.allowed_overlap, params.hull_radius / 3)


def is_near_a_solid(point: Vec, reach: Array, scene: Scene | None, params: Physics) -> Array:
    obstacles = nearer_copies(scene, point.x, params) if scene else ()
    return ~is_clear_of(
        [pad_piece(jnp.where(point.x < 0, -1, 1), params), *obstacles], point, reach
    )


def inverse_time_to_solids(
    flight: Flight, seat: int, scene: Scene | None, params: Physics
) -> Array:
    """Return `inverse_time_of_impact` for each module and the solids around it."""
    depth, (start, shift) = allowed_depth(params), flight
    margin, half_height = params.hull_radius - depth, params.arena_height / 2

    def to_a_bound(place: Array, step: Array, half: Array) -> Array:
        return abs(step) / jnp.maximum(
            half - margin - jnp.where(step < 0, -place, place), depth / 2
        )

    inverse_time = jnp.maximum(
        to_a_bound(start.x, shift.x, params.arena_half_width),
        to_a_bound(start.y - half_height, shift.y, half_height),
    )
    for _, piece in _solids(start.x + shift.x / 2, seat, scene, params):
        own = inverse_time_of_impact(flight, piece.line, piece.radius + margin)
        inverse_time = one_loop(jnp.maximum)(inverse_time, jnp.where(piece.is_solid, own, 0))
    return inverse_time


def touch_of(places: Vec, velocity: Vec, seat: int, scene: Scene | None, params: Physics) -> Touch:
    """Return how the solids touch these modules. The bounds do harm at any speed."""
    radius = params.hull_radius
    inside = Vec(
        clamp(places.x, params.arena_half_width - radius),
        jnp.clip(places.y, radius, params.arena_height - radius),
    )
    push = inside - places
    depth = jnp.maximum(abs(push.x), abs(push.y))
    harm = jnp.where(push.x != 0, Death.WALL.value, Death.NONE.value)
    harm = jnp.where(push.y < 0, Death.CEILING.value, harm)
    harm = jnp.where(push.y > 0, Death.GROUND.value, harm)
    touch = Touch(Press(push, depth, depth), harm, jnp.int32(0))
    for label, piece in _solids(places.x, seat, scene, params):
        away, reach = piece.line.offset_of(places), piece.radius + radius
        away = Vec(jnp.where(piece.is_solid, away.x, 2 * reach), away.y)
        press, is_hard = pressed(away, reach, velocity, params.crush_speed)
        cause = jnp.where(label == 0, Death.PAD.value, Death.OBSTACLE.value)
        touch = Touch(
            touch.press.plus(press),
            jnp.where(is_hard, cause, touch.harm),
            jnp.where(press.depth > touch.press.depth, label, touch.label),
        )
    return touch


def _solids(x: Array, seat: int, scene: Scene | None, params: Physics) -> Iterator[Near]:
    yield Near(jnp.int32(0), pad_piece(jnp.where(x < 0, -1, 1), params))
    if scene:
        yield from within_reach(scene, x, seat, params)
