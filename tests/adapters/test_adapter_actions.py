"""Every adapter takes the same actions, for any number of seats and buttons."""

import jax
import numpy as np
import pytest

import rktbtl_jax as rk
from tests.helpers import KEY
from tests.sprint import Sprint


def by_gymnasium(params, action):
    from rktbtl_jax.adapters.gymnasium import RocketEnv

    (env := RocketEnv("idle", params=params)).reset(seed=0)
    env.step(action)
    return env.match


def by_a_vector(params, action):
    from rktbtl_jax.adapters.gymnasium import RocketVectorEnv

    (env := RocketVectorEnv(2, "idle", params=params)).reset(seed=0)
    env.step(np.stack([action] * 2))
    return jax.tree.map(lambda leaf: leaf[1], env.matches)


def by_pettingzoo(params, action):
    from rktbtl_jax.adapters.pettingzoo import parallel_env

    (env := parallel_env(params=params)).reset(seed=0)
    env.step(dict.fromkeys(env.agents, action))
    return env.match


def by_turns(params, action):
    from rktbtl_jax.adapters import pettingzoo

    (env := pettingzoo.env(params=params)).reset(seed=0)
    for _ in params.seats:
        env.step(action)
    return env.unwrapped.match


def by_jaxmarl(params, action):
    from rktbtl_jax.adapters.jaxmarl import MultiAgentDuel

    env = MultiAgentDuel(params=params)
    return env.step(KEY, env.reset(KEY)[1], dict.fromkeys(env.agents, action))[1].match


def by_gymnax(params, action):
    from rktbtl_jax.adapters.gymnax import RocketEnv

    env = RocketEnv("idle", params=params)
    return env.step(KEY, env.reset(KEY)[1], action)[1].match


IN_NUMPY = [by_gymnasium, by_a_vector, by_pettingzoo, by_turns]
ADAPTERS = [*IN_NUMPY, by_jaxmarl, by_gymnax]


@pytest.mark.slow
@pytest.mark.parametrize("step", ADAPTERS)
@pytest.mark.parametrize(("runners", "pedals"), [(1, 1), (2, 2), (3, 1), (1, 3)])
def test_levels_are_clipped_and_masks_are_held(step, runners, pedals):
    params = Sprint(runners=runners, pedals=pedals, throttle=True)
    for levels in ([-0.2, 0.7, 1.5], [1.5, -0.2, 0.7], [1, 0, 1]):
        action = np.array(levels[:pedals])  # float64, or int64
        np.testing.assert_allclose(step(params, action).last_action(0), action.clip(0, 1))
    most = np.int64(2**pedals - 1)
    assert step(params.replace(throttle=False), most).last_action(0) == most


@pytest.mark.parametrize("step", IN_NUMPY)
@pytest.mark.parametrize(
    ("throttle", "action", "message"),
    [
        (False, 2, "from 0 to 1, not 2"),
        (False, 0.5, "not float64"),
        (True, [np.nan], "not NaN"),
        (True, [0.5, 0.5], "floats of shape"),
    ],
)
def test_what_is_no_action_is_refused(step, throttle, action, message):
    with pytest.raises(rk.InputError, match=message):
        step(Sprint(throttle=throttle), action)


def test_in_turns_the_agent_whose_action_was_refused_may_try_again():
    from rktbtl_jax.adapters import pettingzoo

    (env := pettingzoo.env(params=Sprint())).reset(seed=0)
    with pytest.raises(rk.InputError, match="not 7"):
        env.step(7)
    for action in (1, 0):
        env.step(action)
    assert env.unwrapped.match.actions == (1, 0)
