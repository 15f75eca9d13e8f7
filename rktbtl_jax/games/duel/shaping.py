"""Shaping: credit for progress toward a win, which random play would never reach."""

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.airframe import Airframe
from rktbtl_jax.games.duel.fields.missiles import shot_passing
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import target_side
from rktbtl_jax.games.duel.state import State
from rktbtl_jax.physics.body import up_axis
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.util.promotion import usual_promotion

# What each kind of progress is worth, beside 1 for a win.
_CHASE, _KILL, _HOMING, _SETTLING, _POISE = 0.3, 0.5, 0.4, 0.3, 0.1
# With missiles: for a full health, a perfect aim, and a full magazine and energy. Without the last
# two, a pilot that explores spends them before it meets its opponent.
_HEALTH, _AIM, _MAGAZINE, _ENERGY = 0.4, 0.15, 0.05, 0.05
# For any end but a win. Small, because a pilot that fears death learns to keep its distance.
_FAILURE = 0.05
_NEAR = 3.0  # metres from the landing spot, and metres a second, that count half as settled


@usual_promotion()
def shaping(before: State, after: State, seat: int, params: Physics) -> Array:
    """Return the progress made between two states, or a penalty for an end without a win."""
    gain = _progress(after, seat, params) - _progress(before, seat, params)
    # Any end without a win takes back the credit for the kill. Otherwise a pilot would learn to
    # strike too fast to stop, or to hover until the time limit.
    penalty = jnp.where(before.rockets[1 - seat].alive, _FAILURE, _FAILURE + _KILL)
    earned = jnp.where(after.flying(seat) | after.won_by(seat), gain, -penalty)
    return jnp.where(before.flying(seat), earned, 0)


def _progress(state: State, seat: int, params: Physics) -> Array:
    """Close in on a living opponent; once it is dead, fly to the target and settle there."""
    rocket, opponent = state.rockets[seat], state.rockets[1 - seat]
    position, width = Vec(rocket.x, rocket.y), 2 * params.arena_half_width
    spot = Vec(target_side(seat) * params.pad_x, Airframe.of(state, seat, params).standing_y)
    to_spot = (spot - position).length()
    to_opponent = (Vec(opponent.x, opponent.y) - position).length()
    speed = Vec(rocket.vx, rocket.vy).length()

    settled = 1 / ((1 + to_spot / _NEAR) * (1 + speed / _NEAR))
    landed = jnp.minimum(rocket.stable_ticks / params.landing_ticks, 1)
    homing = _KILL + _HOMING * (1 - to_spot / width) + _SETTLING * (settled + landed)
    chasing = _CHASE * (1 - to_opponent / width)
    poise = up_axis(rocket.theta).y - jnp.minimum(abs(rocket.omega), 10) / 4
    progress = jnp.where(opponent.alive, chasing, homing) + _POISE * poise
    return progress + _armament(state, seat, params) if params.missiles else progress


def _armament(state: State, seat: int, params: Physics) -> Array:
    assert state.arena
    health, weapons = state.arena.health, state.arena.weapons[seat]
    lead = health[seat] / 2 - health[1 - seat] * state.rockets[1 - seat].alive
    me, opponent = (state.vehicle(each, params).body for each in (seat, 1 - seat))
    _, aim = shot_passing(me, opponent, state.arena, params)
    aim *= state.rockets[1 - seat].alive & (weapons.magazine >= 1)
    stores = _MAGAZINE * weapons.magazine / jnp.maximum(params.missiles.magazine, 1)
    stores += _ENERGY * weapons.energy / jnp.maximum(params.missiles.energy, 1)
    return _HEALTH * lead + _AIM * aim + stores
