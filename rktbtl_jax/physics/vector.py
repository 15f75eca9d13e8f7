"""Plane vectors and angles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from rktbtl_jax.util.serialising import serialisable

# Far below any length or speed that matters, and far above float32's underflow when squared.
TINY = 1e-12

# float32 rounds pi upward; this is the float just under it.
_PI = 3.1415925

# Fits on [-pi, pi], in powers of the squared angle. They vectorise; libm does not.
_SINE = (1, -0.16666612, 8.33268522e-3, -1.98144498e-4, 2.70513679e-6, -2.05498655e-8)
_COSINE = (1, -0.499999922, 4.16665144e-2, -1.38878909e-3, 2.477136e-5, -2.709098e-7, 1.728233e-9)
# The same on [-pi/4, pi/4].
_SMALL_SINE = (1, -0.166666502, 8.33195782e-3, -1.94934768e-4)
_SMALL_COSINE = (1, -0.499998924, 4.16561812e-2, -1.35965860e-3)
# And on [0, 1], for the arctangent.
_ARCTANGENT = (
    0.999999437,
    -0.333301064,
    0.199485048,
    -0.139157797,
    0.0965619459,
    -0.0560622817,
    0.0219459586,
    -0.00407312078,
)


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Vec:
    """A vector in the plane. x and y are apart, since a last axis of 2 would not vectorise."""

    x: Array
    y: Array

    @staticmethod
    def of(x: ArrayLike, y: ArrayLike) -> "Vec":
        return Vec(jnp.asarray(x, jnp.float32), jnp.asarray(y, jnp.float32))

    def __add__(self, other: "Vec") -> "Vec":
        return Vec(self.x + other.x, self.y + other.y)

    def __sub__(self, other: "Vec") -> "Vec":
        return Vec(self.x - other.x, self.y - other.y)

    def __mul__(self, scale: Array | float) -> "Vec":
        return Vec(self.x * scale, self.y * scale)

    def __neg__(self) -> "Vec":
        return Vec(-self.x, -self.y)

    def dot(self, other: "Vec") -> Array:
        return self.x * other.x + self.y * other.y

    def cross(self, other: "Vec") -> Array:
        return self.x * other.y - self.y * other.x

    def squared_length(self) -> Array:
        return self.dot(self)

    def length(self) -> Array:
        """Return its length, which is never quite 0, so it can be divided by and differentiated."""
        return jnp.sqrt(self.squared_length() + TINY**2)

    def unit(self) -> "Vec":
        """Return its direction, or zero if it is zero."""
        return self * (1 / self.length())

    def left(self) -> "Vec":
        """Return this vector after a quarter turn anticlockwise."""
        return Vec(-self.y, self.x)

    def rotated(self, turn: "Vec") -> "Vec":
        """Return this vector turned by the angle whose `direction` is `turn`."""
        return Vec(self.x * turn.x - self.y * turn.y, self.x * turn.y + self.y * turn.x)

    def seen_along(self, axis: "Vec") -> "Vec":
        """Return this vector in the frame whose x axis is the unit vector `axis`."""
        return Vec(self.dot(axis), axis.cross(self))


def wrap(angle: Array) -> Array:
    """The same angle in [-pi, pi]."""
    return clamp(angle - math.tau * jnp.round(angle * (1 / math.tau)), _PI)


def direction(angle: Array) -> Vec:
    """(cos, sin) of a wrapped angle, each within 1e-6."""
    squared = angle * angle
    return Vec(_polynomial(_COSINE, squared), angle * _polynomial(_SINE, squared))


def small_direction(angle: Array) -> Vec:
    """Return `direction` at half the cost, for an angle within a quarter of pi."""
    squared = angle * angle
    return Vec(_polynomial(_SMALL_COSINE, squared), angle * _polynomial(_SMALL_SINE, squared))


def angle_of(vector: Vec) -> Array:
    """Return `arctan2(y, x)`, within 1e-6."""
    x, y = abs(vector.x), abs(vector.y)
    tangent = jnp.minimum(x, y) / jnp.maximum(jnp.maximum(x, y), TINY)
    angle = tangent * _polynomial(_ARCTANGENT, tangent * tangent)
    angle = jnp.where(y > x, _PI / 2 - angle, angle)
    angle = jnp.where(vector.x < 0, _PI - angle, angle)
    return jnp.where(vector.y < 0, -angle, angle)


def clamp(value: Array, limit: Array | float) -> Array:
    """Return `value`, kept within plus and minus `limit`."""
    return jnp.minimum(jnp.maximum(value, -limit), limit)


def _polynomial(coefficients: Sequence[float], x: Array) -> Array:
    total = coefficients[-1] * x + coefficients[-2]
    for coefficient in reversed(coefficients[:-2]):
        total = total * x + coefficient
    return total
