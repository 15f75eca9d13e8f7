"""What a game's `Look` hands to the pages: choices, a legend, events and an editor."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from rktbtl_jax.core.marks import Shape

# The symbols of events. None has a form as an emoji, so each takes its team's colour.
OUT, SCORE, GAIN, HARM, OTHER = "\u2715", "\u2605", "+", "!", "\u25cf"


class Choice(NamedTuple):
    """Something about the world that no slider can change. Without options, it is on or off."""

    name: str
    label: str
    value: str | bool
    options: Sequence[str] = ()
    takes_pictures: bool = False  # from the editor, as well as its options
    note: str = ""  # what it means, shown under it
    needs_opponent: bool = False  # choosing it ends solo practice


class Sign(NamedTuple):
    """One line of a legend. The shape may have any size."""

    name: str
    meaning: str
    shape: Shape
    is_in_replays: bool = True  # some things are drawn only for a person who plays


class Event(NamedTuple):
    at: int  # the number of the first state that shows it
    team: int
    phrase: str  # follows the team's name
    symbol: str = OTHER  # its mark on the timeline


class Appraisal(NamedTuple):
    """What an editor says of a picture."""

    report: Mapping[str, str] = {}  # an answer that begins with "no" stands out
    fault: str = ""  # why it is invalid
    faulty_cell: tuple[int, int] | None = None  # its row and column, from 0


class Editor(Protocol):
    """What the play page needs to edit a picture: lines of symbols on a square grid."""

    title: str
    size: int

    def palette(self) -> Mapping[str, Sign]:
        """Return the kinds of cell, by symbol. The first is the empty cell."""

    def examples(self) -> Mapping[str, str]:
        """Pictures to start from, by name."""

    def appraise(self, picture: str) -> Appraisal: ...

    def file(self, picture: str) -> tuple[str, str]:
        """Return a name and the text to save."""
