"""With no world given, pilots play in the one that they were trained in."""

import dataclasses
from pathlib import Path

import jax
import pytest

import rktbtl_jax as rk
from rktbtl_jax import cli
from rktbtl_jax.cli.options import chosen_params
from rktbtl_jax.pilots.scripted import SCRIPTED
from rktbtl_jax.worlds.settings_file import TRAINING
from rktbtl_jax.worlds.tables import World, describe, game_tables
from tests.helpers import DATA, command
from tests.ppo_runs import SCHEMA, resolve_settings, resumed_settings
from training.config.resolving import to_toml
from training.running.run import Run

MOON = "gravity=1.6, thrust=8"
ON_THE_START = {"terrain": {"obstacles": [{"kind": "wall", "x": 10, "y": 22}]}}
NO_WEIGHTS = {"terrain": dict.fromkeys(["walls", "pillars", "debris", "hazards"], 0)}
RUNS = {
    "moon": {"gravity": 1.6, "thrust": 8},
    "earth": {},
    "windy": {"arena": {"air": {"wind": 9}}},
    "barge": {"craft": {"designs": "barge", "armour": 0.6}},
    "brief": {"time_limit": 0.1},
    "briefer": {"time_limit": 0.05},
    "walled": {"arena": ON_THE_START},
}


def trained_in(params):
    rookie = rk.load_pilot("rookie")
    return rk.Policy(
        rookie.weights,
        dataclasses.replace(rookie.description, worlds=(World.of(params),), rules=params.rules),
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for name, world in RUNS.items():
        (folder / name).mkdir()
        rk.save_policy(
            trained_in(rk.Params.as_stored(**world)), folder / name / "policy.safetensors"
        )
    (folder / "heavy.toml").write_text("[physics]\nmass = 2\n")
    return folder


@pytest.fixture(autouse=True)
def among_the_runs(folder, monkeypatch):
    monkeypatch.chdir(folder)


@pytest.mark.parametrize(
    ("pilots", "flags", "world"),
    [
        (["lander"], {}, ""),
        (["moon", "lander", "moon"], {}, MOON),
        (["champion", "moon", "ranger"], {}, MOON),
        (["earth", "ranger"], {}, ""),
        (["ranger", "lander"], {}, "arena wild"),
        (["mechanic"], {}, "craft random"),
        (["ranger", "champion"], {}, ""),
        (["ranger", "champion"], {"assignments": ["mass=2"]}, "mass=2"),
        (
            ["moon"],
            {"assignments": ["thrust=9"], "arena": "wild"},
            "gravity=1.6, thrust=9, arena wild",
        ),
        (["windy"], {}, "arena air, air.wind=9"),
        (["windy", "earth"], {"arena": "classic"}, ""),
        (["barge"], {"craft": ["wasp", "A\nC\n^\n"]}, "craft wasp and A/C/^, craft.armour=0.6"),
        (["barge"], {"craft": ["rocket"]}, ""),
        (["moon", "windy"], {"settings": "heavy.toml"}, "mass=2"),
        (
            ["walled"],
            {"assignments": ["mass=2"]},
            "mass=2, arena obstacles, terrain.obstacles=1 laid out",
        ),
    ],
)
def test_the_world_of_a_command(folder, pilots, flags, world):
    flags = {"assignments": None, "arena": None, **flags}
    settings = flags.pop("settings", None)
    assert describe(chosen_params(pilots, None, settings and folder / settings, **flags)) == world


@pytest.mark.parametrize(
    ("file", "given", "world"),
    [
        (None, {"start_from": "moon"}, MOON),
        (None, {"start_from": "veteran", "exploit": "moon"}, MOON),
        (None, {"exploit": "ranger", "physics": {"mass": 2}}, "mass=2, arena wild"),
        (None, {"start_from": "barge", "craft": ["dart"]}, "craft dart, craft.armour=0.6"),
        (None, {"start_from": "windy", "arena": "classic"}, ""),
        (None, {"opponents": ["moon"], "eval_opponent": "ranger"}, ""),
        (None, {"start_from": "windy", "physics": rk.Params(mass=2)}, "mass=2"),
        ("heavy.toml", {"start_from": "moon"}, "mass=2"),
    ],
)
def test_the_world_of_a_run(tmp_path, file, given, world):
    settings = resolve_settings(file, given)
    assert describe(settings.params) == world
    (stored := tmp_path / "settings.toml").write_text(to_toml(settings))
    assert describe(resumed_settings(stored, None, {}).params) == world


@pytest.mark.parametrize(
    "play",
    [
        lambda: rk.rollout("moon", "earth"),
        lambda: rk.duel("moon", "earth"),
        lambda: rk.judge("moon", "earth"),
        lambda: rk.tournament(["moon", "lander", "earth"]),
        lambda: rk.watch("moon", "earth"),
        lambda: rk.payoffs(rk.stack_pilots(["moon", "earth"])),
        lambda: rk.payoffs(rk.stack_pilots(["moon"]), rk.stack_pilots(["earth"])),
        lambda: resolve_settings(None, {"start_from": "moon", "exploit": "earth"}),
        lambda: chosen_params(["moon", "earth"], None, None, ["gravity=3"], None),
    ],
)
def test_two_worlds_of_the_user_are_both_named(play):
    with pytest.raises(
        rk.InputError, match=r"gravity=1.6, thrust=8, but .* the default duel.*--settings"
    ):
        play()


def test_a_stack_has_the_world_that_its_members_would_pick(tmp_path):
    assert describe(rk.stack_pilots(["rookie", "moon"]).params) == MOON
    second = jax.tree.map(lambda leaf: leaf[1], rk.stack_pilots(["moon", "earth"]))
    with pytest.raises(rk.InputError, match="several worlds"):
        rk.save_policy(second, tmp_path / "second.safetensors")


def test_worlds_share_compiled_code_and_yet_each_is_played(compilations, monkeypatch, capsys):
    assert rk.rollout("brief", None, 2).ticks.tolist() == [6, 6]
    compilations.clear()
    assert rk.rollout("briefer", None, 2).ticks.tolist() == [3, 3]
    assert not compilations
    assert command(cli.main, monkeypatch, "solo", "brief", "--matches=2") == 0
    assert "2 matches of duel-v1 (time_limit=0.1): " in capsys.readouterr().out


@pytest.mark.slow
def test_jit_tells_the_worlds_apart():
    ticks = jax.jit(lambda pilot: rk.rollout(pilot, None, 1).ticks[0])
    assert [ticks(rk.load_pilot(name)) for name in ("brief", "briefer")] == [6, 3]


@pytest.mark.slow
def test_every_command_plays_there_and_says_so(monkeypatch, capsys, tmp_path):
    for arguments in (
        ["duel", "brief", "idle", "--matches=2"],
        ["tournament", "brief", "idle", "--matches=2"],
        ["watch", "brief", "idle", "--out", tmp_path / "match.replay"],
    ):
        assert command(cli.main, monkeypatch, *arguments) == 0
        assert "(time_limit=0.1)" in capsys.readouterr().out.splitlines()[0]
    assert rk.Replay.load(tmp_path / "match.replay").ticks == rk.watch("brief", "idle").ticks == 6
    assert rk.duel("brief", "idle", 2).out_of_time == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[Physics]\ngravity = 60", "unknown setting 'Physics': did you mean 'physics'"),
        ("gravity = 60", "it belongs under physics"),
        ("[terrain]\nwalls = 1", r"write \[arena.terrain\]"),
        ("[randomise]\nmass = [1, 2]\narena = 'wild'", r"set it above \[randomise\]"),
        ((DATA / "formats" / "design-v1.toml").read_text(), "give it with --craft"),
    ],
)
def test_every_command_refuses_a_file_as_the_trainer_does(tmp_path, text, message):
    (path := tmp_path / "file.toml").write_text(text)
    for read in (
        lambda: chosen_params([], None, path, None, None),
        lambda: resolve_settings(path, {}),
    ):
        with pytest.raises(rk.InputError, match=rf"file\.toml: .*{message}"):
            read()


