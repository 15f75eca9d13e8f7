"""Which of an observation's columns describe like things, such as each of a seat's mates."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rktbtl_jax.core.game import Game
from rktbtl_jax.util.errors import InputError


class FieldGroup(NamedTuple):
    """Things that a network encodes alike. `mate_2_x` is the feature `x` of the second `mate`."""

    name: str
    features: tuple[str, ...]
    columns: tuple[tuple[int, ...], ...]  # in the observation, for each member and feature


def fields_of_members(game: Game) -> list[str]:
    """Return the fields of every member that the game lists in its `field_groups`."""
    return [
        field
        for name in group_names(game)
        for number in game.field_groups[name]
        for field in game.fields
        if field.startswith(f"{name}_{number}_")
    ]


def group_names(game: Game) -> list[str]:
    table = game.field_groups
    if not isinstance(table, Mapping) or not all(
        isinstance(name, str) and isinstance(numbers, range | list | tuple)
        for name, numbers in table.items()
    ):
        raise InputError(
            f"field_groups must give the numbers of each group's members, "
            f"as {{'mate': range(2)}}, and not {table!r:.80}"
        )
    return list(table)


def groups_among(fields: Sequence[str], names: Iterable[str]) -> tuple[FieldGroup, ...]:
    """Return those of the named groups that have members in an observation of these fields."""
    groups = tuple(group for name in names if (group := _group(name, fields)).columns)
    if not groups:
        raise InputError(
            "group_width needs fields that form groups, and none of these do: "
            "a game names them in its field_groups"
        )
    if not other_columns(groups, len(fields)):
        raise InputError(
            "group_width needs a field that is in no group, and all of these are in one"
        )
    return groups


def other_columns(groups: Sequence[FieldGroup], count: int) -> list[int]:
    """Return those of an observation's `count` columns that are in no group."""
    taken = {column for group in groups for member in group.columns for column in member}
    return [column for column in range(count) if column not in taken]


def _group(name: str, fields: Sequence[str]) -> FieldGroup:
    if not name.isidentifier():
        raise InputError(f"a group's name must be one word, and not {name!r:.80}")
    found = (re.fullmatch(rf"{name}_(\d+)_(.+)", field) for field in fields)
    columns = {(match[1], match[2]): place for place, match in enumerate(found) if match}
    members, features = (tuple(dict.fromkeys(pair[part] for pair in columns)) for part in (0, 1))
    for member, feature in itertools.product(members, features):
        if (member, feature) not in columns:
            raise InputError(
                f"the members of the group {name} must all have the same fields, "
                f"but {name}_{member}_{feature} is missing"
            )
    rows = tuple(tuple(columns[member, feature] for feature in features) for member in members)
    return FieldGroup(name, features, rows)
