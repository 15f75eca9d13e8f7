"""Reading users' files within a limit, and writing files atomically."""

import os
import uuid
from pathlib import Path

from rktbtl_jax.errors import InputError


def check_file(path: Path, kind: str, max_bytes: int) -> None:
    if not path.is_file():
        reason = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{kind} {path} {reason}")
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path} is too large for a {kind}: the limit is {max_bytes >> 20} MiB")


def write_atomically(path: Path, content: bytes) -> None:
    """Whatever happens, `path` holds all of its old content or all of the new."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
