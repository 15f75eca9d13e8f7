"""Obstacles that come and go: a mirrored pair, and one on the centre line."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.chance import Uniforms, between
from rktbtl_jax.core.record import number
from rktbtl_jax.games.duel.arena.chance import Purpose, ticks_in, uniforms_for
from rktbtl_jax.games.duel.arena.feature import Feature, Turn
from rktbtl_jax.games.duel.arena.observation import ArenaObservation, Nearest, nearest_fields
from rktbtl_jax.games.duel.arena.scene import Kind, Obstacle, Scene, absent
from rktbtl_jax.games.duel.arena.space import (
    centre_lane,
    clearance,
    is_clear_of,
    is_open,
    reserved,
)
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.body import Body
from rktbtl_jax.physics.vector import Vec, direction
from rktbtl_jax.speed.fusion import one_loop
from rktbtl_jax.speed.sparing import where_needed
from rktbtl_jax.util.trees import select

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
        scene = turn.scene
        are_due = [turn.playing & (turn.tick >= each.due) for each in scene.transients]
        given = scene, [vehicle.body for vehicle in turn.vehicles], are_due, turn.tick, self, params
        is_due = functools.reduce(operator.or_, are_due)
        slots = where_needed(
            is_due, _come_and_go, given, scene.transients, harmless=True, chunk=128
        )
        return turn._replace(scene=scene._replace(transients=_crumbled(slots, turn, self, params)))


def _come_and_go(
    scene: Scene, bodies: Sequence[Body], are_due: Sequence[Array], *others: Any
) -> tuple[Transient, ...]:
    slots = list(scene.transients)
    for slot, is_due in enumerate(are_due):
        slots[slot] = _come_or_go(slot, scene, bodies, is_due, *others)
        scene = scene._replace(transients=tuple(slots))
    return scene.transients


@one_loop
def _come_or_go(
    slot: int,
    scene: Scene,
    bodies: Sequence[Body],
    is_due: Array,
    tick: Array,
    feature: Transients,
    params: Physics,
) -> Transient:
    """Let a transient appear or expire. An empty slot that is due tries one place on each tick."""
    (obstacle, due), uniforms = scene.transients[slot], uniforms_for(PURPOSES[slot], scene, tick)
    stands = obstacle.right > 0
    fresh = _candidate(uniforms, PURPOSES[slot] is Purpose.TRANSIENT_CENTRE, params)
    appears, vanishes = ~stands & is_due & _has_room(fresh, scene, params), stands & is_due
    for body in bodies:
        appears &= _keeps_away(fresh, body, feature)

    life = ticks_in(feature.lifetime * between(uniforms, 0.75, 1.25), params)
    due = jnp.where(appears, tick + life, due)
    due = jnp.where(vanishes, tick + _pause(uniforms, feature, params), due)
    obstacle = select(appears, fresh, obstacle)
    return Transient(_with_integrity(obstacle, jnp.where(vanishes, 0, obstacle.right)), due)


@one_loop
def _crumbled(
    slots: Sequence[Transient], turn: Turn, feature: Transients, params: Physics
) -> tuple[Transient, ...]:
    def crumbled(obstacle: Obstacle, due: Array) -> Transient:
        left = jnp.clip((due - turn.tick) * params.dt / feature.crumbling, 0, 1)
        crumbles = turn.playing & (obstacle.right > 0)
        return Transient(_with_integrity(obstacle, jnp.where(crumbles, left, obstacle.right)), due)

    return tuple(crumbled(*slot) for slot in slots)


def _with_integrity(obstacle: Obstacle, integrity: Array) -> Obstacle:
    return obstacle._replace(right=integrity, left=integrity)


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
    has_room = is_open(middle, reach + 2 * clearance(params), scene, params)
    has_room &= is_clear_of(reserved(params), middle, reach)
    for jar in scene.supply.jars if scene.supply else ():
        is_apart = (Vec(jar.x, jar.y) - middle).squared_length() >= (reach + clearance(params)) ** 2
        has_room &= is_apart | ~(jar.right | jar.left)
    return has_room


def _keeps_away(fresh: Obstacle, body: Body, feature: Transients) -> Array:
    position = body.position
    distance = (Vec(abs(position.x), position.y) - Vec(fresh.x, fresh.y)).length()
    berth = feature.berth + feature.warning * body.velocity.length()
    return distance >= fresh.half_length + fresh.radius + berth


def _nearest_transient(surroundings: ArenaObservation) -> Nearest:
    transients = surroundings.obstacles[
        len(surroundings.obstacles) - len(surroundings.scene.transients) :
    ]
    return surroundings.nearest_of(transients, lambda piece: piece.stands)


TRANSIENT_FIELDS = nearest_fields(
    "transient", "transient", _nearest_transient, "integrity", "falls as it crumbles"
)
