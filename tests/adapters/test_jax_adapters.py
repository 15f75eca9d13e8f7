"""JaxMARL and gymnax. .ci/run runs this under both gymnax 0.0.9 and its newest release."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from matplotlib import pyplot

import rktbtl_jax as rk
from tests.adapters.core_episode import (
    a_crash_and_then_a_win,
    assert_observed,
    core_states,
    some_actions,
)
from tests.helpers import KEY

pytestmark = pytest.mark.slow
AGENTS = ["rocket_0", "rocket_1"]
KEYS = jax.random.split(jax.random.PRNGKey(0), 6)  # the older kind, which both libraries use


@pytest.fixture(scope="module")
def duel():
    from rktbtl_jax.adapters.jaxmarl import MultiAgentDuel

    return MultiAgentDuel()


@pytest.fixture(scope="module")
def seat():
    from rktbtl_jax.adapters.gymnax import RocketEnv

    return RocketEnv("lander")


def staged(state, like=()):
    match = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, like), a_crash_and_then_a_win())
    return state.replace(match=match)


def test_jaxmarl_plays_as_the_core_does(duel):
    (observations, state), actions = duel.reset(KEY), some_actions(10)
    chex.assert_trees_all_close(state.match, rk.reset(KEY))
    for pair, expected in zip(actions, core_states(state.match, actions), strict=True):
        observations, state, *_ = duel.step(KEY, state, dict(zip(AGENTS, pair, strict=True)))
        for index, agent in enumerate(AGENTS):
            assert_observed(observations[agent], expected, index)
            assert duel.observation_space(agent).contains(observations[agent])


def test_jaxmarls_log_wrapper_counts_whole_matches_inside_jit_and_vmap(duel):
    from jaxmarl.wrappers.baselines import LogWrapper

    env = LogWrapper(duel)

    @jax.jit
    @jax.vmap
    def play(key):
        def step(state, key):
            _, state, *results = env.step(key, state, dict.fromkeys(AGENTS, jnp.zeros(1, int)))
            return state, (*results, env.get_avail_actions(state.env_state))

        state = env.reset(key)[1]
        state = state.replace(env_state=staged(state.env_state))
        return jax.lax.scan(step, state, jax.random.split(key, 16))

    state, (rewards, dones, info, available) = play(KEYS)
    assert rewards["rocket_0"][0].tolist() == [0] * 14 + [1, 0]
    assert dones["rocket_1"][0].tolist() == [0] + [1] * 14 + [0]
    assert dones["rocket_0"][0].tolist() == dones["__all__"][0].tolist() == [0] * 14 + [1, 0]
    assert info["active"][0, :, 1].tolist() == [1, 1] + [0] * 13 + [1]
    assert available["rocket_1"][0].sum(-1).tolist() == [4] + [1] * 13 + [4, 4]
    assert info["returned_episode_returns"][:, -1].tolist() == [[1, 0]] * 6
    assert {leaf.shape for leaf in info.values()} == {(6, 16, 2)}
    assert len(np.unique(state.env_state.match.rockets[0].x)) == 6


def test_jaxmarls_rollout_manager_takes_it(duel):
    from jaxmarl.wrappers.baselines import CTRolloutManager

    env = CTRolloutManager(duel, batch_size=6)
    actions = {agent: env.batch_sample(KEY, agent) for agent in env.agents}
    observations, state, *_ = env.batch_step(KEY, env.batch_reset(KEY)[1], actions)
    assert observations["rocket_1"].shape == (6, 33)
    assert observations["__all__"].shape == (6, 62)
    assert state.match.rockets[0].action.tolist() == actions["rocket_0"].tolist()


def test_jaxmarl_resets_to_a_given_state(duel):
    state, wanted = staged(duel.reset(KEY)[1]), duel.reset(KEYS[1])
    for _ in range(15):
        observations, state, *_ = duel.step(KEY, state, dict.fromkeys(AGENTS, 0), wanted[1])
    chex.assert_trees_all_close((observations, state), wanted, atol=1e-6)


def test_gymnax_plays_as_the_core_does_in_the_physics_that_it_is_given(seat):
    physics = rk.Params(gravity=3)
    params, actions = seat.default_params.replace(physics=physics), some_actions(10)
    _, state = seat.reset(KEY, params)
    chex.assert_trees_all_close(state.match, rk.reset(KEY, physics))
    expected = core_states(state.match, actions, physics, "lander")
    for (action, _), match in zip(actions, expected, strict=True):
        observation, state, *_ = seat.step(KEY, state, action, params)
        assert_observed(observation, match, 0, physics)
        assert seat.observation_space(params).contains(observation)


def test_gymnaxs_wrappers_count_whole_episodes_inside_jit_and_vmap(seat):
    from gymnax.wrappers.purerl import FlattenObservationWrapper, LogWrapper

    env, params = LogWrapper(FlattenObservationWrapper(seat)), seat.default_params

    @jax.jit
    @jax.vmap
    def play(key):
        def step(state, key):
            observation, state, *_, info = env.step(key, state, 0, params)
            return state, (observation, info)

        state = env.reset(key, params)[1]
        state = state.replace(env_state=staged(state.env_state))
        return jax.lax.scan(step, state, jax.random.split(key, 15))[1]

    observations, info = play(KEYS)
    assert info["returned_episode"].tolist() == [[0] * 14 + [1]] * 6
    assert info["returned_episode_returns"][:, -1].tolist() == [1] * 6
    landing = rk.OBSERVATION_FIELDS.index("landing")
    assert (info["final_observation"][0, -1, landing], observations[0, -1, landing]) == (1, 0)
    assert len(np.unique(observations[:, -1, 0])) == 6


@pytest.mark.parametrize(("seconds", "terminates"), [(0.1, True), (60, False)])
def test_in_gymnax_the_clock_terminates_and_only_its_limit_truncates(seat, seconds, terminates):
    physics = rk.Params(time_limit=seconds)
    params = seat.default_params.replace(physics=physics, max_steps_in_episode=2)
    state = seat.reset(KEY, params)[1]
    for _ in range(2):
        _, state, _, *flags, info = seat.step(KEY, state, 0, params)
    assert (info["terminated"], info["truncated"]) == (terminates, not terminates)
    assert flags in ([True], [terminates, not terminates])
    assert state.time == state.match.tick == 0
    assert seat.default_params.max_steps_in_episode == 900


def test_gymnax_describes_and_draws_its_state(seat):
    params = seat.default_params
    state, space = seat.reset(KEY, params)[1], seat.state_space(params)
    assert space.contains(state)
    assert not space.contains(state.replace(time=-1))
    assert list(space.sample(KEY)) == ["time", "match"]
    figure, axes = seat.render(state, params)
    np.testing.assert_array_equal(axes.images[0].get_array(), rk.render(state.match))
    pyplot.close(figure)


def test_gymnaxs_default_params_may_be_donated(seat):
    params = seat.default_params
    jax.jit(lambda given: jax.tree.map(jnp.copy, given), donate_argnums=0)(params)
    assert params.physics.mass.is_deleted()
    assert seat.reset(KEY, seat.default_params)[1].match.rockets[0].fuel == 100
    assert rk.reset(KEY).rockets[0].fuel == 100


def test_gymnaxs_limit_on_steps_follows_the_clock_unless_it_is_the_users(seat):
    def longer(params, seconds=120):
        return params.replace(physics=rk.Params(time_limit=seconds))

    params = seat.default_params
    limit = longer(params).max_steps_in_episode
    assert (type(limit), limit, params.max_steps_in_episode) == (int, 1800, 900)
    assert jax.vmap(longer, (None, 0))(
        params, jnp.array([2.0, 120])
    ).max_steps_in_episode.tolist() == [30, 1800]
    assert longer(params.replace(max_steps_in_episode=50)).max_steps_in_episode == 50
    state = seat.reset(KEY, longer(params))[1].replace(time=jnp.int32(899))
    for each, is_cut in ((params, True), (longer(params), False), (type(params)(), False)):
        assert seat.step(KEY, state, 0, each)[-1]["truncated"] == is_cut


@pytest.mark.parametrize(
    "options",
    [{}, {"arena": "wild", "params": {"gravity": 3}}, {"craft": "wasp"}, {"game": "soccer"}],
)
def test_both_can_be_built_inside_jit(options):
    from rktbtl_jax.adapters.gymnax import RocketEnv
    from rktbtl_jax.adapters.jaxmarl import MultiAgentDuel

    def script(key):
        seat = RocketEnv("united" if "game" in options else "rookie", **options)
        assert type(seat.default_params.max_steps_in_episode) is int
        return seat.reset(key, seat.default_params)[0], MultiAgentDuel(**options).reset(key)[0]

    alone, by_agent = jax.eval_shape(script, KEY)
    assert {each.shape for each in by_agent.values()} == {alone.shape}
