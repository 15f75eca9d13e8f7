"""What the state of every game holds: the clock, the outcome and the last actions."""

import dataclasses
import enum
import inspect
import math
from collections.abc import Sequence
from typing import Any, Self, TypeVar, dataclass_transform

import jax
from jax import Array

from rktbtl_jax.core.batch import check_index
from rktbtl_jax.util.serialising import serialisable

_NO_WINNER = 3
_NOT_YET_AN_ARRAY: Any = 0  # in what a `reset` gives; the engine then makes it one


class Outcome(enum.IntEnum):
    """How a match stands.

    The wins of any further teams follow `NO_WINNER`, as `TEAM_2_WINS` and so on.
    """

    PLAYING = 0
    SEAT_0_WINS = 1
    SEAT_1_WINS = 2
    NO_WINNER = _NO_WINNER

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        if not isinstance(value, int) or value < 0:
            return None
        member = int.__new__(cls, value)
        member._name_, member._value_ = f"TEAM_{value - 2}_WINS", value
        return member


def win_code(team: int) -> int:
    return team + 1 if team + 1 < _NO_WINNER else team + 2


@dataclass_transform(frozen_default=True, kw_only_default=True)
@dataclasses.dataclass(frozen=True, kw_only=True)
class GameState:
    """One match or, with leading axes on every leaf, a batch of them.

    A subclass lists its own fields, and becomes a frozen dataclass and a pytree. The engine fills
    in the fields below, so a game's `reset` and `step` leave them alone.
    """

    tick: Array = _NOT_YET_AN_ARRAY  # int32: ticks played
    outcome: Array = _NOT_YET_AN_ARRAY  # int32: an `Outcome` code
    actions: tuple[Array, ...] = ()  # by seat: those of the last tick, as masks or as levels
    # bool: made and played in the default game alone, so that `params` may be left out.
    has_default_params: Any = None
    seat_teams: tuple[int, ...] = ()  # static; empty if each seat is a team of its own

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, kw_only=True)(cls)
        own_first = (name for each in cls.__mro__ for name in inspect.get_annotations(each))
        names = [name for name in dict.fromkeys(own_first) if name in cls.__dataclass_fields__]
        names.remove("seat_teams")
        serialisable(jax.tree_util.register_dataclass(cls, names, ["seat_teams"]))

    @property
    def playing(self) -> Array:
        return self.outcome == Outcome.PLAYING.value

    def won_by(self, seat: int) -> Array:
        """Return whether that seat's team has won."""
        teams = self.seat_teams
        seat = check_index("seat", seat, len(teams) or math.inf)
        return self.won_by_team(teams[seat] if teams else seat)

    def won_by_team(self, team: int) -> Array:
        return self.outcome == win_code(check_index("team", team))

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def last_action(self, seat: int) -> Array:
        return self.actions[seat]

    def after_actions(self, actions: Sequence[Array]) -> Self:
        return self.replace(actions=tuple(actions))

    def with_actions_of(self, other: Self) -> Self:
        """Return this state with another's last actions."""
        return self.replace(actions=other.actions)


State = TypeVar("State", bound=GameState)  # the class of one game's state
# A state as the art gets it, with NumPy numbers where its class declares JAX's arrays.
StateOnHost = Any
