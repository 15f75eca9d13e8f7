"""Libraries that only some features need."""

import importlib
from typing import Any

from rktbtl_jax.errors import InputError


def require(module: str, extra: str, feature: str) -> Any:
    """The module, or an error that says how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{feature} needs {error.name}, which comes with the extra {extra!r}: "
            f'in a clone, run pip install ".[{extra}]"'
        ) from None
