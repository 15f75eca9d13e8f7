"""Damage to order, for staging a situation."""

import functools

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.bodies import killed
from rktbtl_jax.game.craft.damage import broken
from rktbtl_jax.game.craft.debris import with_the_lost
from rktbtl_jax.game.craft.move import Ship
from rktbtl_jax.game.craft.stages import flyer_of
from rktbtl_jax.game.move import lit_by
from rktbtl_jax.game.params import Params, params_for
from rktbtl_jax.game.parts import check_craft
from rktbtl_jax.game.state import Death, State, check_seat
from rktbtl_jax.game.step import check_actions
from rktbtl_jax.physics.promotion import usual_promotion


def knock_out(state: State, seat: int, slots: ArrayLike, params: Params) -> State:
    """Destroy the modules of this mask of slots, even armour, with all that follows from it."""
    batch = jnp.shape(state.tick)
    check_craft(state, params := params_for(batch, params))
    if state.craft is None:
        raise InputError("only a craft has modules to lose: give params a craft")
    mask = check_actions(slots, batch if jnp.ndim(slots) else (), "slots")
    return _knock_out(state, check_seat(seat), mask, params)


@functools.partial(jax.jit, static_argnums=1)
@usual_promotion()
def _knock_out(state: State, seat: int, slots: Array, params: Params) -> State:
    rockets, crafts = list(state.rockets), list(state.craft or ())
    has_lost_its_core = slots & crafts[seat].parts.core != 0
    rocket = killed(rockets[seat], has_lost_its_core, Death.RAM)
    lit = lit_by(rocket.action, rockets[seat]) & crafts[seat].parts.thrusters
    ship = Ship(flyer_of(rocket, crafts[seat], params), crafts[seat], lit, slots)
    flyer, crafts[seat] = broken(ship, params)
    lost = ship.craft.attached & ~crafts[seat].attached
    crafts[seat] = crafts[seat]._replace(
        debris=with_the_lost(ship.craft.debris, ship, lost, params)
    )
    rockets[seat] = flyer.to_rocket()
    return state.replace(rockets=tuple(rockets), craft=tuple(crafts))
