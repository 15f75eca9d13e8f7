"""Policies as ONNX models, under onnxruntime."""

import dataclasses
import json
import runpy

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import onnx
import pytest

import rktbtl_jax as rk
from rktbtl_jax import cli
from rktbtl_jax.pilots.network import ActorCritic, weight_shapes
from rktbtl_jax.pilots.observation_spec import ObservationSpec
from tests.helpers import DATA, ROOT, command

SAMPLE = DATA / "formats" / "policy-v3.safetensors"


def session_of(policy, folder, **options):
    onnxruntime = pytest.importorskip("onnxruntime")
    rk.export_policy(policy, path := folder / "policy.onnx", **options)
    onnx.checker.check_model(path, full_check=True)
    onnxruntime.set_seed(0)
    return onnxruntime.InferenceSession(path)


def outputs(session, **inputs):
    names = [each.name for each in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def random_inputs(policy, rows, rng):
    shape = rows, policy.description.choices
    if policy.description.is_continuous:
        return {"normal": rng.standard_normal(shape, np.float32)}
    return {"uniform": rng.random(shape, np.float32)}


def random_policy(memory, is_continuous, pixels, samples, gated=False):
    about = dataclasses.replace(
        rk.load_pilot("rookie").description,
        network=ActorCritic((12, 7), 4, memory, layer_norm=is_continuous, gated=gated),
        choices=2 if is_continuous else 4,
        is_continuous=is_continuous,
        spec=ObservationSpec(pixels=pixels),
        samples=samples,
    )
    rng, shapes = np.random.default_rng(0), weight_shapes(about.network, about.observation)
    weights = jax.tree.map(lambda a: rng.normal(0, len(a) ** -0.5, a.shape), shapes)
    return rk.Policy(jax.tree.map(np.float32, weights), about)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("memory", "is_continuous", "pixels"), [(0, False, 0), (5, True, 0), (5, False, 21)]
)
@pytest.mark.parametrize("gated", [False, True])
def test_it_gives_the_same_outputs(memory, is_continuous, pixels, gated, tmp_path):
    policy = random_policy(memory, is_continuous, pixels, False, gated)
    rng = np.random.default_rng(1)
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
def test_groups_give_the_same_outputs(tmp_path):
    policy = rk.Policy.blank(rk.make("soccer"), hidden=[8], group_width=4)
    rng, names = np.random.default_rng(0), np.array(policy.description.fields)
    policy = policy.with_weights(
        jax.tree.map(lambda a: rng.normal(0, 0.3, a.shape), policy.weights)
    )
    seen = rng.normal(size=(9, len(names))).astype(np.float32)
    seen[::2, np.char.startswith(names, "mate_2")] = 0
    found = outputs(session_of(policy, tmp_path), observation=seen)
    np.testing.assert_allclose(found["value"], policy.evaluate(seen).value, atol=2e-5)


@pytest.mark.slow
@pytest.mark.parametrize("is_continuous", [False, True])
@pytest.mark.parametrize("random_input", [False, True])
def test_its_action_is_drawn_as_the_policy_draws_it_and_afresh_each_time(
    is_continuous, random_input, tmp_path
):
    policy = random_policy(0, is_continuous, 0, True)
    seen = np.zeros((40_000, len(policy.description.fields)), np.float32)
    session, rng = session_of(policy, tmp_path, random_input=random_input), np.random.default_rng(1)
    draws = [random_inputs(policy, len(seen), rng) if random_input else {} for _ in range(2)]
    first, second = (outputs(session, observation=seen, **each)["action"] for each in draws)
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("memory", "is_continuous", "pixels"), [(0, False, 0), (5, True, 0), (0, False, 21)]
)
def test_opencv_flies_one_that_takes_its_random_numbers(memory, is_continuous, pixels, tmp_path):
    cv2, rng = pytest.importorskip("cv2"), np.random.default_rng(1)
    policy = random_policy(memory, is_continuous, pixels, True)
    session, blank = session_of(policy, tmp_path, random_input=True), policy.description.observation
    inputs = {
        "observation": rng.uniform(0, 255 if pixels else 2, (9, *blank.shape)).astype(blank.dtype)
    }
    inputs |= random_inputs(policy, 9, rng)
    inputs |= {"memory": np.zeros((9, memory), np.float32)} if memory else {}
    network = cv2.dnn.readNetFromONNX(str(tmp_path / "policy.onnx"))
    for name, values in inputs.items():
        # Otherwise OpenCV takes a last axis of 3 for the channels of its own images.
        network.setInput(cv2.Mat(values, wrap_channels=False), name)
    expected = outputs(session, **inputs)["action"]
    np.testing.assert_allclose(
        network.forward("action").reshape(expected.shape), expected, atol=1e-4
    )


