"""Flying at a wanted velocity, with gains that follow from the physics."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.airframe import Airframe
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.pilots.attitude import turn_to
from rktbtl_jax.games.duel.rocket import Action, Rocket
from rktbtl_jax.games.duel.state import State
from rktbtl_jax.physics.vector import Vec, clamp, wrap
from rktbtl_jax.util.trees import select

_MAX_TILT = 0.5
# Past this tilt, both boosters throw a rocket sideways more than they lift it.
_MAX_LIFTING_TILT = 1.0
# Plans count on this share of an acceleration, and leave the rest for corrections.
_PLANNED = 0.5
# Keeps the gains finite for a rocket that cannot fly at all.
_LEAST = 1e-3
_AHEAD = 0.5  # lags
_SLACK, _MOST_SLACK = 0.1, 0.2  # radians for each m/s that it lacks, and at most


class Handling(NamedTuple):
    """How a rocket or a craft flies."""

    gravity: Array
    boost: Array  # the acceleration from both boosters
    lag: Array  # about the time that it takes to lean fully over, without climbing
    sideways: Array  # the sideways acceleration to plan on
    vertical: Array  # the vertical acceleration to plan on, up or down
    frame: Airframe

    @staticmethod
    def of(state: State, seat: int, params: Physics) -> "Handling":
        frame, gravity = Airframe.of(state, seat, params), jnp.maximum(params.gravity, _LEAST)
        boost, (left, right) = jnp.maximum(frame.boost, _LEAST), frame.authority
        # A booster that turns also lifts. This much authority comes with just a hover's lift.
        level_authority = select(left < right, left, right) * jnp.minimum(2 * gravity / boost, 1)
        return Handling(
            gravity=gravity,
            boost=boost,
            lag=1.5 / jnp.sqrt(jnp.maximum(level_authority, _LEAST)) + 2 * params.dt,
            sideways=_PLANNED * gravity * _MAX_TILT,
            vertical=_PLANNED * jnp.clip(boost - gravity, _LEAST, gravity),
            frame=frame,
        )


def approach_speed(distance: Array, braking: Array, lag: Array) -> Array:
    """Return the signed speed from which a stop takes `distance`, if braking begins after `lag`."""
    coasted = braking * lag
    return jnp.sign(distance) * (jnp.sqrt(coasted**2 + 2 * braking * abs(distance)) - coasted)


def climb_toward(height: Array, rocket: Rocket, handling: Handling) -> Array:
    """Return the vertical speed that comes to rest at `height`. Lift answers sooner than a lean."""
    return approach_speed(height - rocket.y, handling.vertical, handling.lag / 3)


def short_of_the_walls(vx: Array, rocket: Rocket, handling: Handling, params: Physics) -> Array:
    """Return `vx`, but never faster than it can stop short of a wall."""
    wall = params.arena_half_width - handling.frame.size
    to_left, to_right = (
        approach_speed(x - rocket.x, 2 * handling.sideways, handling.lag / 2) for x in (-wall, wall)
    )
    return jnp.clip(vx, to_left, to_right)


def velocity_toward(goal: Vec, rocket: Rocket, handling: Handling) -> Vec:
    """Return the velocity that comes to rest at `goal`."""
    # Twice the lag of the loop inside this one, so that the two do not ring.
    sideways = approach_speed(goal.x - rocket.x, handling.sideways, 2 * handling.lag)
    return Vec(sideways, climb_toward(goal.y, rocket, handling))


def fly_at(wanted: Vec, rocket: Rocket, handling: Handling, params: Physics) -> Array:
    """Return the action that leans for `wanted.x` and, when no turn is needed, lifts for
    `wanted.y`.
    """
    tilt = clamp((rocket.vx - wanted.x) / (handling.lag * handling.gravity), _MAX_TILT)
    # Any faster, and the turning boosters would lift more than the rocket weighs.
    max_spin = jnp.sqrt(abs(wrap(tilt - rocket.theta))) / handling.lag
    turn = turn_to(tilt, rocket, params, max_spin, handling.frame.authority)
    sinking = rocket.vy + handling.boost * params.dt / 2 < wanted.y
    lift = sinking & (abs(rocket.theta) < _MAX_LIFTING_TILT)
    is_free = turn == Action.OFF.value
    if params.craft:
        # Its turns may give no lift, so fine ones must wait while it sinks.
        miss = tilt - rocket.theta - rocket.omega * (_AHEAD * handling.lag)
        is_free |= abs(miss) < jnp.minimum(_SLACK * (wanted.y - rocket.vy), _MOST_SLACK)
    return jnp.where(lift & is_free, Action.BOTH.value, turn)
