"""The two algorithms in docs/examples learn."""

import ast
import importlib
import re

import numpy as np
import pytest

import rktbtl_jax as rk
from tests.helpers import ROOT, finish, launch
from tests.sprint import hurried

PQN = ROOT / "docs" / "examples" / "pqn.py"


def test_pqn_imports_only_what_is_public():
    nodes = ast.walk(ast.parse(PQN.read_text(encoding="utf-8")))
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    names = {getattr(node, "module", None) or node.names[0].name for node in imports}
    assert names == {"argparse", "jax", "jax.numpy", "optax", "rktbtl_jax"}


@pytest.mark.slow
def test_pqn_learns_a_small_game_and_saves_a_pilot(tmp_path):
    source = PQN.read_text(encoding="utf-8").replace("1024, 32, 32, 100", "64, 8, 4, 50")
    source = source.replace("rk.Params()", "__import__('tests.sprint').sprint.hurried()")
    (script := tmp_path / "pqn.py").write_text(re.sub('"(lander|camper)"', '"random"', source))
    out = tmp_path / "pqn.safetensors"
    finish(launch([script, "--steps", "8e4", "--out", out], 1, PYTHONPATH=ROOT))
    policy = rk.load_pilot(out)
    assert rk.rollout(policy, "random", 64).score().wins > 0.9
    assert policy.trained_against == ("idle", "random")


@pytest.mark.slow
def test_the_evolution_strategy_learns_a_small_game():
    trainer = importlib.import_module("evolution").trainer
    blank = rk.Policy.blank(hurried(), hidden=[8], memory=2)
    head = blank.weights["head"] | {"bias": np.array([0.1, 0, 0, 0, 0])}
    standing = blank.with_weights(blank.weights | {"head": head})
    given = {"start_from": standing, "preset": "smoke", "pairs": 10, "quiet": True}
    wins = [trainer.train(**given, learning_rate=rate).metrics["wins"][-1] for rate in (0, 0.05)]
    assert wins == [0, 1]
