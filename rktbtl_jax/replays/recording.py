"""Every state of one match, on the host."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from rktbtl_jax.core.game import Game
from rktbtl_jax.core.omission import unless_omitted
from rktbtl_jax.core.state import GameState, Outcome
from rktbtl_jax.replays.readings import Reading, readings_of
from rktbtl_jax.replays.story import reasons, verdict
from rktbtl_jax.util.errors import InputError, InputTypeError
from rktbtl_jax.util.trees import is_finite
from rktbtl_jax.worlds.registry import params_for
from rktbtl_jax.worlds.tables import in_brackets

Numbers = Mapping[str, float]  # a game's parameters by name, without its parts

MAX_TICKS = 216_000  # an hour, at the default tick
_MAX_NAME = 80


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Recording:
    states: GameState  # NumPy arrays of [ticks + 1], from the start
    params: Game  # at the start
    # For each state, the parameters of the tick that led to it. A player can change them in flight.
    physics: Sequence[Numbers]
    names: tuple[str, ...]  # by team
    rules: str
    # Working them out compiles each policy again, so that waits until they are needed.
    find_readings: Callable[[], Sequence[Reading]] = tuple

    @classmethod
    def of(
        cls, states: GameState, params: Game | None = None, names: Sequence[str] | None = None
    ) -> Self:
        """Make one from a match's states, stacked along one axis.

        Those after its end are left out.
        """
        if not isinstance(states, GameState):
            raise InputTypeError(f"a replay is made of a State, not a {type(states).__name__}")
        if np.ndim(states.tick) != 1 or not np.size(states.tick):
            raise InputError(
                f"a replay needs one match's states, of shape [ticks], not {np.shape(states.tick)}"
            )
        states, resolved = jax.device_get(states), params_for((), params)
        count = min([*np.flatnonzero(~states.playing)[:1] + 1, len(states.tick)])
        if count - 1 > MAX_TICKS:
            raise InputError(f"a replay holds at most {MAX_TICKS:,} ticks, not {count - 1:,}")
        states = jax.tree.map(lambda leaf: np.array(leaf[:count]), states)
        if (np.diff(states.tick) != 1).any():
            raise InputError("a replay needs every tick of one match, in order")
        if not is_finite(states):
            raise InputError("these states hold NaN or infinity")
        resolved.check_state(states)
        states, own = unless_omitted(states, states, params), jax.tree.map(jnp.array, resolved)
        return cls(
            states,
            own,
            [resolved.to_dict()] * count,
            checked_names(names, resolved),
            resolved.rules,
        )

    def flown_by(self, pilots: Sequence[Any]) -> Self:
        """Return it with the readings of each seat's pilot that is a trained policy."""
        reader = functools.partial(readings_of, pilots, self.states, self.params_by_tick())
        return dataclasses.replace(self, find_readings=reader)

    @functools.cached_property
    def readings(self) -> Sequence[Reading]:
        return self.find_readings()

    @property
    def ticks(self) -> int:
        return len(self.physics) - 1

    @property
    def seconds(self) -> np.ndarray:
        """The time of each state from the first, as [ticks + 1]."""
        return np.cumsum([0, *(physics["dt"] for physics in self.physics[1:])])

    @property
    def outcome(self) -> Outcome:
        return Outcome(int(self.states.outcome[-1]))

    def moments(self) -> Iterator[tuple[Any, Game]]:
        """Yield each state with its parameters, in NumPy."""
        leaves, structure = jax.tree.flatten(self.states)
        games = {id(each): each for each in self.physics}
        on_host = {key: with_numbers(self.params, each) for key, each in games.items()}
        for physics, *row in zip(self.physics, *leaves, strict=True):
            yield jax.tree.unflatten(structure, row), on_host[id(physics)]

    def params_by_tick(self) -> Game:
        """The parameters of each state, as [ticks + 1] in NumPy."""
        each = jax.tree.map(lambda leaf: np.full(len(self.physics), leaf), self.params)
        distinct = {id(physics): physics for physics in self.physics}
        places = {key: place for place, key in enumerate(distinct)}
        rows = np.array([places[id(physics)] for physics in self.physics])
        return each.with_unchecked(
            **{
                name: np.array([physics[name] for physics in distinct.values()], spec.dtype)[rows]
                for name, spec in each.specs.items()
                if not spec.is_static
            }
        )

    def last_moment(self) -> tuple[Any, Game]:
        last = jax.tree.map(lambda leaf: leaf[-1], self.states)
        return last, with_numbers(self.params, self.physics[-1])

    def __repr__(self) -> str:
        told = *self.last_moment(), self.names
        story, named = ", ".join([verdict(*told), *reasons(*told)]), list(filter(None, self.names))
        who = (
            f"{named[0]} against {' and '.join(named[1:])}"
            if named[1:]
            else f"{''.join(named)} alone"
        )
        return f"{who}{in_brackets(self.params)}, {self.seconds[-1]:.1f} s: {story}"


def with_numbers(params: Game, physics: Numbers) -> Game:
    """Return the parameters with these numbers, in NumPy, as the look takes them."""
    specs = {name: spec for name, spec in params.specs.items() if not spec.is_static}
    return jax.device_get(params).with_unchecked(
        **{n: s.dtype(physics[n]) for n, s in specs.items()}
    )


def checked_names(names: Sequence[str] | None, params: Game) -> tuple[str, ...]:
    """Return a name for each team: short, and with nothing that a terminal would obey.

    Of two, the second stands for all teams but the first.
    """
    teams = range(params.team_count)
    if names is None:
        return tuple(f"{'seat' if params.teams == tuple(teams) else 'team'} {t}" for t in teams)
    fits = isinstance(names, list | tuple) and len(names) in {2, len(teams)}
    if not fits or not all(isinstance(name, str) for name in names):
        raise InputTypeError("names must be two strings, or one for each team")
    each = (names[min(team, len(names) - 1)][:_MAX_NAME] for team in teams)
    return tuple("".join(c if c.isprintable() else "?" for c in name) for name in each)
