"""Craft with pilots, in arenas, and in settings, judging, replays, pictures and training."""

import gzip
import json
import sys
import tomllib

import gymnasium
import jax
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import rktbtl_jax as rk
from rktbtl_jax import cli, plots
from rktbtl_jax.cli.options import chosen_params
from rktbtl_jax.games.duel.craft.fleet import craft_table
from rktbtl_jax.games.duel.craft.picture import BUNDLED
from rktbtl_jax.worlds.settings_file import settings_toml
from rktbtl_jax.worlds.tables import game_tables
from tests.games.duel.craft import craft_helpers as plain
from tests.helpers import DATA, KEY, blocks, command
from tests.ppo_runs import SCHEMA, resolve_settings, resumed_settings
from training import train
from training.config.resolving import to_toml

FORMATS = DATA / "formats"
slow = pytest.mark.slow


def test_settings_hold_the_pictures_and_a_flag_keeps_their_numbers(tmp_path, monkeypatch):
    design, settings, _ = blocks("docs/craft.md", "toml")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.toml").write_text(design, encoding="utf-8")
    (path := tmp_path / "settings.toml").write_text(settings, encoding="utf-8")
    params, run = chosen_params([], None, path, None, None), resolve_settings(path, {})
    (tmp_path / "mine.toml").unlink()
    for text in (settings_toml(game_tables(params)), to_toml(run)):
        path.write_text(text, encoding="utf-8")
        assert craft_table(chosen_params([], None, path, None, None).craft) == craft_table(
            params.craft
        )
    assert (run.control, run.fields[-1]) == ("intents", rk.LAYOUT_FIELDS[-1])
    assert (
        chosen_params([], None, path, None, None, ["wasp"]).craft.armour
        == params.craft.armour
        == 0.6
    )
    assert resolve_settings(path, {"craft": ["wasp"]}).params.craft.armour == 0.6
    assert chosen_params([], None, path, None, None, ["rocket"]).craft is None
    with pytest.raises(rk.InputError, match="has craft"):
        resumed_settings(path, None, {"craft": "dart"})


def test_the_stored_samples_open():
    policy = rk.load_pilot(FORMATS / "policy-v1-intents.safetensors")
    assert (policy.description.control, policy.params.rules) == ("intents", "craft-v1")
    match = rk.Replay.load(FORMATS / "replay-v3.replay")
    assert match.states.craft[1].has[[0, -1]].sum(-1).tolist() == [12, 7]
    assert match.frame(-1, 200).shape == (196, 200, 3)


def altered(tmp_path, change):
    document = json.loads(gzip.decompress((FORMATS / "replay-v3.replay").read_bytes()))
    change(document["craft"])
    (path := tmp_path / "altered.replay").write_bytes(gzip.compress(json.dumps(document).encode()))
    return rk.Replay.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda craft: craft["features"].update(designs=["mine.toml"]), "given as pictures"),
        (lambda craft: craft["track"].pop("0.debris.spin.3"), "no valid '0.debris.spin.3'"),
        (lambda craft: craft["track"]["0.modules.words.0"].update(values=[15]), "valid modules"),
    ],
)
def test_a_replay_with_bad_craft_is_refused(change, message, tmp_path):
    with pytest.raises(rk.InputError, match=message):
        altered(tmp_path, change)


@slow
@pytest.mark.long
def test_verifying_confirms_honest_fights_and_catches_forged_craft(tmp_path):
    assert rk.Replay.load(FORMATS / "replay-v3.replay").verify() is None
    armoured = altered(tmp_path, lambda c: c["track"]["1.parts.armour"].update(values=[65535]))
    assert armoured.verify().field == "seat 1's mask of armour"
    whole = altered(tmp_path, lambda c: c["track"]["1.attached"].update(at=[0], values=[4095]))
    assert whole.verify() is not None

    params = rk.Params(craft=("wasp", "crab"))
    results = rk.rollout("hunter", "lander", 200, 0, params, trajectories=True, max_ticks=900)
    assert (results.final.craft[1].has.sum(-1) < 12).mean() > 0.3
    for match in range(200):
        rk.Replay.from_rollout(results, match).save(tmp_path / "match.replay")
        assert rk.Replay.load(tmp_path / "match.replay").verify() is None
    assert plots.flights(results).axes
    assert plots.telemetry(rk.Replay.from_rollout(results)).axes[-1].get_ylim() == (9.6, -0.6)


@slow
@pytest.mark.long
def test_the_lander_lands_the_bundled_designs_and_mechanic_the_unseen_ones():
    bundled = rk.Design.stacked([rk.load_design(name) for name in BUNDLED] * 250)
    bundled, unseen = (rk.Params(craft=each) for each in (bundled, rk.catalogue("unseen")))
    assert rk.rollout("lander", None, 1000, 0, bundled).score().wins >= 0.99
    scripted = rk.rollout("lander", None, 1000, 0, unseen).score().wins
    assert rk.rollout("mechanic", None, 1000, 0, unseen).score().wins >= 0.9 > scripted > 0.6


