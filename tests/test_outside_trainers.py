"""Other projects' trainers learn through each adapter, by the examples in the docs."""

import json
import runpy
import subprocess
import sys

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
