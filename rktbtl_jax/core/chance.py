"""Random numbers from a match's own key, by scalar arithmetic alone, so that a tick can fuse."""

import itertools
from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from rktbtl_jax.speed.fusion import stored

Uniforms = Iterator[Array]

_GOLDEN = 0x9E3779B9


def uniforms_from(
    key_words: Sequence[Array], occasion: Array | int, stream: int = 0, skip: int = 0
) -> Uniforms:
    """Endless uniform numbers from 0 to 1, from two uint32 and with the shape of `occasion`."""
    first, second = key_words
    seed = _stirred(
        _stirred(first + _word(stream * _GOLDEN)) + jnp.asarray(occasion).astype(np.uint32)
    )
    for index in itertools.count(skip):
        bits = _stirred((seed + _word(index * _GOLDEN)) ^ second)
        yield (bits >> 8).astype(jnp.int32).astype(jnp.float32) * 2.0**-24


def normals_from(
    key_words: Sequence[Array], occasion: Array | int, stream: int = 0
) -> Iterator[Array]:
    """The same, from the standard normal distribution."""
    for uniform in uniforms_from(key_words, occasion, stream):
        # Half a step up, so that neither end is reached.
        yield 2**0.5 * lax.erf_inv(2 * uniform - 1 + 2.0**-24)


def derived_words(key_words: Sequence[Array], occasion: Array, stream: int) -> tuple[Array, Array]:
    """Return the two words of another key for each occasion and stream. `fold_in` costs more."""
    first = _stirred(key_words[0] + occasion.astype(np.uint32))
    second = _stirred((key_words[1] + _word(stream * _GOLDEN)) ^ first)
    return _stirred(first + second), second


def uniform_from(key: Array, occasion: Array | int = 0) -> Array:
    """Return a uniform number for each key and occasion, more cheaply than `jax.random` does."""
    words = jax.random.key_data(key)
    return next(uniforms_from((words[..., 0], words[..., -1]), occasion))


def some_uniforms(key: Array, count: int) -> list[Array]:
    """Return that many uniform numbers for a key, more cheaply than `jax.random` does."""
    words = jax.random.key_data(key)
    return stored(list(itertools.islice(uniforms_from((words[0], words[-1]), 0), count)))


def between(uniforms: Uniforms, low: Array | float, high: Array | float) -> Array:
    return low + next(uniforms) * (high - low)


def _word(value: int) -> np.uint32:
    return np.uint32(value % 2**32)


def _stirred(bits: Array) -> Array:
    """Every bit in flips about half of those out. The multipliers are Chris Wellons's lowbias32."""
    bits = (bits ^ bits >> 16) * _word(0x7FEB352D)
    bits = (bits ^ bits >> 15) * _word(0x846CA68B)
    return bits ^ bits >> 16
