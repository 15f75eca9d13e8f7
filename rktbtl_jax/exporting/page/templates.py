"""What traced Python gives: lists, dicts, texts and traced numbers, with these among them.

`web/machine.js` fills such a template in, from the numbers of the moment.
"""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Fork:
    condition: Any
    if_true: Any
    if_false: Any


@dataclass(frozen=True)
class Repeat:
    """Stands in a list for `count` items. For each, the input `rows[row]` holds its number."""

    row: int
    count: int
    item: Any


@dataclass(frozen=True)
class Formatted:
    """A number as text, by one of Python's format specifications."""

    number: Any
    spec: str


@dataclass(frozen=True)
class Joined:
    """A text that is made as `branching.joined` makes it."""

    separator: str
    texts: list[Any]
    prefix: str


@dataclass(frozen=True)
class WhenChanged:
    """`value`, if `sizes` are not what they last were under this name, and else None."""

    name: str
    sizes: Any
    value: Any
