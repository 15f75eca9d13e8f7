"""What a pilot is, and how a whole batch asks one for its actions."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.core.batch import check_count, check_index, counted_on, params_axes
from rktbtl_jax.core.engine import as_actions
from rktbtl_jax.core.game import Game, is_variant_of
from rktbtl_jax.core.omission import unless_omitted
from rktbtl_jax.core.state import GameState
from rktbtl_jax.pilots.memory import has_memory, split_memory, unchanged
from rktbtl_jax.pilots.observation_spec import ObservationSpec
from rktbtl_jax.speed.alike import MANY_PILOTS, map_alike
from rktbtl_jax.speed.fusion import one_loop
from rktbtl_jax.util.errors import InputError, InputTypeError
from rktbtl_jax.util.importing import ByIdentity, blaming
from rktbtl_jax.util.trees import is_traced, select
from rktbtl_jax.worlds.registry import params_for

# `(key, state, seat, params) -> action`. With an `init_memory(params)`, it also takes its memory,
# and gives `(action, memory)`.
Pilot = Callable[..., Any]
MAX_PERIOD = 1000


class Decision(NamedTuple):
    """What a pilot did for one seat on one tick."""

    action: Array  # the real buttons
    memory: Any
    choice: Any  # a network's own, before any delay; for a plain function, the action again
    diverged: Array  # bool: it gave NaN, or its network did


class Interface(NamedTuple):
    """How a pilot observes and acts."""

    period: int
    fields: tuple[str, ...]
    spec: ObservationSpec = ObservationSpec()
    has_own_choices: bool = False  # or else it chooses the real buttons


class Decider:
    """A pilot of ours, which can tell more of a decision than its action."""

    def decide(
        self, key: Array, state: GameState, seat: int, params: Game, memory: Any
    ) -> Decision:
        """Decide in one match, as if a decision were due. Without a memory, `memory` is ()."""
        raise NotImplementedError

    def interface(self, params: Game, seat: int) -> Interface:
        raise NotImplementedError

    def flies(self, seat: int, params: Game) -> bool:
        return True

    @property
    def members(self) -> tuple[Pilot, ...]:
        """The single pilots that it is made of."""
        return (self,)  # type: ignore[return-value]


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False, repr=False)
class Script(ByIdentity, Decider):
    """A plain callable as a pytree without leaves, so that it can be an argument under `jit`."""

    fly: Pilot
    game: str = ""  # if it plays only one
    source: str = ""  # `module:function`, if we imported it

    @property
    def period(self) -> int:
        return period_of(self.fly)

    @property
    def init_memory(self) -> Callable[[Game], Any]:
        """The pilot's own `init_memory`. For a pilot without one, this raises `AttributeError`."""
        begin = self.fly.init_memory  # type: ignore[attr-defined]
        return blaming(f"the init_memory of {self.source} failed", self.source)(begin)

    def __call__(
        self, key: Array, state: GameState, seat: int, params: Game | None = None, *memory: Any
    ) -> Any:
        if bool(memory) != has_memory(self.fly):
            raise InputTypeError("a pilot takes a memory if it has an init_memory, and only then")
        decision = self.decide(key, state, seat, params_for((), params), *memory)
        action = unless_omitted(decision.action, state, params)
        return (action, decision.memory) if memory else action

    def decide(
        self, key: Array, state: GameState, seat: int, params: Game, memory: Any = ()
    ) -> Decision:
        check_plays(self, params, getattr(self.fly, "__name__", "this pilot"))
        seat = check_index("seat", seat, len(params.teams))
        duty = f"fly as pilot(key, state, seat, params{', memory' * has_memory(self.fly)})"
        with blaming(f"{self.source} cannot {duty} under jit", self.source):
            return ask_one(self.fly, key, state, seat, params, memory)

    def interface(self, params: Game, seat: int) -> Interface:
        return interface_of(self.fly, params, seat)

    def flies(self, seat: int, params: Game) -> bool:
        return can_fly(self.fly, seat, params)

    def __repr__(self) -> str:
        return f"<pilot {getattr(self.fly, '__name__', self.fly)}>"


def as_pytree(pilot: Pilot, source: str = "") -> Pilot:
    if isinstance(pilot, type):
        raise InputTypeError(f"a pilot is an instance, and {pilot.__name__} is a class: call it")
    return Script(pilot, source=source) if jax.tree_util.all_leaves([pilot]) else pilot


def check_plays(pilot: Pilot, params: Game | type[Game], label: str) -> None:
    """Refuse a pilot that was made for another game.

    A pilot that was made for a game also plays that game's variants.
    """
    for member in members_of(pilot):
        game = getattr(member, "game", "")
        if isinstance(game, str) and game and not is_variant_of(params, game):
            raise InputError(f"{label} was made for the game {game}, and cannot play {params.name}")


