"""A run's files may be open in another program, and Windows then refuses to replace them."""

import contextlib
import sys
from collections.abc import Callable
from pathlib import Path


def write_even_if_open(path: Path, write: Callable[[Path], None]) -> None:
    """`write(path)`, or else beside it, until `path` can be written again."""
    beside = path.with_stem(f"{path.stem}-new")
    try:
        write(path)
    except PermissionError:
        if beside.exists():
            # It may be open too. The checkpoint still holds it all.
            with contextlib.suppress(PermissionError):
                write(beside)
            return
        write(beside)  # if this fails, it is the folder that cannot be written to
        print(
            f"{path} is open elsewhere, so {beside.name} takes its place for now.", file=sys.stderr
        )
    else:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            beside.unlink()
