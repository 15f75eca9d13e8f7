"""Checkpoints: orbax folders, each named for its round and sealed with a digest."""

import contextlib
import hashlib
import json
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import orbax.checkpoint as ocp

from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.trees import first_misfit, name_of_leaf, named
from training.records.migrations import migrated

VERSION = 3
_KEPT = 2


class Checkpoint(NamedTuple):
    arrays: Mapping[str, np.ndarray]
    record: Any  # whatever JSON can hold
    version: int = VERSION


class _NewerFormatError(InputError):
    pass


def named_arrays(tree: Any) -> dict[str, np.ndarray]:
    """Return each leaf by its path, but for empty ones, which orbax refuses."""
    return {name: np.asarray(leaf) for name, leaf in named(tree).items() if np.size(leaf)}


def filled(like: Any, checkpoint: Checkpoint) -> Any:
    """Return the tree `like` with the checkpoint's values, each on the devices of its leaf."""
    needed = {name: leaf for name, leaf in named(like).items() if np.size(leaf)}
    arrays = migrated(checkpoint.arrays, checkpoint.version, needed)
    if misfit := first_misfit(arrays, needed):
        raise InputError(
            "the checkpoint is of another network or opponent: {} has shape {} there, "
            "and {} here".format(*misfit)
        )

    def fill(path: Any, leaf: Any) -> Any:
        value = arrays.get(name_of_leaf(path), leaf)
        return jax.device_put(value, leaf.sharding) if getattr(leaf, "committed", False) else value

    return jax.tree.map_with_path(fill, like)


def save_checkpoint(folder: Path, rounds: int, checkpoint: Checkpoint) -> None:
    """Write a checkpoint. Older ones are removed only once the new one is whole."""
    record = {"version": VERSION, "digest": _digest(checkpoint), "record": checkpoint.record}
    items = ocp.args.Composite(
        arrays=ocp.args.PyTreeSave(checkpoint.arrays), record=ocp.args.JsonSave(record)
    )
    folder.mkdir(exist_ok=True)
    try:
        _with_a_manager(folder, lambda manager: manager.save(rounds, args=items, force=True))
    except (OSError, ValueError) as error:  # tensorstore reports the system's errors as the latter
        if (folder / str(rounds)).exists():
            return  # only an old one could not be removed, as on Windows while it is open
        for path in folder.glob("*.orbax-checkpoint-tmp*"):
            shutil.rmtree(path, ignore_errors=True)
        raise OSError(
            f"cannot write a checkpoint in {folder}: {_cause(error)}. "
            "Any earlier ones are untouched: once that is mended, go on with --resume"
        ) from None


def list_checkpoints(folder: Path) -> list[Path]:
    """Return the checkpoints in a folder, the newest first."""
    found = [path for path in folder.glob("*") if path.name.isdecimal()]
    return sorted(found, key=lambda path: -int(path.name))


def newest_checkpoint(folder: Path) -> tuple[Checkpoint | None, list[Path]]:
    """Return the newest whole checkpoint, if any, and the damaged ones that are newer."""
    paths = list_checkpoints(folder)
    for index, path in enumerate(paths):
        if checkpoint := _load(path):
            return checkpoint, paths[:index]
    if paths:
        raise InputError(
            f"every checkpoint in {folder} is damaged; start_from can still go on from the policy"
        )
    return None, []


def _load(path: Path) -> Checkpoint | None:
    """Return a checkpoint, or None if it is damaged."""
    with tempfile.TemporaryDirectory() as elsewhere:
        # Failing to copy it is no sign of damage, so that is raised.
        _copy_for_reading(path, Path(elsewhere, path.name))
        try:
            return _with_a_manager(Path(elsewhere), lambda manager: _restored(manager, path))
        except _NewerFormatError:
            raise
        except Exception:  # each of orbax's layers meets damage with an error of its own
            return None


def _restored(manager: ocp.CheckpointManager, path: Path) -> Checkpoint | None:
    def restore(name: str, how: Any) -> Any:
        return manager.restore(int(path.name), args=ocp.args.Composite(**{name: how}))[name]

    sealed = restore("record", ocp.args.JsonRestore())
    if sealed["version"] > VERSION:
        raise _NewerFormatError(
            f"{path} is in format version {sealed['version']}, and this rktbtl-jax reads "
            f"version {VERSION}; a newer checkpoint needs a newer release"
        )
    found = Checkpoint(
        restore("arrays", ocp.args.PyTreeRestore()), sealed["record"], sealed["version"]
    )
    return found if _digest(found) == sealed["digest"] else None


def _copy_for_reading(path: Path, copy: Path) -> None:
    """Copy a checkpoint under a plain name, since orbax takes one such as `lr[1]` for a pattern."""
    if path.is_dir():
        shutil.copytree(path, copy)
    # What 0.5.0 wrote under such a name has only its writer's own index.
    own = copy / "arrays" / "ocdbt.process_0"
    if own.is_dir() and not (own.parent / "manifest.ocdbt").exists():
        shutil.copytree(own, own.parent, dirs_exist_ok=True)


def _with_a_manager(folder: Path, use: Callable[[ocp.CheckpointManager], Any]) -> Any:
    """Call `use` with orbax's manager, in a thread of its own where no event loop runs.

    Inside a notebook's loop, orbax needs uvloop, which Windows lacks, or else nest_asyncio, which
    patches that loop for good.
    """

    def job() -> Any:
        with _manager(folder) as manager:
            return use(manager)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(job).result()


@contextlib.contextmanager
def _manager(folder: Path) -> Iterator[ocp.CheckpointManager]:
    """Open a manager that waits for no other host, and does not log what it also raises."""
    host = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(
        primary_host=host, active_processes={host}, barrier_sync_key_prefix=f"host{host}"
    )
    options = ocp.CheckpointManagerOptions(
        max_to_keep=_KEPT,
        create=False,
        cleanup_tmp_directories=True,
        enable_async_checkpointing=False,
        multiprocessing_options=alone,
    )
    handlers = {
        # OCDBT would lose its index in a folder such as `lr[1]`.
        "arrays": ocp.PyTreeCheckpointHandler(use_ocdbt=False, multiprocessing_options=alone),
        "record": ocp.JsonCheckpointHandler(multiprocessing_options=alone),
    }
    with contextlib.ExitStack() as stack:
        log = logging.getLogger("absl")
        stack.callback(setattr, log, "disabled", log.disabled)
        log.disabled = True
        if "**" in str(folder := folder.absolute()):  # orbax refuses that in a path
            link = Path(stack.enter_context(tempfile.TemporaryDirectory()), "checkpoints")
            link.symlink_to(folder)
            folder = link
        yield stack.enter_context(
            ocp.CheckpointManager(folder, item_handlers=handlers, options=options)
        )


def _digest(checkpoint: Checkpoint) -> str:
    digest = hashlib.sha256(json.dumps(checkpoint.record).encode())
    for name, array in sorted(checkpoint.arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _cause(error: Exception) -> str:
    """Return the system's own words, which tensorstore buries in a long message."""
    code = re.search(r"os_error_code='(\d+)'", str(error))
    return os.strerror(int(code[1])) if code else str(error).partition("\n")[0]
