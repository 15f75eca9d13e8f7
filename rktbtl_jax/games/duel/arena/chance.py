"""What an arena draws from the key of its match."""

import enum

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.chance import Uniforms, uniforms_from
from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.params import Physics

_MOST_TICKS = 1e9  # so that a tick and a wait add up to an int32


class Purpose(enum.IntEnum):
    """The uses of an arena's key.

    Each has its own stream, so no feature changes another's draws.
    """

    KINDS = 1
    PLACES = 2
    WIND = 3
    JAR_SPOT = 4
    JAR = 5
    TRANSIENT_PAIR = 6
    TRANSIENT_CENTRE = 7


def uniforms_for(purpose: Purpose, scene: Scene, occasion: Array | int) -> Uniforms:
    return uniforms_from(scene.key_words, occasion, purpose)


def ticks_in(seconds: Array, params: Physics) -> Array:
    return jnp.round(jnp.clip(seconds / params.dt, 1, _MOST_TICKS)).astype(jnp.int32)
