"""The `Stages` of a tick for two craft."""

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.bodies import Vehicle
from rktbtl_jax.games.duel.craft.collisions import collide as collide
from rktbtl_jax.games.duel.craft.damage import broken
from rktbtl_jax.games.duel.craft.debris import tumbled
from rktbtl_jax.games.duel.craft.move import move as move
from rktbtl_jax.games.duel.craft.structure import places
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.cluster import for_each, most
from rktbtl_jax.physics.vector import Vec


def squared_distance(vehicle: Vehicle, point: Vec, params: Physics) -> Array:
    squared = (places(vehicle.craft, vehicle.body, params) - for_each(point)).squared_length()
    return -most(jnp.where(vehicle.craft.has, -squared, -jnp.inf))


def break_up(
    vehicle: Vehicle, seat: int, scene: Scene | None, playing: Array, params: Physics
) -> Vehicle:
    debris = tumbled(vehicle.craft, playing, seat, scene, params)
    return broken(vehicle._replace(craft=vehicle.craft._replace(debris=debris)), playing, params)
