"""The settings file: TOML, in which the `[physics]` table belongs to the game."""

import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rktbtl_jax.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.files import check_file
from rktbtl_jax.game.params import Params

VERSION = 1
_MAX_BYTES = 1 << 20


def read_settings(path: Path) -> dict[str, Any]:
    """The file's entries, less its `version`, which may be left out."""
    check_file(path, "settings file", _MAX_BYTES)
    try:
        entries = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    if not entries:
        raise InputError(f"{path} holds no settings")
    if (version := entries.pop("version", VERSION)) != VERSION:
        raise InputError(
            f"{path} is in format version {version!r}, and this rktbtl-jax reads version {VERSION}"
        )
    tables = {name: _underscored(v, path) for name, v in entries.items() if isinstance(v, dict)}
    return _underscored(entries | tables, path)


def _underscored(table: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """Names may be written with hyphens, as flags are."""
    renamed: dict[str, Any] = {}
    for written, value in table.items():
        name = written.replace("-", "_")
        if name in renamed:
            raise InputError(f"{path}: {name} is set twice")
        renamed[name] = value
    return renamed


def physics_from(table: Any) -> Params:
    """The parameters that a table of names and single numbers describes."""
    return Params(**checked_physics(table))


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


def physics_toml(physics: Mapping[str, float]) -> str:
    """A settings file that holds this physics and nothing else."""
    lines = "".join(f"{name} = {value!r}\n" for name, value in physics.items())
    return f"version = {VERSION}\n\n[physics]\n{lines}"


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
