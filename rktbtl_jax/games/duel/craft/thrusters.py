"""What a craft's thrusters do, alone and together."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.craft.state import Craft
from rktbtl_jax.games.duel.craft.structure import arms
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import MAX_THRUSTERS
from rktbtl_jax.physics.cluster import for_each, total
from rktbtl_jax.physics.vector import TINY, Vec

ALL_THRUSTERS = 2**MAX_THRUSTERS - 1


class Effect(NamedTuple):
    """Of thrusters, in the craft's frame."""

    push: Vec
    turn: Array


def each_thruster(craft: Craft, params: Physics) -> Effect:
    """[16]: a unit vector and a lever in metres, or 0 for a slot without a thruster."""
    push = craft.modules.push * craft.has.astype(jnp.float32)
    return Effect(push, arms(craft, params).cross(push))


def sum_of(craft: Craft, is_lit: Array, params: Physics) -> Effect:
    (push, turn), is_lit = each_thruster(craft, params), is_lit.astype(jnp.float32)
    return total(Effect(push * is_lit, turn * is_lit))


def steady_lift(craft: Craft, params: Physics) -> Array:
    """The most upward acceleration that thrusters can pulse to, with no net torque.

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
