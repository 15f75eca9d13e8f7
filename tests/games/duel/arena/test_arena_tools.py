"""Arenas in settings files, commands, replays, pictures, training and adapters."""

import gzip
import json
import tomllib

import chex
import jax
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax import cli, plots
from rktbtl_jax.cli.options import chosen_params
from rktbtl_jax.games.duel.arena.features import arena_table
from rktbtl_jax.worlds.settings_file import settings_toml
from rktbtl_jax.worlds.tables import game_tables
from tests.helpers import DATA, KEY, blocks, command
from tests.ppo_runs import resolve_settings, resumed_settings
from training import sweep, train
from training.config.resolving import to_toml

SAMPLE = DATA / "formats" / "replay-v2.replay"


def from_file(tmp_path, text, arena=None):
    (tmp_path / "settings.toml").write_text(text, encoding="utf-8")
    return chosen_params([], None, tmp_path / "settings.toml", None, arena)


@pytest.mark.parametrize(
    ("arena", "features"),
    [
        ("classic", []),
        ({"preset": "obstacles", "terrain": False}, []),
        ("obstacles", ["terrain"]),
        ({"jars": True, "air": {"wind": 1}}, ["air", "jars"]),
        ({"preset": "wild", "jars": False}, ["terrain", "air", "transients"]),
    ],
)
def test_a_table_turns_features_on_and_off(arena, features):
    params = rk.Params(arena=arena)
    assert list(arena_table(params.arena)) == features
    assert params.rules == ("arena-v1" if features else "duel-v1")


def test_the_classic_duel_carries_nothing_of_arenas():
    assert rk.reset(KEY).arena is None
    assert len(jax.tree.leaves(rk.Params())) == len(rk.Params.specs)


def test_one_array_gives_every_parameter_its_shape():
    for params in (
        rk.Params(arena={"air": {"wind": [1, 2]}}),
        rk.Params(arena="wild", mass=[1, 2]),
    ):
        assert {leaf.shape for leaf in jax.tree.leaves(params)} == {(2,)}


def test_the_layout_in_the_docs_is_read_and_written_again(tmp_path):
    (text,) = blocks("docs/arenas.md", "toml")
    params = from_file(tmp_path, text)
    assert len(params.arena.terrain.obstacles.layout) == 3
    chex.assert_trees_all_equal(from_file(tmp_path, settings_toml(game_tables(params))), params)
    assert from_file(tmp_path, text, "classic").arena is None


def layout(*obstacles):
    return settings_toml({"arena": {"terrain": {"obstacles": list(obstacles)}}})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("arena = 'wlid'", "unknown arena 'wlid': did you mean 'wild'"),
        ("arena = 3", "an arena is a name or a table"),
        ("[arena]\njar = true", "did you mean 'jars'"),
        ("[arena]\nair = 'yes'", "an arena's air is true, false or a table"),
        ("[arena.air]\nspin-drag = -1", "spin_drag must be from 0 to 1000"),
        ("[arena.air]\nwind = [1, 2]", "must be one number"),
        ("[arena.terrain]\nobstacles = 13", "from 1 to 12, not 13"),
        ("[arena.terrain]\nwalls = 0\npillars = 0\ndebris = 0\nhazards = 0", "needs a weight"),
        (layout({"kind": "wall", "x": 1}), "a table with a kind, x and y"),
        (layout({"kind": "walls", "x": 1, "y": 9}), "did you mean 'wall'"),
        (layout({"kind": "wall", "x": 1, "y": 9, "lenght": 2}), "did you mean 'length'"),
        (layout({"kind": "wall", "x": 1, "y": 9, "radius": 0}), "radius must be from 0.2"),
        *(
            pytest.param(layout(obstacle), message, marks=pytest.mark.slow)
            for obstacle, message in [
                ({"kind": "wall", "x": 30, "y": 9}, r"1, the wall at \(30, 9\), is outside"),
                ({"kind": "debris", "x": -10, "y": 21}, "too near a start"),
                ({"kind": "hazard", "x": 10, "y": 12}, "too near a pad"),
                ({"kind": "pillar", "x": 0, "y": 14, "length": 26}, "leave a rocket no way"),
            ]
        ),
    ],
)
def test_a_bad_arena_is_named(tmp_path, text, message):
    with pytest.raises(rk.InputError, match=message):
        from_file(tmp_path, text)


def test_a_run_keeps_its_arena_in_its_settings(tmp_path):
    settings = resolve_settings(None, {"physics": rk.Params(arena={"air": {"wind": 2}})})
    assert set(rk.ARENA_FIELDS) < set(settings.fields)
    (path := tmp_path / "settings.toml").write_text(to_toml(settings), encoding="utf-8")
    assert tomllib.loads(to_toml(settings))["arena"]["air"]["wind"] == 2
    assert resumed_settings(path, None, {"arena": {"air": {"wind": 2}}}).params.air.wind == 2
    with pytest.raises(rk.InputError, match=r"has arena = .* not nothing"):
        resumed_settings(path, None, {"arena": "classic"})


