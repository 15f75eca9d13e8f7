"""Batches of matches, with one set of parameters for all or one for each."""

from collections.abc import Callable
from numbers import Integral

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import State

Start = Callable[[Array, Params], State]

MAX_MATCHES = 2**26


def check_count(name: str, value: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= value <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}")
    return int(value)


def params_axes(params: Params) -> Params:
    """The `in_axes` that map each match to its own parameters, where it has any."""
    return jax.tree.map(lambda leaf: 0 if jnp.ndim(leaf) else None, params)


def start_batch(start: Start, key: Array, matches: int, params: Params) -> State:
    return jax.vmap(start, (0, params_axes(params)))(jax.random.split(key, matches), params)
