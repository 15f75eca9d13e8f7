"""A world is a game with its parameters. Files hold it as tables: `physics`, and each part."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import jax
import numpy as np

from rktbtl_jax.core.game import Game
from rktbtl_jax.core.record import Part, Switch
from rktbtl_jax.util.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.worlds.registry import DEFAULT_GAME, game_in_a_file

MAX_WORLDS = 16  # of one policy
_MOST_DOTS = 2  # in the name of a parameter, as in arena.air.wind


class World(NamedTuple):
    game: str
    tables: Mapping[str, Any]

    @classmethod
    def of(cls, params: Game) -> Self:
        return cls(params.name, game_tables(params))

    def params(self, given: type[Game] | None = None) -> Game:
        """Return the world's parameters. Whatever an earlier release allowed still opens."""
        game = game_in_a_file(self.game, given)
        parts = {name: self.tables[name] for name in game.parts if name in self.tables}
        for name, table in parts.items():
            game.parts[name].check_stored(table)
        physics = checked_physics(game, self.tables.get("physics", {}))
        return game.as_stored(**physics, **checked_parts(game, parts))


def game_tables(params: Game) -> dict[str, Any]:
    """Return the entries of a file that give these parameters again."""
    tables = {name: part.table(getattr(params, name)) for name, part in params.parts.items()}
    return {"physics": params.to_dict(), **{name: each for name, each in tables.items() if each}}


def named_tables(params: Game) -> dict[str, Any]:
    """Return `game_tables`, after the game's name unless it is the default one."""
    return ({} if type(params) is DEFAULT_GAME else {"game": params.name}) | game_tables(params)


def checked_physics(game: type[Game], table: Any) -> dict[str, float]:
    """Return some parameters by name, each a single number within its limits."""
    if not isinstance(table, Mapping):
        raise InputTypeError(f"physics must be a table of parameters, not {table!r}")
    table, specs = by_dotted_names(game, table), game.all_specs()
    for name, value in table.items():
        if name not in (known := [*specs, *game.switches]):
            raise InputTypeError(unknown_name("parameter", str(name), known))
        if isinstance(value, list | tuple) or np.ndim(value) > 0:
            raise InputTypeError(f"{name} must be one number, not {value!r}")
    return {
        name: float(str(specs[name].check(name, v))) if name in specs else Switch.cast(name, v)
        for name, v in table.items()
    }


def by_dotted_names(game: type[Game], table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return a flat table. TOML reads `air.wind = 3` as a table `air` that holds `wind`."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        may_hold_more = name not in game.specs and prefix.count(".") < _MOST_DOTS
        if may_hold_more and isinstance(value, Mapping) and value:
            own = by_dotted_names(game, value, f"{prefix}{name}.")
        else:
            own = {game.usual_name_of(f"{prefix}{name}"): value}
        if twice := own.keys() & flat.keys():
            raise InputError(f"{min(twice)} is set twice")
        flat |= own
    return flat


def checked_parts(game: type[Game], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return each part, such as an arena, from whatever describes it.

    Its numbers must be single.
    """
    parts = {name: part_of(game, name).read(value) for name, value in given.items()}
    for name, each in parts.items():
        if any(leaf.ndim for leaf in jax.tree.leaves(each)):
            raise InputTypeError(f"each parameter of {name} must be one number, not a list")
    return parts


def part_of(game: type[Game], name: str) -> Part:
    if name not in game.parts:
        raise InputTypeError(f"{game.name} has no {name}")
    return game.parts[name]


def overridden(
    game: type[Game], tables: Mapping[str, Any], flags: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the parts that flags name, each laid over its table."""
    return {n: part_of(game, n).override(tables.get(n), flag) for n, flag in flags.items()}


def changed(params: Game, physics: Any, parts: Mapping[str, Any]) -> Game:
    """Return the parameters with what the flags name changed. All else stays as it is."""
    game = type(params)
    new_parts = checked_parts(game, overridden(game, game_tables(params), parts))
    return params.replace(**checked_physics(game, physics), **new_parts)


def describe(params: Game) -> str:
    """Describe what differs from a game's defaults, as in "gravity=1.6, arena wild"."""
    params = jax.device_get(params)
    parts = [(part, getattr(params, name)) for name, part in params.parts.items()]
    words = (word for part, value in parts if value for word in part.describe(value))
    return ", ".join([*params.differences(), *words])


def in_brackets(params: Game) -> str:
    """Return `describe` in brackets for the end of a heading, or "" for the defaults."""
    return f" ({differences})" if (differences := describe(params)) else ""
