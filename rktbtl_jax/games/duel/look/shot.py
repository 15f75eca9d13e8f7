"""What every part of the duel's picture draws from."""

from typing import Any, NamedTuple

from rktbtl_jax.core.canvas import Canvas
from rktbtl_jax.core.marks import Mark, Point, mark_at
from rktbtl_jax.core.state import StateOnHost
from rktbtl_jax.games.duel.look.art import Stage


class Shot(NamedTuple):
    """One frame in the making. `before` is the state of the frame before."""

    canvas: Canvas
    stage: Stage
    before: StateOnHost
    state: StateOnHost

    @property
    def has_moved(self) -> Any:
        return self.state.tick != self.before.tick

    def is_beat(self, every: int) -> Any:
        """Return whether this frame is the first to show one of every so many ticks."""
        return self.has_moved & (self.state.tick % every == 0)

    def mark(self, shape: str, at: Point, angle: float, *size: float) -> Mark:
        """Return a mark whose place and size are given in metres."""
        scale = self.stage.scale
        return mark_at(shape, self.stage.place(*at), angle, *(each * scale for each in size))

    def put(self, shape: str, at: Point, angle: float, *size: float) -> None:
        self.canvas.frame.marks.append(self.mark(shape, at, angle, *size))
