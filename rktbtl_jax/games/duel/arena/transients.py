"""Obstacles that come and go: a mirrored pair, and one on the centre line."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.chance import Uniforms, between
from rktbtl_jax.core.record import number
from rktbtl_jax.games.duel.arena.chance import Purpose, ticks_in, uniforms_for
from rktbtl_jax.games.duel.arena.feature import Feature, Turn
from rktbtl_jax.games.duel.arena.scene import Kind, Obstacle, Scene, absent
from rktbtl_jax.games.duel.arena.senses import Nearest, Senses, nearest, nearest_fields
from rktbtl_jax.games.duel.arena.space import (
    centre_lane,
    clearance,
    gap_to,
    gap_to_the_bounds,
    pad_piece,
    reserved,
)
from rktbtl_jax.games.duel.bodies import Vehicle
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.vector import Vec, direction
from rktbtl_jax.speed.fusion import one_loop
from rktbtl_jax.trees import select

PURPOSES = Purpose.TRANSIENT_PAIR, Purpose.TRANSIENT_CENTRE
_SHORTEST, _LONGEST, _RADIUS = 1.2, 2.6, 0.4  # metres


class Transient(NamedTuple):
    obstacle: Obstacle
    due: Array  # int32: the tick on which it vanishes or, if gone, from which another may appear


class Transients(Feature, field_kind="transient parameter"):
    pause: Array = number(4.0, "s", 0, 1e6, "before the next may appear, give or take a half")
    lifetime: Array = number(8.0, "s", 0.001, 1e6, "that one stands, give or take a quarter")
    crumbling: Array = number(2.0, "s", 0.001, 1e6, "for the last of which it visibly crumbles")
    berth: Array = number(4.0, "m", 0, 1000, "none appears this near a rocket")
    warning: Array = number(0.5, "s", 0, 100, "nor within this much more flight at its speed")

    def start(self, scene: Scene, params: Physics) -> Scene:
        waits = (_pause(uniforms_for(purpose, scene, 0), self, params) for purpose in PURPOSES)
        return scene._replace(transients=tuple(Transient(absent(), wait) for wait in waits))

    def act(self, turn: Turn, params: Physics) -> Turn:
        scene, slots = turn.scene, list(turn.scene.transients)
        for slot in range(len(slots)):
            slots[slot] = _come_or_go(slot, scene, turn.vehicles, turn.tick, self, params)
            scene = scene._replace(transients=tuple(slots))
        return turn._replace(scene=scene)


@one_loop
def _come_or_go(
    slot: int,
    scene: Scene,
    vehicles: Sequence[Vehicle],
    tick: Array,
    feature: Transients,
    params: Physics,
) -> Transient:
    """An empty slot that is due tries one place on each tick."""
    (obstacle, due), uniforms = scene.transients[slot], uniforms_for(PURPOSES[slot], scene, tick)
    stands, is_due = obstacle.right > 0, tick >= due
    fresh = _candidate(uniforms, PURPOSES[slot] is Purpose.TRANSIENT_CENTRE, params)
    appears = ~stands & is_due & _has_room(fresh, scene, params)
    for vehicle in vehicles:
        appears &= _keeps_away(fresh, vehicle, feature)

    life = ticks_in(feature.lifetime * between(uniforms, 0.75, 1.25), params)
    due = jnp.where(appears, tick + life, due)
    integrity = jnp.clip((due - tick) * params.dt / feature.crumbling, 0, 1) * (stands | appears)
    due = jnp.where(stands & is_due, tick + _pause(uniforms, feature, params), due)
    obstacle = select(appears, fresh, obstacle)
    return Transient(obstacle._replace(right=integrity, left=integrity), due)


def _pause(uniforms: Uniforms, feature: Transients, params: Physics) -> Array:
    return ticks_in(feature.pause * between(uniforms, 0.5, 1.5), params)


def _candidate(uniforms: Uniforms, is_centred: bool, params: Physics) -> Obstacle:
    y = between(uniforms, params.pad_y, params.arena_height)
    half_length = between(uniforms, _SHORTEST, _LONGEST) / 2
    if is_centred:
        x, axis = jnp.float32(0), select(next(uniforms) < 0.5, Vec.of(1, 0), Vec.of(0, 1))
    else:
        x = between(uniforms, half_length + _RADIUS + centre_lane(params), params.arena_half_width)
        axis = direction(between(uniforms, -math.pi / 2, math.pi / 2))
    radius, whole = jnp.float32(_RADIUS), jnp.float32(1)
    return Obstacle(jnp.int32(Kind.TRANSIENT), x, y, axis, half_length, radius, whole, whole)


def _has_room(fresh: Obstacle, scene: Scene, params: Physics) -> Array:
    """A rocket can pass on every side of it, so it closes no route."""
    middle, reach = Vec(fresh.x, fresh.y), fresh.half_length + fresh.radius
    gap = gap_to([*scene.pieces(), pad_piece(1, params)], middle)
    gap = jnp.minimum(gap, gap_to_the_bounds(middle, params))
    has_room = (gap >= reach + 2 * clearance(params)) & (gap_to(reserved(params), middle) >= reach)
    for jar in scene.supply.jars if scene.supply else ():
        is_apart = (Vec(jar.x, jar.y) - middle).length() >= reach + clearance(params)
        has_room &= is_apart | ~(jar.right | jar.left)
    return has_room


def _keeps_away(fresh: Obstacle, vehicle: Vehicle, feature: Transients) -> Array:
    position = vehicle.body.position
    distance = (Vec(abs(position.x), position.y) - Vec(fresh.x, fresh.y)).length()
    berth = feature.berth + feature.warning * vehicle.body.velocity.length()
    return distance >= fresh.half_length + fresh.radius + berth


def _nearest_transient(senses: Senses) -> Nearest:
    pieces = senses.scene.pieces()[2 * len(senses.scene.terrain) :]
    return nearest([senses.candidate(piece, piece.stands) for piece in pieces])


TRANSIENT_FIELDS = nearest_fields(
    "transient", "transient", _nearest_transient, "integrity", "falls as it crumbles"
)
