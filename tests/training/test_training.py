"""Whole runs, in-process and by command."""

import re
import subprocess
import sys

import chex
import jax
import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rktbtl_jax as rk
from benchmarks.learning import time_to_learn
from tests.helpers import ROOT, blocks, command, run_examples
from tests.ppo_runs import SCHEMA, resolve_settings
from training import ppo, train
from training.running.run import Run


def test_a_run_leaves_its_settings_metrics_picture_and_policy(tmp_path):
    out = tmp_path / "new" / "run"
    pilot, metrics = train(preset="smoke", physics={"thrust": 31}, out=out, quiet=True)
    assert {path.name for path in out.glob("[!.]*")} == {
        *("checkpoints", "curves.png", "metrics.csv", "policy.safetensors"),
        *("progress.html", "progress.js", "replays", "settings.toml", "snapshots", "tensorboard"),
    }

    table = pd.read_csv(out / "metrics.csv")
    pd.testing.assert_frame_equal(table, pd.DataFrame(metrics))
    assert table["steps"].tolist() == [5120, 10240, 15360, 20480]
    assert np.isfinite(table.to_numpy()).all()
    np.testing.assert_allclose(table["wins"] + table["losses"] + table["no_winner"], 1)

    events = EventAccumulator(str(out / "tensorboard")).Reload()
    assert set(events.Tags()["scalars"]) == set(metrics) - {"steps"}
    assert [event.step for event in events.Scalars("entropy")] == table["steps"].tolist()
    np.testing.assert_allclose([e.value for e in events.Scalars("entropy")], table["entropy"], 1e-6)

    assert matplotlib.image.imread(out / "curves.png").std() > 0.05
    chex.assert_trees_all_equal(rk.load_pilot(out), pilot)
    assert rk.load_pilot(out).params.thrust == 31
    chex.assert_trees_all_equal(train(out / "settings.toml", quiet=True).pilot, pilot)


def test_the_seed_decides_the_run_and_numbers_compile_nothing_anew(compilations, capsys):
    first = train(preset="smoke", seed=1, quiet=True).pilot
    compilations.clear()
    again = train(preset="smoke", seed=1, quiet=True).pilot
    other = train(preset="smoke", seed=2, quiet=True).pilot
    train(
        preset="smoke",
        steps=1,
        learning_rate=0.01,
        feint_share=0.5,
        physics={"mass": 2},
        quiet=True,
    )
    assert not compilations
    chex.assert_trees_all_equal(first, again)
    assert (first.weights["head"]["kernel"] != other.weights["head"]["kernel"]).all()
    assert capsys.readouterr().out == ""


def test_the_examples_in_the_docs(tmp_path):
    assert len(run_examples("docs/training.md")["metrics"]["wins"]) == 4
    found = []
    for text in blocks("docs/training.md", "toml"):
        (tmp_path / "example.toml").write_text(text)
        found.append(resolve_settings(tmp_path / "example.toml", {"preset": "laptop"}))
    moon, several, taught, curriculum = found
    assert set(curriculum.schedule) == {"gravity", "mass"}
    assert [bool(each) for each in Run(taught).algorithm.teachers] == [False, True]
    assert moon.params.gravity == pytest.approx(1.6)
    assert [each.matches for each in several.other_worlds] == [1024, 512]


@pytest.mark.slow
def test_a_run_starts_from_a_policy(tmp_path):
    first = train(preset="smoke", out=tmp_path, quiet=True).pilot
    for source in (tmp_path, first):
        still = train(preset="smoke", start_from=source, learning_rate=0, seed=5, quiet=True)
        chex.assert_trees_all_equal(still.pilot, first)
    taken = resolve_settings(None, {"start_from": "champion"})
    champion = rk.load_pilot("champion").description
    assert (taken.hidden, taken.fields) == (champion.network.hidden, champion.fields)


def test_an_exploiter_meets_its_target_alone():
    settings = resolve_settings(None, {"exploit": "rookie"})
    assert Run(settings).league.worlds[0].lineup.block_sizes == [0, 0, settings.matches]
    assert (settings.opponents, settings.eval_opponent) == (("rookie",), "rookie")


