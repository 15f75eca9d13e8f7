"""Turning to an angle and stopping there, in near-least time."""

import math

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import Action, Rocket
from rktbtl_jax.physics.vector import TINY, wrap
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.util.trees import select

# A spin of under one kick cannot be cancelled, only reversed. Letting it drift for this many times
# what one tick can resolve keeps the boosters, which also lift, from firing all the time.
_SETTLED = 3
# Of drag in a tick. With less, the series is lost in rounding, and with more it overflows.
_NO_DRAG, _ALL_DRAG = 1e-4, 20.0


def braking_turn(spin: Array, params: Physics, authority: Array | None = None) -> Array:
    """Return how much further a rocket turns if it brakes its spin from the next tick on."""
    kick = (params.angular_authority if authority is None else authority) * params.dt
    ticks = jnp.floor(abs(spin) / (kick + TINY))
    turn = jnp.sign(spin) * ticks * (abs(spin) - kick * (ticks + 1) / 2) * params.dt
    if params.air is None:
        return turn
    # With drag, the spin heads for -`limit` in a geometric series.
    rate = jnp.clip(params.air.spin_drag * params.dt, _NO_DRAG, _ALL_DRAG)
    limit = (kick + TINY) / -jnp.expm1(-rate)
    ticks = jnp.floor(jnp.log1p(abs(spin) / limit) / rate)
    series = -jnp.expm1(-rate * ticks) / jnp.expm1(rate)
    dragged = jnp.sign(spin) * ((abs(spin) + limit) * series - limit * ticks) * params.dt
    return jnp.where(rate > _NO_DRAG, dragged, turn)


@usual_promotion()
def turn_to(
    angle: Array | float,
    rocket: Rocket,
    params: Physics,
    max_spin: Array | float = math.inf,
    authority: tuple[Array, Array] | None = None,
) -> Array:
    """LEFT, RIGHT or OFF: the hardest turn toward `angle` from which it can still stop there.

    It speeds up no further than `max_spin`. On OFF, both boosters are free to give lift. A craft
    has its own `authority`, anticlockwise and clockwise.
    """
    turning = dict(zip((1, -1), authority or (params.angular_authority,) * 2, strict=True))
    spin = rocket.omega

    def against(spin: Array) -> Array:
        return select(spin < 0, turning[1], turning[-1])

    if params.air is not None:
        spin *= jnp.exp(-params.air.spin_drag * params.dt)
    to_go = wrap(angle - rocket.theta)

    def stops_at(next_spin: Array) -> Array:
        return next_spin * params.dt + braking_turn(next_spin, params, against(next_spin))

    def can_push(way: int) -> Array:
        pushed = spin + way * turning[way] * params.dt
        return (way * (to_go - stops_at(pushed)) >= 0) & (way * pushed <= max_spin)

    miss = to_go - stops_at(spin)

    def must_brake(way: int) -> Array:
        return (way * spin < 0) & (way * miss > 0)

    anticlockwise, clockwise = (can_push(way) | must_brake(way) for way in (1, -1))
    kick = against(spin) * params.dt
    settled = (abs(spin) < kick) & (abs(miss) <= _SETTLED * kick * params.dt)
    turn = jnp.where(anticlockwise, Action.RIGHT.value, Action.LEFT.value)
    return jnp.where(settled | (anticlockwise == clockwise), Action.OFF.value, turn).astype(
        jnp.int32
    )
