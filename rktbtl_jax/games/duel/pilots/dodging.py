"""Keeping out of the opponent's way."""

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.pilots.course import Cockpit, Course
from rktbtl_jax.games.duel.pilots.landing import fly_to
from rktbtl_jax.games.duel.rocket import Rocket
from rktbtl_jax.physics.vector import TINY, Vec
from rktbtl_jax.util.trees import select

_WARNING = 1.5  # seconds ahead that it looks
_BERTH = 2.5  # body heights by which it wants to be missed
_SIDESTEP = 5.0  # body heights


def passing_offset(rocket: Rocket, opponent: Rocket) -> Vec:
    """Return the offset from the opponent when the two will be nearest, if both coast a moment."""
    offset = Vec(rocket.x - opponent.x, rocket.y - opponent.y)
    velocity = Vec(rocket.vx - opponent.vx, rocket.vy - opponent.vy)
    seconds = -offset.dot(velocity) / (velocity.squared_length() + TINY)
    return offset + velocity * jnp.clip(seconds, 0, _WARNING)


def is_threatened(cockpit: Cockpit) -> Array:
    rocket, opponent, handling = cockpit[:3]
    return opponent.alive & (
        passing_offset(rocket, opponent).length() < _BERTH * handling.frame.size
    )


def roam(cockpit: Cockpit) -> Course:
    """Step aside from a threat, and else keep to the far side of the arena."""
    rocket, opponent, handling, params, _ = cockpit
    offset = passing_offset(rocket, opponent)
    aside = Vec(rocket.x, rocket.y) + offset * (_SIDESTEP * handling.frame.size / offset.length())
    far_side = Vec(-jnp.sign(opponent.x) * params.pad_x / 2, params.start_y - opponent.y / 2)
    goal = select(is_threatened(cockpit), aside, far_side)

    margin = 2 * handling.frame.size
    wall, ceiling = params.arena_half_width - margin, params.arena_height - margin
    goal = Vec(
        jnp.clip(goal.x, -wall, wall), jnp.clip(goal.y, handling.frame.standing_y + margin, ceiling)
    )
    return fly_to(goal, cockpit)
