"""Other projects' trainers learn through each adapter, by the examples in the docs."""

import json
import runpy
import subprocess
import sys

import numpy as np
import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.outside


def example(name):
    return runpy.run_path(str(ROOT / "docs" / "examples" / f"{name}.py"))


def test_stable_baselines3_and_our_trainer_both_learn_to_land_in_the_benchmark(tmp_path):
    command = [sys.executable, "-m", "benchmarks", "landing", "--out", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    landing = json.loads((tmp_path / "results.json").read_bytes())["landing"]
    assert landing["Stable-Baselines3"]["wins"] >= 0.9
    assert landing["training.ppo --solo"]["wins"] >= 0.9


def test_rejax_learns_to_land():
    assert example("rejax_landing")["landed"] >= 0.9


def test_stable_baselines3_learns_in_self_play_through_supersuit():
    names = example("supersuit_duel")
    assert names["trained"] > 3 * names["untrained"]


def test_jaxnasium_learns_in_both_seats():
    curves = example("jaxnasium_duel")["seconds"]
    assert [curve[-1] > 3 * curve[0] for curve in curves.values()] == [True, True]


def test_supersuits_random_frame_skip_takes_the_duel():
    import supersuit

    from rktbtl_jax.adapters.pettingzoo import parallel_env

    env, lengths = supersuit.frame_skip_v0(parallel_env(), (2, 5)), []
    for _ in range(2):
        env.reset(seed=0)
        lengths.append([])
        while env.agents:
            env.step(dict.fromkeys(env.agents, 0))
            lengths[-1].append(int(env.unwrapped.match.tick))
    assert lengths[0] == lengths[1]
    assert len(set(np.diff(lengths[0]))) > 2


def test_rejaxs_sac_learns_to_land_with_a_throttle():
    assert example("rejax_sac")["landed"] >= 0.9


def test_weights_and_biases_logs_each_report_offline(tmp_path, monkeypatch):
    for name in ("DIR", "CACHE_DIR", "CONFIG_DIR", "DATA_DIR"):
        monkeypatch.setenv(f"WANDB_{name}", str(tmp_path))
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    names = example("wandb_logging")
    assert names["last"]["entropy"] == names["metrics"]["entropy"][-1]
    (log,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    assert log.read_bytes().count(b"explained_variance") >= len(names["metrics"]["steps"])
