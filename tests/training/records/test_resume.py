"""However a run is stopped, it goes on to the same end."""

import importlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import chex
import jax
import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader

import rktbtl_jax as rk
from rktbtl_jax import cli
from rktbtl_jax.pilots.network import evaluate
from rktbtl_jax.util.trees import named
from tests.helpers import (
    DATA,
    POSIX_ONLY,
    ROOT,
    PowerCut,
    command,
    cut_the_power,
    on_call,
    without_progress,
)
from tests.sprint import TINY, TINY_FLAGS
from training import ppo, sweep, train
from training.records import checkpoints
from training.running import loop, run
from training.running.display import Display

TIMES = ["seconds", "steps_per_second"]


@pytest.fixture(autouse=True)
def short_calls(monkeypatch):
    """Three rounds to a call, and eight to a report."""
    monkeypatch.setattr(loop, "_STEPS_IN_A_CALL", 3 * 640)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "_STEPS_IN_A_CALL", 3 * 640)
        train(**TINY, out=(out := tmp_path_factory.mktemp("unbroken")), quiet=True)
    return out


def check_the_same(out, other):
    assert (out / "policy.safetensors").read_bytes() == (other / "policy.safetensors").read_bytes()
    table, expected = (pd.read_csv(each / "metrics.csv") for each in (out, other))
    pd.testing.assert_frame_equal(
        table.drop(columns=TIMES), expected.drop(columns=TIMES), check_exact=True
    )
    assert table["seconds"].is_monotonic_increasing
    events = [e for path in out.glob("tensorboard/*") for e in EventFileLoader(str(path)).Load()]
    assert [event.step for event in events if event.HasField("summary")] == list(table["steps"])
    assert (out / "curves.png").exists()
    replays, wanted = ({p.name: p.read_bytes() for p in f.glob("replays/*")} for f in (out, other))
    assert len(wanted) == 4
    assert max(wanted) == f"{table['steps'].max()}.replay"
    assert replays == wanted


def stopped_at_the_third_report(out, monkeypatch):
    on_call(monkeypatch, Display, "report", 3, cut_the_power)
    with pytest.raises(PowerCut):
        train(**TINY, out=out, quiet=True)
    return checkpoints.list_checkpoints(out / "checkpoints")


@pytest.mark.parametrize(
    ("number", "status", "call", "rounds"),
    [(signal.SIGINT, 130, 2, 4), (signal.SIGTERM, 143, 5, 11)],
)
def test_a_signal_loses_nothing(
    unbroken, tmp_path, monkeypatch, capsys, number, status, call, rounds
):
    handler = signal.getsignal(number)
    on_call(monkeypatch, run, "learn", call, lambda: signal.raise_signal(number))
    assert command(ppo.main, monkeypatch, *TINY_FLAGS, "--out", tmp_path) == status
    assert f"--resume --out {tmp_path}" in capsys.readouterr().err
    assert signal.getsignal(number) == handler
    assert command(ppo.main, monkeypatch, "--resume", "--out", tmp_path) == 0
    assert f"Resuming after {rounds * 640:,} steps" in capsys.readouterr().out
    check_the_same(tmp_path, unbroken)


@pytest.mark.parametrize(
    ("owner", "name", "number"),
    [
        (os, "fsync", 1),  # of the settings
        (run, "learn", 1),
        (loop, "save_checkpoint", 2),
        (rk, "save_policy", 1),
        (loop.Logs, "write", 3),
        (loop.Logs, "write", 4),
    ],
)
@pytest.mark.slow
def test_a_crash_between_any_two_writes(unbroken, tmp_path, monkeypatch, owner, name, number):
    on_call(monkeypatch, owner, name, number, cut_the_power)
    with pytest.raises(PowerCut):
        train(**TINY, out=tmp_path, quiet=True)
    train(**TINY, out=tmp_path, resume=True, quiet=True)
    check_the_same(tmp_path, unbroken)


