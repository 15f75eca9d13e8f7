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
        is_news = not beside.exists()
        with contextlib.suppress(PermissionError):  # open too; the checkpoint still holds it all
            write(beside)
        if is_news:
            print(
                f"{path} is open elsewhere, so {beside.name} takes its place for now.",
                file=sys.stderr,
            )
    else:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            beside.unlink()
