"""A run's folder is enough to finish it, and no other run writes over it."""

import asyncio
import dataclasses
import os
import shutil
import sys
from pathlib import Path

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax import cli
from tests.helpers import DATA, POSIX_ONLY, PowerCut, command, cut_the_power, on_call
from tests.sprint import TINY, Sprint
from training import ppo, train
from training.records import checkpoints
from training.running import loop
from training.trainer import Trainer

SHORT = TINY | {"steps": 2560, "replays": 0, "quiet": True}


@pytest.fixture(autouse=True)
def no_curves(request, monkeypatch):
    """Drawing them takes longer than such a run does."""
    if "curves" not in request.node.name:
        monkeypatch.setattr(loop.TrainingLoop, "draw", lambda self: None)


@pytest.fixture(scope="module")
def policies():
    return [train(**SHORT, seed=seed).pilot for seed in (1, 2)]


def stop_halfway(out, **settings):
    def stop(metrics, policy):
        if metrics["steps"] > 1000:
            cut_the_power()

    with pytest.raises(PowerCut):
        train(**SHORT | settings, out=out, on_report=stop)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def naming(source):
    return dict.fromkeys(["teacher", "start_from", "eval_opponent"], source) | {
        "opponents": [source]
    }


@pytest.fixture(scope="module")
def taught(policies, tmp_path_factory):
    """The policy file at the end of an unbroken run."""
    train(**SHORT, **naming(policies[0]), out=(out := tmp_path_factory.mktemp("taught")))
    return (out / "policy.safetensors").read_bytes()


@pytest.mark.parametrize("fate", ["changed", "deleted", "from Python"])
@pytest.mark.slow
def test_it_needs_no_file_that_the_run_once_read(policies, taught, tmp_path, fate):
    rk.save_policy(policies[0], file := tmp_path / "teacher.safetensors")
    given = naming(policies[0] if fate == "from Python" else file)
    stop_halfway(out := tmp_path / "run", **given)
    slower = dataclasses.replace(policies[1].description, period=8)
    rk.save_policy(rk.Policy(policies[1].weights, slower), file)
    if fate == "deleted":
        file.unlink()
    train(**SHORT | (given if fate == "changed" else {}), out=out, resume=True)
    assert (out / "policy.safetensors").read_bytes() == taught


def test_without_its_copy_only_the_same_policy_will_do(policies, taught, tmp_path):
    rk.save_policy(policies[0], file := tmp_path / "teacher.safetensors")
    stop_halfway(out := tmp_path / "run", **naming(file))
    (out / "inputs" / "teacher.safetensors").unlink()
    rk.save_policy(policies[1], file)
    with pytest.raises(rk.InputError, match="began with another policy as its teacher"):
        train(out=out, resume=True)
    rk.save_policy(policies[0], file)
    train(out=out, resume=True, quiet=True)
    assert (out / "policy.safetensors").read_bytes() == taught


@pytest.mark.slow
def test_a_further_worlds_teacher_and_an_exploited_policy_are_kept_too(policies, tmp_path):
    for name in ("worlds", "exploit"):
        rk.save_policy(policies[0], file := tmp_path / "other.safetensors")
        given = {name: [{"teacher": file}] if name == "worlds" else file}
        unbroken = train(**SHORT, **given).pilot
        stop_halfway(tmp_path / name, **given)
        file.unlink()
        resumed = train(out=tmp_path / name, resume=True, quiet=True).pilot
        chex.assert_trees_all_equal(resumed.weights, unbroken.weights)


@POSIX_ONLY
@pytest.mark.parametrize("is_taken", [False, True])
def test_a_run_whose_folder_is_renamed_writes_nothing_under_the_old_name(
    policies, tmp_path, is_taken
):
    old, new, second = tmp_path / "old", tmp_path / "new", {}

    def rename(metrics, policy):
        old.rename(new)
        if is_taken:
            train(**SHORT, seed=2, out=old)
            second.update(files_in(old))

    with pytest.raises(OSError, match=r"old was moved or deleted.*--resume"):
        train(**SHORT, seed=1, out=old, on_report=rename)
    assert (old.exists(), files_in(old)) == (is_taken, second)
    chex.assert_trees_all_equal(train(out=new, resume=True, quiet=True).pilot, policies[0])


def test_a_run_keeps_its_folder_when_the_working_directory_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    pilot, _ = train(**SHORT, out="run", on_report=lambda *_: os.chdir(elsewhere))
    chex.assert_trees_all_equal(rk.load_pilot(tmp_path / "run"), pilot)
    assert not list(elsewhere.iterdir())


@pytest.mark.parametrize("fault", [KeyboardInterrupt, OSError])
def test_curves_do_not_stand_in_the_way_after_a_failed_first_checkpoint(
    policies, tmp_path, monkeypatch, fault
):
    def fail():
        raise fault

    on_call(monkeypatch, loop, "save_checkpoint", 1, fail)
    with pytest.raises(fault):
        train(**SHORT, seed=1, out=tmp_path)
    assert not (tmp_path / "curves.png").exists()
    (tmp_path / "curves.png").touch()  # as 0.13.0 left it
    chex.assert_trees_all_equal(train(out=tmp_path, resume=True, quiet=True).pilot, policies[0])


