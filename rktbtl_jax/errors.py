"""The errors that bad input raises. Commands print them without a traceback."""

import contextlib
import difflib
import re
import sys
from collections.abc import Iterable, Iterator


class InputError(ValueError):
    """A value, name or file that cannot be used. The message names the cause."""


class InputTypeError(InputError, TypeError):
    """Input of the wrong type, or under a name that does not exist."""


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
        yield
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except (MemoryError, RuntimeError, ValueError) as error:
        if not (isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error))):
            raise
        sys.exit("error: out of memory; ask for fewer matches")
