"""Reading users' files within a limit, and writing files atomically."""

import contextlib
import csv
import io
import os
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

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
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Write a CSV file, atomically."""
    table = io.StringIO()
    writer = csv.DictWriter(table, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_atomically(path, table.getvalue().encode())
