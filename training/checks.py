"""Checking settings one by one, as a user gave them."""

import dataclasses
import os
from collections.abc import Mapping
from numbers import Real
from typing import Any, get_args, get_origin

import numpy as np

from rktbtl_jax.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.game.arena.features import arena_table
from rktbtl_jax.game.craft.fleet import craft_table
from rktbtl_jax.game.params import Params
from rktbtl_jax.rewards import load_reward
from rktbtl_jax.settings import arena_from, checked_physics, craft_from
from training.recipe import Recipe
from training.settings import FIELDS, FROM_PYTHON, PARTS, TABLES

# Those that are traced, and so can differ within one compiled program.
VARIABLE = tuple(field.name for field in dataclasses.fields(Recipe) if field.type is float)


def checked(entries: Mapping[str, Any]) -> dict[str, Any]:
    """The same entries, in the types that `Settings` declares. Its tables stay plain dicts."""
    if isinstance(physics := entries.get("physics"), Params):
        entries = {**{n: part for n in PARTS if (part := getattr(physics, n))}, **entries}
    return {name: _entry(name, value) for name, value in entries.items()}


def _entry(name: str, value: Any) -> Any:
    if name == "physics":
        is_params = isinstance(value, Params)
        return _physics({n: getattr(value, n) for n in Params.specs} if is_params else value)
    if name == "arena":
        return arena_table(arena_from(value))
    if name == "craft":
        return craft_table(craft_from(value))
    if name == "randomise":
        return _ranges(value)
    if name == "vary":
        return _varied(value)
    if name == "reward" and value != FROM_PYTHON:
        load_reward(value)
    if name in FIELDS:
        return _value(name, value, FIELDS[name].type)
    if name in Params.specs:
        raise InputTypeError(f"{name!r} is a physics parameter: it belongs under physics")
    raise InputTypeError(unknown_name("setting", name, [*FIELDS, *TABLES, *PARTS]))


def _physics(table: Any) -> dict[str, float]:
    _check_nothing_misplaced(table, "physics")
    return checked_physics(table)


def _ranges(table: Any) -> dict[str, tuple[float, ...]]:
    if not isinstance(table, Mapping):
        raise InputTypeError(f"randomise must be a table of ranges, not {table!r}")
    _check_nothing_misplaced(table, "randomise")
    ranges = {}
    for name, ends in table.items():
        if not isinstance(ends, list | tuple) or len(ends) != 2:
            raise InputTypeError(f"a range is [lowest, highest], but that of {name} is {ends!r}")
        low, high = ranges[name] = tuple(_physics({name: end})[name] for end in ends)
        if low > high:
            raise InputError(f"the range of {name} must start with its lowest value, not {low:g}")
    return ranges


def _varied(table: Any) -> dict[str, tuple[float, ...]]:
    if not isinstance(table, Mapping):
        raise InputTypeError(f"vary must be a table of lists, not {table!r}")
    varied = {}
    for name, values in table.items():
        if name in FIELDS and name not in VARIABLE:
            hint = "seeds sets how many there are" if name == "seed" else "run a sweep for each"
            raise InputError(f"{name} cannot vary within a sweep: {hint}")
        if name not in VARIABLE and name not in Params.specs:
            raise InputError(unknown_name("number to vary", name, [*VARIABLE, *Params.specs]))
        if not isinstance(values, list | tuple | np.ndarray) or not np.size(values):
            raise InputTypeError(f"vary needs a list of values for {name}, not {values!r}")
        varied[name] = tuple(
            _value(name, value, float) if name in FIELDS else _physics({name: value})[name]
            for value in values
        )
        if len(set(varied[name])) < len(values):
            raise InputError(f"vary lists a value of {name} twice; seeds repeats a run")
    return varied


def _check_nothing_misplaced(table: Any, title: str) -> None:
    if isinstance(table, Mapping) and (misplaced := sorted({*FIELDS, *PARTS} & table.keys())):
        raise InputError(f"{misplaced[0]!r} is no physics parameter: set it above [{title}]")


def _value(name: str, value: Any, kind: Any) -> Any:
    about = FIELDS[name].metadata
    if get_origin(kind) is tuple:
        if not isinstance(value, list | tuple):
            raise InputTypeError(f"{name} must be a list, not {value!r}")
        return tuple(_value(name, item, get_args(kind)[0]) for item in value)
    if "callable" in about and callable(value):
        return value
    if kind is str and isinstance(value, str | os.PathLike):
        if value not in about.get("choices", [value]):
            raise InputError(unknown_name(about["kind"], str(value), about["choices"]))
        return os.fspath(value)
    if kind is bool and isinstance(value, bool):
        return value
    if kind in {int, float} and isinstance(value, Real) and not isinstance(value, bool):
        low, high = about["low"], about["high"]
        if not low <= value <= high:
            raise InputError(f"{name} must be from {low:,.10g} to {high:,.10g}, not {value}")
        if kind is float or value % 1 == 0:
            return kind(value)
    wanted = {str: "text", bool: "true or false", int: "a whole number", float: "a number"}[kind]
    raise InputTypeError(f"{name} must be {wanted}, not {value!r}")
