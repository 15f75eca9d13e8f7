"""The network for sets of things: mates, thrusters, or a game's own."""

import json

import jax
import numpy as np
import pytest
import safetensors
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

import rktbtl_jax as rk
from tests.helpers import DATA
from tests.ppo_runs import resolve_settings
from tests.sprint import Crowd, Sprint
from training import train
from training.running.run import Run

SAMPLE = DATA / "formats" / "policy-v5-groups.safetensors"


def scrambled(policy):
    rng = np.random.default_rng(0)
    return policy.with_weights(jax.tree.map(lambda a: rng.normal(0, 0.4, a.shape), policy.weights))


def value_for(policy, named):
    return float(policy.evaluate([named.get(name, 0) for name in policy.description.fields]).value)


@pytest.fixture(scope="module")
def of_four():
    return scrambled(rk.Policy.blank(Crowd(runners=4), hidden=[6], group_width=5))


def test_the_sample_gives_what_deep_sets_do_in_numpy():
    policy = rk.load_pilot(SAMPLE)
    weights, fields = jax.device_get(policy.weights), policy.description.fields
    seen = dict(zip(fields, np.random.default_rng(0).normal(size=len(fields)), strict=True))
    seen |= {name: 0 for name in fields if name.startswith("mate_2")}

    def layer(name, x):
        return x @ weights[name]["kernel"] + weights[name].get("bias", 0)

    parts = [own := np.array([v for name, v in seen.items() if not set(name) & set("123")])]
    for group, present in [("mate", [1]), ("opponent", [1, 2, 3]), ("bullet", [1, 2])]:
        rows = [[seen[f"{group}_{n}_{f}"] for f in ("x", "y", "vx", "vy", "near")] for n in present]
        encoded = layer(f"member_{group}", np.array(rows)) + layer(f"context_{group}", own)
        parts.append(np.maximum(encoded, 0).sum(0))
    head = layer("head", np.maximum(layer("hidden_0", np.concatenate(parts)), 0))
    assert value_for(policy, seen) == pytest.approx(head[-1], abs=1e-4)


@given(order=st.permutations([1, 2, 3]), gaps=st.lists(st.floats(0.1, 1), max_size=3))
@pytest.mark.slow
def test_neither_the_order_of_members_nor_absent_ones_matter(of_four, order, gaps):
    def seen(numbers):
        return {"x": 0.3} | {f"rival_{n}_gap": gap for n, gap in zip(numbers, gaps, strict=False)}

    expected = value_for(of_four, seen([1, 2, 3]))
    assert value_for(of_four, seen(order)) == pytest.approx(expected, abs=1e-5)


def test_the_same_weights_serve_any_number_of_members(of_four):
    of_two = rk.Policy.blank(Crowd(), hidden=[6], group_width=5).with_weights(of_four.weights)
    seen = {"x": 0.3, "rival_1_gap": 0.5}
    assert len(of_two.description.fields) < len(of_four.description.fields)
    assert value_for(of_two, seen) == pytest.approx(value_for(of_four, seen), abs=1e-6)
    assert value_for(of_four, seen | {"rival_3_gap": 1}) != pytest.approx(value_for(of_four, seen))


def test_a_run_reads_every_member_in_any_of_its_worlds():
    given = {"game": "soccer", "worlds": [{"physics": {"team_size": 5}}]}
    flat, grouped = (resolve_settings(None, given | {"group_width": n}).fields for n in (0, 8))
    added = {name.rpartition("_")[0] for name in set(grouped) - set(flat)}
    assert added == {"mate_3", "mate_4", "opponent_4", "opponent_5"}
    assert "thruster_7_x" in resolve_settings(None, {"craft": "wasp", "group_width": 8}).fields


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"group_width": 5}, {"hidden": [8, 8]}),
        (
            {"group_width": 5, "fields": ["x", "rival_1_gap", "rival_1_leads"]},
            {"fields": ["rival_1_leads", "other", "rival_1_gap", "x"]},
        ),
        ({"fields": ["x", "other"]}, {"group_width": 5}),
    ],
    ids=["more members", "more fields", "from a flat network"],
)
@pytest.mark.slow
def test_a_run_that_starts_from_a_policy_at_first_flies_as_it_did(old, new):
    policy = scrambled(rk.Policy.blank(Crowd(), hidden=[6], **old))
    settings = resolve_settings(None, {"start_from": policy, "physics": Crowd(runners=4), **new})
    shape = {name: getattr(settings, name) for name in ("hidden", "group_width", "fields")}
    blank = rk.Policy.blank(settings.params, **shape)
    grown = blank.with_weights(Run(settings).starting_weights())
    seen = {"x": 0.3, "other": -0.4, "rival_1_gap": 0.5, "rival_1_leads": 1}
    assert len(settings.fields) > len(policy.description.fields)
    assert value_for(grown, seen) == pytest.approx(value_for(policy, seen), abs=1e-5)


@pytest.mark.slow
def test_it_learns_in_two_sizes_at_once_with_exploiters_and_flies_from_its_folder(tmp_path):
    options = {"preset": "smoke", "group_width": 4, "replays": 0, "quiet": True, "out": tmp_path}
    options |= {"exploiters": 2, "exploiter_steps": 2000, "learning_rate": 0.03, "steps": 60_000}
    hurried = Crowd(pedals=2, time_limit=0.65, runners=3)
    train(
        physics=hurried,
        worlds=[{"physics": {"runners": 4, "pedals": 2, "time_limit": 0.65}}],
        **options,
    )
    assert rk.rollout(rk.load_pilot(tmp_path), "idle", 64).score().wins > 0.8


class Untidy(Sprint):
    field_groups = ("rival",)


@pytest.mark.parametrize(
    ("params", "options", "message"),
    [
        (Sprint(), {}, "group_width needs fields that form groups"),
        (rk.Params(), {}, "group_width needs fields that form groups"),
        (Untidy(), {}, "field_groups must give the numbers"),
        (Crowd(), {"fields": ["rival_1_gap", "rival_2_leads"]}, "rival_1_leads is missing"),
        (Crowd(), {"fields": ["rival_1_gap"]}, "a field that is in no group"),
        (Crowd(), {"group_width": -1}, "group_width must be"),
    ],
)
def test_what_forms_no_groups_is_refused(params, options, message):
    with pytest.raises(rk.InputError, match=message):
        rk.Policy.blank(params, **{"group_width": 4, **options})


@pytest.mark.parametrize("groups", [["mate", "(?"], "mate", [], ["mate"]])
def test_a_file_with_other_groups_is_refused(groups, tmp_path):
    with safetensors.safe_open(SAMPLE, "numpy") as file:
        header = json.loads(file.metadata()["rktbtl_policy"])
    header["network"]["groups"] = groups
    metadata = {"rktbtl_policy": json.dumps(header)}
    safetensors.numpy.save_file(safetensors.numpy.load_file(SAMPLE), tmp_path / "p", metadata)
    with pytest.raises(rk.InputError, match=r"group|do not fit"):
        rk.load_pilot(tmp_path / "p")
