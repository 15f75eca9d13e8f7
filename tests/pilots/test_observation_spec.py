"""Noise, delay and a range of sight."""

import chex
import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test
from scipy import stats
from sumo import Sumo

import rktbtl_jax as rk
from rktbtl_jax.adapters.gymnasium import RocketEnv
from rktbtl_jax.adapters.gymnax import RocketEnv as GymnaxEnv
from rktbtl_jax.adapters.jaxmarl import MultiAgentDuel
from rktbtl_jax.adapters.pettingzoo import parallel_env
from tests.helpers import KEY, stage

BOTH = rk.Action.BOTH.value


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": -1}, "noise must be a plain number from 0 to 25"),
        ({"noise": float("nan")}, "noise must be"),
        ({"delay": 1.5}, "delay must be 0 to 100 whole decisions"),
        ({"sight": 0}, "sight must be a plain number above 0"),
        ({"pixels": True}, "pixels must be a whole number"),
        ({"pixels": 4}, "from 8 to 512"),
        ({"pixels": 32, "fields": ["x"]}, "pixels and fields"),
        ({"pixels": 32, "noise": 0.1}, "pixels and noise"),
    ],
)
def test_bad_options_are_refused_everywhere(options, message):
    for make in (lambda **o: rk.Env(2, **o), RocketEnv, lambda **o: rk.wrap_policy(abs, **o)):
        with pytest.raises(rk.InputError, match=message):
            make(**options)


def test_a_game_without_a_range_of_sight_is_named():
    with pytest.raises(rk.InputError, match="Sumo cannot limit sight"):
        rk.Env(2, sight=3).reset(KEY, Sumo())


@pytest.mark.slow
def test_noise_is_normal_and_fresh_for_each_field_seat_match_and_step():
    env, fields = rk.Env(2000, noise=0.3, fields=["x", "vy", "gravity"]), ["x", "vy", "gravity"]
    state, first = env.reset(KEY)
    after, seen = env.step(state, np.zeros((2000, 2), int))
    np.testing.assert_array_equal(seen.observation, seen.final_observation)
    pairs = (first, state), (seen.observation, after)
    errors = np.concatenate([o - rk.observe(s.matches, fields=fields) for o, s in pairs], -1)
    errors = errors.reshape(2000, -1) / 0.3
    assert stats.kstest(errors.ravel(), "norm").pvalue > 0.001
    np.testing.assert_allclose(np.corrcoef(errors.T), np.eye(12), atol=0.09)


@pytest.mark.slow
def test_a_choice_takes_effect_late_and_never_in_the_next_match():
    env = rk.Env(2, delay=2, opponents=["lander"], opponent_share=0.5)
    state, _ = env.reset(KEY, rk.Params(time_limit=20 / 60))
    held = []
    for choice in [1, 2, 3, 1, 3, 2, 1, 3]:
        state, seen = env.step(state, np.full((2, 2), choice))
        held.append([int(seen.final_state.last_action(seat)[0]) for seat in (0, 1)])
    assert np.transpose(held).tolist() == [[0, 0, 1, 2, 3, 0, 0, 2], [0, 0, 2, 1, 3, 0, 0, 1]]


@pytest.mark.slow
def test_a_pilot_with_a_view_flies_as_it_does_in_an_env_with_that_view():
    options = {"delay": 3, "sight": 15.0, "fields": ["vy", "opponent_cos", "omega"]}

    def act(key, seen):
        return jnp.where(seen[0] < 0, BOTH, (seen[1] == 0) & (seen[2] > -0.1)).astype(jnp.int32)

    start = stage({"x": -8.0, "y": 20.0}, {"x": 8.0, "y": 20.0, "vx": -3.0})
    env = rk.Env(1, start=lambda *_: start, **options)
    state, seen = env.reset(KEY)
    for _ in range(20):
        state, transition = env.step(
            state, jax.vmap(jax.vmap(act, (None, 0)), (None, 0))(KEY, seen)
        )
        seen = transition.observation
    pilot = rk.wrap_policy(act, **options)
    final = rk.rollout(pilot, pilot, 1, start=lambda *_: start, max_ticks=80).final
    chex.assert_trees_all_close(final.rockets, state.matches.rockets, atol=1e-4)
    assert abs(final.rockets[0].theta[0]) > 0.1


