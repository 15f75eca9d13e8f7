"""A craft breaks: what was destroyed, and all that hung on it, goes its own way."""

import jax.numpy as jnp

from rktbtl_jax.game.bodies import Flyer
from rktbtl_jax.game.craft.move import Ship
from rktbtl_jax.game.craft.state import Craft
from rktbtl_jax.game.craft.structure import still_held, weighed
from rktbtl_jax.game.params import Params
from rktbtl_jax.physics.cluster import recentred
from rktbtl_jax.physics.fusion import one_loop
from rktbtl_jax.physics.sparing import where_needed
from rktbtl_jax.physics.vector import TINY


@one_loop
def _remains(flyer: Flyer, old: Craft, new: Craft) -> Flyer:
    rocket, body = flyer
    # A tank takes its share of the fuel with it.
    kept = jnp.where(new.attached == old.attached, 1, new.capacity / (old.capacity + TINY))
    rocket = rocket.replace(fuel=rocket.fuel * kept, feet_under=rocket.feet_under & new.attached)
    return Flyer(rocket, recentred(body, old.bulk, new.bulk))


def broken(ship: Ship, params: Params) -> tuple[Flyer, Craft]:
    """What remains, with the debris as it was."""
    old, core = ship.craft, ship.craft.parts.core
    intact = jnp.where(ship.flyer.rocket.alive, old.attached & ~ship.destroyed, core)
    held = where_needed(intact != old.attached, still_held, (old.modules, core, intact), intact)
    new = weighed(old._replace(attached=held | core), params)
    return _remains(ship.flyer, old, new), new