def members_of(pilot: Pilot) -> tuple[Pilot, ...]:
    return pilot.members if isinstance(pilot, Decider) else (pilot,)


def can_fly(pilot: Pilot, seat: int, params: Game) -> bool:
    """Return whether a pilot has something for this seat. One role's policy has not for another."""
    return not isinstance(pilot, Decider) or pilot.flies(seat, params)


def check_flies(pilot: Pilot, seats: Iterable[int], params: Game, label: str) -> None:
    for seat in (seat for seat in seats if not can_fly(pilot, seat, params)):
        role = params.role_of(seat)
        raise InputError(
            f"{label} cannot fly seat {seat}{f', the {role}' * bool(role)}: "
            f"give that a pilot too, as in {role or seat}=PILOT+..."
        )


def period_of(pilot: Pilot) -> int:
    """Return the ticks between a pilot's decisions."""
    return check_count("a pilot's period", getattr(pilot, "period", 1), MAX_PERIOD)


def when_due(action: Array, period: int, state: GameState, seat: int) -> Array:
    """Return `action` on a tick of decision, and else the seat's last one."""
    if period == 1:
        return action
    return jnp.where(state.tick % period == 0, action, state.last_action(seat))


def interface_of(pilot: Pilot, params: Game, seat: int) -> Interface:
    """Return how a pilot observes and acts in a seat.

    A plain function reads the whole state, for which the game's default fields stand.
    """
    if isinstance(pilot, Decider):
        return pilot.interface(params, seat)
    return Interface(period_of(pilot), params.fields_of(params.role_of(seat)))


def ask_one(
    pilot: Pilot, key: Array, state: GameState, seat: int, params: Game, memory: Any = ()
) -> Decision:
    """Return the pilot's decision in one match.

    Until the next is due, its action and its memory stay.
    """
    period, arguments = period_of(pilot), (key, state, seat, params)
    if isinstance(pilot, Decider):
        decision = pilot.decide(*arguments, memory)
    else:
        decision = _decision_of_a_function(pilot, arguments, memory)
    if period == 1:
        return decision
    is_due = state.tick % period == 0
    return decision._replace(
        action=when_due(decision.action, period, state, seat),
        memory=select(is_due, decision.memory, memory),
        diverged=is_due & decision.diverged,
    )


def _decision_of_a_function(pilot: Pilot, arguments: tuple[Any, ...], memory: Any) -> Decision:
    _, state, _, params = arguments
    with unchanged(pilot, is_traced(state)):
        if has_memory(pilot):
            action, memory = split_memory(pilot(*arguments, memory), memory)
        else:
            action = pilot(*arguments)
    action = as_actions(params, action, (), "a pilot's action")
    return Decision(action, memory, action, jnp.isnan(action).any())


def key_for_a_decision(key: Array, state: GameState, seat: int, params: Game) -> Array:
    """Return the key of one seat and tick, from the one key that a match's pilots have."""
    return counted_on(key, len(params.teams) * state.tick + seat)


def ask(
    pilot: Pilot,
    keys: Array,
    states: GameState,
    seats: Sequence[int],
    params: Game,
    memories: Sequence[Any],
    with_choices: bool = False,
) -> list[Decision]:
    """Return `ask_one` for some seats in n matches, with a key for each match and a memory for each
    seat.

    A decision's `choice` is () unless it is asked for.
    """
    if hasattr(pilot, "ask_batch"):
        return pilot.ask_batch(keys, states, seats, params, memories, with_choices)

    def one(seat: int, key: Array, state: GameState, params: Game, memory: Any) -> Decision:
        key = key_for_a_decision(key, state, seat, params)
        action, memory, choice, diverged = ask_one(pilot, key, state, seat, params, memory)
        return Decision(
            one_loop(lambda: action)(), memory, choice if with_choices else (), diverged
        )

    def for_a_seat(place: int) -> Decision:
        each = jax.vmap(functools.partial(one, seats[place]), (0, 0, params_axes(params), 0))
        return each(keys, states, params, memories[place])

    def decide() -> list[Decision]:
        return map_alike(for_a_seat, range(len(seats)), MANY_PILOTS)

    period = period_of(pilot)
    if period == 1:
        return decide()
    no_choices: list[Any] = [()] * len(seats)
    if with_choices:
        decide = jax.jit(decide)  # so that finding the shape does not trace the pilot once more
        no_choices = jax.tree.map(jnp.zeros_like, [own.choice for own in jax.eval_shape(decide)])
    due = states.playing & (states.tick % period == 0)
    waiting = [
        Decision(states.last_action(seat), memory, no_choice, jnp.zeros_like(due))
        for seat, memory, no_choice in zip(seats, memories, no_choices, strict=True)
    ]
    # One condition for the whole batch, so that a network really is skipped between decisions.
    return lax.cond(due.any(), decide, lambda: waiting)