@pytest.mark.slow
def test_nothing_beyond_sight_shows_in_any_field_of_the_duel():
    params, rng = rk.Params(arena="armed"), np.random.default_rng(0)
    fields = [name for name in params.fields if name not in rk.CRAFT_FIELDS]
    other = rk.Rocket(
        **{name: rng.uniform(-3, 3, 64) for name in ("vx", "vy", "theta", "omega")},
        x=np.r_[-8, rng.uniform(0, 15, 63)],
        y=np.r_[25, rng.uniform(2, 26, 63)],
        fuel=rng.uniform(0, 100, 64),
    )
    state = rk.place(rk.Rocket(x=-10.0, y=24.0), other, params)
    read = jax.jit(lambda sight: params.read(state, 0, fields, sight), static_argnums=0)
    limited, whole = (dict(zip(fields, np.array(read(s)), strict=True)) for s in (5.0, np.inf))
    assert [name for name in fields if np.ptp(limited[name][1:])] == []
    for name in (
        "opponent_dx",
        "opponent_vy",
        "opponent_fuel",
        "closing",
        "shot_miss",
        "target_dx",
    ):
        assert limited[name][0] == pytest.approx(whole[name][0]) != 0
    assert (limited["opponent_alive"][1], limited["opponent_cos"][1]) == (1, 0)
    # The ceiling is 4 m away, and the wall 6 m.
    assert (limited["range_up"][0], limited["range_left"][0]) == (pytest.approx(0.4), 1)
    assert whole["range_left"][0] == pytest.approx(0.6)
    gap = 2 / whole["solid_nearness"][0] - 2
    assert 3 < gap < 5
    assert limited["solid_dx"][0] == pytest.approx(whole["solid_dx"][0]) != 0
    assert not np.any(params.read(state, 0, ["solid_dx", "solid_integrity"], 3.0))


@pytest.mark.slow
def test_nothing_beyond_sight_shows_in_any_field_of_soccer():
    params = rk.make("soccer", team_size=2)
    states = jax.vmap(rk.reset, (0, None))(jax.random.split(KEY, 32), params)
    ball = states.ball.replace(y=jnp.linspace(-20, 20, 32), vx=jnp.linspace(0, 9, 32))
    own = jax.tree.map(lambda leaf: leaf[:1].repeat(32), states.ships[0])
    states = states.replace(ships=(own, *states.ships[1:]), ball=ball)
    read = jax.jit(lambda sight: params.read(states, 0, params.fields, sight), static_argnums=0)
    assert not np.ptp(read(10.0), axis=1).any()
    np.testing.assert_array_equal(read(1000.0), read(np.inf))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*symmetric and normalized", "ignore:.*not having a spec")
@pytest.mark.parametrize("view", [{"noise": 0.1, "sight": 8}, {"pixels": 36}], ids=str)
def test_every_adapter_takes_a_view_and_a_throttle(view):
    options = {"params": {"throttle": True, "time_limit": 1}, "delay": 1, **view}
    shape, box = (36, 36, 3) if "pixels" in view else (31,), gymnasium.spaces.Box(0, 1, (2,))
    env = RocketEnv("lander", **options)
    assert (env.observation_space.shape, env.action_space) == (shape, box)
    check_env(env, skip_render_check=True)
    with pytest.raises(rk.InputError, match="not NaN"):
        env.step([0.5, np.nan])
    both = parallel_env(**options)
    parallel_api_test(both, 20)
    assert both.state_space.contains(both.state())

    levels, one, each = jnp.array([0.25, 0.5]), GymnaxEnv(**options), MultiAgentDuel(**options)
    (_, a), (_, b) = one.reset(KEY, one.default_params), each.reset(KEY)
    for expected in (0 * levels, levels):
        seen, a, *_ = one.step(KEY, a, levels, one.default_params)
        by_agent, b, *_ = each.step(KEY, b, dict.fromkeys(each.agents, levels))
        chex.assert_trees_all_equal(a.match.last_action(0), b.match.last_action(0), expected)
    assert one.observation_space(None).contains(seen)
    assert seen.shape == by_agent["rocket_1"].shape == shape
    assert one.action_space().shape == each.action_space("rocket_0").shape == (2,)
    np.testing.assert_allclose(one.get_obs(a), seen, atol=1e-6)
    if "noise" in view:
        assert np.std(seen - rk.observe(a.match, one.default_params.physics)[0]) > 0.05
