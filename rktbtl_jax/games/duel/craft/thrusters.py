"""What a craft's thrusters do, alone and together."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.craft.state import Craft
from rktbtl_jax.games.duel.craft.structure import arms, module_size
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import MAX_THRUSTERS
from rktbtl_jax.physics.cluster import for_each, small_totals_where
from rktbtl_jax.physics.vector import TINY, Vec

ALL_THRUSTERS = 2**MAX_THRUSTERS - 1


class Effect(NamedTuple):
    """The push and the torque of thrusters, in the craft's frame."""

    push: Vec
    turn: Array


def each_thruster(craft: Craft, params: Physics) -> Effect:
    """Return each slot's unit push and its lever in metres, or 0 where it has no thruster."""
    push = craft.modules.push * craft.has.astype(jnp.float32)
    return Effect(push, arms(craft, params).cross(push))


@jax.jit
def sum_of(craft: Craft, are_lit: Sequence[Array], params: Physics) -> Effect:
    """Return the effect of the thrusters that are lit, which must be attached."""
    right, up, turn = small_totals_where(are_lit, _about_the_core(craft))
    return _about_the_centre(right, up, turn, craft, params)


def throttled_sum(craft: Craft, powers: Sequence[Array], params: Physics) -> Effect:
    """Return the effect of all thrusters, each at its own share of full thrust."""
    right, up, turn = (
        functools.reduce(jnp.add, (power * each[..., slot] for slot, power in enumerate(powers)))
        for each in _about_the_core(craft)
    )
    return _about_the_centre(right, up, turn, craft, params)


def _about_the_core(craft: Craft) -> list[Array]:
    """Return each slot's push to the right, its push ahead, and its lever in modules."""
    push = craft.modules.push
    return [push.x, push.y, craft.modules.cell.cross(push)]


def _about_the_centre(
    right: Array, up: Array, turn: Array, craft: Craft, params: Physics
) -> Effect:
    push = Vec(right, up)
    return Effect(push, turn * module_size(params) - craft.bulk.centre.cross(push))


def steady_lift(craft: Craft, params: Physics) -> Array:
    """Return the most upward acceleration that thrusters can pulse to, with no net torque.

    That is a linear programme with one constraint. Its dual is least where some thruster breaks
    even, at a price for torque.
    """
    (push, turn) = each_thruster(craft, params)
    up, turn = push.y[..., :MAX_THRUSTERS], turn[..., :MAX_THRUSTERS]
    # A lever this short is rounding, on a thruster that is dead in line.
    turn = jnp.where(abs(turn) < 1e-4 * for_each(params.hull_radius), 0, turn)
    prices = up * turn / (turn**2 + TINY)
    worth = jnp.maximum(up[..., None, :] - prices[..., None] * turn[..., None, :], 0).sum(-1)
    return worth.min(-1) * params.thrust / craft.bulk.mass