def test_the_reader_knows_each_setting_of_the_trainer():
    assert sorted(SCHEMA.declared) == sorted(TRAINING)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rk.Params(arena=NO_WEIGHTS), "needs a weight above 0"),
        (
            lambda: rk.Params(arena={"terrain": NO_WEIGHTS["terrain"] | {"walls": [1, 0]}}),
            "a weight",
        ),
        (lambda: rk.Params(arena=ON_THE_START), "too near a start"),
        (lambda: rk.Params().replace(arena=ON_THE_START), "too near a start"),
        (lambda: rk.Params(arena=ON_THE_START, start_y=16).replace(start_y=22), "near a start"),
        (lambda: jax.jit(lambda: rk.Params(arena=ON_THE_START))(), "too near a start"),
    ],
)
def test_params_refuses_the_arenas_that_a_file_is_refused_for(make, message):
    with pytest.raises(rk.InputError, match=message):
        make()


@pytest.mark.slow
def test_a_batch_is_refused_for_any_one_of_its_arenas():
    assert rk.Params(arena=ON_THE_START, start_y=[15, 16]).shape == (2,)
    with pytest.raises(rk.InputError, match="too near a start"):
        rk.Params(arena=ON_THE_START, start_y=[16, 22])


@pytest.mark.slow
@pytest.mark.parametrize("arena", [ON_THE_START, NO_WEIGHTS])
def test_stored_files_that_hold_such_an_arena_still_open(tmp_path, arena):
    params = rk.Params.as_stored(arena=arena, time_limit=0.5)
    rk.save_policy(trained_in(params), tmp_path / "policy.safetensors")
    rk.watch(tmp_path, "idle").save(tmp_path / "match.replay")
    replay = rk.Replay.load(tmp_path / "match.replay")
    assert game_tables(replay.params) == game_tables(params)
    assert replay.verify() is None


def test_a_run_that_is_named_like_a_bundled_pilot_is_not_passed_over(tmp_path, monkeypatch):
    for name in ("lander", "idle"):
        (tmp_path / name).mkdir()
        rk.save_policy(rk.load_pilot("moon"), tmp_path / name / "policy.safetensors")
    monkeypatch.chdir(tmp_path)
    for load in (rk.load_pilot, lambda name: resolve_settings(None, {"opponents": [name]})):
        with pytest.raises(rk.InputError, match=r"write \./lander for yours"):
            load("lander")
    assert resolve_settings(None, {"start_from": Path("lander")}).start_from == "./lander"
    # Where we chose the name ourselves, it is the bundled pilot.
    assert Run(resolve_settings(None, {})).eval_opponent is SCRIPTED["lander"]
