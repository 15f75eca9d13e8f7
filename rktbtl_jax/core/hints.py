"""What a game may tell the engine so that it runs faster. No hint changes a result."""

from typing import Any, ClassVar, Generic, Self

from jax import Array

from rktbtl_jax.core.batch import chosen
from rktbtl_jax.core.state import State
from rktbtl_jax.speed.compiling import Effort


class SpeedHints(Generic[State]):
    """The part of `Game` that only concerns speed. The defaults suit any game."""

    is_batched: ClassVar[bool] = False  # set by `class Mine(rk.Game, batched=True)`
    has_slow_reset: Any = False  # if so, starts are drawn only for the matches that have ended
    has_costly_fields: Any = False  # if so, each observed field is stored before they are stacked
    effort_for_few: Any = Effort.FULL  # the compiler's, for a job of a few hundred matches

    def unless_ended(self, after: State, before: State) -> State:
        """Return `after` where the match was still playing, and elsewhere `before`.

        A game whose `step` already leaves part of an ended match alone can skip that part.
        """
        return chosen(before.playing, after, before)

    def spread_over(self, matches: Array) -> Self:
        """Return these parameters in the form in which a batch of that shape reads them best."""
        return self
