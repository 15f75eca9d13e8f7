"""Rewards: functions `(before, after, seat, params) -> number`, for one decision in one match."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.game.batch import params_axes
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.start import reset
from rktbtl_jax.game.state import SEATS, State
from rktbtl_jax.importing import MODULE_AND_FUNCTION, ByIdentity, import_function
from rktbtl_jax.shaping import shaping

Pay = Callable[[State, State, int, Params], Array]
RewardSource = str | Pay


def win(before: State, after: State, seat: int, params: Params) -> Array:
    """The game's true reward: 1 as the match is won, and 0 for everything else."""
    return (before.playing & after.won_by(seat)).astype(jnp.float32)


def zero_sum(before: State, after: State, seat: int, params: Params) -> Array:
    """1 for a win, and -1 when the other wins."""
    return win(before, after, seat, params) - win(before, after, 1 - seat, params)


def shaped(before: State, after: State, seat: int, params: Params) -> Array:
    """1 for a win, and credit for progress toward one."""
    return win(before, after, seat, params) + shaping(before, after, seat, params)


REWARDS: Mapping[str, Pay] = {"win": win, "zero_sum": zero_sum, "shaped": shaped}


@dataclass(frozen=True, eq=False)
class Reward(ByIdentity):
    """A reward function, and the episodes that it is paid in."""

    pay: Pay

    @property
    def is_sparse(self) -> bool:
        """Whether it pays only as a match ends."""
        return self.pay is win or self.pay is zero_sum

    def lasts(self, state: State, seat: int) -> Array:
        """Whether the seat's episode goes on."""
        # A dead pilot is charged only once the other has landed, so it must wait for that.
        return state.playing if self.pay is zero_sum else state.flying(seat)

    def paid(self, before: State, after: State, seat: int, params: Params) -> Array:
        """float32[n]: for n matches. Nothing is paid after an episode's end."""

        def one(before: State, after: State, params: Params) -> Array:
            amount = _checked(self.pay(before, after, seat, params))
            return amount if self.is_sparse else jnp.where(self.lasts(before, seat), amount, 0)

        return jax.vmap(one, (0, 0, params_axes(params)))(before, after, params)


def load_reward(source: RewardSource) -> Reward:
    """From a bundled name, `module:function` or a function."""
    if callable(source):
        return Reward(source)
    if not isinstance(source, str):
        raise InputTypeError(f"a reward is a name or a function, not {source!r}")
    if MODULE_AND_FUNCTION.fullmatch(source):
        duty = "pay as reward(before, after, seat, params)"
        return Reward(import_function(source, "reward", duty, _try_paying))
    if source not in REWARDS:
        raise InputError(unknown_name("reward", source, REWARDS))
    return Reward(REWARDS[source])


def _checked(amount: Array) -> Array:
    if not isinstance(amount, (Array, np.ndarray, np.generic, int, float)) or jnp.ndim(amount):
        found = f"shape {amount.shape}" if hasattr(amount, "shape") else repr(amount)
        raise InputError(f"a reward must be one number, for one seat of one match, not {found}")
    return jnp.asarray(amount, jnp.float32)


def _try_paying(pay: Pay, params: Params) -> None:
    def for_each_seat(state: State, params: Params) -> list[Array]:
        return [_checked(pay(state, state, seat, params)) for seat in SEATS]

    jax.eval_shape(for_each_seat, jax.eval_shape(reset, jax.random.key(0), params), params)
