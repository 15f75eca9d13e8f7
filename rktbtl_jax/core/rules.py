"""The rules of a game: the seven things that it must give, and some that it may."""

import functools
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.core.buttons import roles_with
from rktbtl_jax.core.fields import Observed
from rktbtl_jax.core.hints import SpeedHints
from rktbtl_jax.core.record import Record, number
from rktbtl_jax.core.state import State
from rktbtl_jax.util.errors import InputError

Start = Callable[[Array, Any], Any]  # `start(key, params)` makes the first state of a match


class Cause(NamedTuple):
    """A way in which a seat is put out."""

    name: str  # for tables and JSON
    phrase: str  # follows a player's name


class Rules(Record, SpeedHints[State]):
    """The part of `Game` that decides how a match plays out."""

    name: ClassVar[str] = ""  # that of a bundled game, or else `module:Class`
    time_limit: Array = number(60.0, "s", 0.001, 1e6, "then the match ends")
    dt: Array = number(1 / 60, "s", 0.001, 0.1, "length of a tick")

    # What a game must give.

    rules: Any = None  # an id such as "sumo-v1", to be changed whenever matches play out otherwise
    teams: Any = ()  # each seat's team, counted from 0
    buttons: Any = ()  # a `Button` or a label for each bit of an action; "" skips a bit

    def reset(self, key: Array) -> State:
        """Return the state in which a match starts."""
        raise InputError(f"{self.name} must define reset(self, key)")

    def step(self, state: State, actions: Any) -> State:
        """Return the state after one tick, in which each seat holds the buttons `actions[seat]`."""
        raise InputError(f"{self.name} must define step(self, state, actions)")

    def has_won(self, state: State, team: int) -> Array:
        """Return whether the team has won. If several win on the same tick, nobody does."""
        raise InputError(f"{self.name} must define has_won(self, state, team)")

    def observe(self, state: State, seat: int) -> Observed:
        """Return what a seat sees, as a number of about -1 to 1 for each name."""
        raise InputError(f"{self.name} must define observe(self, state, seat)")

    # What a game may give.

    roles: Any = ()  # each seat's role. Seats of one role share a policy, fields and buttons.
    causes: Any = {1: Cause("OUT", "is out")}  # by the code that `death` gives  # noqa: RUF012
    has_throttle: Any = False  # if so, `step` gets a level from 0 to 1 for each button
    # Whether these are the parameters that `params=None` stands for. With a bool here, each state
    # records it, so that leaving `params` out by mistake is noticed.
    are_defaults: Any = None

    def is_alive(self, state: State, seat: int) -> Array:
        """Return whether the seat still plays. Once it is out, it stays out."""
        return jnp.ones_like(state.tick, bool)

    def is_over(self, state: State) -> Array:
        """Return whether the match ends without a winner, before its `time_limit`."""
        return ~self.any_alive(state, self.seats)

    def death(self, state: State, seat: int) -> Array:
        """Return 0 while the seat is alive, and then a code in `causes`."""
        return jnp.where(self.is_alive(state, seat), 0, 1).astype(jnp.int32)

    def tallies(self, state: State, team: int) -> Mapping[str, Array]:
        """Return what a team has scored, by name, such as its goals."""
        return {}

    def reset_solo(self, key: Array) -> State:
        """Return the start of a task for team 0 alone."""
        raise InputError(f"{self.name} has no solo task: give it an opponent")

    @property
    def tick_limit(self) -> Array:
        """The number of ticks after which a match ends: `time_limit`, in whole ticks."""
        return jnp.maximum(jnp.round(self.time_limit / self.dt), 1).astype(jnp.int32)

    # What follows from those, for the rules to use.

    @property
    def seats(self) -> range:
        return range(len(self.teams))

    @property
    def team_count(self) -> int:
        return max(self.teams) + 1

    @property
    def button_bits(self) -> list[int]:
        """The bit of each button, in the order of a throttle's levels."""
        return [bit for bit, button in enumerate(self.buttons) if button]

    @property
    def button_mask(self) -> int:
        """The action that holds every button."""
        return sum(1 << bit for bit in self.button_bits)

    @property
    def has_solo(self) -> bool:
        return type(self).reset_solo is not Rules.reset_solo

    def seats_of(self, team: int) -> list[int]:
        return [seat for seat in self.seats if self.teams[seat] == team]

    @property
    def role_names(self) -> tuple[str, ...]:
        """Each of the `roles` once, in the order of their seats."""
        return tuple(dict.fromkeys(self.roles))

    def role_of(self, seat: int) -> str:
        """Return the seat's role, or "" in a game without roles."""
        return self.roles[seat] if self.roles else ""

    def button_mask_of(self, role: str) -> int:
        """Return the action that holds every button of that role."""
        owners = {bit: roles_with(self.buttons[bit]) for bit in self.button_bits}
        return sum(1 << bit for bit, roles in owners.items() if not roles or role in roles)

    def any_alive(self, state: State, seats: Iterable[int]) -> Any:
        alive = (self.is_alive(state, seat) for seat in seats)
        return functools.reduce(
            operator.or_, (a if hasattr(a, "dtype") else np.bool_(a) for a in alive)
        )
