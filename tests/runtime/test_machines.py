"""Containers, clusters, small disks and Windows, as far as they can be staged here."""

import contextlib
import os
import sys

import jax
import pytest

from rktbtl_jax.runtime.cache import keep_compiled_programs, trim
from rktbtl_jax.runtime.cores import count_cores
from rktbtl_jax.runtime.process import join_other_hosts
from rktbtl_jax.util.errors import InputError
from training.next_steps import quoted
from training.records.open_files import write_even_if_open


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/pod/job", {"pod/cpu.max": "50000 100000", "pod/job/cpu.max": "max 100000"}, 1),
        ("0::/", {"cpu.max": "9900000 100000"}, 64),
        (
            "4:cpu,cpuacct:/docker/1",
            {"cpu/cpu.cfs_quota_us": "400", "cpu/cpu.cfs_period_us": "100"},
            4,
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 64),
        (None, {}, 64),
    ],
)
def test_cores_are_counted_within_a_quota(tmp_path, monkeypatch, groups, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert count_cores(tmp_path) == cores


@pytest.mark.parametrize(
    ("variables", "visible"),
    [
        ({"SLURM_NTASKS": "2", "SLURM_STEP_NUM_NODES": "2"}, "all"),
        ({"SLURM_NTASKS": "8", "SLURM_STEP_NUM_NODES": "2"}, "0"),
        ({"SLURM_NTASKS": "2", "SLURM_STEP_NUM_NODES": "2", "JAX_LOCAL_DEVICE_IDS": "0"}, "0"),
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": "1"}, "all"),
    ],
)
def test_a_process_that_has_its_host_to_itself_sees_every_gpu(monkeypatch, variables, visible):
    for name, value in (variables | {"JAX_COORDINATOR_ADDRESS": "auto"}).items():
        monkeypatch.setenv(name, value)
    option = "jax_cuda_visible_devices"
    # What JAX does for local process 0 of any cluster that it detects.
    monkeypatch.setattr(
        jax.distributed, "initialize", lambda *_, **__: jax.config.update(option, "0")
    )
    try:
        join_other_hosts()
        assert jax.config.values[option] == visible
    finally:
        jax.config.update(option, "all")


def test_the_cache_keeps_what_was_used_last(tmp_path):
    for name, (read, written) in {"old": (2, 2), "read": (9, 1), "new": (5, 5)}.items():
        (tmp_path / f"{name}-cache").write_bytes(bytes(100))
        os.utime(tmp_path / f"{name}-cache", (read, written))
    trim(tmp_path, 250)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new-cache", "read-cache"]


@pytest.mark.parametrize(
    ("platform", "path", "typed"),
    [
        ("win32", r"runs\a", r"runs\a"),
        ("win32", r"my runs\a&b", r'"my runs\a&b"'),
        ("linux", "runs/lr[1]", "'runs/lr[1]'"),
    ],
)
def test_a_hint_is_quoted_for_the_shell(monkeypatch, platform, path, typed):
    monkeypatch.setattr(sys, "platform", platform)
    assert quoted(path) == typed


def test_a_folder_that_cannot_be_written_to_is_not_taken_for_an_open_file(tmp_path, capsys):
    def refuse(path):
        raise PermissionError(13, "Permission denied")

    with pytest.raises(PermissionError):
        write_even_if_open(tmp_path / "policy.safetensors", refuse)
    assert not capsys.readouterr().err


@pytest.mark.parametrize(("seconds", "is_in_the_environment"), [(5.0, False), (1.0, True)])
def test_the_users_threshold_for_the_cache_stays(monkeypatch, seconds, is_in_the_environment):
    name = "jax_persistent_cache_min_compile_time_secs"
    if is_in_the_environment:
        monkeypatch.setenv(name.upper(), str(seconds))
    before = jax.config.values[name]
    try:
        jax.config.update(name, seconds)
        keep_compiled_programs()
        assert jax.config.values[name] == seconds
    finally:
        jax.config.update(name, before)


def test_a_jax_that_would_ignore_the_certificates_is_refused(monkeypatch):
    monkeypatch.setenv("JAX_COORDINATOR_ADDRESS", "auto")
    monkeypatch.setenv("JAX_MTLS_CERT_FILE", "host.pem")
    monkeypatch.setattr(jax.distributed, "initialize", lambda *_, **__: None)
    is_too_old = jax.__version_info__ < (0, 11, 2)
    with pytest.raises(InputError, match="without TLS") if is_too_old else contextlib.nullcontext():
        join_other_hosts()
