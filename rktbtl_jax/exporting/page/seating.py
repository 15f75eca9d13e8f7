"""The seat that the person has chosen, which is not known until the page runs."""

from collections.abc import Sequence
from typing import Any

from jax import Array

from rktbtl_jax.core.game import Game
from rktbtl_jax.playing.live_match import Opponent
from rktbtl_jax.replays.recording import checked_names


def names_for(team: int, opponent: Opponent, params: Game) -> tuple[str, ...]:
    """Return each team's name, with the person in that team."""
    return checked_names(
        [opponent.names[each != team] for each in range(params.team_count)], params
    )


class Seating:
    """Asks about the traced seat. Each question is one tracer, so a way answers it only once."""

    def __init__(
        self, seat: Array, offered: Sequence[int], opponent: Opponent, params: Game
    ) -> None:
        self._opponent, self._params = opponent, params
        self._is_in = {each: seat == each for each in offered}
        self._is_of = {
            team: sum(self.is_in(each) for each in params.seats_of(team)) > 0
            for team in dict.fromkeys(params.teams[each] for each in offered)
        }

    def is_in(self, seat: int) -> Any:
        return self._is_in.get(seat, False)

    def seat(self) -> int:
        return _first_true(self._is_in)

    def names(self) -> tuple[str, ...]:
        return names_for(_first_true(self._is_of), self._opponent, self._params)


def _first_true(conditions: dict[int, Any]) -> int:
    *others, last = conditions
    return next((each for each in others if conditions[each]), last)