def test_resuming_a_finished_run_changes_nothing(unbroken, tmp_path):
    shutil.copytree(unbroken, tmp_path / "moved")
    pilot, metrics = train(
        out=tmp_path / "moved", resume=True, preset="auto", fields=[], quiet=True
    )
    check_the_same(tmp_path / "moved", unbroken)
    chex.assert_trees_all_equal(pilot, rk.load_pilot(unbroken))
    assert len(metrics["steps"]) == 4


def test_the_checkpoint_holds_the_optimiser_the_pool_and_the_matches(unbroken):
    arrays = checkpoints.newest_checkpoint(unbroken / "checkpoints")[0].arrays
    snapshots = arrays["learner.league.pools.0.members.head.kernel"]
    assert len(np.unique(snapshots, axis=0)) == 4
    np.testing.assert_array_equal(snapshots[-1], rk.load_pilot(unbroken).weights["head"]["kernel"])
    assert arrays["learner.league.pools.0.played"].sum() > 0
    assert arrays["learner.league.worlds.0.episodes.state.tick"].any()
    assert {int(a) for name, a in arrays.items() if name.endswith(".count")} == {32 * 2}


def biggest_file(folder):
    return max((path for path in folder.rglob("*") if path.is_file()), key=os.path.getsize)


def flip_a_bit(folder):
    data = bytearray(
        (
            path := biggest_file(
                folder / "arrays" / "learner.league.pools.0.members.hidden_0.kernel"
            )
        ).read_bytes()
    )
    data[len(data) // 2] ^= 4
    path.write_bytes(data)


def edit_the_record(folder, edit):
    sealed = json.loads((path := folder / "record" / "metadata").read_text())
    edit(sealed)
    path.write_text(json.dumps(sealed))


@pytest.mark.parametrize(
    "damage",
    [
        flip_a_bit,
        lambda folder: os.truncate(biggest_file(folder), 100),
        lambda folder: shutil.rmtree(folder / "arrays"),
        lambda folder: edit_the_record(folder, lambda sealed: sealed["record"].update(rounds=9)),
    ],
)
@pytest.mark.slow
def test_a_damaged_checkpoint_gives_way_to_the_one_before(
    unbroken, tmp_path, monkeypatch, capsys, damage
):
    newest, older = stopped_at_the_third_report(tmp_path, monkeypatch)
    damage(newest)
    train(out=tmp_path, resume=True, quiet=True)
    message = capsys.readouterr().err
    assert f"{newest} is damaged" in message
    assert f"Using {older}" in message
    check_the_same(tmp_path, unbroken)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (flip_a_bit, "every checkpoint in .* is damaged"),
        (shutil.rmtree, "holds no checkpoint to resume"),
        (lambda folder: edit_the_record(folder, lambda s: s.update(version=4)), "version 4"),
    ],
)
def test_without_a_usable_checkpoint_the_policy_is_left_alone(unbroken, tmp_path, spoil, message):
    shutil.copytree(unbroken, out := tmp_path / "run")
    for path in checkpoints.list_checkpoints(out / "checkpoints"):
        spoil(path)
    with pytest.raises(rk.InputError, match=message):
        train(out=out, resume=True, quiet=True)
    check_the_same(out, unbroken)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # from orbax
@pytest.mark.parametrize("name", ["lr[1]", pytest.param("**", marks=POSIX_ONLY)])
@pytest.mark.slow
def test_a_folder_may_be_named_like_a_pattern(unbroken, tmp_path, monkeypatch, name):
    on_call(monkeypatch, loop, "save_checkpoint", 3, cut_the_power)
    with pytest.raises(PowerCut):
        train(**TINY, out=tmp_path / name, quiet=True)
    train(out=tmp_path / name, resume=True, quiet=True)
    check_the_same((tmp_path / name).rename(tmp_path / "plain"), unbroken)


def test_a_checkpoint_that_0_5_0_wrote_in_such_a_folder_opens(tmp_path):
    sample = DATA / "formats" / "run-v1" / "checkpoints"
    arrays = shutil.copytree(sample, tmp_path / "lr[1]") / "16" / "arrays"
    # There, orbax did not merge its writer's index into the common one.
    (arrays / "manifest.ocdbt").unlink()
    shutil.rmtree(arrays / "d")
    (found, damaged), (whole, _) = map(checkpoints.newest_checkpoint, (tmp_path / "lr[1]", sample))
    chex.assert_trees_all_equal(found.arrays, whole.arrays)
    assert not damaged


