"""Checking settings one by one, as a user gave them."""

import dataclasses
import os
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any, get_args, get_origin

import numpy as np

from rktbtl_jax.core.game import Game
from rktbtl_jax.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.pilots.loading import as_source
from rktbtl_jax.rewards import load_reward
from rktbtl_jax.settings_file import checked_entries, params_from, read_settings
from rktbtl_jax.worlds import MAX_WORLDS, checked_physics, game_tables
from training.config.hyperparameters import Hyperparameters
from training.config.settings import BY_WORLD, FIELDS, FROM_PYTHON

# Those that are traced, and so can differ within one compiled program.
VARIABLE = tuple(field.name for field in dataclasses.fields(Hyperparameters) if field.type is float)


def checked(game: type[Game], entries: Mapping[str, Any]) -> dict[str, Any]:
    """The same entries, in the types that `Settings` declares. Its tables stay plain dicts."""
    if isinstance(physics := entries.get("physics"), Game):
        parts = {name: part for name in game.parts if (part := getattr(physics, name))}
        numbers = {name: getattr(physics, name) for name in game.specs} | physics.switched()
        entries = {**parts, **entries, "physics": numbers}
    return with_checked_values(game, checked_entries(game, entries))


def with_checked_values(game: type[Game], entries: Mapping[str, Any]) -> dict[str, Any]:
    """The trainer's part of the checks, after the names and the world have been checked."""
    return {name: _entry(game, name, value) for name, value in entries.items()}


def _entry(game: type[Game], name: str, value: Any) -> Any:
    if name == "randomise":
        return _ranges(game, value)
    if name == "vary":
        return _varied(game, value)
    if name == "worlds":
        return _worlds(game, value)
    if name == "reward" and value != FROM_PYTHON:
        load_reward(value)
    return _value(name, value, FIELDS[name].type) if name in FIELDS else value


def _worlds(game: type[Game], sources: Any) -> tuple[dict[str, Any], ...]:
    """Each as a whole table, so that the run no longer needs the files."""
    if not isinstance(sources, list | tuple) or len(sources) >= MAX_WORLDS:
        raise InputTypeError(f"worlds must be a list of at most {MAX_WORLDS - 1} tables or files")
    return tuple(_world(game, source) for source in sources)


def _world(game: type[Game], source: Any) -> dict[str, Any]:
    if isinstance(source, str | os.PathLike):
        return game_tables(params_from(*read_settings(Path(source).expanduser(), game)))
    if type(source) is game:
        source = {"physics": source}
    if not isinstance(source, Mapping):
        raise InputTypeError(
            f"a world is a table, a file or a game of {game.name}, not {source!r:.80}"
        )
    if shared := sorted(source.keys() & {*FIELDS, "randomise", "vary"} - set(BY_WORLD)):
        raise InputError(f"{shared[0]} is the same in all worlds: set it above [[worlds]]")
    entries = checked(game, source)
    own = {name: entries[name] for name in BY_WORLD if name in entries}
    if any(map(callable, [*own.get("opponents", ()), own.get("teacher")])):
        raise InputTypeError("give the pilots of one of worlds by name, and not as functions")
    return own | game_tables(params_from(game, entries))


def _ranges(game: type[Game], table: Any) -> dict[str, tuple[float, ...]]:
    if not isinstance(table, Mapping):
        raise InputTypeError(f"randomise must be a table of ranges, not {table!r}")
    ranges = {}
    for name, ends in table.items():
        if not isinstance(ends, list | tuple) or len(ends) != 2:
            raise InputTypeError(f"a range is [lowest, highest], but that of {name} is {ends!r}")
        low, high = ranges[name] = tuple(checked_physics(game, {name: end})[name] for end in ends)
        if low > high:
            raise InputError(f"the range of {name} must start with its lowest value, not {low:g}")
    return ranges


def _varied(game: type[Game], table: Any) -> dict[str, tuple[float, ...]]:
    if not isinstance(table, Mapping):
        raise InputTypeError(f"vary must be a table of lists, not {table!r}")
    varied = {}
    for name, values in table.items():
        if name in FIELDS and name not in VARIABLE:
            hint = "seeds sets how many there are" if name == "seed" else "run a sweep for each"
            raise InputError(f"{name} cannot vary within a sweep: {hint}")
        if not isinstance(values, list | tuple | np.ndarray) or not np.size(values):
            raise InputTypeError(f"vary needs a list of values for {name}, not {values!r}")
        varied[name] = tuple(
            _value(name, value, float)
            if name in FIELDS
            else checked_physics(game, {name: value})[name]
            for value in values
        )
        if len(set(varied[name])) < len(values):
            raise InputError(f"vary lists a value of {name} twice; seeds repeats a run")
    return varied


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
        return value if isinstance(value, str) else as_source(value)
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
