"""The rewards, by name."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.errors import InputError, unknown_name
from rktbtl_jax.game.state import State


class Reward(NamedTuple):
    """Two functions of a state and a seat."""

    pay: Callable[[State, int], Array]  # float32, for the step that led to this state
    lasts: Callable[[State, int], Array]  # whether the seat's episode goes on


def _win(state: State, seat: int) -> Array:
    return state.won_by(seat).astype(jnp.float32)


def _margin(state: State, seat: int) -> Array:
    return _win(state, seat) - _win(state, 1 - seat)


def _to_the_end(state: State, seat: int) -> Array:
    """A dead pilot has lost only once the other has landed, so it must wait for that."""
    return state.playing


REWARDS: Mapping[str, Reward] = {
    "win": Reward(_win, State.flying),
    "zero_sum": Reward(_margin, _to_the_end),
}


def reward_named(name: str) -> Reward:
    if not isinstance(name, str) or name not in REWARDS:
        raise InputError(unknown_name("reward", str(name), REWARDS))
    return REWARDS[name]
