"""What a pilot is, and how a whole batch asks one for its actions."""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.game.batch import check_count, counted_on, params_axes
from rktbtl_jax.game.omission import unless_omitted
from rktbtl_jax.game.params import Params, params_for
from rktbtl_jax.game.state import SEATS, State, check_seat
from rktbtl_jax.game.step import check_actions
from rktbtl_jax.importing import ByIdentity
from rktbtl_jax.physics.fusion import one_loop

Pilot = Callable[[Array, State, int, Params], Array]

MAX_PERIOD = 1000


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False, repr=False)
class Script(ByIdentity):
    """A plain function as a pytree without leaves, so that it can be an argument under `jit`."""

    fly: Pilot

    @property
    def period(self) -> int:
        return period_of(self.fly)

    def __call__(self, key: Array, state: State, seat: int, params: Params | None = None) -> Array:
        action = self.fly(key, state, check_seat(seat), params_for((), params))
        action = when_due(check_actions(action, (), "a pilot's action"), self.period, state, seat)
        return unless_omitted(action, state, params)

    def __repr__(self) -> str:
        return f"<pilot {getattr(self.fly, '__name__', self.fly)}>"


def as_pytree(pilot: Pilot) -> Pilot:
    return Script(pilot) if jax.tree_util.all_leaves([pilot]) else pilot


def period_of(pilot: Pilot) -> int:
    """The ticks between a pilot's decisions."""
    return check_count("a pilot's period", getattr(pilot, "period", 1), MAX_PERIOD)


def when_due(action: Array, period: int, state: State, seat: int) -> Array:
    """`action` on a tick of decision, and else the rocket's last one."""
    if period == 1:
        return action
    return jnp.where(state.tick % period == 0, action, state.rockets[seat].action)


def ask_one(pilot: Pilot, key: Array, state: State, seat: int, params: Params) -> Array:
    """The pilot's action in one match, or its last if no decision is due."""
    action = check_actions(pilot(key, state, seat, params), (), "a pilot's action")
    return when_due(action, period_of(pilot), state, seat)


def ask(pilot: Pilot, keys: Array, states: State, seat: int, params: Params) -> Array:
    """int32[n]: `ask_one` for n matches. Each has one key, which lasts for all its ticks."""
    if hasattr(pilot, "ask_batch"):
        return pilot.ask_batch(keys, states, seat, params)

    @one_loop
    def one(key: Array, state: State, params: Params) -> Array:
        return ask_one(pilot, counted_on(key, len(SEATS) * state.tick + seat), state, seat, params)

    def decide() -> Array:
        return jax.vmap(one, (0, 0, params_axes(params)))(keys, states, params)

    period = period_of(pilot)
    if period == 1:
        return decide()
    due = states.playing & (states.tick % period == 0)
    # One condition for the whole batch, so that a network really is skipped between decisions.
    return lax.cond(due.any(), decide, lambda: states.rockets[seat].action)