def test_the_version_2_sample_still_shows_its_arena():
    match = rk.Replay.load(SAMPLE)
    assert (match.rules, match.ticks) == ("arena-v1", 600)
    bare = rk.Replay.of(match.states.replace(arena=None), match.params.replace(arena=None))
    last = list(match.moments())[-1][0].arena
    things = [(piece.line.origin.x, piece.line.origin.y) for piece in last.pieces() if piece.stands]
    things += [(jar.x, jar.y) for jar in last.supply.jars if jar.right]
    assert len(things) > 9
    changed = abs(match.frame(-1, 1000).astype(int) - bare.frame(-1, 1000)).sum(-1) > 30
    for x, y in things:
        row, column = round(966 - 30.375 * y), round(500 + 30.375 * x)
        assert changed[row - 5 : row + 6, column - 5 : column + 6].mean() > 0.5


def altered(tmp_path, name, change):
    document = json.loads(gzip.decompress(SAMPLE.read_bytes()))
    change(document["arena"]["track"][name])
    (tmp_path / "altered.replay").write_bytes(gzip.compress(json.dumps(document).encode()))
    return rk.Replay.load(tmp_path / "altered.replay")


@pytest.mark.parametrize(
    "changes", [{"at": [1]}, {"values": [None]}, {"values": [1e30]}, {"at": []}]
)
def test_a_damaged_arena_is_named(tmp_path, changes):
    with pytest.raises(rk.InputError, match=r"no valid 'terrain\.0\.x'"):
        altered(tmp_path, "terrain.0.x", lambda track: track.update(changes))


@pytest.mark.slow
def test_honest_replays_verify_and_a_changed_arena_does_not(tmp_path):
    results = rk.rollout(
        "veteran", "hunter", 200, 0, rk.Params(arena="wild"), trajectories=True, max_ticks=900
    )
    for match in range(200):
        rk.Replay.from_rollout(results, match).save(tmp_path / "match.replay")
        assert rk.Replay.load(tmp_path / "match.replay").verify() is None
    assert rk.Replay.load(SAMPLE).verify() is None
    stronger = altered(tmp_path, "wind.outward", lambda track: track["values"].__setitem__(1, 9))
    assert stronger.verify()[1:3] == (360, "the arena's wind.outward")
    moved = altered(tmp_path, "terrain.0.x", lambda track: track["values"].__setitem__(0, 15))
    assert moved.verify().field == "the arena's terrain.0.x"
    assert len(plots.flights(results).axes[0].patches) > 1600


@pytest.mark.slow
def test_the_commands_take_an_arena(monkeypatch, capsys, tmp_path):
    assert (
        command(
            cli.main,
            monkeypatch,
            "duel",
            "idle",
            "idle",
            "--arena=obstacles",
            "--matches=20",
            "--json",
        )
        == 0
    )
    document = json.loads(capsys.readouterr().out)
    assert (document["rules"], list(document["arena"])) == ("arena-v1", ["terrain"])
    assert sum(document["pilot"]["deaths"].values()) == pytest.approx(1)
    out = tmp_path / "alone.replay"
    assert command(cli.main, monkeypatch, "watch", "idle", "--arena=obstacles", "--out", out) == 0
    assert len(rk.Replay.load(out).states.arena.terrain) == 4


@pytest.mark.slow
def test_a_classic_policy_goes_on_training_in_an_arena_and_can_be_resumed(tmp_path):
    given = {"preset": "smoke", "arena": "obstacles", "learning_rate": 0, "replays": 0}
    pilot, _ = train(out=tmp_path, start_from="veteran", quiet=True, **given)
    train(out=tmp_path, resume=True, quiet=True)
    stored, veteran = rk.load_pilot(tmp_path), rk.load_pilot("veteran")
    assert (stored.description.rules, stored.params.arena.terrain.obstacles.count) == (
        "arena-v1",
        4,
    )
    assert pilot.description.fields == veteran.description.fields + rk.ARENA_FIELDS
    for key in jax.random.split(KEY, 20):
        assert pilot(key, rk.reset(key), 1) == veteran(key, rk.reset(key), 1)


@pytest.mark.slow
def test_a_sweep_takes_an_arena_and_randomised_physics():
    given = {"arena": {"air": True, "jars": True}, "randomise": {"mass": (1, 2)}}
    swept = sweep(preset="smoke", vary={"gravity": [5, 9]}, quiet=True, **given)
    assert [pilot.params.air.wind for pilot in swept.pilots] == [5, 5]
    assert np.isfinite(swept.metrics["value_loss"]).all()


@pytest.mark.slow
def test_the_adapters_take_an_arena():
    import gymnasium

    from rktbtl_jax.adapters import gymnasium as _  # noqa: F401

    env = gymnasium.make("RktBtl/Landing-v1", arena="wild", render_mode="rgb_array")
    env.reset(seed=0)
    params = rk.Params(arena="wild")
    observation = env.step(3)[0]
    assert observation in env.observation_space
    np.testing.assert_allclose(observation, rk.observe(env.unwrapped.match, params)[0], atol=1e-4)
    np.testing.assert_array_equal(env.render(), rk.render(env.unwrapped.match, params))
