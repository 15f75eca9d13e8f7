"""Episodes played by `rk.step` itself, for every adapter to be compared with."""

import functools

import numpy as np

import rktbtl_jax as rk
from tests.helpers import KEY, PARKED, stage

SWAPPED = [0, 2, 1, 3]


def a_crash_and_then_a_win():
    """Seat 1 hits the ground in its second decision, and seat 0 wins in its 15th."""
    return stage(PARKED, {"y": 0.8, "vy": -4.0, "fuel": 0})


def some_actions(decisions, seed=0):
    return np.random.default_rng(seed).integers(4, size=(decisions, 2))


def core_states(state, actions, params=None, opponent=None, period=4):
    """After each decision. `actions` are in each seat's mirrored view."""
    fly, states = opponent and functools.partial(rk.load_pilot(opponent), KEY), []
    for first, second in actions:
        for _ in range(period):
            state = rk.step(
                state, [first, fly(state, 1, params) if fly else SWAPPED[second]], params
            )
        states.append(state)
    return states


def assert_observed(observation, state, seat, params=None):
    np.testing.assert_allclose(observation, rk.observe(state, params)[seat], atol=1e-4)
