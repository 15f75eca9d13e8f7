"""A league's random draws. They follow from each match's own seed, whichever device plays it."""

import enum

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.batch import key_from
from rktbtl_jax.core.chance import Uniforms, derived_words, uniforms_from

Seeds = tuple[Array, Array]  # two uint32 for each match


class Stream(enum.IntEnum):
    """The unrelated uses of a match's seed."""

    TRUE_START = enum.auto()
    AIDED_START = enum.auto()
    EPISODE = enum.auto()  # its randomised parameters and its truce
    PILOTS = enum.auto()
    NOISE = enum.auto()
    FEINT = enum.auto()
    SKIP = enum.auto()
    SEAT_0 = enum.auto()  # for that seat's actions; the other seats follow


def seeds_for(key: Array, places: Array) -> Seeds:
    """Return the seeds of the matches at these places in the whole batch."""
    words = jax.random.key_data(jax.vmap(jax.random.fold_in, (None, 0))(key, places))
    return words[:, 0], words[:, -1]


def keys_for(seeds: Seeds, occasion: Array, stream: int) -> Array:
    """Return a key for each match. `occasion` counts the decisions or the rounds."""
    return key_from(jnp.stack(derived_words(seeds, occasion, int(stream)), -1))


def uniforms_for(seeds: Seeds, occasion: Array, stream: int) -> Uniforms:
    """Return endless uniform numbers, with one for each match at a time."""
    return uniforms_from(seeds, occasion, int(stream))