@slow
def test_both_seats_see_and_steer_the_same_game():
    params = rk.Params(craft="crab", spawn_jitter=0)
    env = rk.Env(9, control="intents")
    state, observation = env.reset(KEY, params)
    assert observation.shape == (9, 2, 31 + len(rk.CRAFT_FIELDS))
    for _ in range(5):
        state, seen = env.step(state, np.c_[range(9), range(9)])
    np.testing.assert_allclose(seen.observation[:, 0], seen.observation[:, 1], atol=1e-5)
    assert len(set(state.matches.rockets[0].action.tolist())) > 4

    fields = dict(zip(env.fields_for(params), observation[0, 1].tolist(), strict=True))
    grid = np.full((11, 11), ".")
    grid[4:7, 3:9] = [list(row) for row in ("A.....", "ATCFF<", "L^^^L.")]
    (mass, centre, inertia), thrusters = plain.bulk(grid), plain.thrusters(grid)
    seen = [[fields[f"thruster_{i}_{part}"] for part in ("x", "y", "lever")] for i in range(8)]
    np.testing.assert_allclose(seen, np.r_[thrusters, np.zeros((4, 3))], atol=1e-5)
    assert fields["forward_turn"] == pytest.approx(thrusters[1:, 2].sum() * 2.9 / inertia, 1e-4)
    assert fields["forward_y"] == pytest.approx(3 * 29 / mass / 20)
    assert fields["stance_left"] == pytest.approx(0.96 + centre[0])
    assert fields["stance_below"] == pytest.approx(0.48 + 0.7 + centre[1])


@slow
def test_in_a_duel_each_pilot_keeps_its_design_from_either_seat(monkeypatch, capsys):
    arguments = "duel", "lander", "lander", "--craft=dart", "--craft=C\n", "--matches=20", "--json"
    assert command(cli.main, monkeypatch, *arguments) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["rules"], result["craft"]["designs"][1]) == ("craft-v1", "C\n")
    assert (result["wins"]["value"], result["losses"]["value"]) == (1, 0)


@slow
def test_obstacles_hazards_and_jars_act_on_craft():
    kinds = "wall", "debris", "hazard"
    layout = [{"kind": kind, "x": 4, "y": y} for kind, y in zip(kinds, (24, 18, 12), strict=True)]
    arena = {"terrain": {"obstacles": layout, "hazard_time": 0.1}, "jars": {"fuel_share": 1}}
    params = rk.Params.as_stored(craft="F\nC\nT\n", arena=arena, gravity=0)
    assert params.rules == "craft-v1+arena-v1"
    rocket = rk.Rocket(x=[4, 4, 4, 0], y=[22.5, 16.2, 12, 3], vy=[80, 5, 0, 0], fuel=10)
    state = rk.place(rocket, rk.Rocket(x=-10, y=22), params)
    jar, other = state.arena.supply.jars
    one = np.ones(4, np.float32)
    jar = jar._replace(y=4.2 * one, expires=np.full(4, 99, np.int32), right=one > 0, left=one > 0)
    supply = state.arena.supply._replace(jars=(jar, other))
    state = state.replace(arena=state.arena._replace(supply=supply))
    for _ in range(7):
        state = rk.step(state, np.zeros((4, 2), int), params)
    assert state.craft[0].has.sum(-1).tolist() == [2, 2, 1, 3]
    assert state.rockets[0].y[0] < 23
    assert state.arena.terrain[1].right[1] == pytest.approx(1 - 4 / 6, abs=1e-3)
    assert state.rockets[0].death.tolist() == [0, 0, rk.Death.HAZARD, 0]
    assert state.rockets[0].fuel[3] == pytest.approx(40, abs=0.1)


def test_the_docs_give_the_settings_in_which_a_run_with_craft_differs():
    *_, text = blocks("docs/craft.md", "toml")
    rockets, craft = (
        vars(resolve_settings(None, {"preset": "laptop", **world}))
        for world in ({}, {"craft": "wasp"})
    )
    differing = {name: craft[name] for name in SCHEMA.declared if craft[name] != rockets[name]}
    del differing["fields"]
    assert {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in differing.items()
    } == tomllib.loads(text)


@slow
def test_training_takes_random_craft_and_resumes(tmp_path):
    settings = {"preset": "smoke", "craft": "random", "replays": 1, "reports": 1, "quiet": True}
    pilot, metrics = train(out=tmp_path / "run", **settings)
    assert np.isfinite(metrics["value_loss"]).all()
    assert pilot.weights["head"]["bias"].shape == (len(rk.MOVES) + 1,)
    again, _ = train(out=tmp_path / "run", resume=True, quiet=True)
    for a, b in zip(*map(jax.tree.leaves, (again, rk.load_pilot(tmp_path / "run"))), strict=True):
        np.testing.assert_array_equal(a, b)
    (replay,) = (tmp_path / "run" / "replays").iterdir()
    assert rk.Replay.load(replay).rules == "craft-v1"


@slow
def test_gymnasium_takes_craft():
    name = "rktbtl_jax.adapters.gymnasium:RktBtl/Landing-v1"
    assert gymnasium.make(name, craft="wasp").action_space.n == 256
    env = gymnasium.make(name, craft="wasp", control="intents", render_mode="rgb_array")
    assert env.action_space.n == 9
    check_env(env.unwrapped)


@slow
def test_a_users_pilot_may_need_a_craft(tmp_path, monkeypatch):
    source = "def fly(key, state, seat, params):\n    return state.craft[seat].parts.thrusters\n"
    (tmp_path / "craft_bot.py").write_text(source, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delitem(sys.modules, "craft_bot", raising=False)
    params = rk.Params(craft="barge")
    assert rk.load_pilot("craft_bot:fly")(KEY, rk.reset(KEY, params), 0, params) == 0b11111
    message = command(cli.main, monkeypatch, "solo", "craft_bot:fly")
    assert "under jit: TypeError" in message
