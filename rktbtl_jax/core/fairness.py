"""What judging and replays need of a game whose matches differ in their map or equipment."""

from collections.abc import Iterable
from typing import Any, Generic, Self

from jax import Array

from rktbtl_jax.core.state import State


class Fairness(Generic[State]):
    """The part of `Game` that lets a match be replayed, checked, and played from every side."""

    def rotated(self, teams: int) -> Self:
        """Return the parameters in which each team's equipment has moved on by this many teams."""
        return self

    def on_map(self, state: State, key: Array) -> State:
        """Return a start, moved to the map that this key draws."""
        return state

    def played_with(self, state: State) -> Self:
        """Return these parameters, with whatever this match drew in place of the draw."""
        return self

    def start_checks(self, state: State) -> Iterable[tuple[str, Any, Any]]:
        """Yield what a replay's first state must hold: a name, its number, and the right one."""
        return ()
