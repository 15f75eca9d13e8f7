"""The compilation cache of the commands, kept within a size and free of broken entries."""

import contextlib
import glob
import os
import re
import warnings
from pathlib import Path
from typing import Any

import jax

MAX_BYTES = 512 << 20
_THRESHOLD = "jax_persistent_cache_min_compile_time_secs"
_LEAST_SECONDS, _JAXS_LEAST_SECONDS = 0.2, 1.0  # of compiling, for a program to be kept
_TROUBLE = r"Error (?:reading|writing) persistent compilation cache entry for '([^']+)'"


def keep_compiled_programs() -> None:
    # Without a home that can be written to, every run compiles.
    with contextlib.suppress(OSError, RuntimeError):
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "rktbtl-jax")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        trim(folder, MAX_BYTES)
        _drop_broken_entries(folder)
        jax.config.update("jax_compilation_cache_dir", str(folder))
        is_unset = _THRESHOLD.upper() not in os.environ
        if is_unset and jax.config.values[_THRESHOLD] == _JAXS_LEAST_SECONDS:
            jax.config.update(_THRESHOLD, _LEAST_SECONDS)


def trim(folder: Path, max_bytes: int) -> None:
    """Remove the entries that were used longest ago. JAX's own limit needs another package."""
    entries = []
    for path in folder.glob("*-cache"):
        with contextlib.suppress(FileNotFoundError):  # another command is trimming too
            about = path.stat()
            entries.append((max(about.st_atime, about.st_mtime), about.st_size, path))
    for _, size, path in sorted(entries, reverse=True):
        max_bytes -= size
        if max_bytes < 0:
            _remove(path)


def _drop_broken_entries(folder: Path) -> None:
    """JAX never replaces an entry that was cut short, and tells of one only by a warning.

    That names the program and not the entry, so all of that name go, and are written anew.
    """
    show = warnings.showwarning

    def heal(message: Any, *where: Any, **more: Any) -> None:
        if trouble := re.match(_TROUBLE, str(message)):
            for path in folder.glob(f"{glob.escape(trouble[1])}*-cache"):
                _remove(path)
        else:
            show(message, *where, **more)

    warnings.filterwarnings("always", _TROUBLE)
    warnings.showwarning = heal


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()