@pytest.mark.parametrize("policy", ["policy.safetensors", "0/policy.safetensors"])
def test_a_policy_without_a_checkpoint_is_never_overwritten(unbroken, tmp_path, policy):
    (tmp_path / policy).parent.mkdir(exist_ok=True)
    shutil.copy(unbroken / "settings.toml", tmp_path)
    shutil.copy(unbroken / "policy.safetensors", tmp_path / policy)
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(rk.InputError, match=r"no checkpoint.*would overwrite.*--start-from"):
        train(out=tmp_path, resume=True, quiet=True)
    assert sorted(tmp_path.rglob("*")) == before


def test_a_table_that_is_open_in_a_spreadsheet_stops_nothing(
    unbroken, tmp_path, monkeypatch, capsys
):
    replace = Path.replace

    def as_on_windows(path, target):
        if target.name == "metrics.csv" and target.exists():
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        train(**TINY, out=tmp_path, quiet=True)
    assert capsys.readouterr().err.count("metrics-new.csv takes its place") == 1
    assert len(pd.read_csv(tmp_path / "metrics-new.csv")) == 4
    train(out=tmp_path, resume=True, quiet=True)
    check_the_same(tmp_path, unbroken)
    assert not (tmp_path / "metrics-new.csv").exists()


def test_a_run_records_its_release(unbroken):
    assert f'rktbtl_version = "{rk.__version__}"' in (unbroken / "settings.toml").read_text()


@pytest.mark.slow
def test_a_run_ends_on_commands_that_work(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    flags = ["--preset=smoke", "--physics=time_limit=1", "--out=lander"]
    assert command(ppo.main, monkeypatch, *flags) == 0
    judge, watch, fight = (
        shlex.split(line.partition(":")[2]) for line in capsys.readouterr().out.splitlines()[-3:]
    )
    assert fight[-2:] == ["play", "./lander"]
    for words, name in ((judge, "duel"), (watch, "watch")):
        assert command(cli.main, monkeypatch, *words[words.index(name) :]) == 0
        assert "(time_limit=1)" in capsys.readouterr().out
    assert (tmp_path / "lander" / "match.html").exists()


def test_tensorboard_itself_starts():
    assert importlib.import_module("tensorboard.main").run_main


def test_a_disk_that_takes_no_more(unbroken, tmp_path, monkeypatch):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))

    on_call(monkeypatch, loop, "save_checkpoint", 3, fill_up)
    try:
        with pytest.raises(OSError, match=r"cannot write a checkpoint.*File too large.*--resume"):
            train(**TINY, out=tmp_path, quiet=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert sorted(path.name for path in (tmp_path / "checkpoints").iterdir()) == ["16", "8"]
    train(out=tmp_path, resume=True, quiet=True)
    check_the_same(tmp_path, unbroken)


@pytest.mark.parametrize("spoilt", [0, 1], ids=["weights", "loss"])
@pytest.mark.slow
def test_a_diverged_run_keeps_its_last_good_state(unbroken, tmp_path, monkeypatch, spoilt):
    learn = run.learn

    def diverge(learner, algorithm, league, schedule, mesh):
        after, metrics = learn(learner, algorithm, league, schedule, mesh)
        parts = [after.model.weights, metrics]
        if schedule.progress > 0.3:
            parts[spoilt] = jax.tree.map(lambda leaf: leaf * np.nan, parts[spoilt])
        return after._replace(model=after.model._replace(weights=parts[0])), parts[1]

    with monkeypatch.context() as patch:
        patch.setattr(run, "learn", diverge)
        with pytest.raises(rk.InputError, match="diverged after 7,040 steps"):
            train(**TINY, out=tmp_path, quiet=True)
    assert rk.load_pilot(tmp_path).period == 4
    assert checkpoints.list_checkpoints(tmp_path / "checkpoints")[0].name == "11"
    train(out=tmp_path, resume=True, quiet=True)
    check_the_same(tmp_path, unbroken)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"seed": 1}, "has seed = 0, not 1"),
        ({"steps": 10**6}, "has steps = 20000, not 1000000"),
        ({"preset": "laptop"}, 'has preset = "smoke", not "laptop"'),
        ({"physics": {"lead": 1}}, r"has physics.lead = 0.0, not 1.0"),
        ({"randomise": {"lead": [0, 1]}}, "has randomise.lead = nothing"),
        ({"resume": False}, "already in use by a run: add --resume"),
    ],
)
def test_settings_that_contradict_the_run_are_refused(unbroken, given, message):
    with pytest.raises(rk.InputError, match=message):
        train(out=unbroken, **{"resume": True} | given)


