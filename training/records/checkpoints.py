"""Checkpoints: orbax folders, each named for its round and sealed with a digest."""

import contextlib
import hashlib
import json
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import orbax.checkpoint as ocp

from rktbtl_jax.errors import InputError
from rktbtl_jax.trees import first_misfit, name_of_leaf, named

VERSION = 1
_KEPT = 2
_UNFINISHED = ".orbax-checkpoint-tmp"
_PLAIN_NAME = re.compile(r"[\w .-]+")


class Checkpoint(NamedTuple):
    arrays: Mapping[str, np.ndarray]
    record: Any  # whatever JSON can hold


class _NewerFormatError(InputError):
    pass


def named_arrays(tree: Any) -> dict[str, np.ndarray]:
    """Each leaf that is stored, by its path."""
    return {name: np.asarray(leaf) for name, leaf in _stored(tree).items()}


def filled(like: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """The tree `like` with the values of `arrays`, each on the devices of the leaf it replaces."""
    if misfit := first_misfit(arrays, _stored(like)):
        raise InputError(
            "the checkpoint is of another network or opponent: {} has shape {} there, "
            "and {} here".format(*misfit)
        )

    def fill(path: Any, leaf: Any) -> Any:
        value = arrays.get(name_of_leaf(path), leaf)
        return jax.device_put(value, leaf.sharding) if getattr(leaf, "committed", False) else value

    return jax.tree.map_with_path(fill, like)


def save_checkpoint(folder: Path, rounds: int, checkpoint: Checkpoint) -> None:
    """Older ones are removed only once the new one is whole."""
    record = {"version": VERSION, "digest": _digest(checkpoint), "record": checkpoint.record}
    items = ocp.args.Composite(
        arrays=ocp.args.PyTreeSave(checkpoint.arrays), record=ocp.args.JsonSave(record)
    )
    try:
        with (
            _plainly_named(folder.absolute() / str(rounds)) as path,
            _checkpointer() as checkpointer,
        ):
            checkpointer.save(path, args=items)
    except (OSError, ValueError) as error:  # tensorstore reports the system's errors as the latter
        raise OSError(
            f"cannot write a checkpoint in {folder}: {_cause(error)}. "
            "The earlier ones are untouched: once that is mended, go on with --resume"
        ) from None
    finally:
        for path in folder.glob(f"*{_UNFINISHED}*"):
            shutil.rmtree(path, ignore_errors=True)
    for path in list_checkpoints(folder)[_KEPT:]:
        # Renamed first, so that no half of a checkpoint is ever left under a checkpoint's name.
        with contextlib.suppress(PermissionError):  # Windows, while it is open: it goes next time
            shutil.rmtree(path.rename(path.with_suffix(_UNFINISHED)))


def list_checkpoints(folder: Path) -> list[Path]:
    """The newest first."""
    found = [path for path in folder.glob("*") if path.name.isdecimal()]
    return sorted(found, key=lambda path: -int(path.name))


def newest_checkpoint(folder: Path) -> tuple[Checkpoint | None, list[Path]]:
    """The newest whole one, if any, and the damaged ones that are newer."""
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
    """None if it is damaged."""
    # Failing to copy it is no sign of damage, so that is raised.
    with _readable_copy(path) as copy, _checkpointer() as checkpointer:

        def restore(name: str, how: Any) -> Any:
            return checkpointer.restore(copy, ocp.args.Composite(**{name: how}))[name]

        try:
            sealed = restore("record", ocp.args.JsonRestore())
            if sealed["version"] > VERSION:
                raise _NewerFormatError(
                    f"{path} is in format version {sealed['version']}, and this rktbtl-jax reads "
                    f"version {VERSION}; a newer checkpoint needs a newer release"
                )
            checkpoint = Checkpoint(restore("arrays", ocp.args.PyTreeRestore()), sealed["record"])
            return checkpoint if _digest(checkpoint) == sealed["digest"] else None
        except _NewerFormatError:
            raise
        except Exception:  # each of orbax's layers meets damage with an error of its own
            return None


@contextlib.contextmanager
def _plainly_named(path: Path) -> Iterator[Path]:
    """Where to write what belongs at `path`. orbax takes a name such as `lr[1]` for a pattern."""
    if all(_PLAIN_NAME.fullmatch(name) for name in path.parts[1:]):
        yield path
        return
    with tempfile.TemporaryDirectory() as elsewhere:
        yield (written := Path(elsewhere, path.name))
        shutil.copytree(written, path.with_suffix(_UNFINISHED), dirs_exist_ok=True).rename(path)


@contextlib.contextmanager
def _readable_copy(path: Path) -> Iterator[Path]:
    """The checkpoint under a plain name."""
    with tempfile.TemporaryDirectory() as elsewhere:
        copy = Path(elsewhere, path.name)
        if path.is_dir():
            shutil.copytree(path, copy)
        # Up to 0.5.0, one written under such a name as `lr[1]` has only its writer's own index.
        arrays = copy / "arrays"
        own = arrays / "ocdbt.process_0"
        if own.is_dir() and not (arrays / "manifest.ocdbt").exists():
            shutil.copytree(own, arrays, dirs_exist_ok=True)
        yield copy


@contextlib.contextmanager
def _checkpointer() -> Iterator[ocp.Checkpointer]:
    """One that waits for no other host, and does not log the traceback of what it also raises."""
    host = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(
        primary_host=host, active_processes={host}, barrier_sync_key_prefix=f"host{host}"
    )
    handlers = ocp.handlers.DefaultCheckpointHandlerRegistry()
    arrays = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone)
    record = ocp.JsonCheckpointHandler(multiprocessing_options=alone)
    for kind in (ocp.args.PyTreeSave, ocp.args.PyTreeRestore):
        handlers.add("arrays", kind, arrays)
    for json_kind in (ocp.args.JsonSave, ocp.args.JsonRestore):
        handlers.add("record", json_kind, record)
    handler = ocp.CompositeCheckpointHandler(
        composite_options=ocp.CompositeOptions(multiprocessing_options=alone),
        handler_registry=handlers,
    )
    log = logging.getLogger("absl")
    was_disabled, log.disabled = log.disabled, True
    try:
        with ocp.Checkpointer(handler, multiprocessing_options=alone) as checkpointer:
            yield checkpointer
    finally:
        log.disabled = was_disabled


def _digest(checkpoint: Checkpoint) -> str:
    digest = hashlib.sha256(json.dumps(checkpoint.record).encode())
    for name, array in sorted(checkpoint.arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _stored(tree: Any) -> dict[str, Any]:
    """Without empty leaves, which orbax refuses, and the mark that follows from the settings."""
    return {
        name: leaf
        for name, leaf in named(tree).items()
        if np.size(leaf) and not name.endswith(".has_default_params")
    }


def _cause(error: Exception) -> str:
    """The system's own words, which tensorstore buries in a long message."""
    code = re.search(r"os_error_code='(\d+)'", str(error))
    return os.strerror(int(code[1])) if code else str(error).partition("\n")[0]
