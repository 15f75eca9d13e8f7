"""One policy in several worlds: its fields, its controls, its file and its training."""

import dataclasses

import chex
import jax
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax.pilots.home_world import home_world
from rktbtl_jax.pilots.network import ActorCritic, evaluate
from rktbtl_jax.worlds.tables import World, describe
from tests.helpers import DATA, ROOT
from tests.ppo_runs import resolve_settings
from training import train
from training.config.resolving import to_toml
from training.networks.starting_weights import starting_weights
from training.running.reporting import Reporter
from training.running.run import Run

ALL = {"control": "armed_intents", "worlds": [{"arena": "armed", "matches": 64}, {"craft": "wasp"}]}


def test_a_rockets_craft_fields_are_what_its_intents_do():
    params = rk.Params(gravity=0, mass=2)
    state = rk.place(rk.Rocket(x=-5, y=15), rk.Rocket(x=5, y=15), params)
    seen = dict(
        zip(rk.CRAFT_FIELDS, rk.observe(state, params, fields=rk.CRAFT_FIELDS)[0], strict=True)
    )
    for intent in rk.Intent:
        after = rk.step(state, [rk.thrusters_for(intent, state, 0, params), 0], params).rockets[0]
        name = intent.name.lower()
        told = [
            20 * seen.get(f"{name}_x", 0),
            20 * seen.get(f"{name}_y", 0),
            10 * seen[f"{name}_turn"],
        ]
        np.testing.assert_allclose(
            told, np.array([after.vx, after.vy, after.omega]) * 60, atol=0.02
        )
    assert (3 * seen["craft_mass"], seen["modules"], seen["thruster_2_y"]) == (2, 0, 0)
    assert seen["thruster_0_lever"] == -params.booster_offset == -seen["thruster_1_lever"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "given", "choices"),
    [
        ("veteran", ALL, 36),
        ("marksman", ALL, 36),
        ("mechanic", ALL, 36),
        ("marksman", {"arena": "classic"}, 16),
    ],
)
@pytest.mark.usefixtures("full_precision")
def test_a_policy_starts_out_pressing_what_it_did(name, given, choices):
    old, settings = rk.load_pilot(name), resolve_settings(None, {"start_from": name, **given})
    assert settings.action_space.choices == choices
    network, game = ActorCritic(settings.hidden, choices), old.params
    weights, state = (
        starting_weights(old, settings, network),
        rk.reset(jax.random.key(1), game),
    )
    rng = np.random.default_rng(0)
    seen = rng.normal(0, 0.3, (50, len(settings.fields))).astype(np.float32)
    before = old.evaluate(seen[:, [settings.fields.index(f) for f in old.description.fields]])
    logits, value, _ = evaluate(network, weights, seen)

    def pressed(control, scores):
        chosen = np.argmax(scores, -1).astype(np.int32)
        return jax.vmap(lambda c: game.control(control).action(c, state, 0))(chosen)

    np.testing.assert_allclose(value, before.value, atol=1e-4)
    assert (
        pressed(settings.control, logits) == pressed(old.description.control, before.probabilities)
    ).all()


def test_the_reports_of_every_world_are_compiled_ahead(monkeypatch):
    played = []
    monkeypatch.setattr(
        Reporter, "in_a_world", lambda _, index, own, *pilots: played.append(own.params)
    )
    settings = resolve_settings(None, {"preset": "smoke", "worlds": [rk.Params(mass=2)]})
    for job in Run(settings).later_jobs(plays_replays=False):
        job()
    assert list(map(describe, played)) == ["", "mass=2"]


