"""Trained pilots and their files."""

import dataclasses
import errno
import json
import pickle

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors
import safetensors.numpy

import rktbtl_jax as rk
from rktbtl_jax.pilots.categorical import Categorical
from rktbtl_jax.pilots.network import ActorCritic, evaluate, weight_shapes
from tests.helpers import DATA, KEY, from_rows, mirrored, read_policy, reference, swap_bits

SAMPLE = DATA / "formats" / "policy-v1.safetensors"


def greedy(policy):
    return rk.Policy(policy.weights, dataclasses.replace(policy.description, samples=False))


def test_the_version_1_sample_still_flies():
    assert rk.rollout(SAMPLE, "lander", 200).score().wins >= 0.85


def test_it_multiplies_in_full_float32_on_a_gpu_too():
    policy, state = rk.load_pilot(SAMPLE), jax.eval_shape(rk.reset, KEY)

    def use(state):
        return policy(KEY, state, 0), policy.evaluate(policy.observe(state))

    lowered = jax.jit(use).trace(state).lower(lowering_platforms=("cuda",)).as_text()
    products = [line for line in lowered.splitlines() if "stablehlo.dot_general" in line]
    assert len(products) == 2 * len(policy.weights)
    assert all("precision = [HIGHEST, HIGHEST]" in line for line in products)


def test_the_file_says_all_that_it_takes_to_fly_it():
    header, tensors = read_policy(SAMPLE)
    assert (header["version"], header["rules"], header["period"]) == (1, "duel-v1", 4)
    assert header["physics"]["thrust"] == 29

    states = from_rows(reference("ticks")["state"])
    x = np.asarray(rk.observe(states, fields=header["observation_fields"]), float)[:, 1]
    for index in range(len(header["network"]["hidden"])):
        x = np.maximum(x @ tensors[f"hidden_{index}.kernel"] + tensors[f"hidden_{index}.bias"], 0)
    logits = (x @ tensors["head.kernel"] + tensors["head.bias"])[:, :4]
    clear = np.diff(np.sort(logits))[:, -1] > 1e-2

    pilot = jax.vmap(greedy(rk.load_pilot(SAMPLE)), (None, 0, None))
    actions = pilot(KEY, states, 1)
    np.testing.assert_array_equal(actions[clear], swap_bits(logits.argmax(-1))[clear])
    np.testing.assert_array_equal(pilot(KEY, mirrored(states), 0)[clear], swap_bits(actions)[clear])


def test_saving_and_loading_changes_nothing(tmp_path):
    pilot = greedy(rk.load_pilot(SAMPLE))
    rk.save_policy(pilot, tmp_path / "policy.safetensors")
    for source in (tmp_path, str(tmp_path / "policy.safetensors")):
        loaded = rk.load_pilot(source)
        chex.assert_trees_all_equal(loaded.weights, pilot.weights)
        assert vars(loaded.description) == vars(pilot.description)
        assert loaded.params.thrust == 29
    assert [path.name for path in tmp_path.iterdir()] == ["policy.safetensors"]


def test_a_run_named_like_a_bundled_policy_is_not_passed_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "champion").mkdir()
    rk.save_policy(rk.load_pilot(SAMPLE), "champion/policy.safetensors")
    with pytest.raises(rk.InputError, match=r"write \./champion for yours"):
        rk.load_pilot("champion")
    chex.assert_trees_all_equal(rk.load_pilot("./champion"), rk.load_pilot(SAMPLE))


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "policy.safetensors"
    path.write_bytes(b"old")

    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*policy\.safetensors'"):
        rk.save_policy(rk.load_pilot(SAMPLE), path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_between_decisions_it_repeats_its_action():
    pilot, state = rk.load_pilot(SAMPLE), rk.reset(KEY)
    for action in range(4):
        rockets = (state.rockets[0], state.rockets[1].replace(action=action))
        assert pilot(KEY, state.replace(rockets=rockets, tick=jnp.int32(6)), 1) == action


def test_other_weights_compile_nothing_anew_and_stack(compilations):
    first = greedy(rk.load_pilot(SAMPLE))
    idle = rk.Policy(jax.tree.map(jnp.zeros_like, first.weights), first.description)
    state = from_rows([[10, 12, 0, -9, 0, 0, 50, 0, 0, 0], [0, 0.24, 0, 0, 0, 0, 0, 0, 0, 1]])
    fly = jax.jit(lambda pilot, state: pilot(KEY, state, 0))
    braking = fly(first, state)
    compilations.clear()
    falling = fly(idle, state)
    assert not compilations
    stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), first, idle)
    assert jax.vmap(fly, (0, None))(stacked, state).tolist() == [braking, falling]
    assert braking != falling == 0


def test_actions_are_drawn_by_their_chances():
    chances = np.array([0.1, 0.0, 0.6, 0.3])
    actions = Categorical.of(jnp.log(chances)).sample(jax.random.uniform(KEY, (100_000,)))
    np.testing.assert_allclose(np.bincount(actions) / 100_000, chances, atol=0.005)


