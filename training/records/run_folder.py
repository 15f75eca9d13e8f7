"""Claiming a run's folder."""

import contextlib
import sqlite3
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path

from rktbtl_jax.pilots.policy_file import Trained, save_policy
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.files import write_atomically
from rktbtl_jax.util.run_files import CHECKPOINTS, PARTS, POLICY_FILE, SETTINGS_FILE, SNAPSHOTS
from training.config.inputs import INPUTS, copy_of
from training.records.checkpoints import list_checkpoints

METRICS_FILE, RESULTS_FILE, CURVES_FILE = "metrics.csv", "results.csv", "curves.png"
PROGRESS_PAGE, PROGRESS_NEWS = "progress.html", "progress.js"
REPLAYS, TENSORBOARD = "replays", "tensorboard"
_LOCK, _OWNER = ".lock", ".lock-owner"


class RunFolder:
    """A folder that this trainer has claimed. `folder / name` is a path to write to at once.

    A lock goes along with a folder that is renamed, and another run may then take the old name.
    So each path is given out only while the folder at that name still holds this trainer's token.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._token = path.absolute(), uuid.uuid4().hex.encode()
        write_atomically(self._path / _OWNER, self._token)

    def __truediv__(self, name: str) -> Path:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            if (self._path / _OWNER).read_bytes() == self._token:
                return self._path / name
        raise OSError(
            f"{self._path} was moved or deleted while this run was writing to it, so the run has "
            "stopped: to go on, give --resume, with --out for where it is now"
        )

    def keep(self, inputs: Mapping[str, Trained]) -> None:
        """Copy in those of the run's input policies that it does not hold yet."""
        for place, policy in inputs.items():
            if not (path := self / copy_of(place)).exists():
                (self / INPUTS).mkdir(exist_ok=True)
                save_policy(policy, path)


@contextlib.contextmanager
def claimed(path: Path, settings: str, resumes: bool) -> Iterator[RunFolder]:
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
        folder = RunFolder(path)
        try:
            yield folder
        finally:
            with contextlib.suppress(OSError):
                (folder / _OWNER).unlink()


def _check_nothing_to_lose(path: Path) -> None:
    """Refuse to start again in a folder that holds results but no checkpoint."""
    written = (
        POLICY_FILE,
        METRICS_FILE,
        RESULTS_FILE,
        # Up to 0.13.0, a trainer drew this even if its first checkpoint had failed.
        *[CURVES_FILE] * (not (path / _LOCK).exists()),
        f"{REPLAYS}/*",
        f"{SNAPSHOTS}/*",
        f"{TENSORBOARD}/*",
        f"[0-9]*/{POLICY_FILE}",
    )
    found = next((each for pattern in written for each in path.glob(pattern)), None)
    homes = [path, *path.glob(f"{PARTS}/*")]
    if found and not any(list_checkpoints(home / CHECKPOINTS) for home in homes):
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
