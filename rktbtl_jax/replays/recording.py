"""Every state of one match, on the host."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import jax
import numpy as np

from rktbtl_jax.errors import InputError, InputTypeError
from rktbtl_jax.game.arena.features import Arena
from rktbtl_jax.game.craft.fleet import Fleet
from rktbtl_jax.game.omission import unless_omitted
from rktbtl_jax.game.params import RULES, Params, params_for
from rktbtl_jax.game.parts import check_parts
from rktbtl_jax.game.state import SEATS, Death, Outcome, State
from rktbtl_jax.trees import is_finite
from rktbtl_jax.worlds import in_brackets

Physics = Mapping[str, float]

MAX_TICKS = 216_000  # an hour, at the default tick
UNNAMED = ("seat 0", "seat 1")
_MAX_NAME = 80

_FATES = {
    Death.GROUND: "hit the ground",
    Death.CEILING: "hit the ceiling",
    Death.WALL: "hit a wall",
    Death.FEET: "landed too hard",
    Death.PAD: "hit a pad",
    Death.RAM: "was rammed",
    Death.OBSTACLE: "hit an obstacle",
    Death.HAZARD: "was worn away",
}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Recording:
    states: State  # NumPy arrays of [ticks + 1], from the start
    # For each state, the parameters of the tick that led to it. A player can change them in flight.
    physics: Sequence[Physics]
    names: tuple[str, ...] = UNNAMED
    rules: str = RULES
    arena: Arena | None = None
    craft: Fleet | None = None

    @classmethod
    def of(
        cls, states: State, params: Params | None = None, names: Sequence[str] = UNNAMED
    ) -> Self:
        """From one match's states, stacked along one axis. Those after its end are left out."""
        if not isinstance(states, State):
            raise InputTypeError(f"a replay is made of a State, not a {type(states).__name__}")
        if np.ndim(states.tick) != 1 or not np.size(states.tick):
            raise InputError(
                f"a replay needs one match's states, of shape [ticks], not {np.shape(states.tick)}"
            )
        states = jax.device_get(states)
        count = min([*np.flatnonzero(~states.playing)[:1] + 1, len(states.tick)])
        if count - 1 > MAX_TICKS:
            raise InputError(f"a replay holds at most {MAX_TICKS:,} ticks, not {count - 1:,}")
        states = jax.tree.map(lambda leaf: np.array(leaf[:count]), states)
        if (np.diff(states.tick) != 1).any():
            raise InputError("a replay needs every tick of one match, in order")
        if not is_finite(states):
            raise InputError("these states hold NaN or infinity")
        check_parts(states, params_for((), params))
        states, params = unless_omitted(states, states, params), params_for((), params)
        physics = [params.to_dict()] * count
        return cls(states, physics, checked_names(names), params.rules, params.arena, params.craft)

    @property
    def ticks(self) -> int:
        return len(self.physics) - 1

    @property
    def seconds(self) -> np.ndarray:
        """[ticks + 1]: the time of each state, from the first."""
        return np.cumsum([0, *(physics["dt"] for physics in self.physics[1:])])

    @property
    def outcome(self) -> Outcome:
        return Outcome(int(self.states.outcome[-1]))

    @functools.cached_property
    def params(self) -> Params:
        """At the start."""
        return Params.as_stored(**self.physics[0], arena=self.arena, craft=self.craft)

    def moments(self) -> Iterator[State]:
        """Each state, with plain Python numbers."""
        leaves, structure = jax.tree.flatten(self.states)
        rows = zip(*(leaf.tolist() for leaf in leaves), strict=True)
        return (jax.tree.unflatten(structure, row) for row in rows)

    def __repr__(self) -> str:
        last = jax.tree.map(lambda leaf: leaf[-1], self.states)
        story = ", ".join([verdict(last, self.names), *fates(last, self.names)])
        who = " against ".join(self.names) if all(self.names) else f"{''.join(self.names)} alone"
        return f"{who}{in_brackets(self.params)}, {self.seconds[-1]:.1f} s: {story}"


def checked_names(names: Sequence[str]) -> tuple[str, ...]:
    """Short, and with nothing that a terminal would obey."""
    is_a_pair = isinstance(names, list | tuple) and len(names) == len(SEATS)
    if not is_a_pair or not all(isinstance(name, str) for name in names):
        raise InputTypeError("names must be two strings, one for each seat")
    return tuple("".join(c if c.isprintable() else "?" for c in n[:_MAX_NAME]) for n in names)


def verdict(state: State, names: Sequence[str]) -> str:
    for seat in SEATS:
        if state.won_by(seat):
            return f"{names[seat]} wins"
    if state.playing:
        return "unfinished"
    return "time is up" if any(rocket.alive for rocket in state.rockets) else "nobody wins"


def fates(state: State, names: Sequence[str]) -> list[str]:
    """What became of each dead rocket. The solo task's wreck has no name, and goes unmentioned."""
    pairs = zip(names, state.rockets, strict=True)
    return [f"{name} {fate(rocket.death)}" for name, rocket in pairs if name and not rocket.alive]


def fate(death: jax.Array | int) -> str:
    return _FATES[Death(int(death))]