def test_a_second_trainer_is_refused(unbroken, tmp_path, monkeypatch):
    refusals = []

    def intrude():
        for resume in (True, False):
            with pytest.raises(rk.InputError, match="another trainer is running") as refusal:
                train(**TINY, out=tmp_path, resume=resume)
            refusals.append(refusal)

    on_call(monkeypatch, run, "learn", 6, intrude)
    train(**TINY, out=tmp_path, quiet=True)
    assert len(refusals) == 2
    check_the_same(tmp_path, unbroken)


@pytest.mark.parametrize("sample", ["run-v1", "run-v2", "run-v3"])
def test_each_sample_resumes(tmp_path, sample):
    shutil.copytree(DATA / "formats" / sample, out := tmp_path / "run")
    stored, _ = checkpoints.newest_checkpoint(out / "checkpoints")
    metrics = train(out=out, resume=True, quiet=True).metrics
    assert metrics["steps"].tolist() == [5120, 10240, 15360, 20480]
    assert metrics["entropy"][:2].tolist() == [row["entropy"] for row in stored.record["rows"]]


@pytest.mark.slow
@pytest.mark.parametrize(("sample", "go_on"), [("recurrent-mappo", train), ("sweep", sweep)])
def test_a_run_of_0_13_0_goes_on_from_all_that_it_had(tmp_path, monkeypatch, sample, go_on):
    shutil.copytree(DATA / "formats" / f"run-v2-{sample}", out := tmp_path / "run")
    stored, _ = checkpoints.newest_checkpoint(out / "checkpoints")
    restored, learn = [], loop.TrainingLoop._learn
    monkeypatch.setattr(loop.TrainingLoop, "_learn", lambda s: restored.append(s.state) or learn(s))
    metrics = go_on(out=out, resume=True, quiet=True).metrics
    assert metrics["steps"][-1] >= 20_000
    assert np.isfinite(metrics["value_loss"]).all()

    learner, old = jax.device_get(restored[0].learner), stored.arrays
    for name, leaf in named(learner.model).items():
        if ".muon." not in name:  # in 0.13.0, Adam took these narrow layers
            np.testing.assert_array_equal(leaf, old[f"learner.model.{name}"])
    for prefix, world, pool in zip(
        ["learner", "learner.others.0"], *learner.league[:2], strict=False
    ):
        ticks, kernels = (
            old[f"{prefix}.episodes.state.tick"],
            old[f"{prefix}.pool.members.head.kernel"],
        )
        np.testing.assert_array_equal(world.episodes.state.tick.ravel(), ticks.ravel())
        np.testing.assert_array_equal(pool.members["head"]["kernel"], kernels)
    world, pool = learner.league.worlds[0], learner.league.pools[0]
    if sample == "sweep":  # the first field is the seat's own x
        np.testing.assert_array_equal(
            world.observation[:, :32, 0, 0], world.episodes.state.x[:, :, 0, 0]
        )
    else:
        memory = np.concatenate([world.memory, world.rival_memory]).ravel()
        np.testing.assert_array_equal(memory, old["learner.episodes.network_memory"].ravel())
        in_play = pool.members["head"]["kernel"][pool.rivals]
        np.testing.assert_array_equal(pool.rival_weights["head"]["kernel"], in_play)


