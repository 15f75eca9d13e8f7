"""What a pilot keeps between its decisions, and the refusal of one that keeps it in itself."""

import collections
import contextlib
import functools
import types
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from rktbtl_jax.core.batch import params_axes
from rktbtl_jax.core.game import Game
from rktbtl_jax.util.errors import InputError, InputTypeError
from rktbtl_jax.util.importing import ByIdentity
from rktbtl_jax.util.trees import as_arrays, first_change_of_type

_CONTAINERS = (list, tuple, set, collections.deque)
_DEEPEST = 4  # levels of containers in which a change is noticed


def has_memory(pilot: Any) -> bool:
    return hasattr(pilot, "init_memory")


def first_memory(pilot: Any, params: Game, matches: int | None = None) -> Any:
    """Return a pilot's first memory for one seat, of one match or a batch, or () if it has none."""
    if not has_memory(pilot):
        return ()
    if matches is None:
        return as_arrays(pilot.init_memory(params))
    each = jax.vmap(
        functools.partial(first_memory, pilot), (params_axes(params),), axis_size=matches
    )
    return each(params)


def split_memory(
    result: Any, old: Any, who: str = "a pilot with an init_memory"
) -> tuple[Any, Any]:
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise InputTypeError(f"{who} must return (action, memory)")
    if change := first_change_of_type(as_arrays(old), new := as_arrays(result[1])):
        raise InputError(f"{who} must keep its memory's shapes and dtypes, but turns {change}")
    return result[0], new


@contextlib.contextmanager
def unchanged(pilot: Any, is_traced: bool = True) -> Iterator[None]:
    """Refuse a pilot that changes its own attributes within this block.

    Traced code runs once, so what it stores in its own attributes would be lost in silence.
    """
    owner = getattr(inner := getattr(pilot, "func", pilot), "__self__", inner)
    attributes = _attributes(owner) if is_traced else {}
    before = {name: _fingerprint(value) for name, value in attributes.items()}
    yield
    for name, value in _attributes(owner).items() if is_traced else ():
        if before.get(name) != _fingerprint(value):
            raise InputError(
                f"this pilot changes its own attribute {name!r}, which compiled code would forget: "
                "give it an init_memory(params), and have it return (action, memory)"
            )


def _attributes(owner: Any) -> dict[str, Any]:
    slots = {n: getattr(owner, n) for n in getattr(owner, "__slots__", ()) if hasattr(owner, n)}
    return {
        name: value
        for name, value in {**getattr(owner, "__dict__", {}), **slots}.items()
        if not isinstance(getattr(type(owner), name, None), functools.cached_property)
    }


def _fingerprint(value: Any, depth: int = _DEEPEST) -> Any:
    """Return something that stays equal until `value` is replaced or changed in place."""
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if isinstance(value, int | float | str):
        return repr(value)
    if depth and isinstance(value, dict | types.SimpleNamespace):
        items = (value if isinstance(value, dict) else vars(value)).items()
        return [(name, _fingerprint(each, depth - 1)) for name, each in items]
    if depth and isinstance(value, _CONTAINERS):
        return [_fingerprint(each, depth - 1) for each in value]
    return _Same(value)


@dataclass(frozen=True, eq=False)
class _Same(ByIdentity):
    value: Any
