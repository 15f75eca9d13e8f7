"""JAX's threads do not survive a fork."""

import os

_IMPORTED_IN = os.getpid()


def is_forked() -> bool:
    """Return whether this is a copy of the process that imported us."""
    return os.getpid() != _IMPORTED_IN