@pytest.mark.slow
@pytest.mark.usefixtures("full_precision")
def test_exploiters_join_the_pool_as_they_flew_and_the_run_still_resumes(tmp_path, monkeypatch):
    league = TINY | {"hidden": [70], "exploiters": 8, "exploiter_steps": 2000}
    flown, scores = [], run.Run.results
    monkeypatch.setattr(
        run.Run, "results", lambda *a: flown.append(a[0].members(a[1])) or scores(*a)
    )
    metrics = train(**league, out=tmp_path / "unbroken", quiet=True).metrics
    assert len(metrics["exploiter_wins"]) == 4

    exploiters = [policy for ((settings, policy),) in flown if settings.exploit]
    arrays = checkpoints.newest_checkpoint(tmp_path / "unbroken" / "checkpoints")[0].arrays
    assert arrays["learner.league.pools.0.filled"].all()
    x = np.random.default_rng(0).normal(size=(5, 2)).astype(np.float32)
    for place, policy in enumerate(exploiters, 4):
        names = [(layer, part) for layer in ("hidden_0", "head") for part in ("kernel", "bias")]
        a, b, c, d = (
            arrays["learner.league.pools.0.members.{}.{}".format(*name)][place] for name in names
        )
        logits = evaluate(policy.description.network, policy.weights, x).logits
        np.testing.assert_allclose((np.maximum(x @ a + b, 0) @ c + d)[:, :2], logits, atol=1e-5)
    kernels = [policy.weights["hidden_0"]["kernel"] for policy in exploiters]
    first, going_on, _, new = kernels[::2]
    assert abs(going_on - first).max() < 0.1 < abs(new - first).max()
    for copy, place in [(kernels[1], 0), (kernels[7], 3)]:
        assert (
            abs(copy - arrays["learner.league.pools.0.members.hidden_0.kernel"][place]).max() < 0.1
        )

    on_call(monkeypatch, loop, "save_checkpoint", 3, cut_the_power)
    with pytest.raises(PowerCut):
        train(**league, out=tmp_path / "broken", quiet=True)
    train(out=tmp_path / "broken", resume=True, quiet=True)
    check_the_same(tmp_path / "broken", tmp_path / "unbroken")


@pytest.mark.slow
def test_an_exploiter_that_diverges_stops_the_run(monkeypatch):
    learn = run.learn

    def poisoned(learner, algorithm, league, *rest):
        learner, metrics = learn(learner, algorithm, league, *rest)
        return learner, metrics | ({} if league.worlds[0].lineup.rivals else {"kl": np.nan})

    monkeypatch.setattr(run, "learn", poisoned)
    with pytest.raises(rk.InputError, match="diverged after 0 steps"):
        train(**TINY, exploiters=1, exploiter_steps=2000, quiet=True)


@pytest.mark.slow
@pytest.mark.long
@POSIX_ONLY
def test_real_signals_at_any_moment_and_a_disk_that_fails(tmp_path):
    def launch(out, *before):
        flags = [*TINY_FLAGS, "--steps=4e6", "--reports=40", "--matches=128", "--resume"]
        trainer = [*before, sys.executable, "-m", "training.ppo", *flags, "--out", out]
        return subprocess.Popen(trainer, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    assert launch(tmp_path / "unbroken").wait() == 0
    rng = np.random.default_rng(0)
    for number in [signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGKILL]:
        with launch(tmp_path / "broken") as trainer:
            next(line for line in trainer.stdout if b"wins" in line)
            time.sleep(rng.uniform(0, 0.4))
            trainer.send_signal(number)
            assert b"Traceback" not in trainer.communicate()[1]
            assert trainer.returncode in {-signal.SIGKILL, 128 + number}
    with launch(tmp_path / "broken", "sh", "-c", 'ulimit -f 4 && exec "$@"', "sh") as trainer:
        assert without_progress(trainer.communicate()[1].decode()).count("\n") == 1
        assert trainer.returncode == 1
    assert launch(tmp_path / "broken").wait() == 0
    check_the_same(tmp_path / "broken", tmp_path / "unbroken")