@pytest.mark.slow
def test_a_seed_repeats_the_draws_of_each_new_session(tmp_path):
    policy = random_policy(0, False, 0, True)
    seen = np.zeros((50, len(policy.description.fields)), np.float32)
    first = session_of(policy, tmp_path)
    drawn = outputs(first, observation=seen)["action"].tolist()
    assert outputs(session_of(policy, tmp_path), observation=seen)["action"].tolist() == drawn
    assert outputs(first, observation=seen)["action"].tolist() != drawn


@pytest.mark.parametrize(("version", "flags"), [(1, []), (2, ["--random-input"])])
def test_the_format_is_that_of_its_sample(tmp_path, monkeypatch, version, flags):
    out = tmp_path / "a.onnx"
    assert command(cli.main, monkeypatch, "export", SAMPLE, "--out", out, *flags) == 0
    new, old = map(onnx.load, (out, DATA / "formats" / f"export-v{version}.onnx"))
    assert any("Random" in node.op_type for node in new.graph.node) == (not flags)
    assert (new.graph.input, new.graph.output) == (old.graph.input, old.graph.output)
    assert new.metadata_props == old.metadata_props
    about = {entry.key: json.loads(entry.value) for entry in new.metadata_props}
    assert (about["version"], about["period"], about["fields"]) == (
        version,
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
    pytest.importorskip("onnxruntime").set_seed(0)
    assert runpy.run_path("flight.py")["wins"] >= 18


class Attentive(nn.Module):
    @nn.compact
    def __call__(self, x):
        tokens = nn.Dense(12)(x).reshape(len(x), 3, 4)
        mixed = nn.LayerNorm()(nn.MultiHeadDotProductAttention(2)(tokens) + tokens).mean(1)
        x = jnp.concatenate([nn.gelu(mixed), nn.elu(x[:, ::2]), nn.softplus(x), x > 0], -1)
        return nn.Dense(4)(x), nn.Dense(1)(nn.silu(x))


class Convolved(nn.Module):
    def init_memory(self):
        return jnp.zeros(3)

    @nn.compact
    def __call__(self, picture, memory):
        x = nn.relu(nn.Conv(2, (3, 2), (2, 1))(picture / 255)).reshape(len(picture), -1)
        memory, x = nn.GRUCell(3)(memory, x)
        return nn.Dense(4)(x), memory


@pytest.mark.slow
@pytest.mark.parametrize(("network", "pixels"), [(Attentive(), 0), (Convolved(), 8)])
def test_a_users_own_network_gives_the_same_in_onnxruntime(tmp_path, network, pixels):
    onnxruntime = pytest.importorskip("onnxruntime")
    policy, rng = rk.Policy.blank(None, network, pixels=pixels), np.random.default_rng(0)
    rk.export_policy(policy, path := tmp_path / "own.onnx")
    blank = policy.description.observation
    seen = (
        rng.integers(256, size=(5, *blank.shape)) if pixels else rng.normal(size=(5, *blank.shape))
    )
    given = {"observation": seen.astype(blank.dtype)}
    given |= {"memory": rng.normal(size=(5, 3)).astype(np.float32)} if pixels else {}
    _, *found = onnxruntime.InferenceSession(path).run(None, given)
    for own, expected in zip(found, policy.evaluate(*given.values()), strict=False):
        np.testing.assert_allclose(own, expected, atol=2e-5)


def test_an_operation_that_export_lacks_is_named(tmp_path):
    class Sorting(nn.Module):
        @nn.compact
        def __call__(self, x):
            return nn.Dense(4)(jnp.sort(x))

    with pytest.raises(rk.InputError, match="uses the operation sort, which export lacks"):
        rk.export_policy(rk.Policy.blank(None, Sorting()), tmp_path / "own.onnx")
