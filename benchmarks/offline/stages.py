"""The programs that are counted. Each has a loop, as a user's would, and one pass is counted."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

import rktbtl_jax as rk
from rktbtl_jax.core.batch import counted_on
from rktbtl_jax.sim.stepping import start_each

TICKS_IN_A_STEP = 4
# From the state and actions to the next state, and whatever else is kept.
Stage = Callable[[rk.Env, rk.EnvState, Array], tuple[rk.EnvState, Any]]


def _step(env: rk.Env, state: rk.EnvState, actions: Array) -> tuple[rk.EnvState, Any]:
    state, seen = env.step(state, actions)
    return state, (seen.observation, seen.reward, seen.done, seen.active)


def _tick(_: rk.Env, state: rk.EnvState, actions: Array) -> tuple[rk.EnvState, Any]:
    return state._replace(matches=rk.step(state.matches, actions, state.params)), ()


def _observing(env: rk.Env, state: rk.EnvState, actions: Array) -> tuple[rk.EnvState, Any]:
    # Without the barrier, XLA would observe only once, before the loop.
    matches, _ = lax.optimization_barrier((state.matches, actions))
    return state, env.stepper.observe(state.params, matches)


def _new_start(env: rk.Env, state: rk.EnvState, _: Array) -> tuple[rk.EnvState, Any]:
    key, own = jax.random.split(state.key)
    keys = counted_on(own, jnp.arange(env.matches))
    return state._replace(key=key), start_each(rk.reset, keys, state.params)


STEP = "step"
STAGES: dict[str, Stage] = {
    STEP: _step,
    "tick": _tick,
    "observing": _observing,
    "start": _new_start,
}


def in_a_loop(stage: Stage, params: rk.Game, matches: int) -> tuple[Any, ...]:
    """Return a function, and the types of its arguments."""
    env = rk.Env(matches, period=TICKS_IN_A_STEP)

    def play(state: rk.EnvState, actions: Array) -> Any:
        return lax.scan(lambda state, own: stage(env, state, own), state, actions)

    state, _ = jax.eval_shape(env.reset, jax.random.key(0), params)
    return play, state, jax.ShapeDtypeStruct((8, matches, len(params.teams)), jnp.int32)
