"""The errors and warnings that bad input raises. Commands print each as one line."""

import contextlib
import difflib
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import Any


class InputError(ValueError):
    """A value, name or file that cannot be used. The message names the cause."""


class InputTypeError(InputError, TypeError):
    """Input of the wrong type, or under a name that does not exist."""


class PilotWarning(UserWarning):
    """A pilot has diverged, or was trained under other rules, so its results may mislead."""


class PageWarning(UserWarning):
    """An exported page lacks some of a game's picture or words."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is no `kind`, and offer the likeliest one or else all of them."""
    known = list(known)
    likely = difflib.get_close_matches(name.lower(), known, n=1)
    hint = f"did you mean {likely[0]!r}?" if likely else f"choose from {', '.join(known)}"
    return f"unknown {kind} {name!r}: {hint}"


# XLA's words for it differ by device, and by the moment at which it runs out.
_OUT_OF_MEMORY = re.compile("RESOURCE_EXHAUSTED|out of memory|bad_alloc", re.IGNORECASE)


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """What the user can mend ends in one line, not in a traceback."""
    try:
        with _plain_warnings():
            yield
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except (MemoryError, RuntimeError, ValueError) as error:
        if not (isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error))):
            raise
        sys.exit("error: out of memory; ask for fewer matches")


@contextlib.contextmanager
def _plain_warnings() -> Iterator[None]:
    """Print each of our own warnings once, without the line of our source that raised it."""
    show, shown = warnings.showwarning, set()

    def show_plainly(message: Any, category: Any, *where: Any, **more: Any) -> None:
        if category not in (PilotWarning, PageWarning):
            show(message, category, *where, **more)
        elif str(message) not in shown:
            shown.add(str(message))
            print(f"warning: {message}", file=sys.stderr)

    warnings.showwarning = show_plainly
    try:
        yield
    finally:
        warnings.showwarning = show
