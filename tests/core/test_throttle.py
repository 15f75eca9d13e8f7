"""Levels from 0 to 1 in place of buttons."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import rktbtl_jax as rk
from rktbtl_jax.core.engine import as_actions
from rktbtl_jax.pilots.normal import Normal
from tests.helpers import DATA, KEY, ROOT, replay, stage

THROTTLED = rk.Params(throttle=True)
ALOFT = {"x": 0.0, "y": 20.0}


def test_thrust_turn_and_fuel_scale_with_the_levels():
    left, right, p = 0.2, 0.7, THROTTLED
    start = stage(ALOFT, params=p)
    rocket = rk.step(start, [[left, right], [0, 0]], p).rockets[0]
    assert rocket.vy == pytest.approx(((left + right) * 29 / 1.4 - 9) / 60, rel=1e-5)
    assert rocket.omega == pytest.approx((right - left) * float(p.angular_authority) / 60, rel=1e-5)
    assert 100 - rocket.fuel == pytest.approx(((left + right) * 6.15 + 0.375) / 60, rel=1e-3)

    beyond, ends = (rk.step(start, [levels, [0, 0]], p) for levels in ([-3, 1.5], [0, 1]))
    chex.assert_trees_all_equal(beyond, ends, rk.step(start, [rk.Action.RIGHT, 0], p))
    empty = stage(ALOFT | {"fuel": 0}, params=p)
    assert rk.step(empty, np.ones((2, 2)), p).rockets[0].vy == pytest.approx(-9 / 60)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rk.Params(throttle=0.5), "throttle must be true or false"),
        (lambda: rk.step(rk.reset(KEY), np.ones((2, 2))), "need a game with throttle=True"),
        (lambda: rk.step(rk.reset(KEY), [0, 0], THROTTLED), "only one of this state and params"),
        (lambda: as_actions(THROTTLED, [0.5, 0.5], (2,)), r"floats of shape \(2, 2\), not \(2,\)"),
        (lambda: rk.Env(2, control="throttle").reset(KEY), "--physics throttle=1"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(rk.InputError, match=message):
        call()


def test_a_throttle_that_is_off_leaves_no_trace():
    assert "throttle" not in rk.Params(throttle=False).to_dict()
    assert rk.reset(KEY).actions == ()


@pytest.mark.slow
@pytest.mark.parametrize(
    "world",
    [{}, {"arena": {"missiles": {"in_flight": 1}}}, {"craft": "crab"}, {"team_size": 1}],
    ids=str,
)
def test_levels_of_0_and_1_play_exactly_as_buttons_do(world):
    name = "soccer" if "team_size" in world else "duel"
    plain, throttled = (rk.make(name, throttle=is_on, **world) for is_on in (False, True))
    rng, bits = np.random.default_rng(0), np.array(plain.button_bits)
    levels = (rng.random((30, 16, 2, len(bits))) < 0.4).repeat(8, 0)
    masks, keys = (levels << bits).sum(-1), jax.random.split(KEY, 16)
    a, b = (
        replay(jax.vmap(rk.reset, (0, None))(keys, params), actions, params)
        for params, actions in ((plain, masks), (throttled, levels.astype(np.float32)))
    )
    same = {"actions": (), "has_default_params": None}
    chex.assert_trees_all_equal(a.replace(**same), b.replace(**same))
    assert np.ptp(plain.position(a, 0)[0], axis=0).min() > 0.1


@pytest.mark.slow
def test_a_crafts_response_is_linear_in_its_levels():
    params = rk.Params(craft="crab", throttle=True)
    start, levels = stage(ALOFT, params=params), np.random.default_rng(0).random(8)

    def response(levels):
        rocket = rk.step(start, np.stack([levels, 0 * levels]), params).rockets[0]
        return np.array([rocket.vx, rocket.vy, rocket.omega, rocket.fuel], float)

    idle = response(np.zeros(8))
    each = np.array([response(row) - idle for row in np.eye(8)])
    assert np.abs(each).max(0).min() > 0.01
    np.testing.assert_allclose(response(levels) - idle, levels @ each, atol=5e-5)


@pytest.mark.slow
@pytest.mark.parametrize("level", [0.0, 0.4, 1.0])
def test_the_gradient_has_its_closed_form_even_at_the_ends(level):
    start = stage(ALOFT, params=THROTTLED)

    def speed(levels):
        return replay(start, levels, THROTTLED).rockets[0].vy[-1]

    gradient = jax.grad(speed)(jnp.full((5, 2, 2), level))
    np.testing.assert_allclose(gradient[:, 0], 29 / 1.4 / 60, rtol=1e-5)
    assert not gradient[:, 1].any()


@pytest.mark.slow
@pytest.mark.parametrize("game", ["duel", "soccer"])
def test_one_choice_flies_both_seats_as_mirror_images(game):
    still = {"spawn_jitter": 0} if game == "duel" else {"kick_off_jitter": 0, "team_size": 1}
    params, env = rk.make(game, throttle=True, **still), rk.Env(1, period=10)
    levels = np.linspace(0.9, 0.3, env.choices(params))
    state, before = env.reset(KEY, params)
    state, seen = env.step(state, np.broadcast_to(levels, (1, 2, len(levels))))
    np.testing.assert_allclose(seen.observation[0, 0], seen.observation[0, 1], atol=1e-5)
    assert np.abs(seen.observation - before).max() > 0.1
    np.testing.assert_allclose(state.matches.last_action(1)[0, :2], levels[1::-1])
    np.testing.assert_allclose(rk.mirror_action(levels, 1)[:2], levels[1::-1])


@pytest.mark.slow
def test_a_replay_keeps_the_levels_exactly_and_verifies(tmp_path):
    wobbly = rk.wrap_policy(lambda key, _: 0.15 + 0.15 * jax.random.uniform(key, (2,)))
    match = rk.watch(wobbly, "lander", params=THROTTLED.replace(time_limit=2))
    match.save(tmp_path / "a.replay")
    again = rk.Replay.load(tmp_path / "a.replay")
    chex.assert_trees_all_equal(again.states.actions, match.states.actions)
    assert len(np.unique(match.states.actions[0])) > 50
    assert again.verify() is None
    assert again.frame(60, 64).shape == (62, 64, 3)
    sample = rk.Replay.load(DATA / "formats" / "replay-v5.replay")
    assert (sample.params.throttle, sample.ticks, sample.verify()) == (True, 60, None)


@pytest.mark.slow
def test_the_distribution_is_the_normal_one():
    distribution = Normal.of(jnp.broadcast_to(jnp.array([0.3, -1, 0, -2, 0, 3]), (50_000, 6)))
    mean, std = np.array(distribution.mean[0]), np.exp(distribution.log_std[0])
    drawn = distribution.sample(jax.random.uniform(KEY, (50_000,)))
    scores = np.array((drawn - mean) / std)
    assert min(stats.kstest(column, "norm").pvalue for column in scores.T) > 0.001
    np.testing.assert_allclose(np.corrcoef(scores.T), np.eye(3), atol=0.02)
    truth = stats.norm(mean, std)
    np.testing.assert_allclose(distribution.log_prob(drawn), truth.logpdf(drawn).sum(-1), atol=1e-4)
    assert distribution.entropy()[0] == pytest.approx(truth.entropy().sum(), abs=1e-5)


@pytest.mark.slow
@pytest.mark.long
def test_the_documented_continuous_policy_beats_lander_with_its_levels_part_open():
    policy = ROOT / "benchmarks" / "policies" / "throttle.safetensors"
    results = rk.rollout(policy, "lander", 400, trajectories=True, max_ticks=2400)
    assert results.score().wins >= 0.9
    data = results.dataset()
    levels = np.array(data.action)[np.array(data.active)]
    assert np.mean((levels > 0) & (levels < 1)) > 0.1
    with pytest.raises(rk.InputError, match="--physics throttle=1"):
        rk.rollout(policy, "lander", 2, params=rk.Params())
