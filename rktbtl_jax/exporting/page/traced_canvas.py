"""A canvas that notes what is drawn on it, while the numbers are traced."""

from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.branching import one_of
from rktbtl_jax.core.canvas import Canvas, Viewport
from rktbtl_jax.core.marks import TEAM_COLOURS, Frame, Mark, Shapes
from rktbtl_jax.exporting.page.exploring import Explorer
from rktbtl_jax.exporting.page.seating import Seating
from rktbtl_jax.exporting.page.templates import WhenChanged
from rktbtl_jax.util.trees import is_traced

MOST_KEPT = 256


class _Notes:
    """Stands for a list of a frame. What is added to it becomes an effect of the present way."""

    def __init__(self, explorer: Explorer, kind: str) -> None:
        self._explorer, self._kind = explorer, kind

    def append(self, item: Any) -> None:
        self._explorer.effects.append({self._kind: item})

    def extend(self, items: Any) -> None:
        for item in items:
            self.append(item)


class TracedCanvas(Canvas):
    """Its effects are dicts of one entry: `marks`, `sparks`, `labels`, `shapes` or `kept`.

    `kept` holds the numbers of `keep`, with NaN for none, and `slots` their places by name.
    """

    def __init__(
        self, explorer: Explorer, seating: Seating, before: Any, kept: Array, slots: dict[str, int]
    ) -> None:
        self._explorer, self._seating = explorer, seating
        self._before, self._numbers, self._slots = before, kept, slots
        lists: Any = [_Notes(explorer, kind) for kind in Frame._fields[1:]]
        self.frame, self.memory = Frame({}, *lists), {}
        self.viewport = Viewport.around(-1, -1, 1, 1)
        self.unit_shapes: Shapes = {}  # those of `shape`, which the page gets once

    @property
    def names(self) -> Sequence[str]:  # type: ignore[override]
        return self._seating.names()

    @property
    def people(self) -> int:  # type: ignore[override]
        return int(bool(self.has_person(0)))

    def has_person(self, seat: int) -> Any:
        return self._seating.is_in(seat)

    def shape(self, kind: str, colour: Any) -> str:
        if is_traced(colour):
            colour = one_of(range(len(TEAM_COLOURS)), colour % len(TEAM_COLOURS))
        plain = Canvas(())
        name = plain.shape(kind, colour)
        self.unit_shapes = {**self.unit_shapes, **plain.frame.shapes}
        return name

    def define(self, shapes: Shapes) -> None:
        value = WhenChanged(" ".join(shapes), shapes, shapes)
        self._explorer.effects.append({"shapes": ["", value]})

    def define_for(self, make: Callable[..., Shapes], *sizes: Any, prefix: str = "") -> None:
        shapes = self._explorer.explored(lambda: make(*sizes))
        name = f"{prefix} {make.__module__}.{make.__qualname__}"
        self._explorer.effects.append({"shapes": [prefix, WhenChanged(name, sizes, shapes)]})

    def previous(self, state: Any) -> Any:
        return self._before

    def recall(self, name: str, default: Any) -> Any:
        number = self._numbers[self._slot(name)]
        return jnp.where(jnp.isnan(number), default, number)

    def keep(self, name: str, value: Any) -> None:
        self._explorer.effects.append({"kept": [self._slot(name), value]})

    def _slot(self, name: str) -> int:
        return range(MOST_KEPT)[self._slots.setdefault(name, len(self._slots))]

    def _put(self, shape: str, x: Any, y: Any, angle: Any, *size: Any) -> None:
        scaled = (each * self.viewport.scale for each in size)
        self.frame.marks.append(Mark(shape, *self.viewport.place(x, y), angle, *scaled))
