"""Opponents to train craft against. Their own past selves learn to dodge, and so never charge."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.pilots.course import Cockpit, Course, follow
from rktbtl_jax.games.duel.pilots.flying import approach_speed, climb_toward, short_of_the_walls
from rktbtl_jax.games.duel.pilots.landing import around_the_pads, land
from rktbtl_jax.games.duel.pilots.scripted import pilot_from
from rktbtl_jax.games.duel.rocket import target_side
from rktbtl_jax.games.duel.state import State
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.util.trees import select

_SPEED = 1.5  # times the crush speed
_SWAY, _SWAY_PERIOD = 1.5, 9.0  # body sizes above and below the opponent, and seconds


@pilot_from
def charger(state: State, seat: int, cockpit: Cockpit) -> Array:
    """Flies at the other, now above it and now below, and lands once it is dead."""
    rocket, opponent, handling, params, _ = cockpit
    # The opponent's fuel sets the phase, so that it differs from match to match.
    phase = 2 * jnp.pi * (state.tick * params.dt / _SWAY_PERIOD + opponent.fuel / params.fuel)
    height = opponent.y + _SWAY * handling.frame.size * jnp.sin(phase)
    goal = Vec(opponent.x, jnp.maximum(height, handling.frame.standing_y + params.hull_radius))
    vx = jnp.sign(goal.x - rocket.x) * _SPEED * params.crush_speed
    wanted = Vec(vx, climb_toward(goal.y, rocket, handling))
    charge = Course.toward(goal, around_the_pads(wanted, rocket, handling, params), cockpit)
    course = select(opponent.alive, charge, land(target_side(seat), cockpit))
    return follow(course, cockpit)


class Style(NamedTuple):
    speed: Array  # times the crush speed
    following: Array  # the share of the other's velocity that it adds to its own
    height: Array  # body sizes above the other
    run_up: Array  # body sizes to which it backs off, once a charge has stalled


_STYLES = (0.8, 2.6), (0.0, 1.2), (-1.5, 0.7), (0.0, 4.0)  # the least and most of each


class Chaser:
    """Charges again and again, clear of the walls, in a style that is drawn for each match."""

    def init_memory(self, params: Physics) -> Array:
        return jnp.full(len(_STYLES), -1.0)  # not yet drawn

    def __call__(
        self, key: Array, state: State, seat: int, params: Physics, shares: Array
    ) -> tuple[Array, Array]:
        shares = jnp.where(shares < 0, jax.random.uniform(key, shares.shape), shares)
        ranges = zip(_STYLES, shares, strict=True)
        style = Style(*(low + share * (high - low) for (low, high), share in ranges))

        @pilot_from
        def chase(state: State, seat: int, cockpit: Cockpit) -> Array:
            landing = land(target_side(seat), cockpit)
            return follow(select(cockpit.opponent.alive, _chase(style, cockpit), landing), cockpit)

        return chase(key, state, seat, params), shares


def _chase(style: Style, cockpit: Cockpit) -> Course:
    rocket, opponent, handling, params, _ = cockpit
    size, speed = handling.frame.size, style.speed * params.crush_speed
    lowest = handling.frame.standing_y + params.hull_radius
    goal = Vec(opponent.x, jnp.maximum(opponent.y + style.height * size, lowest))
    way = jnp.sign(goal.x - rocket.x)
    has_stalled = (abs(goal.x - rocket.x) < style.run_up * size) & (way * rocket.vx < speed / 3)
    vx = jnp.where(has_stalled, -way, way) * speed + style.following * opponent.vx
    vy = climb_toward(goal.y, rocket, handling) + style.following * opponent.vy
    floor = approach_speed(lowest - rocket.y, 2 * handling.vertical, handling.lag / 2)
    wanted = Vec(short_of_the_walls(vx, rocket, handling, params), jnp.maximum(vy, floor))
    return Course.toward(goal, around_the_pads(wanted, rocket, handling, params), cockpit)


chaser = Chaser()
