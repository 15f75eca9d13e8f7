"""Schedules: a number, or a range, that moves through evenly spaced values over a run."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.core.game import Game
from rktbtl_jax.util.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.util.settings import Setting
from rktbtl_jax.worlds.tables import by_dotted_names, checked_physics

# By name, the values from the run's start to its end. Each is a number, or a lowest and a highest.
Table = Mapping[str, tuple[Any, ...]]

MAX_VALUES = 64


def value_at(values: Sequence[Any], progress: Array | float) -> Any:
    """Return the value that far through the run. It moves in a straight line between two."""

    def one(*numbers: Any) -> Array:
        place, steps = progress * (len(numbers) - 1), enumerate(itertools.pairwise(numbers))
        return sum(((b - a) * jnp.clip(place - i, 0, 1) for i, (a, b) in steps), numbers[0])

    return jax.tree.map(one, *values)


def has_ranges(table: Table) -> bool:
    return any(isinstance(values[0], tuple) for values in table.values())


def all_values(table: Table, params: Game) -> dict[str, tuple[float, ...]]:
    """Return every number that each of the scheduled parameters passes through."""
    specs = params.all_specs()
    return {name: tuple(np.ravel(own).tolist()) for name, own in table.items() if name in specs}


def last_values(table: Table, game: type[Game]) -> dict[str, float]:
    """Return the value at which each parameter ends, unless it ends as a range."""
    ends = {name: np.ravel(own[-1]) for name, own in table.items() if name in game.all_specs()}
    return {name: float(end[0]) for name, end in ends.items() if end[0] == end[-1]}


def checked_schedule(game: type[Game], table: Any, settings: Mapping[str, Setting]) -> Table:
    """Return the table, if each name is a traced number and each value is within its limits."""
    if not isinstance(table, Mapping):
        raise InputTypeError(f"schedule must be a table of lists, not {table!r:.80}")
    flat = by_dotted_names(game, table)
    return {name: _checked(game, name, values, settings) for name, values in flat.items()}


def _checked(game: type[Game], name: str, values: Any, settings: Mapping[str, Setting]) -> Any:
    specs, row = game.all_specs(), settings.get(name)
    if not row and name not in {*specs, *game.switches}:
        traced = [each for each, its_row in settings.items() if its_row.is_traced]
        raise InputTypeError(unknown_name("number to schedule", name, [*specs, *traced]))
    if not (row.is_traced if row else name in specs and not specs[name].is_static):
        raise InputError(f"{name} decides the program's shape, so it cannot follow a schedule")
    if not isinstance(values, list | tuple | np.ndarray) or not 2 <= len(values) <= MAX_VALUES:
        raise InputError(
            f"the schedule of {name} must list 2 to {MAX_VALUES} values, from the start of the run "
            f"to its end, not {values!r:.80}"
        )
    if row:
        return tuple(row.checked(name, value) for value in values)

    def ends(value: Any) -> tuple[float, ...]:
        pair = value if isinstance(value, list | tuple | np.ndarray) else (value, value)
        checked = tuple(checked_physics(game, {name: end})[name] for end in pair)
        if len(checked) != 2 or checked[0] > checked[1]:
            raise InputError(f"a range is [lowest, highest], but one of {name} is {value!r:.80}")
        return checked

    ranges = tuple(map(ends, values))
    return ranges if any(low < high for low, high in ranges) else tuple(low for low, _ in ranges)
