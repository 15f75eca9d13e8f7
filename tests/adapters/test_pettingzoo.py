import warnings

import numpy as np
import pytest

import rktbtl_jax as rk
from tests.adapters.core_episode import (
    a_crash_and_then_a_win,
    assert_observed,
    core_states,
    some_actions,
)

pytest.importorskip("pettingzoo")
adapter = pytest.importorskip("rktbtl_jax.adapters.pettingzoo")
parallel_env = adapter.parallel_env

BLUE, RED = AGENTS = ["rocket_0", "rocket_1"]


def to_the_end(env):
    steps = []
    while env.agents:
        steps.append(env.step(dict.fromkeys(env.agents, 0)))
    return steps


def test_pettingzoos_own_checks_pass_without_a_warning():
    from pettingzoo.test import parallel_api_test, parallel_seed_test

    with warnings.catch_warnings(action="error"):
        parallel_api_test(parallel_env(), num_cycles=1000)
        parallel_seed_test(parallel_env)


def test_it_plays_as_the_core_does():
    env, actions = parallel_env(render_mode="rgb_array"), some_actions(10)
    env.reset(seed=1)
    for pair, state in zip(actions, core_states(env.match, actions), strict=True):
        observations, *_ = env.step(dict(zip(AGENTS, pair, strict=True)))
        for seat, agent in enumerate(AGENTS):
            assert_observed(observations[agent], state, seat)
            assert observations[agent] in env.observation_space(agent)
    np.testing.assert_allclose(env.state(), rk.observe(state).ravel(), atol=1e-4)
    assert env.state() in env.state_space
    np.testing.assert_array_equal(env.render(), rk.render(env.match))


def test_a_dead_rocket_leaves_with_its_reward_and_the_other_plays_on():
    def dying_costs(before, after, seat, params):
        return after.won_by(seat) - 0.25 * ~after.rockets[seat].alive

    env = parallel_env(reward=dying_costs)
    env.reset(options={"state": a_crash_and_then_a_win()})
    _, rewards, terminated, truncated, infos = zip(*to_the_end(env), strict=True)
    assert rewards == ({BLUE: 0, RED: 0}, {BLUE: 0, RED: -0.25}, *[{BLUE: 0}] * 12, {BLUE: 1})
    assert (terminated[1], terminated[-1]) == ({BLUE: False, RED: True}, {BLUE: True})
    assert not any(any(flags.values()) for flags in truncated)
    assert (infos[1][RED]["death"], infos[-1][BLUE]["is_success"]) == (rk.Death.GROUND, True)


@pytest.mark.slow
def test_under_zero_sum_it_waits_for_its_loss():
    env = parallel_env(reward="zero_sum")
    env.reset(options={"state": a_crash_and_then_a_win()})
    assert to_the_end(env)[-1][1:3] == ({BLUE: 1, RED: -1}, {BLUE: True, RED: True})


@pytest.mark.parametrize(
    ("options", "terminates"), [({"params": {"time_limit": 0.1}}, True), ({"max_cycles": 2}, False)]
)
def test_the_clock_terminates_and_only_an_outside_limit_truncates(options, terminates):
    env = parallel_env(**options)
    env.reset(seed=0)
    _, (_, _, terminated, truncated, _) = to_the_end(env)
    assert terminated == dict.fromkeys(AGENTS, terminates)
    assert truncated == dict.fromkeys(AGENTS, not terminates)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({BLUE: 0}, "rocket_1 is still in agents"),
        ({BLUE: 0, "rocket1": 0}, "did you mean 'rocket_1'"),
        ({BLUE: 0, RED: -1}, "an action is from 0 to 3, not -1"),
    ],
)
def test_misuse_is_named(actions, message):
    env = parallel_env()
    env.reset()
    with pytest.raises(rk.InputError, match=message):
        env.step(actions)


def test_np_random_decides_each_episode():
    env = adapter.parallel_env()
    first = env.reset()[0]
    np.testing.assert_equal(env.reset(seed=env.np_random_seed)[0], first)
    env.np_random = np.random.default_rng(5)
    np.testing.assert_equal(env.reset()[0], adapter.parallel_env().reset(seed=5)[0])


def test_the_turn_based_form_passes_its_check():
    from pettingzoo.test import api_test

    api_test(adapter.env(), num_cycles=50)
