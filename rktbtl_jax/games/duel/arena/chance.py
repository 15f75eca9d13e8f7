"""Random numbers from a match's own key, by scalar arithmetic alone, so that a tick can fuse."""

import enum
import itertools
from collections.abc import Iterator

import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.params import Physics

Uniforms = Iterator[Array]

_GOLDEN = 0x9E3779B9
_MOST_TICKS = 1e9  # so that a tick and a wait add up to an int32


class Purpose(enum.IntEnum):
    """Each has its own stream, so one feature does not change what another draws."""

    KINDS = 1
    PLACES = 2
    WIND = 3
    JAR_SPOT = 4
    JAR = 5
    TRANSIENT_PAIR = 6
    TRANSIENT_CENTRE = 7


def uniforms_for(purpose: Purpose, scene: Scene, occasion: Array | int) -> Uniforms:
    """Endless uniform numbers from 0 to 1, with the shape of `occasion`."""
    first, second = scene.key_words
    seed = _stirred(
        _stirred(first + _word(purpose * _GOLDEN)) + jnp.asarray(occasion).astype(np.uint32)
    )
    for index in itertools.count():
        bits = _stirred((seed + _word(index * _GOLDEN)) ^ second)
        yield (bits >> 8).astype(jnp.int32).astype(jnp.float32) * 2.0**-24


def between(uniforms: Uniforms, low: Array | float, high: Array | float) -> Array:
    return low + next(uniforms) * (high - low)


def ticks_in(seconds: Array, params: Physics) -> Array:
    return jnp.round(jnp.clip(seconds / params.dt, 1, _MOST_TICKS)).astype(jnp.int32)


def _word(value: int) -> np.uint32:
    return np.uint32(value % 2**32)


def _stirred(bits: Array) -> Array:
    """Every bit in flips about half of those out. The multipliers are Chris Wellons's lowbias32."""
    bits = (bits ^ bits >> 16) * _word(0x7FEB352D)
    bits = (bits ^ bits >> 15) * _word(0x846CA68B)
    return bits ^ bits >> 16
