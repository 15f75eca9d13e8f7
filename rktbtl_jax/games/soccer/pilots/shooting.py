"""Shots at the ball, straight or off a wall.

A shot off a wall is a straight shot at the ball's mirror image in that wall.
"""

import functools
import operator
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.soccer.params import Physics
from rktbtl_jax.games.soccer.pilots.cockpit import Cockpit
from rktbtl_jax.games.soccer.pilots.flying import match_velocity, turn_to
from rktbtl_jax.games.soccer.state import Action
from rktbtl_jax.physics.discs import time_of_impact
from rktbtl_jax.physics.vector import Vec, clamp
from rktbtl_jax.util.trees import select


class Target(NamedTuple):
    """The ball or an image of it, from the ship."""

    position: Vec
    velocity: Vec
    push: Vec  # the way in which it should go


def shot_kick(params: Physics) -> Array:
    """Return the speed that a shot gives the ball."""
    blast = jnp.sqrt(2 * params.blast_energy / params.ball_mass)
    bounce = 2 * params.bullet_speed * params.bullet_mass / (params.bullet_mass + params.ball_mass)
    return bounce + blast * (params.ball_radius <= params.blast_radius)


def shot_range(params: Physics) -> Array:
    """Return the longest shot that a bullet's flight and the steps of a turn allow."""
    flight = (
        params.bullet_speed * params.bullet_life / (1 + params.friction * params.bullet_life / 2)
    )
    aim = 1.2 * params.ball_radius / (params.turn_rate * params.dt)
    return params.ship_radius + params.ball_radius + jnp.minimum(0.8 * flight, aim)


def shoot_or_fly(velocity: Vec, push: Vec, cockpit: Cockpit) -> Array:
    """Aim while there is a shot and the ship flies about as wanted, and else fly as wanted."""
    params, targets = cockpit.params, _targets(push, cockpit)
    has_a_shot, aim = _aim(targets[-1], params)
    for target in targets[-2::-1]:
        is_open, own = _aim(target, params)
        has_a_shot, aim = has_a_shot | is_open, select(is_open, own, aim)
    needed = velocity - cockpit.ship.velocity
    aiming = (
        turn_to(aim, cockpit)
        + (needed.dot(cockpit.ahead) > 0.5 * needed.length()) * Action.THRUST.value
    )
    action = jnp.where(has_a_shot, aiming, match_velocity(velocity, cockpit))
    fires = functools.reduce(operator.or_, (_would_help(each, cockpit) for each in targets))
    return action + fires * Action.FIRE.value


def _targets(push: Vec, cockpit: Cockpit) -> list[Target]:
    """Return the ball, and its images in the nearer side wall and the nearer end wall."""
    ball, ship, params = cockpit.ball, cockpit.ship, cockpit.params
    beyond_x = jnp.where(ball.x > 0, params.width, -params.width) - ball.x
    beyond_y = jnp.where(ball.y > 0, params.height, -params.height) - ball.y
    images = [
        (ball.position, ball.velocity, push),
        (Vec(ball.x, beyond_y), Vec(ball.vx, -ball.vy), Vec(push.x, -push.y)),
        (Vec(beyond_x, ball.y), Vec(-ball.vx, ball.vy), Vec(-push.x, push.y)),
    ]
    return [Target(at - ship.position, v - ship.velocity, own) for at, v, own in images]


def _aim(target: Target, params: Physics) -> tuple[Array, Vec]:
    """Return whether a shot can push it the right way, and the heading for that shot."""
    way = target.position - target.push * params.ball_radius
    line = way.unit()
    # Friction slows all things alike, so a bullet that matches the sideways speed will hit.
    sideways = clamp(line.cross(target.velocity) / params.bullet_speed, 0.9)
    is_open = (line.dot(target.push) > 0.6) & (way.length() < shot_range(params))
    return is_open, Vec(jnp.sqrt(1 - sideways**2), sideways).rotated(line)


def _would_help(target: Target, cockpit: Cockpit) -> Array:
    params = cockpit.params
    offset = cockpit.ahead * params.ship_radius - target.position
    velocity = cockpit.ahead * params.bullet_speed - target.velocity
    seconds = time_of_impact(offset, velocity, params.ball_radius)
    in_time = seconds < params.bullet_life / (1 + params.friction * params.bullet_life / 2)
    rim = offset + velocity * jnp.where(in_time, seconds, 0)
    return in_time & (rim.dot(target.push) < -0.85 * params.ball_radius)