def test_the_settings_read_the_fields_of_all_worlds_and_are_stored_whole(tmp_path):
    (tmp_path / "moon.toml").write_text("steps = 5\n[physics]\ngravity = 1.6\n")
    worlds = [
        *ALL["worlds"],
        tmp_path / "moon.toml",
        {"opponents": ["champion"]},
        rk.Params(mass=2),
    ]
    settings = resolve_settings(None, ALL | {"worlds": worlds, "preset": "laptop"})
    assert {*rk.MISSILE_FIELDS, *rk.LAYOUT_FIELDS} < set(settings.fields)
    (tmp_path / "moon.toml").unlink()
    (tmp_path / "run.toml").write_text(to_toml(settings))
    again = resolve_settings(tmp_path / "run.toml", {})
    assert to_toml(again) == to_toml(settings)
    assert [(describe(each.params), each.matches) for each in again.other_worlds] == [
        *[("arena armed", 64), ("craft wasp", 1024), ("gravity=1.6", 1024)],
        *[("", 1024), ("mass=2", 1024)],
    ]
    assert again.other_worlds[3].opponents == ("champion-0.5",)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"worlds": [{"arena": "armed"}]}, "control boosters has from 4 to 16.*armed_intents"),
        ({"worlds": [{"steps": 5}]}, "steps is the same in all worlds"),
        ({"worlds": [{"arena": "wlid"}]}, "did you mean 'wild'"),
        ({"worlds": [rk.make("soccer")]}, "a game of duel"),
        ({"worlds": "a.toml"}, "must be a list"),
        ({"worlds": [{}] * 16}, "at most 15"),
        ({"worlds": [{"opponents": ["idle"]}], "exploit": "lander"}, "leave the opponents out"),
        ({"game": "soccer", "worlds": [{}], "central_critic": True}, "central_critic and worlds"),
    ],
)
def test_worlds_that_cannot_work_are_refused(given, message):
    with pytest.raises(rk.InputError, match=message):
        resolve_settings(None, given)


def test_policies_meet_in_the_first_world_that_all_of_them_have(tmp_path):
    def trained_in(*worlds):
        first, *others = (World.of(rk.Params(arena=each)) for each in worlds)
        rookie = rk.load_pilot("rookie")
        about = dataclasses.replace(rookie.description, worlds=(first,), other_worlds=tuple(others))
        about = dataclasses.replace(about, rules=first.params().rules)
        rk.save_policy(rk.Policy(rookie.weights, about), tmp_path / "a.safetensors")
        return worlds[0], rk.load_pilot(tmp_path / "a.safetensors")

    several = trained_in("classic", "wild", "armed")
    assert [describe(each) for each in several[1].worlds] == ["", "arena wild", "arena armed"]
    assert describe(home_world([several])) == ""
    assert describe(home_world([several, trained_in("obstacles", "armed")])) == "arena armed"
    with pytest.raises(
        rk.InputError, match="classic was trained in the default duel, but obstacles"
    ):
        home_world([several, trained_in("obstacles")])


def test_a_stored_policy_of_several_worlds_opens():
    policy = rk.load_pilot(DATA / "formats" / "policy-v3-worlds.safetensors")
    assert [describe(each) for each in policy.worlds] == ["", "arena armed", "craft wasp"]


def test_the_documented_policy_is_of_its_settings():
    path = ROOT / "benchmarks" / "policies" / "four-worlds.toml"
    settings, policy = resolve_settings(path, {}), rk.load_pilot(path.with_suffix(".safetensors"))
    assert policy.description.fields == settings.fields
    assert [*map(describe, policy.worlds[1:])] == [
        describe(s.params) for s in settings.other_worlds
    ]


@pytest.mark.slow
def test_a_run_learns_from_every_world_and_resumes_to_the_same_weights(tmp_path):
    """The second world has other teams and a fixed opponent, and only it has a second mate."""
    physics = {"team_size": 1, "time_limit": 2, "extra_time": 0}
    other = {
        "physics": physics | {"team_size": 2},
        "matches": 16,
        "opponents": ["idle"],
        "opponent_share": 0.5,
    }
    given = {
        "game": "soccer",
        "preset": "smoke",
        "physics": physics,
        "worlds": [other],
        "memory": 4,
    }
    given |= {"replays": 0, "quiet": True}
    snapshots = []
    whole = train(**given, on_report=lambda _, policy: snapshots.append(policy))
    assert "wins_in_world_2" in whole.metrics
    assert [len(each.teams) for each in whole.pilot.worlds] == [2, 4]
    mate = [place for place, name in enumerate(whole.pilot.description.fields) if "mate" in name]
    first, last = (each.weights["hidden_0"]["kernel"][np.array(mate)] for each in snapshots[::3])
    assert abs(first - last).max() > 1e-4

    def stop(metrics, policy):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(**given, out=tmp_path, on_report=stop)
    chex.assert_trees_all_equal(train(out=tmp_path, resume=True, quiet=True).pilot, whole.pilot)
