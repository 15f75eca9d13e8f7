"""What a pilot is, and how a whole batch asks one for its actions."""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.game.batch import check_count, params_axes
from rktbtl_jax.game.params import Params, params_for
from rktbtl_jax.game.state import State, check_seat
from rktbtl_jax.game.step import check_actions

Pilot = Callable[[Array, State, int, Params], Array]

MAX_PERIOD = 1000


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False, repr=False)
class Script:
    """A plain function as a pytree without leaves, so that it can be an argument under `jit`."""

    fly: Pilot

    @property
    def period(self) -> int:
        return period_of(self.fly)

    def __call__(self, key: Array, state: State, seat: int, params: Params | None = None) -> Array:
        action = self.fly(key, state, check_seat(seat), params_for((), params))
        return when_due(check_actions(action, (), "a pilot's action"), self.period, state, seat)

    # By identity, so that any callable will do, hashable or not.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Script) and self.fly is other.fly

    def __hash__(self) -> int:
        return id(self.fly)

    def __repr__(self) -> str:
        return f"<pilot {getattr(self.fly, '__name__', self.fly)}>"


def period_of(pilot: Pilot) -> int:
    """The ticks between a pilot's decisions."""
    return check_count("a pilot's period", getattr(pilot, "period", 1), MAX_PERIOD)


def when_due(action: Array, period: int, state: State, seat: int) -> Array:
    """`action` on a tick of decision, and else the rocket's last one."""
    if period == 1:
        return action
    return jnp.where(state.tick % period == 0, action, state.rockets[seat].action)


def ask(pilot: Pilot, key: Array, states: State, seat: int, params: Params) -> Array:
    """int32[n]: the pilot's action in each of n matches, or its last where no decision is due."""
    matches, period = len(states.tick), period_of(pilot)

    def decide() -> Array:
        each = jax.vmap(lambda k, s, p: pilot(k, s, seat, p), (0, 0, params_axes(params)))
        actions = each(jax.random.split(key, matches), states, params)
        return check_actions(actions, (matches,), "a pilot's actions")

    if period == 1:
        return decide()
    last, due = states.rockets[seat].action, states.playing & (states.tick % period == 0)
    # One condition for the whole batch, so that a network really is skipped between decisions.
    return lax.cond(due.any(), lambda: when_due(decide(), period, states, seat), lambda: last)
