"""The bundled scripted pilots. Each flies the mirror image from the other seat."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.game.observation import mirror_action
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import Action, State, target_side
from rktbtl_jax.pilots.dodging import is_threatened, roam
from rktbtl_jax.pilots.landing import land
from rktbtl_jax.pilots.pilot import Script
from rktbtl_jax.pilots.pouncing import is_in_reach, pounce
from rktbtl_jax.pilots.ramming import ram

_STIR = np.uint32(0x9E3779B1)  # a prime near 2^32 divided by the golden ratio
_RESERVE = 0.35  # of a tank: enough to cross the arena and land


def idle(key: Array, state: State, seat: int, params: Params) -> Array:
    """Never lights a booster."""
    return jnp.int32(Action.OFF)


def random(key: Array, state: State, seat: int, params: Params) -> Array:
    """Picks any of the four actions, anew on each tick."""
    # The key's own bits, stirred: `jax.random` would take as long as the tick itself.
    words = jax.random.key_data(key)
    bits = words[0] * _STIR + words[-1]
    for _ in range(3):
        bits = (bits ^ bits >> 16) * _STIR
    return mirror_action((bits >> 30).astype(jnp.int32), seat)


def lander(key: Array, state: State, seat: int, params: Params) -> Array:
    """Flies to its target, lands and waits."""
    return land(
        target_side(seat), state.rockets[seat], state.rockets[1 - seat], state.arena, params
    )


def camper(key: Array, state: State, seat: int, params: Params) -> Array:
    """Holds its own pad, which is the other's target, and goes to win once the other is dead."""
    rocket, opponent = state.rockets[seat], state.rockets[1 - seat]
    side = jnp.where(opponent.alive, -target_side(seat), target_side(seat))
    return land(side, rocket, opponent, state.arena, params)


def hunter(key: Array, state: State, seat: int, params: Params) -> Array:
    """Rams until the other is dead, then lands."""
    rocket, opponent = state.rockets[seat], state.rockets[1 - seat]
    return jnp.where(
        opponent.alive, ram(rocket, opponent, params), lander(key, state, seat, params)
    )


def dodger(key: Array, state: State, seat: int, params: Params) -> Array:
    """Keeps its distance while it has fuel to spare, then parks and hops out of harm's way."""
    rocket, opponent = state.rockets[seat], state.rockets[1 - seat]
    spare = rocket.fuel / params.fuel - _RESERVE
    roams = (opponent.alive & (spare > _RESERVE)) | (
        is_threatened(rocket, opponent, params) & (spare > 0)
    )
    nearest = jnp.where(target_side(seat) * rocket.x < 0, -1, 1) * target_side(seat)
    side = jnp.where(opponent.alive, nearest, target_side(seat))
    landing = land(side, rocket, opponent, state.arena, params)
    return jnp.where(roams, roam(rocket, opponent, params), landing)


def ambusher(key: Array, state: State, seat: int, params: Params) -> Array:
    """Lies in wait on the other's target, and springs at it nose first when it comes near."""
    rocket, opponent = state.rockets[seat], state.rockets[1 - seat]
    springs = is_in_reach(rocket, opponent, params) & (rocket.fuel > _RESERVE * params.fuel)
    return jnp.where(springs, pounce(rocket, opponent, params), camper(key, state, seat, params))


SCRIPTED: Mapping[str, Script] = {
    fly.__name__: Script(fly) for fly in (idle, random, lander, camper, hunter, dodger, ambusher)
}
