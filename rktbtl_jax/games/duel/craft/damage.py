"""A craft breaks: what was destroyed, and all that hung on it, goes its own way."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.bodies import Vehicle
from rktbtl_jax.games.duel.craft.debris import with_the_lost
from rktbtl_jax.games.duel.craft.state import Craft
from rktbtl_jax.games.duel.craft.structure import capacity_of, is_weighed, still_held, weighed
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


def broken(vehicle: Vehicle, playing: Array, params: Physics) -> Vehicle:
    """Return what remains of a craft, with all that it has lost among its debris."""
    old = vehicle.craft
    intact = jnp.where(vehicle.rocket.alive, old.attached & ~vehicle.destroyed, old.parts.core)
    intact = jnp.where(playing, intact, old.attached)
    changes = one_loop(lambda: (intact != old.attached) | ~is_weighed(old, params))()
    given = vehicle, intact, params
    new = old._replace(**where_needed(changes, _shed, given, _changeable(old), harmless=True))
    new = new._replace(capacity=capacity_of(new, params))
    return _remains(vehicle, old, new)._replace(craft=new)


def _shed(vehicle: Vehicle, intact: Array, params: Physics) -> dict[str, Any]:
    old, core = vehicle.craft, vehicle.craft.parts.core
    held = core | where_needed(
        intact != old.attached, still_held, (old.modules, core, intact), intact
    )
    debris = with_the_lost(vehicle, old.attached & ~held, params)
    return _changeable(weighed(old._replace(attached=held, debris=debris), params))


def _changeable(craft: Craft) -> dict[str, Any]:
    return {name: getattr(craft, name) for name in ("attached", "debris", "bulk", "reach")}
