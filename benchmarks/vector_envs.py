"""Our native Gymnasium vector, and Gymnasium's own vector of our single environments."""

import functools
import time

import gymnasium
import numpy as np

import rktbtl_jax.adapters.gymnasium  # noqa: F401, for its ids

MATCHES = 4096
_SECONDS = 0.5


def _steps_a_second(mode: str) -> float:
    """Against `lander`, with random actions and automatic reset."""
    envs, began, steps = _warmed_up(mode), time.perf_counter(), 0
    actions = np.random.default_rng(0)
    while (seconds := time.perf_counter() - began) < _SECONDS:
        envs.step(actions.integers(4, size=MATCHES))
        steps += MATCHES
    return steps / seconds


@functools.cache
def _warmed_up(mode: str) -> gymnasium.vector.VectorEnv:
    envs = gymnasium.make_vec("RktBtl/Duel-v1", MATCHES, mode)
    envs.reset(seed=0)
    envs.step(np.zeros(MATCHES, int))
    return envs


native = functools.partial(_steps_a_second, "vector_entry_point")
sync = functools.partial(_steps_a_second, "sync")
