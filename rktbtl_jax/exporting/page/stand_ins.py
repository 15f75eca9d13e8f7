"""Python's arithmetic for traced numbers, put in its place while pictures and texts are traced."""

import builtins
import contextlib
import functools
import inspect
import math
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import jax.numpy as jnp
import numpy as np

from rktbtl_jax.core import marks
from rktbtl_jax.core.game import Game
from rktbtl_jax.util.trees import is_traced

_PACKAGE = __name__.partition(".")[0]
_OUR_PLAIN_PYTHON = (
    "core.canvas",
    "core.marks",
    "playing.banner",
    "replays.story",
    "watching.readout",
)


@contextlib.contextmanager
def standing_in(game: type[Game]) -> Iterator[None]:
    """Make `float`, `min`, `math`, `np` and the like take tracers, wherever the game is drawn."""
    by_id = {id(usual): own for usual, own in _GLOBALS}
    with contextlib.ExitStack() as patches:
        for module in _modules_of(game):
            names = vars(module)
            own = {name: each for name, each in _BUILTINS.items() if name not in names}
            own |= {name: by_id[id(value)] for name, value in names.items() if id(value) in by_id}
            patches.enter_context(mock.patch.multiple(module, create=True, **own))
        yield


def _modules_of(game: type[Game]) -> Iterator[ModuleType]:
    """Yield our art, and the modules of a user's game with those that lie beside them."""
    theirs = {each.__module__ for each in game.__mro__ if issubclass(each, Game)}
    theirs = {name for name in theirs if not name.startswith(f"{_PACKAGE}.")}
    folders = {_folder_of(sys.modules.get(name)) for name in theirs} - {None}
    for name, module in list(sys.modules.items()):
        package, _, path = name.partition(".")
        is_art = package == _PACKAGE and (path in _OUR_PLAIN_PYTHON or ".look." in path)
        if is_art or name in theirs or (folders and _folder_of(module) in folders):
            yield module


def _folder_of(module: Any) -> Path | None:
    file = inspect.getattr_static(module, "__file__", None)
    return Path(file).parent if isinstance(file, str) else None


def _either(usual: Callable[..., Any], traced: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        return (traced if is_traced(arguments) else usual)(*arguments, **options)

    return call


def _kind(usual: type, dtype: Any) -> type:
    """Return what stands for `float` or `int`, which are also types and dtypes."""
    convert = _either(usual, lambda number: jnp.asarray(number).astype(dtype))
    methods = {
        "__call__": lambda _, *arguments: convert(*arguments),
        "__instancecheck__": lambda _, value: isinstance(value, usual),
    }
    return type("StandIn", (type,), methods)(usual.__name__, (usual,), {"dtype": np.dtype(dtype)})


def _extreme(usual: Callable[..., Any], of_two: Callable[..., Any]) -> Callable[..., Any]:
    def call(*given: Any, **options: Any) -> Any:
        values = list(given[0] if len(given) == 1 else given)
        are_numbers = not options and not any(isinstance(each, tuple | list) for each in values)
        is_ours = are_numbers and is_traced(values)
        return functools.reduce(of_two, values) if is_ours else usual(values, **options)

    return call


def _round(number: Any, digits: int | None = None) -> Any:
    return jnp.round(number).astype(int) if digits is None else jnp.round(number, digits)


def _hypot(*sides: Any) -> Any:
    return jnp.sqrt(sum(side * side for side in sides))


class _Library:
    """A module whose functions leave traced numbers to those of `jax.numpy`, or to `own`."""

    def __init__(self, module: ModuleType, **own: Callable[..., Any]) -> None:
        self._module, self._own = module, own

    def __getattr__(self, name: str) -> Any:
        usual = getattr(self._module, name)
        if isinstance(usual, ModuleType):
            return _Library(usual) if name == "linalg" else usual
        library = jnp.linalg if self._module is np.linalg else jnp
        traced = self._own.get(name) or getattr(library, name, None)
        is_function = callable(usual) and not isinstance(usual, type)
        return _either(usual, traced) if traced and is_function else usual


def _mark_at(shape: str, at: Any, angle: Any, width: Any, height: Any = 0) -> marks.Mark:
    """Rounding only keeps a page of frames small, and this page holds none."""
    return marks.Mark(
        shape, at[0], at[1], angle, width, height if is_traced(height) or height else width
    )


_MATH = _Library(
    math,
    floor=lambda number: jnp.floor(number).astype(int),
    ceil=lambda number: jnp.ceil(number).astype(int),
    hypot=_hypot,
    dist=lambda one, other: _hypot(*(a - b for a, b in zip(one, other, strict=True))),
)
_NUMPY = _Library(np)
_BUILTINS: dict[str, Any] = {
    "float": _kind(float, jnp.float32),
    "int": _kind(int, jnp.int32),
    "min": _extreme(min, jnp.minimum),
    "max": _extreme(max, jnp.maximum),
    "round": _either(builtins.round, _round),
}
_GLOBALS: list[tuple[Any, Any]] = [
    (math, _MATH),
    (np, _NUMPY),
    *((each, getattr(_NUMPY, name)) for name, each in vars(np).items() if type(each) is np.ufunc),
    *((each, getattr(_MATH, name)) for name, each in vars(math).items() if inspect.isbuiltin(each)),
    (marks.mark_at, _mark_at),
    (marks.polygon, lambda colour, points: marks.Polygon(colour, list(points))),
]
