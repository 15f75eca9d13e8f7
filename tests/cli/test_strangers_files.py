"""What others made runs no code here, and no command writes over it."""

import dataclasses
import io
import shutil
import sys

import jax
import numpy as np
import onnx
import pytest
from PIL import Image

import rktbtl_jax as rk
from rktbtl_jax import cli
from rktbtl_jax.util.files import is_signed
from rktbtl_jax.worlds.tables import World
from tests.helpers import DATA, POSIX_ONLY, ROOT, command
from training import ppo, train

POLICY = DATA / "formats" / "policy-v1.safetensors"
REPLAY = DATA / "formats" / "replay-v1.replay"


@pytest.fixture
def theirs(tmp_path, monkeypatch):
    """A run's folder whose settings name a module that leaves a file behind when it is imported."""
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "theirs").mkdir()
    (folder / "mygame.py").write_text("open('ran', 'w').close()\n")
    shutil.copy(POLICY, folder / "policy.safetensors")
    names = ("game", "reward", "teacher", "start_from", "eval_opponent")
    lines = [f'{name} = "theirs.mygame:G"' for name in names]
    (folder / "settings.toml").write_text("\n".join([*lines, 'opponents = ["theirs.mygame:G"]']))
    yield folder
    for name in ("theirs", "theirs.mygame"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("is_a_sweep", [False, True])
def test_bench_imports_nothing_that_a_folder_names(theirs, monkeypatch, is_a_sweep):
    if is_a_sweep:
        (theirs / "0").mkdir()
        (theirs / "policy.safetensors").rename(theirs / "0" / "policy.safetensors")
        shutil.copy(theirs / "settings.toml", theirs / "0")
    # The entrants are loaded, records and all, before the suite is found not to fit.
    assert "cannot play soccer" in command(
        cli.main, monkeypatch, "bench", "theirs", "--suite=soccer-1"
    )
    assert not (theirs.parent / "ran").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        ["duel", "theirs", "idle"],
        ["tournament", "theirs", "idle"],
        ["solo", "theirs"],
        ["watch", "theirs", "--out=match.html"],
        ["plot", "flights", "theirs", "--out=flights.png"],
        ["play", "theirs", "--no-browser", "--port=0"],
        ["craft", "wasp"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_runs_settings_give_a_world_but_import_no_game(theirs, monkeypatch, arguments):
    message = command(cli.main, monkeypatch, *arguments, "--settings=theirs/settings.toml")
    assert "give --game theirs.mygame:G" in message
    assert not (theirs.parent / "ran").exists()


def test_training_from_those_settings_does_import_it(theirs, monkeypatch):
    assert "cannot import" in command(ppo.main, monkeypatch, "--settings=theirs/settings.toml")
    assert (theirs.parent / "ran").exists()


@POSIX_ONLY
def test_a_file_that_is_named_like_a_function_is_not_imported(theirs, monkeypatch):
    monkeypatch.chdir(theirs)
    (theirs / "policy.safetensors").rename(theirs / "a.safetensors")
    (theirs / "mygame:fly.safetensors").symlink_to("nowhere")
    assert "unknown pilot" in command(cli.main, monkeypatch, "tournament", ".")
    assert not (theirs / "ran").exists()


def test_bench_says_that_a_users_game_has_no_suite(tmp_path, monkeypatch):
    policy = rk.load_pilot(POLICY)
    about = dataclasses.replace(policy.description, worlds=(World("mine:G", {"physics": {}}),))
    rk.save_policy(rk.Policy(policy.weights, about), path := tmp_path / "mine.safetensors")
    message = command(cli.main, monkeypatch, "bench", path)
    assert "plays mine:G, and there are suites only for duel and soccer" in message
    assert "--game" not in message


def a_photograph():
    Image.new("RGB", (4, 4)).save(file := io.BytesIO(), "png")
    return file.getvalue()


@pytest.mark.parametrize(
    ("arguments", "name", "content"),
    [
        (["export", POLICY, "--out"], "a.onnx", b"my notes"),
        (
            ["export", POLICY, "--out"],
            "a.onnx",
            onnx.ModelProto(producer_name="pytorch").SerializeToString(),
        ),
        (["watch", REPLAY, "--out"], "index.html", b"<p>About rktbtl-jax</p>"),
        (["watch", REPLAY, "--out"], "a.replay", b"of another game"),
        (["plot", "telemetry", REPLAY, "--out"], "a.png", a_photograph()),
        (["duel", "idle", "idle", "--picture"], "a.png", a_photograph()),
        (["tournament", "idle", "random", "--picture"], "a.png", a_photograph()),
        (["craft", "wasp", "--out"], "a.png", a_photograph()),
    ],
    ids=range(8),
)
def test_a_command_keeps_a_file_that_it_did_not_make(
    tmp_path, monkeypatch, arguments, name, content
):
    (path := tmp_path / name).write_bytes(content)
    assert f"{path} exists" in command(cli.main, monkeypatch, *arguments, path)
    assert path.read_bytes() == content


def test_a_command_replaces_an_empty_file_and_its_own(tmp_path, monkeypatch):
    (path := tmp_path / "a.onnx").touch()
    for pilot in (POLICY, "rookie"):
        before = path.read_bytes()
        assert command(cli.main, monkeypatch, "export", pilot, "--out", path) == 0
        assert path.read_bytes() != before
    shutil.copy(REPLAY, path := tmp_path / "a.replay")
    assert command(cli.main, monkeypatch, "watch", REPLAY, "--out", path) == 0


@pytest.mark.slow
def test_every_kind_of_picture_is_signed(tmp_path, monkeypatch):
    still = rk.Replay.load(REPLAY)
    short = rk.Replay.of(jax.tree.map(lambda leaf: leaf[:3], still.states), still.params)
    for suffix in ("html", "gif", "mp4"):
        short.save(tmp_path / f"a.{suffix}", width=160)
    for suffix in ("png", "svg", "pdf"):
        out = tmp_path / f"a.{suffix}"
        assert command(cli.main, monkeypatch, "plot", "telemetry", REPLAY, "--out", out) == 0
    assert [is_signed(path) for path in tmp_path.iterdir()] == [True] * 6


@pytest.mark.parametrize("url", ["gs://bucket/run", "s3://bucket/run"])
def test_a_url_is_not_taken_for_a_local_folder(tmp_path, monkeypatch, url):
    monkeypatch.chdir(tmp_path)
    assert f"{url} is a URL" in command(ppo.main, monkeypatch, "--out", url)
    assert "is a URL" in command(cli.main, monkeypatch, "export", POLICY, "--out", f"{url}.onnx")
    for write in (lambda: train(out=url), lambda: rk.save_policy(rk.load_pilot(POLICY), url)):
        with pytest.raises(rk.InputError, match="is a URL"):
            write()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("lost", [4, 64, 4096])
def test_a_file_whose_end_was_zeroed_is_refused(tmp_path, lost):
    rk.save_policy(rk.load_pilot(POLICY), saved := tmp_path / "saved.safetensors")
    bundled = ROOT / "rktbtl_jax" / "pilots" / "trained" / "rookie.safetensors"
    for source, load in (
        (saved, rk.load_pilot),
        (bundled, rk.load_pilot),
        (REPLAY, rk.Replay.load),
    ):
        content = np.fromfile(source, np.uint8)
        content[-lost:] = 0
        content.tofile(path := tmp_path / f"zeroed{source.suffix}")
        with pytest.raises(rk.InputError, match=r"damaged|altered|cut off"):
            load(path)