@pytest.mark.slow
def test_it_learns_to_win_an_easy_game():
    # Over a wide pad, but from high enough that a free fall kills the idle opponent.
    physics = {"start_y": 12, "pad_width": 100, "time_limit": 6, "landing_ticks": 10}
    game = {"exploit": "idle", "eval_matches": 100, "physics": physics}
    untrained = train(preset="smoke", steps=1, learning_rate=0, quiet=True, **game)
    trained = train(preset="smoke", steps=1_000_000, quiet=True, **game)
    assert untrained.metrics["wins"][-1] <= 0.05
    assert trained.metrics["wins"][-1] >= 0.9


@pytest.mark.parametrize("existing", ["run/notes.txt", "run"])
def test_nothing_is_overwritten(tmp_path, existing):
    (tmp_path / existing).parent.mkdir(exist_ok=True)
    (tmp_path / existing).write_text("mine")
    with pytest.raises(rk.InputError, match="already in use"):
        train(preset="smoke", out=tmp_path / "run")
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]


@pytest.mark.slow
def test_the_command_prints_plain_lines_without_a_terminal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    flags = ["--preset=smoke", "--steps=1e4", "--hidden=16", "--physics", "mass=2", "--no-samples"]
    assert command(ppo.main, monkeypatch, *flags) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("Preset smoke on ")
    assert sum("steps/s" in line and "left" in line and "no winner" in line for line in lines) == 4
    assert "\x1b" not in "".join(lines)
    (out,) = (tmp_path / "runs").iterdir()
    assert (rk.load_pilot(out).params.mass, rk.load_pilot(out).description.samples) == (2, False)


def test_the_display_is_live_on_a_terminal(tmp_path, monkeypatch, capsys):
    for name, value in {"TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    train(preset="smoke", out=tmp_path / "[red]run")
    shown = capsys.readouterr().out
    assert "[red]run" in shown
    assert "\x1b[2K" in shown
    assert "100% | 20,480 steps" in shown


def test_every_setting_is_a_flag_with_help(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "200")
    assert command(ppo.main, monkeypatch, "--help") == 0
    shown = capsys.readouterr().out
    for name, field in SCHEMA.declared.items():
        assert name.replace("_", "-") in shown
        assert field.meaning[:20] in shown
    first_panel = shown.partition("--help")[0]
    main = {"out", "resume", "game", "steps", "seed", "preset", "opponents", "reward", "hidden"}
    assert set(re.findall(r"(?m)^\W+--([\w-]+)", first_panel)) == {*main, "learning-rate"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--steps", "0"], "steps must be from 1"),
        (["--seed", "1.5"], "seed must be a whole number"),
        (["--hidden", "64x64"], "hidden must be whole numbers with commas"),
        (["--opponents", "idle,landr"], "unknown pilot 'landr'"),
        (["--eval-opponent", "nobody"], "unknown pilot 'nobody'"),
        (["--exploit", "nobody"], "unknown pilot 'nobody'"),
        (["--start-from", "rookie", "--hidden", "8"], "start_from has other layers"),
        (["--randomise", "mass=1:2"], "randomise takes NAME= and then numbers with commas"),
        (["--resume"], "resume needs out"),
        (["--resume", "--out", "typo"], "typo holds no run to resume"),
        (["--physics", "mass"], "physics takes NAME=NUMBER, not 'mass'"),
        (["--physics", "com=2"], "com must be from 0 to 1"),
        (["--settings", "missing.toml"], "settings file missing.toml does not exist"),
    ],
)
def test_bad_flags_get_one_line_and_leave_no_folder(tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    assert command(ppo.main, monkeypatch, *flags).startswith(f"error: {message}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["training.ppo", "--stpes", "5"], "stpes"),
        pytest.param(
            ["training.ppo", "--preset", "smoke", "--out", "LICENSE/run"],
            "Not a directory",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            ["rktbtl_jax", "duel", "idle", "LICENSE"],
            "not a safetensors file",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_commands_fail_without_a_traceback(arguments, message):
    done = subprocess.run(
        [sys.executable, "-m", *arguments], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode
    assert message in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.slow
@pytest.mark.long
def test_the_default_run_learns_to_win():
    """The benchmark stops it once it wins 90 % against a pilot that it never meets."""
    learned = time_to_learn(seed=0)
    assert learned.wins >= 0.9
    assert learned.steps <= 60_000_000 or jax.default_backend() != "cpu"  # another preset
