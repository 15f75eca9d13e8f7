"""A run's files may be open in another program, and Windows then refuses to replace them."""

import contextlib
import sys
from collections.abc import Callable
from pathlib import Path

from rktbtl_jax.util.files import stand_in_for


def write_even_if_open(path: Path, write: Callable[[Path], None]) -> None:
    """`write(path)`, or else beside it, until `path` can be written again."""
    beside = stand_in_for(path)
    try:
        write(path)
    except PermissionError:
        if beside.exists():
            try:
                write(beside)
            except PermissionError:
                print(
                    f"{path} and {beside.name} are both open elsewhere, and so out of date. "
                    "The next report, or --resume, writes them again.",
                    file=sys.stderr,
                )
            return
        write(beside)  # if this fails, it is the folder that cannot be written to
        print(
            f"{path} is open elsewhere, so {beside.name} takes its place for now.", file=sys.stderr
        )
    else:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            beside.unlink()
