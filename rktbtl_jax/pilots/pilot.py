"""What a pilot is, and how a whole batch asks one for its actions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.core.batch import check_count, check_index, counted_on, params_axes
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.importing import ByIdentity, blaming
from rktbtl_jax.core.omission import unless_omitted
from rktbtl_jax.errors import InputError, InputTypeError
from rktbtl_jax.pilots.memory import has_memory, split_memory, unchanged
from rktbtl_jax.registry import params_for
from rktbtl_jax.speed.fusion import one_loop
from rktbtl_jax.trees import is_traced, select

# `(key, state, seat, params) -> action`. With an `init_memory(params)`, it also takes its memory,
# and gives `(action, memory)`.
Pilot = Callable[..., Any]
MAX_PERIOD = 1000


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False, repr=False)
class Script(ByIdentity):
    """A plain callable as a pytree without leaves, so that it can be an argument under `jit`."""

    fly: Pilot
    game: str = ""  # if it plays only one
    source: str = ""  # `module:function`, if we imported it

    @property
    def period(self) -> int:
        return period_of(self.fly)

    @property
    def init_memory(self) -> Callable[[Game], Any]:
        """An `AttributeError` for a pilot without memory."""
        begin = self.fly.init_memory  # type: ignore[attr-defined]
        return blaming(f"the init_memory of {self.source} failed", self.source)(begin)

    def __call__(
        self, key: Array, state: Any, seat: int, params: Game | None = None, *memory: Any
    ) -> Any:
        game = params_for((), params)
        check_plays(self, game, getattr(self.fly, "__name__", "this pilot"))
        if bool(memory) != has_memory(self.fly):
            raise InputTypeError("a pilot takes a memory if it has an init_memory, and only then")
        seat = check_index("seat", seat, len(game.teams))
        duty = f"fly as pilot(key, state, seat, params{', memory' * len(memory)}) under jit"
        with blaming(f"{self.source} cannot {duty}", self.source):
            action, kept = ask_one(self.fly, key, state, seat, game, *memory)
        action = unless_omitted(action, state, params)
        return (action, kept) if memory else action

    def __repr__(self) -> str:
        return f"<pilot {getattr(self.fly, '__name__', self.fly)}>"


def as_pytree(pilot: Pilot, source: str = "") -> Pilot:
    if isinstance(pilot, type):
        raise InputTypeError(f"a pilot is an instance, and {pilot.__name__} is a class: call it")
    return Script(pilot, source=source) if jax.tree_util.all_leaves([pilot]) else pilot


def check_plays(pilot: Pilot, params: Game | type[Game], label: str) -> None:
    """A pilot that was made for a game also plays that game's variants."""
    if isinstance(game := getattr(pilot, "game", ""), str) and game and not params.is_a(game):
        raise InputError(f"{label} was made for the game {game}, and cannot play {params.name}")


def period_of(pilot: Pilot) -> int:
    """The ticks between a pilot's decisions."""
    return check_count("a pilot's period", getattr(pilot, "period", 1), MAX_PERIOD)


def when_due(action: Array, period: int, state: Any, seat: int) -> Array:
    """`action` on a tick of decision, and else the seat's last one."""
    if period == 1:
        return action
    return jnp.where(state.tick % period == 0, action, state.last_action(seat))


def ask_one(
    pilot: Pilot, key: Array, state: Any, seat: int, params: Game, memory: Any = ()
) -> tuple[Array, Any]:
    """The pilot's action and memory in one match. Between its decisions, both stay."""
    period = period_of(pilot)
    with unchanged(pilot, is_traced(state)):
        if has_memory(pilot):
            action, new = split_memory(pilot(key, state, seat, params, memory), memory)
            memory = new if period == 1 else select(state.tick % period == 0, new, memory)
        else:
            action = pilot(key, state, seat, params)
    return when_due(params.as_actions(action, (), "a pilot's action"), period, state, seat), memory


def ask(
    pilot: Pilot, keys: Array, states: Any, seat: int, params: Game, memory: Any = ()
) -> tuple[Array, Any]:
    """`ask_one` for n matches. Each has one key, which lasts for all its ticks."""
    if hasattr(pilot, "ask_batch"):
        return pilot.ask_batch(keys, states, seat, params, memory)

    def one(key: Array, state: Any, params: Game, memory: Any) -> tuple[Array, Any]:
        key = counted_on(key, len(params.teams) * state.tick + seat)
        action, memory = ask_one(pilot, key, state, seat, params, memory)
        return one_loop(lambda: action)(), memory

    def decide() -> tuple[Array, Any]:
        return jax.vmap(one, (0, 0, params_axes(params), 0))(keys, states, params, memory)

    period = period_of(pilot)
    if period == 1:
        return decide()
    due = states.playing & (states.tick % period == 0)
    # One condition for the whole batch, so that a network really is skipped between decisions.
    return lax.cond(due.any(), decide, lambda: (states.last_action(seat), memory))
