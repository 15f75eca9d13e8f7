"""A user's own code: named as `module:name`, and held as a static argument."""

import contextlib
import functools
import importlib
import os
import re
import sys
import traceback
from collections.abc import Iterator
from typing import Any

from rktbtl_jax.util.errors import InputError

MODULE_AND_FUNCTION = re.compile(r"[\w.]+:[\w.]+")


class ByIdentity:
    """Compares by its first field, so that any callable there can be static, hashable or not."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._held() == other._held()

    def __hash__(self) -> int:
        return hash(self._held())

    def _held(self) -> int:
        return id(next(iter(vars(self).values())))


def import_named(name: str) -> Any:
    """Return `module:name`, from the working directory or an installed package."""
    with blaming(f"cannot import {name}", name):
        # A console script, unlike `python -m`, does not look in the working directory.
        sys.path.insert(0, folder := os.getcwd())
        try:
            module = importlib.import_module(_module_of(name))
        finally:
            sys.path.remove(folder)
        return functools.reduce(getattr, name.partition(":")[2].split("."), module)


def import_function(name: str, kind: str) -> Any:
    if not callable(found := import_named(name)):
        raise InputError(f"{name} is no {kind}: it is a {type(found).__name__}, not a function")
    return found


def _module_of(name: str) -> str:
    return name.partition(":")[0].removesuffix(".py")


@contextlib.contextmanager
def blaming(what: str, name: str) -> Iterator[None]:
    """A fault in the user's code ends in one line, which says where in their module it lies.

    Without a name it is their own program that called us, and they get the traceback.
    """
    try:
        yield
    except Exception as error:
        if not name:
            raise
        places = [
            f" ({frame.f_code.co_filename}, line {line})"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__") == _module_of(name)
        ]
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        reason = kind + str(error).partition("\n")[0]
        raise InputError(f"{what}: {reason}{''.join(places[-1:])}") from error
