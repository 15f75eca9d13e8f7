"""Fast and tumbling rockets for training starts, made from uniform random numbers."""

import itertools
from collections.abc import Iterator

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import Rocket
from rktbtl_jax.physics.vector import Vec

_SPEED = 9.0, 12.0  # across and up
_INWARD = 0.3  # share of that speed which points away from the nearer edge, so that most can live
_TILT, _SPIN = (0.8, 2.3), (1.0, 4.0)  # the usual range, and the rare addition to it
_CLOSING_SPEED, _SECONDS_TO_A_HIT = (3.0, 13.0), (0.4, 1.1)  # the least, and the range above it
_AIM_ERROR = 1.0  # m/s
_MAX_LEAN = 1.8


def tumbling(uniforms: Iterator[Array], params: Physics) -> Rocket:
    """Return a rocket anywhere in the arena. Most are slow and upright, a few fast or inverted."""
    x, y, vx, vy, tilt, spin = (2 * each - 1 for each in itertools.islice(uniforms, 6))
    return Rocket(
        x=x * (params.arena_half_width - params.height),
        y=2 * params.height + ((y + 1) / 2) ** 0.75 * (params.arena_height - 3 * params.height),
        vx=_SPEED[0] * (vx * abs(vx) - _INWARD * x),
        vy=_SPEED[1] * (vy * abs(vy) - _INWARD * y),
        theta=tilt * (_TILT[0] + _TILT[1] * tilt**6),
        omega=spin * (_SPIN[0] + _SPIN[1] * spin**4),
    )


def aimed(
    uniforms: Iterator[Array],
    rocket: Rocket,
    quarry: Rocket,
    from_above: Array,
    params: Physics,
) -> Rocket:
    """Return `rocket`, moved up to `quarry` and flying at it. Half of them lean toward it too."""
    speed, seconds, error_x, error_y, lean = itertools.islice(uniforms, 5)
    speed = _CLOSING_SPEED[0] + _CLOSING_SPEED[1] * speed**1.5
    seconds = _SECONDS_TO_A_HIT[0] + _SECONDS_TO_A_HIT[1] * seconds
    above = rocket.y - quarry.y
    offset = Vec(rocket.x - quarry.x, jnp.where(from_above, abs(above), above))
    away, furthest = offset * (1 / offset.length()), jnp.maximum(offset.length(), 2 * params.height)
    distance = jnp.minimum(params.height + speed * seconds, furthest)
    heading = jnp.clip(jnp.arctan2(away.x, -away.y), -_MAX_LEAN, _MAX_LEAN)
    return rocket.replace(
        x=quarry.x + away.x * distance,
        y=quarry.y + away.y * distance,
        vx=quarry.vx / 2 - away.x * speed + _AIM_ERROR * (2 * error_x - 1),
        vy=quarry.vy / 2 - away.y * speed + _AIM_ERROR * (2 * error_y - 1),
        theta=jnp.where(lean < 0.5, rocket.theta, heading * lean),
    )
