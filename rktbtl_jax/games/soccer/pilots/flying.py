"""Turning, flying to a place, and ramming the ball."""

import math

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.soccer.params import Physics
from rktbtl_jax.games.soccer.pilots.cockpit import Cockpit
from rktbtl_jax.games.soccer.state import Action, Moving
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.util.trees import select


def turn_to(wanted: Vec, cockpit: Cockpit) -> Array:
    """Return the buttons that turn toward a unit vector, for as long as that brings it nearer."""
    error = wanted.seen_along(cockpit.ahead)
    is_off = (abs(error.y) > cockpit.params.turn_rate * cockpit.params.dt / 2) | (error.x < 0)
    return is_off * jnp.where(error.y > 0, Action.LEFT.value, Action.RIGHT.value)


def match_velocity(wanted: Vec, cockpit: Cockpit) -> Array:
    change, params = wanted - cockpit.ship.velocity, cockpit.params
    thrusts = (change.unit().dot(cockpit.ahead) > 0.8) & (
        change.length() > params.thrust * params.dt
    )
    return turn_to(change.unit(), cockpit) + thrusts * Action.THRUST.value


def velocity_to(place: Vec, drift: Vec, cockpit: Cockpit) -> Vec:
    """Return the fastest from which the ship can still turn round and stop at a drifting place."""
    params, way = cockpit.params, place - cockpit.ship.position
    turn = 0.7 * math.pi / params.turn_rate
    speed = params.thrust * (jnp.sqrt(turn**2 + 2 * way.length() / params.thrust) - turn)
    return drift + way.unit() * speed


def ball_ahead(ship: Moving, cockpit: Cockpit) -> Moving:
    """Return the ball, part of the way to where this ship would meet it."""
    distance = (cockpit.ball.position - ship.position).length()
    return cockpit.ball_after(0.3 * jnp.sqrt(distance / cockpit.params.thrust))


def get_behind(ball: Moving, push: Vec, distance: Array, cockpit: Cockpit) -> Vec:
    """Return the velocity toward a place to push the ball from, by a way that goes round it."""
    own = (cockpit.ship.position - ball.position).seen_along(push)
    wide = jnp.where(own.y > 0, 1, -1) * 2.2 * cockpit.contact
    place = Vec(-distance, jnp.where(own.x > -cockpit.contact / 2, wide, 0)).rotated(push)
    place = cockpit.on_the_pitch(ball.position + place, cockpit.params.ship_radius)
    return velocity_to(place, ball.velocity, cockpit)


def ram_speed(params: Physics) -> Array:
    """Return what a short run-up gives."""
    return jnp.sqrt(6 * params.thrust * (params.ship_radius + params.ball_radius))


def ram_kick(params: Physics) -> Array:
    """Return the speed that a ram gives the ball."""
    return 2 * ram_speed(params) * params.ship_mass / (params.ship_mass + params.ball_mass)


def ram(cockpit: Cockpit) -> Array:
    """Get behind the ball, and then fly through it."""
    ship, params = cockpit.ship, cockpit.params
    ball = ball_ahead(ship, cockpit)
    push = cockpit.best_push(ball, ram_kick(params))
    way = cockpit.ball.position - push * (0.8 * cockpit.contact) - ship.position
    # At a wall there is no room behind the ball, and any hit frees it.
    behind = ball.position - push * (2 * cockpit.contact)
    has_no_room = (
        behind - cockpit.on_the_pitch(behind, params.ship_radius)
    ).length() > cockpit.contact / 2
    is_lined_up = (cockpit.ball.position - ship.position).unit().dot(push) > 0.7
    way = select(has_no_room, cockpit.ball.position - ship.position, way)
    speed = jnp.sqrt(ram_speed(params) ** 2 + params.thrust * way.length())
    charge = ball.velocity + way.unit() * speed
    detour = get_behind(ball, push, 2.5 * cockpit.contact, cockpit)
    return match_velocity(select(is_lined_up | has_no_room, charge, detour), cockpit)
