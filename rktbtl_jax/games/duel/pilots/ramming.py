"""Driving a nose into the opponent's engine half."""

import jax.numpy as jnp

from rktbtl_jax.games.duel.pilots.attitude import turn_to
from rktbtl_jax.games.duel.pilots.course import Cockpit, Course
from rktbtl_jax.games.duel.pilots.flying import (
    approach_speed,
    climb_toward,
    short_of_the_walls,
    velocity_toward,
)
from rktbtl_jax.games.duel.pilots.landing import around_the_pads
from rktbtl_jax.physics.vector import TINY, Vec
from rktbtl_jax.util.trees import select

# Aim to close at this many times the crush speed.
_RAM = 2.0
# The tilt at which a nose leads the rest of the hull into a standing rocket.
_LUNGE = 0.3
# An opponent past this tilt counts as out of control.
_WILD_TILT = 1.0


def ram(cockpit: Cockpit) -> Course:
    """Joust: fly through the opponent one body lower, so that nose meets engine."""
    rocket, opponent, handling, params, _ = cockpit
    way, gap = jnp.sign(opponent.x - rocket.x), abs(opponent.x - rocket.x)
    closing = jnp.maximum(way * (rocket.vx - opponent.vx), 0)
    has_run_up = closing**2 + 2 * handling.sideways * gap > params.crush_speed**2
    ram_speed = _RAM * params.crush_speed
    vx = opponent.vx + jnp.where(has_run_up, way, -way) * ram_speed
    vy = opponent.vy + climb_toward(opponent.y - handling.frame.size, rocket, handling)

    # Never faster than it can stop short of a wall, or above the decks.
    lowest = handling.frame.standing_y + params.hull_radius
    floor = approach_speed(lowest - rocket.y, 2 * handling.vertical, handling.lag / 3)
    wanted = Vec(short_of_the_walls(vx, rocket, handling, params), jnp.maximum(vy, floor))

    # To follow a rocket that is out of control is to share its end: wait in the middle instead.
    middle = Vec.of(0, (params.deck_y + params.arena_height) / 2)
    is_wild = (abs(opponent.theta) > _WILD_TILT) | (abs(opponent.vx) > 2 * ram_speed)
    wanted = select(is_wild, velocity_toward(middle, rocket, handling), wanted)
    under = Vec(opponent.x, jnp.maximum(opponent.y - handling.frame.size, lowest))
    wanted = around_the_pads(wanted, rocket, handling, params)
    joust = Course.toward(select(is_wild, middle, under), wanted, cockpit)

    # With no room under the opponent, lean at the last moment, so that the nose strikes first.
    no_room = (opponent.y - handling.frame.size < lowest) & (rocket.y > params.deck_y)
    time_to_lean = 2 * jnp.sqrt(_LUNGE / (handling.frame.authority[0] + TINY))
    lunges = no_room & (closing > params.crush_speed) & (gap < closing * time_to_lean)
    lunge = turn_to(-way * _LUNGE, rocket, params, authority=handling.frame.authority)
    return joust.unless(lunges, lunge)
