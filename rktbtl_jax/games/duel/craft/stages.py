"""The `Stages` of a tick for two craft."""

from jax import Array

from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.bodies import Vehicle
from rktbtl_jax.games.duel.craft.collisions import collide as collide
from rktbtl_jax.games.duel.craft.damage import broken
from rktbtl_jax.games.duel.craft.debris import tumbled
from rktbtl_jax.games.duel.craft.hull import HULL as HULL
from rktbtl_jax.games.duel.craft.move import move as move
from rktbtl_jax.games.duel.params import Physics


def break_up(
    vehicle: Vehicle, seat: int, scene: Scene | None, playing: Array, params: Physics
) -> Vehicle:
    debris = tumbled(vehicle.craft, playing, seat, scene, params)
    return broken(vehicle._replace(craft=vehicle.craft._replace(debris=debris)), playing, params)
