"""How a game is drawn."""

from collections.abc import Mapping
from typing import Any, ClassVar

from rktbtl_jax.core.canvas import Canvas
from rktbtl_jax.core.look import Look
from rktbtl_jax.core.spaces import Spaces
from rktbtl_jax.core.state import State


class Appearance(Spaces[State]):
    """The part of `Game` that people see. Its methods get NumPy arrays, and need not use JAX."""

    agent_name: ClassVar[str] = "player"  # the adapters' agents are `player_0` and so on

    def draw(self, canvas: Canvas, state: State) -> None:
        """Draw one frame. By default it lists the observation."""
        canvas.list(self.read(state, 0, self.default_fields), self.default_fields)

    def gauges(self, state: State, team: int) -> Mapping[str, float]:
        """Return up to six bars for beside the team's name, each from 0 to 1."""
        return {}

    def position(self, state: State, seat: int) -> tuple[Any, Any]:
        """Return the seat's x and y, for plots. By default they are its first two fields."""
        x, y = self.read(state, seat, (self.fields_of(self.role_of(seat)) * 2)[:2])
        return x, y

    @property
    def look(self) -> Look:
        """All else that the pages show: choices, a legend, advice and events."""
        return Look(self)
