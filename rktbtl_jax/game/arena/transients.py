"""Obstacles that come and go: a mirrored pair, and one on the centre line."""

import math
from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.arena.chance import Luck, Purpose, between, luck_for, ticks_in
from rktbtl_jax.game.arena.features import Transients
from rktbtl_jax.game.arena.scene import Kind, Obstacle, Scene, Transient
from rktbtl_jax.game.arena.space import (
    centre_lane,
    clearance,
    gap_to,
    gap_to_the_bounds,
    pad_piece,
    reserved,
)
from rktbtl_jax.game.arena.terrain import absent
from rktbtl_jax.game.bodies import Flyer
from rktbtl_jax.game.params import Params
from rktbtl_jax.physics.fusion import one_loop
from rktbtl_jax.physics.vector import Vec, direction, select

PURPOSES = Purpose.TRANSIENT_PAIR, Purpose.TRANSIENT_CENTRE
_SHORTEST, _LONGEST, _RADIUS = 1.2, 2.6, 0.4  # metres


def first_transients(scene: Scene, feature: Transients, params: Params) -> tuple[Transient, ...]:
    waits = (_pause(luck_for(purpose, scene, 0), feature, params) for purpose in PURPOSES)
    return tuple(Transient(absent(), wait) for wait in waits)


@one_loop
def come_or_go(
    slot: int,
    scene: Scene,
    flyers: Sequence[Flyer],
    tick: Array,
    feature: Transients,
    params: Params,
) -> Transient:
    """An empty slot that is due tries one place on each tick."""
    (obstacle, due), luck = scene.transients[slot], luck_for(PURPOSES[slot], scene, tick)
    stands, is_due = obstacle.right > 0, tick >= due
    fresh = _candidate(luck, PURPOSES[slot] is Purpose.TRANSIENT_CENTRE, params)
    appears = ~stands & is_due & _has_room(fresh, scene, params)
    for flyer in flyers:
        appears &= _keeps_away(fresh, flyer, feature)

    life = ticks_in(feature.lifetime * between(luck, 0.75, 1.25), params)
    due = jnp.where(appears, tick + life, due)
    integrity = jnp.clip((due - tick) * params.dt / feature.crumbling, 0, 1) * (stands | appears)
    due = jnp.where(stands & is_due, tick + _pause(luck, feature, params), due)
    obstacle = select(appears, fresh, obstacle)
    return Transient(obstacle._replace(right=integrity, left=integrity), due)


def _pause(luck: Luck, feature: Transients, params: Params) -> Array:
    return ticks_in(feature.pause * between(luck, 0.5, 1.5), params)


def _candidate(luck: Luck, is_centred: bool, params: Params) -> Obstacle:
    y, half_length = (
        between(luck, params.pad_y, params.arena_height),
        between(luck, _SHORTEST, _LONGEST) / 2,
    )
    if is_centred:
        x, axis = jnp.float32(0), select(next(luck) < 0.5, Vec.of(1, 0), Vec.of(0, 1))
    else:
        x = between(luck, half_length + _RADIUS + centre_lane(params), params.arena_half_width)
        axis = direction(between(luck, -math.pi / 2, math.pi / 2))
    radius, whole = jnp.float32(_RADIUS), jnp.float32(1)
    return Obstacle(jnp.int32(Kind.TRANSIENT), x, y, axis, half_length, radius, whole, whole)


def _has_room(fresh: Obstacle, scene: Scene, params: Params) -> Array:
    """A rocket can pass on every side of it, so it closes no route."""
    middle, reach = Vec(fresh.x, fresh.y), fresh.half_length + fresh.radius
    gap = gap_to([*scene.pieces(), pad_piece(1, params)], middle)
    gap = jnp.minimum(gap, gap_to_the_bounds(middle, params))
    has_room = (gap >= reach + 2 * clearance(params)) & (gap_to(reserved(params), middle) >= reach)
    for jar in scene.supply.jars if scene.supply else ():
        is_apart = (Vec(jar.x, jar.y) - middle).length() >= reach + clearance(params)
        has_room &= is_apart | ~(jar.right | jar.left)
    return has_room


def _keeps_away(fresh: Obstacle, flyer: Flyer, feature: Transients) -> Array:
    position = flyer.body.position
    distance = (Vec(abs(position.x), position.y) - Vec(fresh.x, fresh.y)).length()
    berth = feature.berth + feature.warning * flyer.body.velocity.length()
    return distance >= fresh.half_length + fresh.radius + berth
