"""A batch simulator of competitive physics games in JAX, first among them the duel RKT.BTL.

The names are listed in `api.py`. They load on first use, so that `rktbtl --help` needs no JAX.
"""

import importlib.util
import sys
from typing import TYPE_CHECKING, Any

from rktbtl_jax.runtime import forks  # noqa: F401, as it notes the process that imports it


def _load() -> None:
    api = importlib.import_module("rktbtl_jax.api")
    globals().update({name: getattr(api, name) for name in ("__all__", *api.__all__)})


def __dir__() -> list[str]:
    _load()
    return list(globals())


if TYPE_CHECKING:
    from rktbtl_jax.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if not name.startswith("_") and importlib.util.find_spec(f"{__name__}.{name}"):
            return importlib.import_module(f"{__name__}.{name}")
        _load()
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    if sys.modules.get("jax"):  # then waiting would save little
        _load()
