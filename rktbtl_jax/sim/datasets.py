"""A rollout's trajectories as one seat's decisions, for imitation and offline learning."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from rktbtl_jax.core.batch import key_from, sliced
from rktbtl_jax.core.engine import action_for_step, each_match
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState
from rktbtl_jax.pilots.pilot import Interface, key_for_a_decision
from rktbtl_jax.pilots.roles import default_control
from rktbtl_jax.sim.paying import Reward
from rktbtl_jax.util.promotion import usual_promotion


class Dataset(NamedTuple):
    """One seat's decisions, as [matches, decisions] in its own view.

    Names are as in `Transition`.
    """

    observation: Array
    action: Array  # what it chose; -1 if the control lacks a scripted pilot's buttons
    reward: Array
    next_observation: Array
    active: Array  # this decision is part of the episode; learn from no other
    done: Array  # the episode ended in it


class Choices(NamedTuple):
    """What a rollout keeps of its pilots, beside the states."""

    by_seat: tuple[Array, ...]  # [matches, ticks]: each `Decision.choice`
    keys: Array  # [matches]: the pilots' keys, as plain numbers


@functools.partial(jax.jit, static_argnames=("seat", "interface", "reward"))
@usual_promotion()
def decisions(
    states: GameState,
    choices: Choices,
    params: Game,
    seat: int,
    interface: Interface,
    reward: Reward,
) -> Dataset:
    """Return a seat's dataset, from [matches, ticks + 1] states.

    The parameters are [matches] or, if they changed in flight, [matches, ticks + 1].
    """
    period, fields, spec, has_own_choices = interface

    def of_a_match(states: GameState, chosen: Array, key: Array, own_params: Game) -> Dataset:
        ticks = len(chosen)
        # A pilot decides by the match's clock, which a start may have set to any tick.
        due = -states.tick[0] % period + period * jnp.arange(-(-ticks // period) + 1)
        edges, own_params = sliced((states, own_params), jnp.minimum(due, ticks))
        before, (after, led_there) = (
            sliced(edges, slice(-1)),
            sliced((edges, own_params), slice(1, None)),
        )
        # Noise reads only the first and the last word of a key, whatever its kind.
        keys = key_for_a_decision(key_from(key[np.array([0, -1])]), edges, seat, own_params)
        seen = spec.observe_one(own_params, edges, seat, fields, keys)
        action = chosen[jnp.minimum(due[:-1], ticks - 1)]
        if not has_own_choices:
            action = each_match(led_there, functools.partial(_choice_for, seat), before, action)
        lasts = reward.lasts(edges, seat, own_params)
        active = lasts[:-1] & (due[:-1] < ticks)
        return Dataset(
            observation=seen[:-1],
            action=action,
            reward=jnp.where(active, reward.paid(before, after, seat, led_there), 0),
            next_observation=seen[1:],
            active=active,
            done=active & ~lasts[1:],
        )

    return jax.vmap(of_a_match)(states, choices.by_seat[seat], choices.keys, params)


def _choice_for(seat: int, params: Game, state: GameState, action: Array) -> Array:
    """Return the first choice of the seat's default control that presses these real buttons."""
    control = params.control(default_control(params, params.role_of(seat)))
    batch, held = state.tick.shape, action_for_step(params, action, seat)
    if control.is_continuous:
        return control.action(held, state, seat)  # a mirror is its own inverse

    def try_one(index: Array, found: Array) -> Array:
        fits = (
            action_for_step(params, control.action(jnp.full(batch, index), state, seat), seat)
            == held
        )
        return jnp.where(fits & (found < 0), index, found)

    return lax.fori_loop(
        jnp.int32(0), jnp.int32(control.choices), try_one, jnp.full(batch, -1, jnp.int32)
    )
