"""A user's own pilot, named as `module:function`."""

import contextlib
import functools
import importlib
import os
import sys
import traceback
from collections.abc import Iterator

import jax

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.start import reset
from rktbtl_jax.game.state import SEATS
from rktbtl_jax.pilots.pilot import Pilot, as_pytree, ask_one


def import_pilot(name: str) -> Pilot:
    """Import it from the working directory or an installed package, and check that it can fly."""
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
        raise InputError(f"{name} is no pilot: it is a {type(found).__name__}, not a function")

    pilot = as_pytree(found)
    with _blaming(f"{name} cannot fly as pilot(key, state, seat, params) under jit", module_name):
        jax.eval_shape(
            lambda key, params: [ask_one(pilot, key, reset(key), seat, params) for seat in SEATS],
            jax.random.key(0),
            Params(),
        )
    return pilot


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
