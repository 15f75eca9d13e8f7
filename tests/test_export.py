"""Policies as ONNX models, under onnxruntime."""

import dataclasses
import json
import runpy

import jax
import numpy as np
import onnx
import onnxruntime
import pytest

import rktbtl_jax as rk
from rktbtl_jax import cli
from rktbtl_jax.pilots.network import ActorCritic, weight_shapes
from rktbtl_jax.pilots.view import View
from tests.helpers import DATA, ROOT, command

SAMPLE = DATA / "formats" / "policy-v3.safetensors"


def session_of(policy, folder):
    rk.export_policy(policy, path := folder / "policy.onnx")
    onnx.checker.check_model(path, full_check=True)
    onnxruntime.set_seed(0)
    return onnxruntime.InferenceSession(path)


def outputs(session, **inputs):
    names = [each.name for each in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def random_policy(memory, is_continuous, pixels, samples):
    about = dataclasses.replace(
        rk.load_pilot("rookie").description,
        network=ActorCritic((12, 7), 4, memory),
        choices=2 if is_continuous else 4,
        is_continuous=is_continuous,
        view=View(pixels=pixels),
        samples=samples,
    )
    rng, shapes = np.random.default_rng(0), weight_shapes(about.network, about.observation)
    weights = jax.tree.map(lambda a: rng.normal(0, len(a) ** -0.5, a.shape), shapes)
    return rk.Policy(jax.tree.map(np.float32, weights), about)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("memory", "is_continuous", "pixels"), [(0, False, 0), (5, True, 0), (5, False, 21)]
)
def test_it_gives_the_same_outputs(memory, is_continuous, pixels, tmp_path):
    policy, rng = random_policy(memory, is_continuous, pixels, False), np.random.default_rng(1)
    session, blank = session_of(policy, tmp_path), policy.description.observation
    ours, theirs = None, {"memory": np.zeros((9, memory), np.float32)} if memory else {}
    for _ in range(3):
        seen = rng.uniform(0, 255 if pixels else 2, (9, *blank.shape)).astype(blank.dtype)
        expected, found = policy.evaluate(seen, ours), outputs(session, observation=seen, **theirs)
        ours, theirs = expected.memory, {"memory": found["next_memory"]} if memory else {}
        action = np.clip(expected.mean, 0, 1) if is_continuous else expected.probabilities.argmax(1)
        known = expected._asdict() | {"action": action, "next_memory": ours}
        assert next(iter(found)) == "action"
        for name, values in found.items():
            np.testing.assert_allclose(values, known[name], atol=2e-5, err_msg=name)


@pytest.mark.slow
@pytest.mark.parametrize("is_continuous", [False, True])
def test_its_action_is_drawn_as_the_policy_draws_it_and_afresh_each_time(is_continuous, tmp_path):
    policy = random_policy(0, is_continuous, 0, True)
    seen = np.zeros((40_000, len(policy.description.fields)), np.float32)
    session = session_of(policy, tmp_path)
    first, second = (outputs(session, observation=seen)["action"] for _ in range(2))
    assert np.mean(first != second) > 0.3
    expected = policy.evaluate(seen[0])
    if is_continuous:
        normal = np.random.default_rng(0).normal(expected.mean, expected.std, first.shape)
        found, wanted = (
            np.quantile(a, [0.1, 0.3, 0.5, 0.7, 0.9], 0) for a in (first, normal.clip(0, 1))
        )
        np.testing.assert_allclose(found, wanted, atol=0.02)
    else:
        np.testing.assert_allclose(np.bincount(first) / 40_000, expected.probabilities, atol=0.01)


def test_the_format_is_that_of_its_sample(tmp_path, monkeypatch):
    assert command(cli.main, monkeypatch, "export", SAMPLE, "--out", tmp_path / "a.onnx") == 0
    new, old = map(onnx.load, (tmp_path / "a.onnx", DATA / "formats" / "export-v1.onnx"))
    assert (new.graph.input, new.graph.output) == (old.graph.input, old.graph.output)
    assert new.metadata_props == old.metadata_props
    about = {entry.key: json.loads(entry.value) for entry in new.metadata_props}
    assert (about["version"], about["period"], about["fields"]) == (
        1,
        4,
        ["target_dx", "vy", "sin"],
    )
    assert rk.make(about["game"], **about["world"]["physics"]).throttle


@pytest.mark.parametrize(
    ("pilot", "name", "message"),
    [("lander", "a.onnx", "only a trained policy"), ("rookie", "a.safetensors", ".onnx")],
)
def test_refusals(pilot, name, message, tmp_path, monkeypatch):
    assert message in command(cli.main, monkeypatch, "export", pilot, "--out", tmp_path / name)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize(
    ("pilot", "opponent"),
    # The recurrent one learned alone, and cannot see a rocket that falls in its way.
    [("champion", "idle"), (ROOT / "benchmarks/policies/recurrent.safetensors", None)],
)
def test_the_example_flies_it(pilot, opponent, tmp_path, monkeypatch):
    source = (ROOT / "docs" / "examples" / "onnx_flight.py").read_text(encoding="utf-8")
    (tmp_path / "flight.py").write_text(source.replace('"idle"', repr(opponent)))
    rk.export_policy(pilot, tmp_path / "policy.onnx")
    monkeypatch.chdir(tmp_path)
    onnxruntime.set_seed(0)
    assert runpy.run_path("flight.py")["wins"] >= 18
