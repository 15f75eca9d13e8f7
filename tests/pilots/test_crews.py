"""A pilot for each role or seat: giving one, flying it, and keeping it in a file."""

import json

import chex
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors.numpy

import rktbtl_jax as rk
from rktbtl_jax.pilots.loading import name_of
from rktbtl_jax.pilots.pilot import can_fly
from tests.helpers import DATA, KEY, read_policy
from tests.hunt import Hunt, Linear, eager, pressing

SAMPLE = DATA / "formats" / "policy-v6.safetensors"


def fliers(source, params):
    crew = rk.load_pilot(source, game=params)
    return [
        name_of(crew.pilot_for(seat, params)) if can_fly(crew, seat, params) else None
        for seat in params.seats
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({"hound": "idle", "hare": "eager"}, ["idle", "idle", "eager"]),
        ("hound=idle+1=random", ["idle", "random", None]),
        ("random+hare=eager", ["random", "random", "eager"]),
        ("eager@hare", [None, None, "eager"]),
        (["idle", "random", eager], ["idle", "random", "eager"]),
        ("idle+tests.hunt:eager", ["idle", "eager", None]),
    ],
)
def test_each_seat_goes_to_its_own_pilot(source, expected):
    assert fliers(source, Hunt()) == expected


def test_a_list_for_one_team_flies_any_team():
    assert fliers("idle+striker", rk.make("soccer", team_size=2)) == ["idle", "striker"] * 2


def test_a_path_that_looks_like_a_crew_is_a_path(tmp_path):
    rk.save_policy(pressing("hare", 1), path := tmp_path / "lr=1+a@b.safetensors")
    assert rk.load_pilot(str(path)).description.role == "hare"


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("hare=idle", "idle", r"hare=idle cannot fly seat 0, the hound: .* hound=PILOT"),
        ("hond=idle", "idle", "did you mean 'hound'"),
        ("7=idle+idle", "idle", "seat must be"),
        ("hound=idle+hound=random", "idle", "two pilots are given for hound"),
        ("idle+idle+idle+idle", "idle", "that is 1 or 2 or 3, and not 4"),
        ("idle+", "idle", "unknown pilot ''"),
        ("idle+lander", "idle", "made for the game duel"),
        ({}, "idle", "a crew has 1 to 64 pilots"),
        ({0.5: "idle"}, "idle", "a role or a seat"),
        ("idle", f"{SAMPLE}@rabbit", "unknown role 'rabbit'"),
    ],
)
def test_a_crew_that_does_not_fit_is_refused(first, second, message):
    with pytest.raises(rk.InputError, match=message):
        rk.rollout(first, second, 2, 0, Hunt())


def test_each_member_keeps_its_own_period_and_memory():
    class Tiring:
        period = 2

        def init_memory(self, params):
            return jnp.int32(0)

        def __call__(self, key, state, seat, params, decisions):
            return jnp.int32(decisions < 3), decisions + 1

    crew = rk.load_pilot({0: Tiring(), 1: "eager"}, game=Hunt)
    results = rk.rollout(
        crew, pressing("hare", 1, delay=2), 1, 0, Hunt(), trajectories=True, max_ticks=20
    )
    x = results.trajectories.x[0]
    np.testing.assert_allclose(x[-1] - x[0], 0.03 * np.array([6, 20, 12]), atol=1e-5)
    assert [each.period for each in results.interfaces] == [2, 1, 4]
    state, memory = rk.reset(KEY, Hunt()), crew.init_memory(Hunt())
    assert crew(KEY, state, 0, Hunt(), memory)[1][0] == 1


def test_the_version_6_sample_opens_whole_and_is_written_again_alike(tmp_path):
    crew = rk.load_pilot(SAMPLE)
    assert (crew.roles, crew["hare"].fly) == (("hound", "hare"), eager)
    assert crew["hound"].description.fields == ("x", "mate")
    chex.assert_trees_all_equal(rk.load_pilot(f"{SAMPLE}@hound").weights, crew["hound"].weights)
    rk.save_policy(crew, tmp_path / "again")
    (header, tensors), (sample, its_tensors) = map(read_policy, (tmp_path / "again", SAMPLE))
    assert header == sample
    chex.assert_trees_all_equal(tensors, its_tensors)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"places": ["hound"]}, "each with a place"),
        ({"places": ["hound", "a b"]}, "no valid 'role'"),
        ({"crew": [1, 2]}, "no valid 'crew'"),
        ({"crew": [{"script": "system", "game": "os:path"}] * 2}, "no file makes us import code"),
        ({"crew": [{"script": "eger", "game": "tests.hunt:Hunt"}] * 2}, "did you mean 'eager'"),
    ],
)
def test_an_altered_crew_is_named(tmp_path, change, message):
    header, tensors = read_policy(SAMPLE)
    metadata = {"rktbtl_policy": json.dumps(header | change)}
    safetensors.numpy.save_file(tensors, tmp_path / "altered", metadata)
    with pytest.raises(rk.InputError, match=message):
        rk.load_pilot(tmp_path / "altered")


def test_code_is_neither_saved_nor_exported(tmp_path):
    with pytest.raises(rk.InputError, match="is code"):
        rk.save_policy(rk.load_pilot([pressing("hound", 1), lambda *_: 0]), tmp_path / "crew")
    with pytest.raises(rk.InputError, match=r"export each role's, as in .*@hound"):
        rk.export_policy(SAMPLE, tmp_path / "crew.onnx")
    rk.export_policy(f"{SAMPLE}@hound", tmp_path / "hound.onnx")
    assert b'"hound"' in (tmp_path / "hound.onnx").read_bytes()


def test_a_networks_class_is_given_its_number_of_outputs(tmp_path):
    policy = rk.Policy.blank(Hunt(), Linear(0), role="hare")
    rk.save_policy(policy, path := tmp_path / "own")
    for network in (Linear, "tests.hunt:Linear", Linear(2)):
        assert rk.load_pilot(path, network=network).network == Linear(2)
    with pytest.raises(rk.InputError, match="give --network module:Class"):
        rk.load_pilot(path)
    with pytest.raises(rk.InputError, match="network must be module:Class"):
        rk.load_pilot(path, network="Linear")
