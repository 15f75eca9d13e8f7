"""The move of one tick: contacts in order of time, with their blasts, and the goals.

Arrays are [objects, *batch]: the ships, then the ball, and then the bullets.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.games.soccer.params import Physics, side_of
from rktbtl_jax.physics.discs import (
    Discs,
    bounce,
    coast,
    may_meet,
    pushed_apart,
    safe_times,
    time_of_impact,
    time_to_first_contact,
)
from rktbtl_jax.physics.vector import TINY, Vec
from rktbtl_jax.speed.fusion import fold, stored
from rktbtl_jax.speed.sparing import if_needed, while_needed

EXACT_CONTACTS = 3


class Flight(NamedTuple):
    """All objects, part of the way through a tick."""

    position: Vec
    velocity: Vec
    is_there: Array
    seconds: Array  # [*batch]: still to fly, at these velocities
    scored: Array  # int32[*batch]: 0, or the side of the goal that the ball has touched


def move(position: Vec, velocity: Vec, is_there: Array, playing: Array, params: Physics) -> Flight:
    """Move all objects through one tick. `velocity` has already been slowed by friction."""
    # Flying at the new velocity for this long is flying at the mean velocity for a tick.
    seconds = jnp.where(playing, params.dt * (1 + params.kept) / (2 * params.kept), 0)
    flight = Flight(position, velocity, is_there, seconds, jnp.zeros(playing.shape, jnp.int32))

    needed = playing & _may_meet(flight, params)
    flight, needed = while_needed(_next_contact, needed, flight, params, EXACT_CONTACTS)
    flight, _ = while_needed(_finish_in_a_crowd, needed, flight, params, 1)
    position, velocity = coast(_discs(flight, params), flight.seconds)
    return flight._replace(position=position, velocity=velocity)


@jax.jit
def _next_contact(flight: Flight, params: Physics) -> tuple[Flight, Array]:
    """Fly to the next contact, if the tick has one, and resolve it. Says if more may follow."""
    seconds = jnp.minimum(time_to_first_contact(_discs(flight, params)), flight.seconds)
    flight = _flown(flight, seconds, params)._replace(seconds=flight.seconds - seconds)
    velocity, has_hit = bounce(_discs(flight, params))
    flight = _exploded(flight._replace(velocity=velocity), has_hit, params)
    return flight, _may_meet(flight, params) & (flight.scored == 0)


@jax.jit
def _finish_in_a_crowd(flight: Flight, params: Physics) -> tuple[Flight, Array]:
    """Objects that have yet another contact ahead stop short of it, and wait for the next tick."""
    discs = _discs(flight, params)
    is_clear = time_to_first_contact(discs) >= flight.seconds
    seconds = jnp.where(is_clear, flight.seconds, jnp.minimum(safe_times(discs), flight.seconds))
    flight = _flown(flight, seconds, params)._replace(seconds=jnp.zeros_like(flight.seconds))
    position = pushed_apart(_discs(flight, params))
    return flight._replace(position=position), jnp.zeros_like(is_clear)


def _may_meet(flight: Flight, params: Physics) -> Array:
    """Return whether the rest of the tick may hold a goal, or any contact but with a wall."""
    discs, (ball, velocity) = _discs(flight, params), _ball(flight, params)
    to_a_goal = Vec(abs(ball.x) - params.goal_x, ball.y).length()
    travel = velocity.length() * flight.seconds
    may_score = to_a_goal <= params.goal_radius + params.ball_radius + travel
    return may_meet(discs, flight.seconds) | may_score


def _flown(flight: Flight, seconds: Array, params: Physics) -> Flight:
    """Fly all objects on in straight lines, for one time or for each object's own."""
    (ball, velocity), reach = _ball(flight, params), params.goal_radius + params.ball_radius
    times = []
    for team in range(2):
        offset = Vec(ball.x - side_of(team) * params.goal_x, ball.y)
        is_in = offset.squared_length() <= reach * reach
        times.append(jnp.where(is_in, 0, time_of_impact(offset, velocity, reach)))
    of_the_ball = jnp.broadcast_to(seconds, flight.is_there.shape)[len(params.teams)]
    side = jnp.where(times[0] < times[1], side_of(0), side_of(1))
    scored = jnp.where(jnp.minimum(*times) <= of_the_ball, side, 0).astype(jnp.int32)
    return flight._replace(position=_discs(flight, params).moved(seconds), scored=scored)


def _exploded(flight: Flight, has_hit: Array, params: Physics) -> Flight:
    """Explode each bullet that has hit. It pushes away all that is near it, and is gone."""
    explodes = has_hit & _by_kind(False, False, True, has_hit, params)
    # A blast nearly always comes alone, and then needs no array over pairs.
    count, centre = stored(
        jax.tree.map(lambda a: fold(jnp.add, jnp.where(explodes, a, 0)), (1, flight.position))
    )
    away = _away(flight.position - centre, count == 1, params)
    away = if_needed(count > 1, lambda: _away_from_each(flight.position, explodes, params), away)
    mass, is_there = _discs(flight, params).mass, flight.is_there & ~explodes
    velocity = flight.velocity + away * jnp.sqrt(2 * params.blast_energy / mass + TINY)
    velocity, is_there = stored((velocity * is_there, is_there))
    return flight._replace(velocity=velocity, is_there=is_there)


def _away(offset: Vec, explodes: Array, params: Physics) -> Vec:
    """Return the direction of a blast's push at this offset from it, or zero."""
    distance = offset.length()
    return offset * jnp.where(explodes & (distance <= params.blast_radius), 1 / distance, 0)


def _away_from_each(position: Vec, explodes: Array, params: Physics) -> Vec:
    bullets = slice(len(params.teams) + 1, None)
    offset = jax.tree.map(lambda a: a[:, None] - a[None, bullets], position)
    return jax.tree.map(
        lambda a: fold(jnp.add, a, 1), _away(offset, explodes[None, bullets], params)
    )


def _ball(flight: Flight, params: Physics) -> tuple[Vec, Vec]:
    return jax.tree.map(lambda a: a[len(params.teams)], (flight.position, flight.velocity))


def _discs(flight: Flight, params: Physics) -> Discs:
    like = flight.is_there
    return Discs(
        flight.position,
        flight.velocity,
        radius=_by_kind(params.ship_radius, params.ball_radius, 0, like, params),
        mass=_by_kind(params.ship_mass, params.ball_mass, params.bullet_mass, like, params),
        is_there=flight.is_there,
        corner=Vec(params.width / 2, params.height / 2),
        solids=len(params.teams) + 1,
    )


def _by_kind(ship: Any, ball: Any, bullet: Any, like: Array, params: Physics) -> Array:
    past_the_ball = np.arange(len(like)).reshape(-1, *[1] * (like.ndim - 1)) - len(params.teams)
    return jnp.where(past_the_ball < 0, ship, jnp.where(past_the_ball == 0, ball, bullet))
