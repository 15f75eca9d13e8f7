"""What a game draws on."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple, Self

from rktbtl_jax.core.marks import (
    HEIGHT,
    INK,
    PANEL_HEIGHT,
    WIDTH,
    Frame,
    Label,
    Point,
    Polygon,
    Shapes,
    box,
    disc,
    mark_at,
    team_colour,
)
from rktbtl_jax.util.errors import InputError

_BORDER = 14
_UNIT_SHAPES: Mapping[str, Callable[[str], Polygon]] = {
    "disc": lambda colour: disc(colour, 0, 0, 1, 64),
    "box": lambda colour: box(colour, -0.5, -0.5, 0.5, 0.5),
}
_ROWS, _COLUMNS = 24, 3  # of a list of numbers


class Viewport(NamedTuple):
    """The part of a game's plane that fills the picture below the panel."""

    centre_x: float
    bottom: float
    scale: float  # picture units in one of the game's

    @classmethod
    def around(cls, left: float, bottom: float, right: float, top: float) -> Self:
        across = (WIDTH - 2 * _BORDER) / (right - left)
        scale = min(across, (HEIGHT - PANEL_HEIGHT - 2 * _BORDER) / (top - bottom))
        return cls((left + right) / 2, bottom, scale)

    def place(self, x: float, y: float) -> Point:
        return (
            WIDTH / 2 + (float(x) - self.centre_x) * self.scale,
            _BORDER + (float(y) - self.bottom) * self.scale,
        )


class Canvas:
    """What a game draws one match on, frame after frame.

    A colour is "#rrggbb", "#rrggbbaa" or a team's number.
    """

    def __init__(self, names: Sequence[str], people: int = 0) -> None:
        self.names = names  # by team
        self.people = people  # the first seats, which people fly in a live match
        self.memory: dict[str, Any] = {}  # whatever the game keeps from one frame to the next
        self.viewport = Viewport.around(-1, -1, 1, 1)
        self.frame = Frame({}, [], [], [])
        self._kept: dict[Any, Any] = {}

    def has_person(self, seat: int) -> bool:
        """Return whether a person flies that seat in a live match."""
        return seat < self.people

    def clear(self) -> None:
        self.frame = Frame(self.frame.shapes, [], [], [])

    def show(self, left: float, bottom: float, right: float, top: float) -> None:
        """Fit this rectangle into the picture. y points up."""
        self.viewport = Viewport.around(*map(float, (left, bottom, right, top)))

    def disc(self, colour: str | int, x: float, y: float, radius: float) -> None:
        self._put(self.shape("disc", colour), x, y, 0, radius, radius)

    def box(
        self, colour: str | int, x: float, y: float, width: float, height: float, angle: float = 0
    ) -> None:
        """Draw a rectangle that is centred on (x, y), and turned anticlockwise by `angle`."""
        self._put(self.shape("box", colour), x, y, angle, width, height)

    def text(self, colour: str | int, x: float, y: float, text: object, size: float = 19) -> None:
        """Write centred text. `size` is in thousandths of the picture's width."""
        _, across, up, *_ = mark_at("", self.viewport.place(x, y), 0, 1)
        self.frame.labels.append(Label(str(text), across, up, size, checked_colour(colour)))

    def list(self, values: Iterable[Any], names: Iterable[str]) -> None:
        """Draw a table of numbers, for a game that draws nothing else."""
        for index, (name, value) in enumerate(zip(names, values, strict=True)):
            column, row = divmod(index, _ROWS)
            if column < _COLUMNS:
                x, y = 40 + 320 * column, HEIGHT - PANEL_HEIGHT - 50 - 34 * row
                self.frame.labels.append(Label(f"{name} {float(value):.2f}", x, y, 22, INK, 0, 300))

    def shape(self, kind: str, colour: str | int) -> str:
        """Return the name of a disc or a box of size 1 in this colour."""
        if (name := kind + checked_colour(colour)) not in self.frame.shapes:
            self.define({name: [_UNIT_SHAPES[kind](checked_colour(colour))]})
        return name

    def define(self, shapes: Shapes) -> None:
        """Add or replace shapes. A page is sent all of them again, so do this seldom."""
        self.frame = self.frame._replace(shapes={**self.frame.shapes, **shapes})

    def define_for(self, make: Callable[..., Shapes], *sizes: Any, prefix: str = "") -> None:
        """Define the shapes of `make(*sizes)`, unless those sizes are as in the last frame."""
        if self._kept.get((make, prefix)) != sizes:
            self._kept[make, prefix] = sizes
            self.define({prefix + name: shape for name, shape in make(*sizes).items()})

    def previous(self, state: Any) -> Any:
        """Return the state that the last frame gave here. In the first, that is this one."""
        before, self._kept[None] = self._kept.get(None, state), state
        return before

    def recall(self, name: str, default: float) -> float:
        """Return the number that an earlier frame kept under this name."""
        return self._kept.get(name, default)

    def keep(self, name: str, value: float) -> None:
        """Keep a number for later frames. Unlike `memory`, an exported page does this too."""
        self._kept[name] = value

    def _put(self, shape: str, x: float, y: float, angle: float, *size: float) -> None:
        if all(size):
            scaled = (float(each) * self.viewport.scale for each in size)
            self.frame.marks.append(
                mark_at(shape, self.viewport.place(x, y), float(angle), *scaled)
            )


def checked_colour(colour: str | int) -> str:
    if isinstance(colour, Integral):
        return team_colour(int(colour))
    if not isinstance(colour, str) or not re.fullmatch("#([0-9a-fA-F]{2}){3,4}", colour):
        raise InputError(
            f'a colour is "#rrggbb", "#rrggbbaa" or the number of a team, not {colour!r}'
        )
    return colour
