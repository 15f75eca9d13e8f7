"""Whether `Env`, on the device that JAX finds, plays as a single match does on the CPU."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

import rktbtl_jax as rk
from benchmarks.workloads import make

# Rounding can tip a hit over a threshold, and so a few decisions end otherwise.
LEAST_AGREEMENT = 0.995
_ABSOLUTE, _RELATIVE = 5e-3, 1e-4
_DECISIONS, _COMPARED_EVERY = 120, 10


def agreement(world: str, matches: int) -> float:
    """Return the share of decisions of random play that lead to the same state and observation."""
    params, env, cpu = make(world), rk.Env(matches), jax.devices("cpu")[0]
    chance, shape = np.random.default_rng(0), (matches, len(params.teams))

    @jax.jit
    def alone(states: Any, actions: Array, params: rk.Game) -> Any:
        def decide(state: Any, held: Array) -> Any:
            state = lax.fori_loop(0, env.period, lambda _, s: rk.step(s, held, params), state)
            return state, rk.observe(state, params)

        return jax.vmap(decide)(states, actions)

    state, _ = env.reset(jax.random.key(0), params)
    agrees = []
    for decision in range(1, _DECISIONS + 1):
        before = state.matches
        state, seen = env.step(state, chance.integers(env.choices(params), size=shape))
        if decision % _COMPARED_EVERY == 0:
            held = jnp.stack([seen.final_state.last_action(seat) for seat in params.seats], -1)
            wanted = alone(*jax.device_put((before, held, params), cpu))
            agrees.append(are_alike((seen.final_state, seen.final_observation), wanted))
    return float(np.mean(agrees))


def are_alike(found: Any, wanted: Any) -> np.ndarray:
    """bool[matches]: floats to within rounding, and all else exactly."""

    def alike(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        same = np.isclose(a, b, _RELATIVE, _ABSOLUTE) if a.dtype.kind == "f" else a == b
        return same.reshape(len(a), -1).all(-1)

    return np.all(jax.tree.leaves(jax.tree.map(alike, *jax.device_get((found, wanted)))), 0)
