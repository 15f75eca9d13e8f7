"""Libraries that only some features need."""

import contextlib
from collections.abc import Iterator

from rktbtl_jax.util.errors import InputError


class MissingExtraError(InputError, ModuleNotFoundError):
    """A feature's library is not installed. The message says how to install it."""


@contextlib.contextmanager
def from_extra(extra: str, feature: str) -> Iterator[None]:
    """Explain how to install `extra`, if an import within this block fails."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{feature} needs {error.name}, which comes with the extra {extra!r}: "
            f'in a clone, run pip install ".[{extra}]"'
        ) from None
