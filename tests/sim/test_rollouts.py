import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from tests.helpers import KEY, difference, to_rows


def test_trajectories_hold_the_matches_that_were_played():
    results = rk.rollout("random", "idle", 8, trajectories=True, max_ticks=1200)
    path = results.trajectories
    assert path.tick.shape == (8, 1201)
    assert results.rules == "duel-v1"
    assert (results.outcome == rk.Outcome.NO_WINNER).all()
    np.testing.assert_array_equal(path.tick, np.minimum(np.arange(1201), results.ticks[:, None]))
    np.testing.assert_array_equal(to_rows(path)[:, -1, :, -1], results.deaths)

    before, after = (jax.tree.map(lambda leaf, t=t: leaf[:, t], path) for t in (30, 31))
    actions = jnp.stack([rocket.action for rocket in after.rockets], -1)
    assert difference(to_rows(rk.step(before, actions)), to_rows(after)).max() < 1e-5
    np.testing.assert_array_equal(rk.rollout("random", "idle", 8).ticks, results.ticks)


def test_keys_reproduce_and_other_physics_compiles_nothing_anew(compilations):
    first = rk.rollout("random", "idle", 8, 5)
    chex.assert_trees_all_equal(rk.rollout("random", "idle", 8, jax.random.key(5)), first)
    compilations.clear()
    other = rk.rollout("random", "idle", 8, 6, rk.Params(gravity=3))
    assert not compilations
    assert other.ticks.tolist() != first.ticks.tolist()


def test_a_match_that_is_cut_short_is_still_playing():
    results = rk.rollout("random", "idle", 8, max_ticks=10)
    assert results.ticks.tolist() == [10] * 8
    assert results.final.playing.all()
    assert (*results.score()[:3], results.score().unfinished) == (0, 0, 0, 1)
    assert rk.Score(0.1, 0.7, 0.2).unfinished == 0


@pytest.mark.slow
def test_a_pilot_with_a_period_is_asked_only_when_due():
    asked = []

    def slow(key, state, seat, params):
        jax.debug.callback(lambda tick: asked.append(int(tick)), state.tick)
        return state.tick // 3 + 1

    slow.period = 3
    path = rk.rollout(slow, None, 1, trajectories=True, max_ticks=8).trajectories
    assert path.rockets[0].action[0, 1:].tolist() == [1, 1, 1, 2, 2, 2, 3, 3]
    assert sorted(asked) == [0, 3, 6]
    between = rk.step(rk.reset(KEY), [2, 0])
    assert rk.load_pilot(slow)(KEY, between, 0) == 2


def test_it_runs_under_jit():
    def length(gravity):
        return rk.rollout("idle", None, 2, KEY, rk.Params(gravity=gravity, spawn_jitter=0)).ticks

    # Feet that fall 13.6 m explode in the tick after they reach the deck.
    assert jax.jit(length)(4.0).tolist() == [int(np.sqrt(2 * 13.6 / 4) * 60) + 1] * 2


def test_judging_plays_each_start_from_both_seats():
    def crashes_from_seat_1(key, state, seat, params):
        return rk.load_pilot("lander")(key, state, seat, params) * (1 - seat)

    assert rk.judge(crashes_from_seat_1, "idle", 20)[:3] == (0.5, 0, 0.5)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: rk.rollout("landr", None), "unknown pilot 'landr': did you mean 'lander'"),
        (
            lambda: rk.rollout("", None),
            "unknown pilot '': choose from ace, champion, ace-0.10, ace-0.12, ace-0.13",
        ),
        (lambda: rk.rollout(3, None), "a pilot is a name, a path or a function"),
        (lambda: rk.rollout("idle", None, -1), "matches must be a whole number"),
        (lambda: rk.rollout("idle", None, key=-1), "a seed must be a whole number"),
        (lambda: rk.rollout("idle", None, key="1"), "a seed must be a whole number"),
        (lambda: rk.rollout("idle", None, 10**6, trajectories=True), "trajectories hold at most"),
        (
            lambda: rk.rollout(
                "idle", None, 12_000, 0, rk.Params(arena={"terrain": True}), trajectories=True
            ),
            "at most 5 GiB",
        ),
        (lambda: rk.rollout(lambda *_: 1.0, None), "a pilot's action must be integers"),
        (
            lambda: rk.rollout(lambda *_: jnp.ones(2, int), None),
            r"must have shape \(\), not \(2,\)",
        ),
        (lambda: rk.rollout("idle", None, devices=2), "devices must be a list"),
        (lambda: rk.rollout("idle", None, devices=[]), "devices must be a list"),
        (lambda: rk.judge("idle", "idle", 7), "matches must be even"),
        (lambda: rk.load_pilot("idle")(KEY, rk.reset(KEY), 2), "seat must be"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(rk.InputError, match=message):
        misuse()
