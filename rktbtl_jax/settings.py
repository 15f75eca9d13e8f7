"""The game's parameters as the tables `[physics]`, `[arena]` and `[craft]`, and as TOML."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from rktbtl_jax.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.files import entry
from rktbtl_jax.game.arena.features import Arena, arena_table, read_arena
from rktbtl_jax.game.craft.fleet import CATALOGUES, Fleet, craft_table, names_the_rocket, read_craft
from rktbtl_jax.game.params import Params

VERSION = 1


def physics_from(table: Any, arena: Any = None, craft: Any = None) -> Params:
    """The parameters that a table of names and single numbers describes, with these parts."""
    return Params(**checked_physics(table), arena=arena_from(arena), craft=craft_from(craft))


def arena_from(given: Any) -> Arena | None:
    """From a name, or a table of single numbers."""
    arena = read_arena(given)
    if any(leaf.ndim for leaf in jax.tree.leaves(arena)):
        raise InputTypeError("each of an arena's parameters must be one number, not a list")
    return arena


def craft_from(given: Any) -> Fleet | None:
    """From designs, or a table of them and of single numbers."""
    fleet = read_craft(given)
    if any(leaf.ndim for leaf in jax.tree.leaves(fleet)):
        raise InputTypeError("each parameter of craft must be one number, and each design one")
    return fleet


def with_designs(from_file: Any, designs: Any) -> Any:
    """Designs from a flag take the place of a file's, whose other numbers stay."""
    if not designs:
        return from_file
    has_numbers = isinstance(from_file, Mapping) and from_file and not names_the_rocket(designs)
    return {**from_file, "designs": designs} if has_numbers else designs


def stored_craft(table: Any) -> Fleet | None:
    """From a policy or a replay. Those come from others, and so may name no file to open."""
    for design in () if table is None else entry(table, "designs", list):
        if not isinstance(design, str) or not ("\n" in design or design in CATALOGUES):
            raise InputError("its craft must be given as pictures")
    return craft_from(table)


def stored_params(physics: Any, arena: Any, craft: Any) -> Params:
    """From the tables of a policy, whatever arena it was trained in."""
    return Params.as_stored(
        **checked_physics(physics), arena=arena_from(arena), craft=stored_craft(craft)
    )


def checked_physics(table: Any) -> dict[str, float]:
    """Some parameters by name, each a single number within its limits."""
    if not isinstance(table, Mapping):
        raise InputTypeError(f"physics must be a table of parameters, not {table!r}")
    for name, value in table.items():
        if name not in Params.specs:
            raise InputTypeError(unknown_name("parameter", str(name), Params.specs))
        if isinstance(value, list | tuple) or np.ndim(value) > 0:
            raise InputTypeError(f"{name} must be one number, not {value!r}")
    return {name: float(str(Params.specs[name].check(name, v))) for name, v in table.items()}


def game_tables(params: Params) -> dict[str, Any]:
    """The entries of a file that give these parameters again."""
    parts = {"arena": arena_table(params.arena), "craft": craft_table(params.craft)}
    return {"physics": params.to_dict(), **{name: part for name, part in parts.items() if part}}


def settings_toml(entries: Mapping[str, Any]) -> str:
    """A settings file. The standard library only reads TOML, and its writers are not everywhere."""

    def lines(table: Mapping[str, Any], title: str) -> str:
        inner = {name: each for name, each in table.items() if isinstance(each, Mapping)}
        own = "".join(f"{n} = {toml_value(v)}\n" for n, v in table.items() if n not in inner)
        heading = f"\n[{title[:-1]}]\n" if title and own else ""
        return heading + own + "".join(lines(each, f"{title}{n}.") for n, each in inner.items())

    return lines({"version": VERSION, **entries}, "")


def toml_value(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{name} = {toml_value(v)}" for name, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    # JSON writes these values as TOML does, but for the DEL character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def parse_physics(assignments: list[str]) -> dict[str, float]:
    """A table from a command line's NAME=VALUE arguments."""
    return _parsed(assignments, float, "physics takes NAME=NUMBER")


def parse_lists(flag: str, assignments: list[str]) -> dict[str, list[float]]:
    """A table from NAME=A,B,... arguments."""
    usage = f"{flag} takes NAME= and then numbers with commas between"
    return _parsed(assignments, lambda text: [float(item) for item in text.split(",")], usage)


def _parsed(assignments: list[str], read: Callable[[str], Any], usage: str) -> dict[str, Any]:
    table = {}
    for assignment in assignments:
        name, _, value = assignment.partition("=")
        try:
            table[name.strip().replace("-", "_")] = read(value)
        except ValueError:
            raise InputError(f"{usage}, not {assignment!r}") from None
    return table
