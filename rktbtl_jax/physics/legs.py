"""Sprung feet on a level deck."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.physics.vector import Vec, clamp

# Sideways, a foot is a damper of this share of its upward damping, until friction saturates.
_SIDEWAYS_DAMPING = 0.5
# Semi-implicit Euler is stable while every eigenvalue of M^-1 (K dt^2 + 2 C dt) is under 4.
_STABLE_EIGENVALUE = 3.9


class Spring(NamedTuple):
    stiffness: Array
    damping: Array


def foot_force(depth: Array, velocity: Vec, spring: Spring, friction: Array, carried: Array) -> Vec:
    """Return the deck's push on a foot at `depth`: a damped spring upward, clipped friction
    sideways.
    """
    push = jnp.maximum(0, spring.stiffness * depth - spring.damping * velocity.y)
    push = jnp.where(carried, push, 0)
    drag = clamp(-_SIDEWAYS_DAMPING * spring.damping * velocity.x, friction * push)
    # Already 0 without a push; this keeps the gradient of a foot in the air at 0 too.
    return Vec(jnp.where(push > 0, drag, 0), push)


def integrable_spring(wanted: Spring, foot: Vec, mass: Array, inertia: Array, dt: Array) -> Spring:
    """Return the spring nearest to `wanted` that adds no energy to a body on feet at (+-foot.x,
    foot.y).

    The sums are in one tick's units: k is stiffness * dt^2, and c is damping * dt.
    """
    heave, rock = 2 / mass, 2 * foot.x**2 / inertia  # the response to a push on each foot
    response = jnp.maximum(heave, rock)
    stiffness = jnp.minimum(wanted.stiffness, 1 / (response * dt**2))
    k = stiffness * dt**2

    # A foot lands and leaves between ticks, which can gain k * response / 4 of its energy.
    least_c = k * jnp.sqrt(k * response + 1e-12) / 4
    # The first tick of a landing must not throw a foot back faster than it came.
    rebound_c = _STABLE_EIGENVALUE / 2 / heave - k
    # Sliding and rocking are coupled: the smaller root of that 2x2 block's determinant in c.
    slide = 2 * _SIDEWAYS_DAMPING * heave
    tip = 2 * rock + 4 * _SIDEWAYS_DAMPING * foot.y**2 / inertia
    p, q = slide / _STABLE_EIGENVALUE, tip / (_STABLE_EIGENVALUE - k * rock)
    stable_c = 2 / (p + q + jnp.sqrt((p - q) ** 2 + 4 * p * q * (1 - 2 * rock / tip) + 1e-12))

    damping = jnp.maximum(wanted.damping, least_c / dt)
    return Spring(stiffness, jnp.minimum(damping, jnp.minimum(rebound_c, stable_c) / dt))
