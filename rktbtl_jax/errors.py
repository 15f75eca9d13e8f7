"""The errors that bad input raises. Commands print them without a traceback."""

import difflib
from collections.abc import Iterable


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
