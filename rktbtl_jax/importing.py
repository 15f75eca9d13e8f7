"""A user's own function: named as `module:function`, and held as a static argument."""

import contextlib
import functools
import importlib
import inspect
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.params import Params

MODULE_AND_FUNCTION = re.compile(r"[\w.]+:[\w.]+")


class ByIdentity:
    """For a holder of one function, so that any callable can be static, hashable or not."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._held() == other._held()

    def __hash__(self) -> int:
        return hash(self._held())

    def _held(self) -> tuple[int, ...]:
        return tuple(map(id, vars(self).values()))


def import_function(name: str, kind: str, duty: str, trial: Callable[[Any, Params], object]) -> Any:
    """Import it from the working directory or an installed package, and put it to `trial`."""
    module_name, _, attribute = name.partition(":")
    module_name = module_name.removesuffix(".py")
    with _blaming(f"cannot import {name}", module_name):
        # A console script, unlike `python -m`, does not look in the working directory.
        sys.path.insert(0, folder := os.getcwd())
        try:
            module = importlib.import_module(module_name)
        finally:
            sys.path.remove(folder)
        found = functools.reduce(getattr, attribute.split("."), module)
    if not callable(found):
        raise InputError(f"{name} is no {kind}: it is a {type(found).__name__}, not a function")
    try:
        with _blaming(f"{name} cannot {duty} under jit", module_name):
            trial(found, Params())
    except InputError as error:
        # It may be written for an arena or for craft. Its fault is then only to meet another game.
        try:
            trial(found, Params(arena="wild", craft="dart"))
        except Exception:
            raise error from error.__cause__
        if inspect.isfunction(found):
            return _blaming(f"{name} cannot {duty} in this game", module_name)(found)
    return found


@contextlib.contextmanager
def _blaming(what: str, module_name: str) -> Iterator[None]:
    """A fault in the user's code ends in one line, which says where in their module it lies."""
    try:
        yield
    except Exception as error:
        places = [
            f" ({frame.f_code.co_filename}, line {line})"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__") == module_name
        ]
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{what}: {type(error).__name__}: {reason}{''.join(places[-1:])}"
        ) from error
