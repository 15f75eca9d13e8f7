"""Claiming a run's folder."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from rktbtl_jax.core.files import write_atomically
from rktbtl_jax.errors import InputError
from rktbtl_jax.pilots.loading import POLICY_FILE, SETTINGS_FILE, SNAPSHOTS
from training.records.checkpoints import list_checkpoints

METRICS_FILE, CHECKPOINTS = "metrics.csv", "checkpoints"
RESULTS_FILE, CURVES_FILE, REPLAYS, TENSORBOARD = (
    "results.csv",
    "curves.png",
    "replays",
    "tensorboard",
)
_LOCK = ".lock"


@contextlib.contextmanager
def claimed(path: Path, settings: str, resumes: bool) -> Iterator[None]:
    """Keep other trainers out of `path`. Unless it `resumes`, it must be new or empty."""
    if not resumes and not (path / _LOCK).exists():
        _check_empty(path)  # before the lock too, so as to leave nothing among a user's files
    if resumes:
        _check_nothing_to_lose(path)
    path.mkdir(parents=True, exist_ok=True)
    with _locked(path):
        if not resumes:
            _check_empty(path)
            write_atomically(path / SETTINGS_FILE, settings.encode())
        yield


def _check_nothing_to_lose(path: Path) -> None:
    """With no checkpoint, a run starts again from nothing, and would replace what it finds."""
    written = (
        POLICY_FILE,
        METRICS_FILE,
        RESULTS_FILE,
        CURVES_FILE,
        f"{REPLAYS}/*",
        f"{SNAPSHOTS}/*",
        f"{TENSORBOARD}/*",
        f"[0-9]*/{POLICY_FILE}",
    )
    found = next((each for pattern in written for each in path.glob(pattern)), None)
    if found and not list_checkpoints(path / CHECKPOINTS):
        raise InputError(
            f"{path} holds no checkpoint to resume, and starting again would overwrite {found}: "
            "begin another run with --start-from"
        )


def _check_empty(path: Path) -> None:
    if (path / SETTINGS_FILE).exists():
        raise InputError(
            f"{path} is already in use by a run: add --resume, or choose another folder"
        )
    ours = (_LOCK, f".{SETTINGS_FILE}.")  # all that a run killed at its very start can leave
    if path.is_file() or any(not entry.name.startswith(ours) for entry in path.glob("*")):
        raise InputError(f"{path} is already in use, and a run never overwrites: choose another")


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """SQLite's file lock works on every system, and goes with its process however that ends."""
    with contextlib.ExitStack() as stack:
        try:
            lock = sqlite3.connect(folder / _LOCK, timeout=0)
            stack.callback(lock.close)
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(f"another trainer is running in {folder}") from None
            raise OSError(f"cannot lock {folder}: {error}") from None
        yield
