"""An opponent to train craft against. Their own past selves learn to dodge, and so never charge."""

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.pilots.course import Cockpit, Course, follow
from rktbtl_jax.games.duel.pilots.flying import climb_toward
from rktbtl_jax.games.duel.pilots.landing import around_the_pads, land
from rktbtl_jax.games.duel.pilots.scripted import pilot_from
from rktbtl_jax.games.duel.rocket import target_side
from rktbtl_jax.games.duel.state import State
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.trees import select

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