def test_a_run_that_is_stopped_before_it_begins_is_not_told_to_resume(
    tmp_path, monkeypatch, capsys
):
    def interrupt():
        raise KeyboardInterrupt

    on_call(monkeypatch, loop, "claimed", 1, interrupt)
    assert command(ppo.main, monkeypatch, "--game=tests.sprint:Sprint", "--out", tmp_path) == 130
    assert capsys.readouterr().err == "Stopped before the run began.\n"


@pytest.mark.parametrize("is_recorded", [True, False], ids=["0.14.0", "0.13.0"])
def test_a_change_of_the_rules_stops_a_resume(tmp_path, monkeypatch, is_recorded):
    stop_halfway(tmp_path)
    if not is_recorded:
        text = (file := tmp_path / "settings.toml").read_text()
        file.write_text(text.replace('rules = "sprint-v1"\n', ""))
    monkeypatch.setattr(Sprint, "rules", "sprint-v2")
    before = files_in(tmp_path)
    with pytest.raises(rk.InputError, match="'sprint-v1', which have since become 'sprint-v2'"):
        train(out=tmp_path, resume=True)
    assert files_in(tmp_path) == before


def test_a_policy_from_before_a_change_of_the_rules_plays_with_a_warning(
    policies, tmp_path, monkeypatch, capsys
):
    rk.save_policy(policies[0], file := tmp_path / "old.safetensors")
    monkeypatch.setattr(Sprint, "rules", "sprint-v2")
    flags = "--game=tests.sprint:Sprint", "--matches=4"
    assert command(cli.main, monkeypatch, "duel", file, "idle", *flags) == 0
    assert capsys.readouterr().err == (
        f"warning: {file} was trained under the rules 'sprint-v1', "
        "which have since become 'sprint-v2'\n"
    )
    with pytest.warns(rk.PilotWarning, match="sprint-v1"):
        rk.load_pilot(policies[0])


def test_a_policy_that_was_written_beside_an_open_one_is_the_one_that_loads(tmp_path, monkeypatch):
    replace = Path.replace

    def as_on_windows(path, target):
        if target.name == "policy.safetensors" and target.exists():
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    pilot, _ = train(**SHORT, out=tmp_path)
    chex.assert_trees_all_equal(rk.load_pilot(tmp_path), pilot)
    os.utime(tmp_path / "policy-new.safetensors", (0, 0))  # as if it could not be removed
    first = rk.load_pilot(tmp_path / "policy.safetensors")
    chex.assert_trees_all_equal(rk.load_pilot(tmp_path), first)
    assert (first.weights["head"]["kernel"] != pilot.weights["head"]["kernel"]).any()


def test_checkpoints_need_no_nested_event_loop_as_in_a_notebook_on_windows(tmp_path, monkeypatch):
    for name, module in list(sys.modules.items()):
        if name.startswith("orbax.") and name.endswith("asyncio_utils"):
            for library in ("uvloop", "nest_asyncio"):
                monkeypatch.setattr(module, library, None, raising=False)

    async def cell():
        checkpoints.save_checkpoint(tmp_path, 1, checkpoints.Checkpoint({"a": np.ones(2)}, "b"))
        return checkpoints.newest_checkpoint(tmp_path)[0]

    arrays, record, _ = asyncio.run(cell())
    assert (arrays["a"].tolist(), record) == ([1, 1], "b")


@pytest.mark.slow
def test_a_run_with_what_0_13_0_got_wrong_resumes(tmp_path):
    """It cropped its pictures, gave a hidden layer to Adam, and may start outside the arena."""
    shutil.copytree(DATA / "formats" / "run-v2-narrow", out := tmp_path / "run")
    stored = checkpoints.newest_checkpoint(out / "checkpoints")[0].arrays
    pilot, metrics = train(out=out, resume=True, quiet=True)
    assert metrics["steps"].tolist() == [192, 336, 528, 672]
    kernel = np.asarray(pilot.weights["hidden_0"]["kernel"])
    assert kernel.shape == (4 * 32, 4)
    np.testing.assert_allclose(
        kernel[:32], stored["learner.model.weights.hidden_0.kernel"], atol=0.02
    )
    assert kernel[32:].any()


@pytest.mark.slow
def test_a_reward_that_gives_nan_is_named():
    def share(before, after, seat, params):
        return jnp.log(before.x[seat] - after.x[seat])

    trainer = ppo.trainer
    for run, more in ((trainer.train, {}), (trainer.sweep, {"seeds": 2})):
        with pytest.raises(rk.InputError, match=r"the reward share.* gave NaN") as refusal:
            run(**SHORT, **more, reward=share)
        assert "learning_rate" not in str(refusal.value)


@pytest.mark.slow
@pytest.mark.parametrize("names", [(), ("td_error", "mean_q")])
def test_an_algorithm_with_other_metrics_gets_its_curves(tmp_path, names):
    class Other(ppo.PPO):
        def iterate(self, *arguments):
            *results, metrics = super().iterate(*arguments)
            return *results, dict.fromkeys(names, metrics["kl"])

    trainer = Trainer(Other)
    assert set(names) <= trainer.train(**SHORT, out=tmp_path / "run").metrics.keys()
    swept = trainer.sweep(**SHORT, seeds=2, out=tmp_path / "sweep")
    assert swept.results["diverged"].tolist() == [0]
    assert len(list(tmp_path.glob("*/curves.png"))) == 2


def test_none_leaves_a_setting_out(policies):
    given = dict.fromkeys(["start_from", "teacher", "exploit", "hidden", "physics", "vary"])
    jax.tree.map(np.testing.assert_array_equal, train(**SHORT, **given, seed=1).pilot, policies[0])
