"""What a design can do."""

import os
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.game import params_or_defaults
from rktbtl_jax.games.duel.craft.design import Design
from rktbtl_jax.games.duel.craft.fleet import Fleet
from rktbtl_jax.games.duel.craft.intents import Intent, responses
from rktbtl_jax.games.duel.craft.legs import stance
from rktbtl_jax.games.duel.craft.picture import load_design
from rktbtl_jax.games.duel.craft.structure import built
from rktbtl_jax.games.duel.craft.thrusters import steady_lift
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.util.promotion import usual_promotion

# Beyond rounding, so that what only just balances is judged alike on every machine.
_CLEARLY = 1e-4


class Abilities(NamedTuple):
    mass: Array  # kg
    inertia: Array  # kg m^2
    fuel: Array
    thrust_to_weight: Array  # of all the thrusters that push up
    steady_thrust_to_weight: Array  # the most of that which leaves no net torque
    authority: dict[Intent, Array]  # its own way: m/s^2, or for a turn rad/s^2
    pull: Array  # rad/s^2 anticlockwise, that going forward brings with it
    hover: Array  # bool
    turn_both_ways: Array
    stand: Array  # its centre of mass is between two feet


def abilities(design: Design | str | os.PathLike[str], params: Physics | None = None) -> Abilities:
    """Return what a design, or each of a batch, can do as it starts, under these parameters."""
    design = design if isinstance(design, Design) else load_design(design)
    params = params_or_defaults(Physics, params, jnp.shape(design.reach))
    return _abilities(
        design, params if params.craft else params.replace(craft=Fleet(designs=design))
    )


@jax.jit
@usual_promotion()
def _abilities(design: Design, params: Physics) -> Abilities:
    craft = built(design.modules, jnp.bool_(True), params)
    effects = responses(craft, params)
    authority = {
        Intent.FORWARD: effects[Intent.FORWARD].push.y,
        Intent.BACK: abs(effects[Intent.BACK].push.y),
        **{way: abs(effects[way].push.x) for way in (Intent.STRAFE_LEFT, Intent.STRAFE_RIGHT)},
        **{way: abs(effects[way].turn) for way in (Intent.TURN_LEFT, Intent.TURN_RIGHT)},
    }
    lift, feet = steady_lift(craft, params), stance(craft, params)
    return Abilities(
        mass=craft.bulk.mass,
        inertia=craft.bulk.inertia,
        fuel=craft.capacity,
        thrust_to_weight=authority[Intent.FORWARD] / params.gravity,
        steady_thrust_to_weight=lift / params.gravity,
        authority=authority,
        pull=effects[Intent.FORWARD].turn,
        hover=lift >= params.gravity * (1 + _CLEARLY),
        turn_both_ways=(authority[Intent.TURN_LEFT] > 0) & (authority[Intent.TURN_RIGHT] > 0),
        stand=(feet.left > _CLEARLY) & (feet.right > _CLEARLY),
    )
