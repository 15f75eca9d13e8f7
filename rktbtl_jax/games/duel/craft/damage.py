"""A craft breaks: what was destroyed, and all that hung on it, goes its own way."""

import jax.numpy as jnp

from rktbtl_jax.games.duel.bodies import Vehicle
from rktbtl_jax.games.duel.craft.state import Craft
from rktbtl_jax.games.duel.craft.structure import still_held, weighed
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.cluster import recentred
from rktbtl_jax.physics.vector import TINY
from rktbtl_jax.speed.fusion import one_loop
from rktbtl_jax.speed.sparing import where_needed


@one_loop
def _remains(vehicle: Vehicle, old: Craft, new: Craft) -> Vehicle:
    rocket, body = vehicle[:2]
    # A tank takes its share of the fuel with it.
    kept = jnp.where(new.attached == old.attached, 1, new.capacity / (old.capacity + TINY))
    rocket = rocket.replace(fuel=rocket.fuel * kept, feet_under=rocket.feet_under & new.attached)
    return Vehicle(rocket, recentred(body, old.bulk, new.bulk))


def broken(vehicle: Vehicle, params: Physics) -> Vehicle:
    """What remains, with the debris as it was."""
    old, core = vehicle.craft, vehicle.craft.parts.core
    intact = jnp.where(vehicle.rocket.alive, old.attached & ~vehicle.destroyed, core)
    held = where_needed(intact != old.attached, still_held, (old.modules, core, intact), intact)
    new = weighed(old._replace(attached=held | core), params)
    return _remains(vehicle, old, new)._replace(craft=new)
