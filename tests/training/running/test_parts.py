"""Sweeps over settings that change the program's shape, and a network from the command line."""

import chex
import numpy as np
import pandas as pd
import pytest

import rktbtl_jax as rk
from rktbtl_jax import cli
from rktbtl_jax.judging.shares import Share
from tests.helpers import PowerCut, command, cut_the_power, on_call
from tests.ppo_runs import SCHEMA
from tests.sprint import TINY, TINY_FLAGS
from training import ppo, sweep, train
from training.running.plans import make_plan
from training.running.run import Run


def plan_of(monkeypatch, *flags):
    plans = []
    monkeypatch.setattr(
        "training.command.carry_out_sweep", lambda p, quiet: plans.append(p) or cut_the_power()
    )
    with pytest.raises(PowerCut):
        command(ppo.main, monkeypatch, *flags)
    return plans[0]


@pytest.mark.parametrize(
    ("flag", "name", "expected"),
    [
        ("horizon=8, 16", "horizon", [8, 16]),
        ("hidden=64x64,32,8 8", "hidden", [(64, 64), (32,), (8, 8)]),
        ("reward=win,zero_sum", "reward", ["win", "zero_sum"]),
        ("layer-norm=0,true", "layer_norm", [False, True]),
        ("opponents=idle lander,hunter", "opponents", [("idle", "lander"), ("hunter",)]),
        ("memory=0,8", "minibatches", [32, 8]),
        ("throttle=0,1", "control", ["boosters", "throttle"]),
    ],
)
def test_each_part_is_the_run_that_its_flag_would_give(monkeypatch, flag, name, expected):
    parts = plan_of(monkeypatch, "--vary", flag, "--vary", "clip=0.1,0.2").parts
    assert [getattr(part, name) for part in parts] == expected
    assert [part.vary for part in parts] == [{"clip": (0.1, 0.2)}] * len(parts)


def test_counts_and_arenas_vary_too(monkeypatch):
    parts = plan_of(monkeypatch, "--game=soccer", "--vary=team_size=1,2").parts
    assert [len(part.params.teams) for part in parts] == [2, 4]
    parts = plan_of(monkeypatch, "--vary=arena=classic,wild").parts
    assert [part.params.rules for part in parts] == ["duel-v1", "arena-v1"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"vary": {"minibatches": [2, 64]}}, r"with minibatches = 64: minibatches \(64\) must not"),
        ({"vary": {"hidden": [8, 16]}}, "hidden must be a list"),
        ({"vary": {"reward": ["win", rk.rewards.shaped]}}, "takes each reward by its name"),
        ({"vary": {"opponents": [["idle"], ["nobody"]]}}, "unknown pilot 'nobody'"),
        ({"vary": {"seeds": [1, 2]}}, "seeds cannot vary"),
        ({"seeds": 2, "suite": "duel-1"}, "the suite duel-1 is for the game duel"),
        ({"seeds": 2, "suite": "duel1"}, "did you mean 'duel-1'"),
    ],
)
def test_a_fault_in_any_part_is_refused_before_anything_is_written(tmp_path, given, message):
    with pytest.raises(rk.InputError, match=message):
        sweep(**TINY, **given, out=tmp_path / "sweep")
    assert not (tmp_path / "sweep").exists()


@pytest.mark.slow
def test_the_parts_share_a_folder_and_resume(tmp_path, monkeypatch, capsys):
    flags = *TINY_FLAGS, "--vary=steps=4e3,8e3", "--seeds=2", "--reports=2", "--replays=0"
    with monkeypatch.context() as cut:
        on_call(cut, Run, "results", 4, cut_the_power)
        with pytest.raises(PowerCut):
            command(ppo.main, monkeypatch, *flags, "--out", tmp_path)
    assert len(pd.read_csv(tmp_path / "results.csv")) == 1
    assert command(ppo.main, monkeypatch, "--resume", "--out", tmp_path) == 0
    assert "Student's 95% intervals" in capsys.readouterr().out
    metrics, results = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("metrics", "results"))
    runs = metrics.groupby("run")[["planned_steps", "seed"]].first().to_numpy().tolist()
    assert (len(metrics), runs) == (8, [[4000, 0], [4000, 1], [8000, 0], [8000, 1]])
    assert (results["wins_low"] <= results["wins"]).tolist() == [True, True]
    alone = sweep(**TINY, steps=8000, seeds=2, reports=2, quiet=True).pilots[1]
    chex.assert_trees_all_equal(rk.load_pilot(tmp_path / "3").weights, alone.weights)
    assert make_plan(SCHEMA, tmp_path / "3" / "settings.toml", {}, None, False).settings.seed == 1

    (tmp_path / "parts" / "1").rename(tmp_path / "elsewhere")
    assert "would overwrite its policies" in command(
        ppo.main, monkeypatch, "--resume", "--out", tmp_path
    )


@pytest.mark.slow
def test_a_run_can_end_with_its_score_on_a_suite(monkeypatch):
    asked = []

    def bench(pilot, suite):
        asked.append((pilot, suite))
        return rk.Benchmark(suite, "", Share(0.25, 0, 1), *[None] * 6)

    monkeypatch.setattr(rk, "bench", bench)
    pilot, metrics = train(preset="smoke", suite="duel-1", quiet=True)
    np.testing.assert_array_equal(metrics["suite_score"], [np.nan] * 3 + [0.25])
    ((scored, suite),) = asked
    chex.assert_trees_all_equal((scored.weights, suite == "duel-1"), (pilot.weights, True))


@pytest.mark.slow
def test_every_command_opens_a_run_with_the_users_network(tmp_path, monkeypatch, capsys):
    run, own = tmp_path / "run", ["--network=tests.hunt:Linear", "--game=tests.hunt:Hunt"]
    assert command(ppo.main, monkeypatch, "--preset=smoke", *own, "--replays=0", "--out", run) == 0
    assert "--network tests.hunt:Linear" in capsys.readouterr().out
    assert command(ppo.main, monkeypatch, "--resume", "--out", run) == 0
    assert "give --network" in command(cli.main, monkeypatch, "duel", run, "idle", own[1])
    for arguments in (["duel", run, "idle"], ["watch", run, run, "--out", tmp_path / "match.html"]):
        assert command(cli.main, monkeypatch, *arguments, *own) == 0
