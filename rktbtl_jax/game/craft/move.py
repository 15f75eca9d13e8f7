"""Stage 1 of a tick, for a craft and its debris."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.game.arena.scene import Scene
from rktbtl_jax.game.bodies import Flyer
from rktbtl_jax.game.bounds import keep_wreck_inside
from rktbtl_jax.game.craft.design import flags
from rktbtl_jax.game.craft.legs import craft_footing
from rktbtl_jax.game.craft.state import Craft
from rktbtl_jax.game.craft.thrusters import sum_of
from rktbtl_jax.game.move import flown, lit_by, tallied, thrust_of
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import target_side
from rktbtl_jax.physics.body import Body, Load
from rktbtl_jax.physics.fusion import one_loop


class Ship(NamedTuple):
    """A craft during a tick."""

    flyer: Flyer
    craft: Craft
    lit: Array  # masks of slots
    destroyed: Array

    @property
    def body(self) -> Body:
        return self.flyer.body

    def as_body(self, body: Body) -> "Ship":
        return self._replace(flyer=Flyer(self.flyer.rocket, body))

    def struck(self, slots: Array, cause: Array | int) -> "Ship":
        """Armour withstands it. `cause` is the `Death`, should the core be among them."""
        rocket, parts = self.flyer.rocket, self.craft.parts
        death = jnp.where(rocket.alive & (slots & parts.core != 0), cause, rocket.death)
        flyer = Flyer(rocket.replace(death=death), self.body)
        return self._replace(flyer=flyer, destroyed=self.destroyed | slots & ~parts.armour)


def move_craft(
    flyer: Flyer, craft: Craft, action: Array, seat: int, scene: Scene | None, params: Params
) -> Ship:
    rocket, body = flyer
    lit, thrust = lit_by(action, rocket), thrust_of(seat, scene, params)
    lit = one_loop(lambda: lit & craft.attached & craft.parts.thrusters)()
    push, turn = sum_of(craft, flags(lit), params)
    burning = lax.population_count(lit).astype(jnp.float32)
    feet = craft_footing(flyer, craft, target_side(seat), params)

    @one_loop
    def moved() -> Flyer:
        load = Load(body.offset(push) * thrust, turn * thrust).plus(feet.load)
        end = keep_wreck_inside(flown(body, load, scene, params), ~rocket.alive, params)
        return Flyer(tallied(rocket, end, action, burning, feet, rocket.death, params), end)

    return Ship(moved(), craft, lit, feet.exploded)
