"""Terrain: obstacles that stand from the start. Debris wears down, and hazard zones kill."""

import functools
import operator
from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.record import number, part
from rktbtl_jax.games.duel.arena.drawing import terrain_of
from rktbtl_jax.games.duel.arena.feature import Feature, Hit, Turn
from rktbtl_jax.games.duel.arena.observation import (
    ArenaObservation,
    Nearest,
    nearest_fields,
    seat_fields,
)
from rktbtl_jax.games.duel.arena.obstacles import Near, within_reach
from rktbtl_jax.games.duel.arena.placing import Obstacles
from rktbtl_jax.games.duel.arena.scene import Kind, Obstacle, Scene
from rktbtl_jax.games.duel.arena.space import is_about_within, is_clear_of
from rktbtl_jax.games.duel.bodies import Vehicle, killed
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import SEATS, Death
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.fusion import ZERO, one_loop
from rktbtl_jax.speed.sparing import where_needed


class _Wear(NamedTuple):
    """All that terrain can change."""

    deaths: Sequence[Array]  # by seat
    health: tuple[Array, ...]
    integrities: Sequence[tuple[Array, Array]]  # of each obstacle's right and left copy


class Terrain(Feature, field_kind="terrain parameter"):
    walls: Array = number(0.5, "", 0, 100, "weight of walls in the draw")
    pillars: Array = number(0.2, "", 0, 100, "weight of pillars")
    debris: Array = number(0.2, "", 0, 100, "weight of debris")
    hazards: Array = number(0.1, "", 0, 100, "weight of hazard zones")
    size: Array = number(1.0, "", 0.1, 100, "multiplies the sizes of drawn obstacles")
    hit_points: Array = number(6.0, "m/s", 0.01, 1e6, "of debris; a hit takes its closing speed")
    dent_speed: Array = number(1.0, "m/s", 0, 1e6, "this much of each hit does no damage")
    hazard_time: Array = number(2.0, "s", 0.001, 1e6, "inside hazard zones, in all, that kills")
    obstacles: Obstacles = part(Obstacles.of, 4)

    @property
    def weights(self) -> list[Array]:
        """The weight of each kind of obstacle in the draw, in the order of `Kind`."""
        return [self.walls, self.pillars, self.debris, self.hazards]

    def start(self, scene: Scene, params: Physics) -> Scene:
        health = (jnp.float32(1),) * len(SEATS)
        return scene._replace(terrain=terrain_of(scene, self, params), health=health)

    def act(self, turn: Turn, params: Physics) -> Turn:
        wear = _Wear(
            [vehicle.rocket.death for vehicle in turn.vehicles],
            turn.scene.health,
            [(each.right, each.left) for each in turn.scene.terrain],
        )
        wear = where_needed(
            _may_wear(turn, self), _worn, (turn, self, params), wear, harmless=True, chunk=64
        )
        pairs = zip(turn.scene.terrain, wear.integrities, strict=True)
        terrain = tuple(each._replace(right=right, left=left) for each, (right, left) in pairs)
        return turn._replace(
            vehicles=[
                v.with_rocket(death=d) for v, d in zip(turn.vehicles, wear.deaths, strict=True)
            ],
            scene=turn.scene._replace(terrain=terrain, health=wear.health),
        )


@one_loop
def _may_wear(turn: Turn, terrain: Terrain) -> Array:
    """Return false only if nothing was hit hard, and no rocket is in a hazard zone."""
    may_wear = functools.reduce(operator.or_, (hit.speed > terrain.dent_speed for hit in turn.hits))
    for each in turn.scene.terrain:
        reach = jnp.where(each.kind == Kind.HAZARD.value, each.half_length + each.radius, 0)
        for vehicle in turn.vehicles:
            may_wear |= is_about_within(vehicle.body.position, Vec(each.x, each.y), reach)
    return turn.playing & may_wear


def _worn(turn: Turn, terrain: Terrain, params: Physics) -> _Wear:
    scene, worn = turn.scene._replace(transients=()), []
    for seat, vehicle in enumerate(turn.vehicles):
        near = within_reach(scene, vehicle.body.position.x, seat, params)
        worn.append(
            _worn_by_hazards(vehicle, scene.health[seat], near, turn.playing, terrain, params)
        )
    hits = [Hit(jnp.where(turn.playing, label, 0), speed) for label, speed in turn.hits]
    return _Wear(
        [vehicle.rocket.death for vehicle, _ in worn],
        tuple(health for _, health in worn),
        [_dented(each, index, hits, terrain) for index, each in enumerate(scene.terrain)],
    )


@one_loop
def _dented(
    obstacle: Obstacle, index: int, hits: Sequence[Hit], terrain: Terrain
) -> tuple[Array, Array]:
    def left_of(integrity: Array, side: int) -> Array:
        damage = ZERO
        for label, speed in hits:
            is_this = jnp.where(obstacle.x == 0, abs(label), side * label) == index + 1
            damage += jnp.where(is_this, jnp.maximum(speed - terrain.dent_speed, 0), 0)
        damage *= obstacle.kind == Kind.DEBRIS.value
        return jnp.maximum(integrity - damage / terrain.hit_points, 0)

    return left_of(obstacle.right, 1), left_of(obstacle.left, -1)


@one_loop
def _worn_by_hazards(
    vehicle: Vehicle,
    health: Array,
    near: Sequence[Near],
    playing: Array,
    terrain: Terrain,
    params: Physics,
) -> tuple[Vehicle, Array]:
    """A living rocket loses health for as long as its centre of mass is inside any zone."""
    zones = [piece._replace(integrity=piece.is_hazard) for _, piece in near]
    is_inside = playing & vehicle.rocket.alive & ~is_clear_of(zones, vehicle.body.position, 0)
    wear = params.dt / terrain.hazard_time
    # Less than half a tick's wear is left only by rounding.
    dies = is_inside & (health < 1.5 * wear)
    health = jnp.where(dies, 0, jnp.where(is_inside, health - wear, health))
    return vehicle._replace(rocket=killed(vehicle.rocket, dies, Death.HAZARD)), health


def _nearest_solid(surroundings: ArenaObservation) -> Nearest:
    return surroundings.nearest_of(surroundings.obstacles, lambda piece: piece.is_solid)


def _nearest_hazard(surroundings: ArenaObservation) -> Nearest:
    terrain = surroundings.obstacles[
        : len(surroundings.obstacles) - len(surroundings.scene.transients)
    ]
    return surroundings.nearest_of(terrain, lambda piece: piece.is_hazard)


SOLID_FIELDS = nearest_fields(
    "solid", "solid obstacle", _nearest_solid, "integrity", "1 if whole; 0 is gone"
)
HAZARD_FIELDS = nearest_fields("hazard", "hazard zone", _nearest_hazard)
HEALTH_FIELDS = seat_fields(
    "health", 1, "", "from 1 to 0, as hazards and missiles wear it", usual=1
)
