"""Snapshots, reports, evaluations and datasets."""

import chex
import jax
import numpy as np
import pandas as pd
import pytest

import rktbtl_jax as rk
from rktbtl_jax import cli
from tests.helpers import KEY, command
from tests.sprint import TINY
from training import train

pytestmark = pytest.mark.slow


def test_a_run_hands_over_its_reports_and_keeps_snapshots_to_cross_play(
    tmp_path, monkeypatch, capsys
):
    heard, run = [], tmp_path / "run"
    train(**TINY, snapshots=3, replays=0, out=run, on_report=lambda *both: heard.append(both))
    rows = pd.DataFrame([metrics for metrics, _ in heard])
    pd.testing.assert_frame_equal(rows, pd.read_csv(run / "metrics.csv"))
    paths = sorted((run / "snapshots").iterdir())
    by_steps = {metrics["steps"]: policy for metrics, policy in heard}
    assert [int(path.stem) for path in paths] == rows["steps"][[0, 2, 3]].tolist()
    for path in paths:
        chex.assert_trees_all_equal(rk.load_pilot(path), by_steps[int(path.stem)])

    for pilots in ([run], [run / "snapshots", "idle"]):
        capsys.readouterr()
        flags = "--matches", 4, "--picture", tmp_path / "cross.svg"
        assert command(cli.main, monkeypatch, "tournament", *pilots, *flags) == 0
        printed = capsys.readouterr().out
        assert all(path.stem in printed for path in paths)
    assert (tmp_path / "cross.svg").stat().st_size > 1000


def test_a_policy_draws_its_actions_with_the_probabilities_that_it_gives():
    policy, state = rk.load_pilot("rookie"), rk.reset(KEY)
    found = policy.evaluate(policy.observe(state))
    assert (found.probabilities.shape, found.value.shape, found.memory) == ((2, 4), (2,), ())
    actions = jax.vmap(lambda key: policy(key, state, 1))(jax.random.split(KEY, 20_000))
    shares = np.bincount(rk.mirror_action(actions, 1), minlength=4) / 20_000
    np.testing.assert_allclose(shares, found.probabilities[1], atol=0.015)
    with pytest.raises(rk.InputError, match=r"policy\.observe gives them"):
        policy.evaluate(np.zeros(3))


def test_the_value_foretells_a_win():
    policy = rk.load_pilot("veteran")
    data = rk.rollout(policy, "idle", 8, trajectories=True, max_ticks=1500).dataset()
    won = np.array(data.reward == 1)
    assert won.sum() == 8
    assert policy.evaluate(data.observation).value[won].tolist() == pytest.approx([1] * 8, abs=0.15)


@pytest.mark.parametrize("seat", [0, 1])
def test_a_dataset_is_what_an_env_gives_for_the_same_choices(seat):
    params, policy = rk.Params(time_limit=2.02), rk.load_pilot("rookie")
    results = rk.rollout(policy, policy, 3, params=params, trajectories=True)
    both = [results.dataset(each, reward="shaped") for each in (0, 1)]
    env = rk.Env(3, fields=policy.description.fields, reward="shaped")
    state = env.reset(KEY, params)[0]
    state = state._replace(matches=jax.tree.map(lambda leaf: leaf[:, 0], results.trajectories))
    data = both[seat]
    assert data.action.shape == (3, 31)
    for index in range(31):
        state, seen = env.step(state, np.stack([each.action[:, index] for each in both], 1))
        expected = seen.final_observation, seen.reward, seen.active, seen.done
        found = data.next_observation, data.reward, data.active, data.done
        for a, b in zip(found, expected, strict=True):
            np.testing.assert_allclose(a[:, index], b[:, seat], atol=1e-3)
    np.testing.assert_array_equal(data.observation[:, 1:], data.next_observation[:, :-1])
    assert data.done.sum(1).tolist() == [1, 1, 1]


def test_a_scripted_pilot_decides_on_each_tick_and_a_dataset_needs_trajectories():
    results = rk.rollout("idle", "lander", 2, trajectories=True, max_ticks=90)
    data = results.dataset(1, fields=["x", "y"])
    assert data.observation.shape == (2, 90, 2)
    real = results.trajectories.rockets[1].action[:, 1:]
    np.testing.assert_array_equal(data.action, rk.mirror_action(real, 1))
    assert {1, 2} <= set(np.unique(real))
    with pytest.raises(rk.InputError, match="trajectories=True"):
        rk.rollout("idle", "lander", 2).dataset()
