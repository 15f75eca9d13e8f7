"""Staged shots. The numbers are fixed here, so that the tests do not follow tuned defaults."""

import jax
import jax.numpy as jnp
import numpy as np

import rktbtl_jax as rk
from rktbtl_jax.games.duel.arena.weapons import Missile
from tests.games.duel.arena.arena_helpers import QUIET
from tests.helpers import replay

TICKS, DT = 400, 1 / 60
NOSE = 0.98  # from a rocket's centre of mass
FIRE, SHIELD = rk.Action.FIRE.value, rk.Action.SHIELD.value
_NUMBERS = {"speed": 20, "range": 20, "damage": 0.3, "dent": 7, "ring": 1.3, "magazine": 5}
_NUMBERS |= {"reload": 1, "surge": 3}


def armed(physics=(), **features):
    """`armed`, weightless, and with nothing happening but what is asked for."""
    tables = QUIET | {"missiles": _NUMBERS}
    arena = {name: numbers | features.get(name, {}) for name, numbers in tables.items()}
    return rk.Params(**{"gravity": 0, **dict(physics)}, arena=arena)


def with_missile(state, x, y, vx, vy, damage=0.3, seat=0, slot=0):
    """As if it had been fired long ago."""
    numbers = Missile(True, x, y, vx, vy, x, damage, 10_000, True)
    missile = jax.tree.map(
        lambda value, like: jnp.full(like.shape, value, like.dtype),
        numbers,
        state.arena.missiles[seat][slot],
    )
    missiles = [list(own) for own in state.arena.missiles]
    missiles[seat][slot] = missile
    return state.replace(arena=state.arena._replace(missiles=tuple(map(tuple, missiles))))


def played(state, params, first=(0, 0), then=(0, 0)):
    """The states after each tick, with one pair of actions on the first and another ever after."""
    actions = np.array([first, *[then] * (TICKS - 1)], np.int32)
    return jax.device_get(replay(state, actions, params))


def burst_of(states, seat=0, slot=0):
    """Where, and after how many seconds."""
    missile = states.arena.missiles[seat][slot]
    assert not missile.flies[-1]
    return missile.x[-1], missile.y[-1], missile.ends[-1] * DT


def damage_of(states):
    return [1 - health[-1] for health in states.arena.health]
