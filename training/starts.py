"""Easy starts: late moments of a match, so that wins happen before the whole game is learned."""

import jax
import jax.numpy as jnp
from jax import Array

import rktbtl_jax as rk
from rktbtl_jax.game.bodies import standing_y
from rktbtl_jax.game.state import target_side
from rktbtl_jax.physics.vector import Vec, direction, select

_OPPONENT_DEAD, _OPPONENT_PARKED = 0.3, 0.6  # independent chances
_MAX_SPEED, _MAX_TILT, _MAX_SPIN = 4.0, 1.0, 2.0
_MAX_CHARGE_SECONDS = 1.5
# Stalemates teach little, so an easy start has only this long left on the clock.
_SECONDS_LEFT = 15.0


def mixed_start(key: Array, params: rk.Params, easy_share: Array) -> rk.State:
    """An easy start with probability `easy_share`, and else the true one."""
    keys = jax.random.split(key, 3)
    is_easy = jax.random.uniform(keys[0]) < easy_share
    return select(is_easy, _easy_start(keys[1], params), rk.reset(keys[2], params))


def _easy_start(key: Array, params: rk.Params) -> rk.State:
    """Seat 0 is about to land, or to ram. Both seats see the same game, so this teaches both."""
    keys = jax.random.split(key, 4)
    dead, parked, nearness, pad, along = jax.random.uniform(keys[0], (5,))
    is_dead, is_parked = dead < _OPPONENT_DEAD, parked < _OPPONENT_PARKED
    target = Vec(target_side(0) * params.pad_x, standing_y(params))

    on_a_pad = rk.Rocket(
        x=jnp.sign(pad - 0.5) * params.pad_x + (along - 0.5) * params.pad_width / 2,
        y=target.y,
        legs_out=True,
    )
    opponent = select(is_parked, on_a_pad, _flying(keys[1], target, 1.0, params))
    opponent = opponent.replace(death=jnp.where(is_dead, rk.Death.RAM.value, rk.Death.NONE.value))
    rocket = select(
        is_dead,
        _flying(keys[2], target, nearness**2, params),
        _charging(keys[3], opponent, is_parked, params),
    )
    ticks_left = jnp.round(_SECONDS_LEFT / params.dt).astype(jnp.int32)
    return rk.place(rocket, opponent, params).replace(
        tick=jnp.maximum(params.tick_limit - ticks_left, 0)
    )


def _flying(key: Array, near: Vec, spread: Array | float, params: rk.Params) -> rk.Rocket:
    """At rest at `near` for a `spread` of 0, and anywhere above the decks for one of 1."""
    x, y, vx, vy, tilt, spin = jax.random.uniform(key, (6,), minval=-1, maxval=1)
    low, high = params.deck_y + params.height, params.arena_height - 2 * params.height
    anywhere = Vec(x * (params.arena_half_width - 2 * params.height), low + abs(y) * (high - low))
    position, unrest = near + (anywhere - near) * spread, spread**0.5
    return rk.Rocket(
        x=position.x,
        y=position.y,
        vx=vx * unrest * _MAX_SPEED,
        vy=vy * unrest * _MAX_SPEED,
        theta=tilt * unrest * _MAX_TILT,
        omega=spin * unrest * _MAX_SPIN,
    )


def _charging(key: Array, opponent: rk.Rocket, is_parked: Array, params: rk.Params) -> rk.Rocket:
    """Leaning toward the opponent and closing on it, from the roomier side."""
    seconds, speed, elevation, lean, spin = jax.random.uniform(key, (5,))
    side = -jnp.sign(opponent.x)
    # A parked rocket can be reached only from above the deck; a flying one is best hit from below.
    bearing = direction(jnp.where(is_parked, 0.3, -1.0) * elevation)
    away = Vec(side * bearing.x, bearing.y)
    speed = (1.3 + 1.2 * speed) * jnp.minimum(params.crush_speed, _MAX_SPEED)
    distance = params.height + speed * seconds * _MAX_CHARGE_SECONDS
    return rk.Rocket(
        x=opponent.x + away.x * distance,
        y=jnp.maximum(opponent.y + away.y * distance, params.deck_y + params.height * 0.75),
        vx=opponent.vx - away.x * speed,
        vy=opponent.vy - away.y * speed,
        theta=side * lean * _MAX_TILT,
        omega=(spin - 0.5) * _MAX_SPIN,
    )
