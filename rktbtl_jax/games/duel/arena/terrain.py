"""Terrain: obstacles that stand from the start. Debris wears down, and hazard zones kill."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.record import number, part
from rktbtl_jax.games.duel.arena.drawing import terrain_of
from rktbtl_jax.games.duel.arena.feature import Feature, Hit, Turn
from rktbtl_jax.games.duel.arena.obstacles import Near, within_reach
from rktbtl_jax.games.duel.arena.placing import Obstacles
from rktbtl_jax.games.duel.arena.scene import Kind, Obstacle, Scene
from rktbtl_jax.games.duel.arena.senses import Nearest, Senses, nearest, nearest_fields, seat_fields
from rktbtl_jax.games.duel.arena.space import gap_to
from rktbtl_jax.games.duel.bodies import Vehicle, killed
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import SEATS, Death
from rktbtl_jax.speed.fusion import ZERO, one_loop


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
        """In the order of `Kind`."""
        return [self.walls, self.pillars, self.debris, self.hazards]

    def start(self, scene: Scene, params: Physics) -> Scene:
        health = (jnp.float32(1),) * len(SEATS)
        return scene._replace(terrain=terrain_of(scene, self, params), health=health)

    def act(self, turn: Turn, params: Physics) -> Turn:
        vehicles, scene, health = list(turn.vehicles), turn.scene, list(turn.scene.health)
        for seat in SEATS:
            near = within_reach(scene, vehicles[seat].body.position.x, seat, params)
            vehicles[seat], health[seat] = _worn_by_hazards(
                vehicles[seat], health[seat], near, self, params
            )
        dented = tuple(_dented(o, index, turn.hits, self) for index, o in enumerate(scene.terrain))
        return turn._replace(
            vehicles=vehicles, scene=scene._replace(terrain=dented, health=tuple(health))
        )


@one_loop
def _dented(obstacle: Obstacle, index: int, hits: Sequence[Hit], terrain: Terrain) -> Obstacle:
    def left_of(integrity: Array, side: int) -> Array:
        damage = ZERO
        for label, speed in hits:
            is_this = jnp.where(obstacle.x == 0, abs(label), side * label) == index + 1
            damage += jnp.where(is_this, jnp.maximum(speed - terrain.dent_speed, 0), 0)
        damage *= obstacle.kind == Kind.DEBRIS.value
        return jnp.maximum(integrity - damage / terrain.hit_points, 0)

    return obstacle._replace(right=left_of(obstacle.right, 1), left=left_of(obstacle.left, -1))


@one_loop
def _worn_by_hazards(
    vehicle: Vehicle, health: Array, near: Sequence[Near], terrain: Terrain, params: Physics
) -> tuple[Vehicle, Array]:
    """A living rocket loses health for as long as its centre of mass is inside any zone."""
    zones = [piece._replace(integrity=piece.is_hazard) for _, piece in near]
    is_inside = vehicle.rocket.alive & (gap_to(zones, vehicle.body.position) < 0)
    wear = params.dt / terrain.hazard_time
    # Less than half a tick's wear is left only by rounding.
    dies = is_inside & (health < 1.5 * wear)
    health = jnp.where(dies, 0, jnp.where(is_inside, health - wear, health))
    return vehicle._replace(rocket=killed(vehicle.rocket, dies, Death.HAZARD)), health


def _nearest_solid(senses: Senses) -> Nearest:
    return nearest([senses.candidate(piece, piece.is_solid) for piece in senses.scene.pieces()])


def _nearest_hazard(senses: Senses) -> Nearest:
    return nearest([senses.candidate(p, p.is_hazard) for p in senses.scene.terrain_pieces()])


SOLID_FIELDS = nearest_fields(
    "solid", "solid obstacle", _nearest_solid, "integrity", "1 if whole; 0 is gone"
)
HAZARD_FIELDS = nearest_fields("hazard", "hazard zone", _nearest_hazard)
HEALTH_FIELDS = seat_fields("health", 1, "", "from 1 to 0, as hazards wear it", usual=1)
