"""Damage to order, for staging a situation."""

import functools

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from rktbtl_jax.core.batch import check_actions
from rktbtl_jax.core.game import params_or_defaults
from rktbtl_jax.games.duel.bodies import Vehicle, killed
from rktbtl_jax.games.duel.craft.damage import broken
from rktbtl_jax.games.duel.motion import lit_by
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import Death, check_seat
from rktbtl_jax.games.duel.state import State, check_craft
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.promotion import usual_promotion


def knock_out(state: State, seat: int, slots: ArrayLike, params: Physics) -> State:
    """Destroy the modules of this mask of slots, even armour, with all that follows from it."""
    batch = jnp.shape(state.tick)
    check_craft(state, params := params_or_defaults(Physics, params, batch))
    if state.craft is None:
        raise InputError("only a craft has modules to lose: give params a craft")
    mask = check_actions(slots, batch if jnp.ndim(slots) else (), "slots")
    return _knock_out(state, check_seat(seat), mask, params)


@functools.partial(jax.jit, static_argnums=1)
@usual_promotion()
def _knock_out(state: State, seat: int, slots: Array, params: Physics) -> State:
    rockets, crafts = list(state.rockets), list(state.craft or ())
    has_lost_its_core = slots & crafts[seat].parts.core != 0
    rocket = killed(rockets[seat], has_lost_its_core, Death.RAM)
    lit = lit_by(rocket.action, rockets[seat]) & crafts[seat].parts.thrusters
    whole = Vehicle.of(rocket, crafts[seat], params)._replace(lit=lit, destroyed=slots)
    remains = broken(whole, jnp.ones_like(state.playing), params)
    rockets[seat], crafts[seat] = remains.to_rocket(), remains.craft
    return state.replace(rockets=tuple(rockets), craft=tuple(crafts))
