"""Springing nose first at an opponent that comes near."""

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.pilots.attitude import turn_to
from rktbtl_jax.games.duel.pilots.avoiding import passes_within
from rktbtl_jax.games.duel.pilots.course import Cockpit
from rktbtl_jax.games.duel.rocket import Action
from rktbtl_jax.physics.body import up_axis
from rktbtl_jax.physics.vector import Vec, clamp

# Found by a search for wins against `lander` and `hunter`.
_REACH = 4.0  # body heights
_LOWEST, _LOWEST_SLOPE = -0.3, -0.15  # body heights, and metres for each metre to the side
_STRIKE = 3.3  # times the crush speed
_RESPONSE = 0.5  # of the handling's lag: the time in which it means to reach the wanted velocity
_MAX_TILT, _LEAST_LIFT = 1.0, 0.85  # radians, and times gravity
_AIMED = 0.25  # radians


def is_in_reach(cockpit: Cockpit) -> Array:
    """Return whether the opponent is near, hardly any lower, in the open, with room beyond it."""
    rocket, opponent, handling, params, scene = cockpit
    offset = Vec(opponent.x - rocket.x, opponent.y - rocket.y)
    is_exposed = opponent.alive
    if scene and scene.obstacles:
        beyond = offset + offset.unit() * handling.frame.size
        position, gap = Vec(rocket.x, rocket.y), handling.frame.reach / 2
        is_exposed &= ~passes_within(position, beyond, scene.pieces(), gap)
    return (
        is_exposed
        & (offset.length() < _REACH * handling.frame.size)
        & (offset.y > _LOWEST * handling.frame.size + _LOWEST_SLOPE * abs(offset.x))
        & (opponent.y < params.arena_height - 4 * handling.frame.size)
        & (abs(opponent.x) < params.arena_half_width - 2 * handling.frame.size)
    )


def pounce(cockpit: Cockpit) -> Array:
    """Hold a collision course: match the opponent's velocity, and add a strike along the sight."""
    rocket, opponent, handling, params, _ = cockpit
    offset = Vec(opponent.x - rocket.x, opponent.y - rocket.y)
    strike = offset * (_STRIKE * params.crush_speed / offset.length())
    lacking = strike + Vec(opponent.vx - rocket.vx, opponent.vy - rocket.vy)
    push = lacking * (1 / (_RESPONSE * handling.lag)) + Vec.of(0, handling.gravity)
    tilt = clamp(-push.x / jnp.maximum(push.y, _LEAST_LIFT * handling.gravity), _MAX_TILT)
    turn = turn_to(tilt, rocket, params, authority=handling.frame.authority)
    burns = push.dot(up_axis(rocket.theta)) > handling.boost / 2
    miss = abs(tilt - rocket.theta) + abs(rocket.omega) / 4
    return jnp.where(
        burns & ((turn == Action.OFF.value) | (miss < _AIMED)), Action.BOTH.value, turn
    )
