"""Checking settings one by one, as a user gave them."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rktbtl_jax.core.game import Game
from rktbtl_jax.league.resolving import as_frozen, checked_ranges
from rktbtl_jax.league.schedules import checked_schedule
from rktbtl_jax.pilots.loading import as_source
from rktbtl_jax.sim.paying import load_reward
from rktbtl_jax.util.errors import InputError, InputTypeError
from rktbtl_jax.worlds.settings_file import TABLES, checked_entries, params_from, read_settings
from rktbtl_jax.worlds.tables import MAX_WORLDS, checked_physics, game_tables
from training.config.settings import FROM_PYTHON, Schema

_NOT_TO_VARY = {
    "seed": "seeds sets how many there are",
    "seeds": "it is the same for each combination",
    "suite": "all its runs are scored alike",
    "worlds": "run a sweep for each list",
}


def checked(schema: Schema, game: type[Game], entries: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries in the types that the schema declares. Tables stay plain dicts."""
    if isinstance(params := entries.get("physics"), Game):
        parts = {name: part for name in game.parts if (part := getattr(params, name))}
        numbers = {name: getattr(params, name) for name in game.specs} | params.switched()
        entries = {**parts, **entries, "physics": numbers}
    return with_checked_values(schema, game, checked_entries(game, entries, schema.declared))


def with_checked_values(
    schema: Schema, game: type[Game], entries: Mapping[str, Any]
) -> dict[str, Any]:
    """Check the trainer's part of the entries, whose names and world are checked already."""
    return {name: _entry(schema, game, name, value) for name, value in entries.items()}


def _entry(schema: Schema, game: type[Game], name: str, value: Any) -> Any:
    if name == "randomise":
        return checked_ranges(game, value)
    if name == "schedule":
        return checked_schedule(game, value, schema.declared)
    if name == "vary":
        return _varied(schema, game, value)
    if name == "worlds":
        return _worlds(schema, game, value)
    if name == "reward" and value != FROM_PYTHON:
        load_reward(value)
    if name not in schema.declared:
        return value
    value = schema.declared[name].checked(name, as_frozen(value) if name == "frozen" else value)
    return tuple(map(_as_text, value)) if isinstance(value, tuple) else _as_text(value)


def _as_text(value: Any) -> Any:
    return as_source(value) if isinstance(value, os.PathLike) else value


def _worlds(schema: Schema, game: type[Game], sources: Any) -> tuple[dict[str, Any], ...]:
    """Return each world as a whole table, so that the run no longer needs its file."""
    if not isinstance(sources, list | tuple) or len(sources) >= MAX_WORLDS:
        raise InputTypeError(f"worlds must be a list of at most {MAX_WORLDS - 1} tables or files")
    return tuple(_world(schema, game, source) for source in sources)


def _world(schema: Schema, game: type[Game], source: Any) -> dict[str, Any]:
    if isinstance(source, str | os.PathLike):
        return game_tables(params_from(*read_settings(Path(source).expanduser(), game)))
    if type(source) is game:
        source = {"physics": source}
    if not isinstance(source, Mapping):
        raise InputTypeError(
            f"a world is a table, a file or a game of {game.name}, not {source!r:.80}"
        )
    by_world = [name for name, row in schema.declared.items() if row.by_world]
    if shared := sorted(source.keys() & {*schema.declared, *TABLES} - {"physics", *by_world}):
        raise InputError(f"{shared[0]} is the same in all worlds: set it above [[worlds]]")
    entries = checked(schema, game, source)
    own = {name: entries[name] for name in by_world if name in entries}
    if any(callable(each) for value in own.values() for each in as_tuple(value)):
        raise InputTypeError("give the pilots of one of worlds by name, and not as functions")
    return own | game_tables(params_from(game, entries))


def _varied(schema: Schema, game: type[Game], table: Any) -> dict[str, tuple[Any, ...]]:
    if not isinstance(table, Mapping):
        raise InputTypeError(f"vary must be a table of lists, not {table!r}")
    varied = {}
    for name, values in table.items():
        if name in _NOT_TO_VARY:
            raise InputError(f"{name} cannot vary within a sweep: {_NOT_TO_VARY[name]}")
        if not (isinstance(values, list | tuple) or np.ndim(values)) or not len(values):
            raise InputTypeError(f"vary needs a list of values for {name}, not {values!r}")
        varied[name] = tuple(_one_of_many(schema, game, name, value) for value in values)
        if len(set(varied[name])) < len(values):
            raise InputError(f"vary lists a value of {name} twice; seeds repeats a run")
    return varied


def _one_of_many(schema: Schema, game: type[Game], name: str, value: Any) -> Any:
    if name in schema.declared:
        value = _entry(schema, game, name, value)
    elif name not in game.parts:
        return checked_physics(game, {name: value})[name]
    if not all(isinstance(each, str | int | float) for each in as_tuple(value)):
        raise InputTypeError(f"vary takes each {name} by its name or its path, not {value!r:.80}")
    return value


def as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)