@pytest.mark.parametrize("kept", [0, 5, 8, 300, -1])
def test_a_cut_off_file_is_named(tmp_path, kept):
    (tmp_path / "cut").write_bytes(SAMPLE.read_bytes()[:kept])
    with pytest.raises(rk.InputError, match="cut is cut off, or is not a safetensors file"):
        rk.load_pilot(tmp_path / "cut")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps({"weights": [1.0] * 50}), "not a safetensors file"),
        (b"steps = 1000\n", "not a safetensors file"),
        (safetensors.numpy.save({"w": np.zeros(3)}), "not an RKT.BTL policy"),
        (safetensors.numpy.save({}, {"rktbtl_policy": "{"}), "description is not valid JSON"),
        (safetensors.numpy.save({}, {"rktbtl_policy": "[]"}), "no valid 'version'"),
    ],
    ids=["pickle", "text", "other model", "broken JSON", "no table"],
)
def test_a_foreign_file_is_named(tmp_path, content, message):
    (tmp_path / "foreign").write_bytes(content)
    with pytest.raises(rk.InputError, match=message):
        rk.load_pilot(tmp_path / "foreign")


@pytest.mark.parametrize(
    ("entries", "weights", "message"),
    [
        ({"version": 7}, {}, "format is version 7.*needs a newer release"),
        ({"period": 0}, {}, "period must be a whole number"),
        ({"samples": "yes"}, {}, "no valid 'samples'"),
        ({"observation_fields": ["radar"]}, {}, "unknown observation field 'radar'"),
        ({"observation_fields": ["x"]}, {}, "'hidden_0.kernel' do not fit"),
        ({"action_space": {"kind": "continuous"}}, {}, "unknown action space"),
        ({"network": {"kind": "lstm"}}, {}, "unknown kind of network 'lstm'"),
        ({"network": {"kind": "relu_actor_critic", "hidden": [10**9]}}, {}, "layer's width"),
        ({"physics": {"mass": -1}}, {}, "mass must be from"),
        ({}, {"head.bias": np.full(5, np.nan, np.float32)}, "'head.bias' hold NaN"),
        ({}, {"head.bias": np.zeros(5, np.float16)}, "are F16, not F32"),
        ({}, {"extra": np.zeros(5, np.float32)}, "'extra' do not fit"),
    ],
)
def test_an_altered_file_is_named(tmp_path, entries, weights, message):
    header, tensors = read_policy(SAMPLE)
    metadata = {"rktbtl_policy": json.dumps(header | entries)}
    safetensors.numpy.save_file(tensors | weights, tmp_path / "altered", metadata)
    with pytest.raises(rk.InputError, match=f"altered: .*{message}"):
        rk.load_pilot(tmp_path / "altered")


def test_an_oversized_file_and_a_folder_without_a_policy_are_named(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(300 << 20)
    with pytest.raises(rk.InputError, match="too large for a policy file"):
        rk.load_pilot(tmp_path / "huge")
    with pytest.raises(rk.InputError, match=r"holds no policy\.safetensors"):
        rk.load_pilot(tmp_path)


@pytest.mark.parametrize("sample", ["policy-v3-pixels", "policy-v4"])
def test_a_policy_that_learned_from_cropped_pictures_flies_as_it_did(sample, tmp_path):
    policy = rk.load_pilot(DATA / "formats" / f"{sample}.safetensors")
    picture = np.random.default_rng(0).integers(0, 256, (12, 12, 3)).astype(np.uint8)
    as_in_0_13_0 = [0.25360358, 0.22038358, 0.35351267, 0.17250015]
    np.testing.assert_allclose(policy.evaluate(picture).probabilities, as_in_0_13_0, atol=1e-6)
    rk.save_policy(policy, tmp_path / "again")
    assert read_policy(tmp_path / "again")[0]["version"] == 4


@pytest.mark.parametrize("size", [12, 15, 16])
def test_the_network_sees_every_pixel(size):
    network, rng = ActorCritic((8,), 4), np.random.default_rng(0)
    shapes = weight_shapes(network, jax.ShapeDtypeStruct((size, size, 3), np.uint8))
    weights = jax.tree.map(lambda leaf: rng.uniform(0.1, 1, leaf.shape).astype("f"), shapes)
    # A black picture, and then one for each pixel, in which that alone is lit.
    lit = np.eye(size**2 + 1, size**2, -1, np.uint8).reshape(-1, size, size, 1).repeat(3, -1)
    black, *others = jax.jit(evaluate, static_argnums=0)(network, weights, 255 * lit).value.tolist()
    assert min(others) > black


@pytest.mark.parametrize("pilot", [rk.wrap_policy(lambda key, seen: 0), "rookie", None])
def test_only_a_policy_can_be_saved(pilot, tmp_path):
    with pytest.raises(rk.InputError, match=r"takes a trained rk\.Policy"):
        rk.save_policy(pilot, tmp_path / "policy.safetensors")
