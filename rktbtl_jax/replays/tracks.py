"""The numbers of a state over time, as JSON. There are two codes.

A dense track holds every tick, with floats rounded, and every SPAN-th float exactly as well. A
sparse one holds only the changes, exactly; it is for a game's parts, which seldom change.
"""

import itertools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from rktbtl_jax.core.record import Record
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.files import entry
from rktbtl_jax.util.trees import name_of_leaf, named

SPAN = 15  # ticks
STEPS_IN_ONE = 1024  # of a dense track's rounding
_FARTHEST = 1e12  # no float of a real match is larger, and pictures can be drawn up to it


def columns(tree: Any, axes: int) -> dict[str, Any]:
    """Return each leaf by its path. One with more axes than these gives a column for each entry."""
    return {
        _column_name(name, index): leaf[(..., *index)]
        for name, leaf in named(tree).items()
        for index in np.ndindex(leaf.shape[axes:])
    }


def to_dense(tree: Any) -> Any:
    if type(tree) is tuple:
        return [to_dense(each) for each in tree]
    each = columns(tree, 1)
    reals = {name: values for name, values in each.items() if values.dtype == np.float32}
    return {
        "exact": {name: [float(str(v)) for v in values[::SPAN]] for name, values in reals.items()},
        "track": {
            name: _accelerations(values) if name in reals else values.astype(int).tolist()
            for name, values in each.items()
        },
    }


def from_dense(stored: Any, blank: Any, count: int, field: str) -> Any:
    if type(blank) is tuple:
        if not isinstance(stored, list) or len(stored) != len(blank):
            raise InputError(f"its {field} must be a list of {len(blank)}")
        return tuple(from_dense(*pair, count, field) for pair in zip(stored, blank, strict=True))
    exact, track = entry(stored, "exact", dict), entry(stored, "track", dict)

    def column(name: str, dtype: np.dtype) -> np.ndarray:
        steps = _numbers(track, name, count, {int})
        if dtype == np.float32:
            return _unpacked(name, steps, _numbers(exact, name, -(-count // SPAN), {int, float}))
        if isinstance(blank, Record) and name in blank.specs:
            return blank.specs[name].check(name, steps)
        if not _fit(steps, dtype):
            raise InputError(f"its {field} has no valid {name!r}")
        return np.array(steps, dtype)

    return _filled(blank, count, column)


def to_sparse(tree: Any) -> dict[str, Any]:
    def changes(values: np.ndarray) -> dict[str, list[Any]]:
        at = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
        is_real = values.dtype == np.float32
        return {
            "at": at.tolist(),
            "values": [float(str(v)) if is_real else int(v) for v in values[at]],
        }

    return {name: changes(values) for name, values in columns(tree, 1).items()}


def from_sparse(track: dict[str, Any], blank: Any, count: int, field: str) -> Any:
    def column(name: str, dtype: np.dtype) -> np.ndarray:
        changes = entry(track, name, dict)
        at, values = (entry(changes, each, list) for each in ("at", "values"))
        if not (_are_in_order(at, count) and len(values) == len(at) and _fit(values, dtype)):
            raise InputError(f"its {field} has no valid {name!r}")
        return np.repeat(np.array(values, dtype), np.diff([*at, count]))

    return _filled(blank, count, column)


def _column_name(path: str, index: tuple[int, ...]) -> str:
    return ".".join(filter(None, [path, *map(str, index)]))


def _filled(blank: Any, count: int, column: Callable[[str, np.dtype], np.ndarray]) -> Any:
    def leaf(path: Any, like: Any) -> np.ndarray:
        values = np.empty((count, *like.shape), like.dtype)
        for index in np.ndindex(like.shape):
            values[:, *index] = column(_column_name(name_of_leaf(path), index), like.dtype)
        return values

    return jax.tree.map_with_path(leaf, blank)


def _accelerations(values: np.ndarray) -> list[int]:
    """Second differences, which are nearly constant in flight. Python's integers never overflow."""
    steps = [0, 0, *map(round, (values.astype(float) * STEPS_IN_ONE).tolist())]
    return [c - 2 * b + a for a, b, c in zip(steps, steps[1:], steps[2:], strict=False)]


def _unpacked(name: str, accelerations: list[int], exact: list[float]) -> np.ndarray:
    try:
        values = np.fromiter(itertools.accumulate(itertools.accumulate(accelerations)), float)
        values /= STEPS_IN_ONE
        values[::SPAN] = exact
        with np.errstate(over="raise"):
            return np.asarray_chkfinite(values, np.float32)
    except (ArithmeticError, ValueError):
        raise InputError(f"the track of {name!r} is not finite") from None


def _numbers(table: Any, name: str, count: int, kinds: set[type]) -> list[Any]:
    values = entry(table, name, list)
    if len(values) != count or not set(map(type, values)) <= kinds:
        raise InputError(f"the track of {name!r} must be a list of {count:,} numbers")
    return values


def _are_in_order(at: list[Any], count: int) -> bool:
    return set(map(type, at)) == {int} and at == sorted(set(at)) and at[0] == 0 and at[-1] < count


def _fit(values: list[Any], dtype: np.dtype) -> bool:
    if dtype == np.float32:
        return all(type(value) in {int, float} and abs(value) <= _FARTHEST for value in values)
    low, high = (0, 1) if dtype == np.bool_ else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return all(type(value) is int and low <= value <= high for value in values)
