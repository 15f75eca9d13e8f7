"""Line segments: where two come closest, and where two lie side by side."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.physics.vector import TINY, Vec, clamp


class Segment(NamedTuple):
    """A point on it is named by its signed distance from the middle, along `axis`."""

    middle: Vec
    axis: Vec  # of unit length
    half_length: Array

    def point(self, along: Array) -> Vec:
        return self.middle + self.axis * along


class Stretch(NamedTuple):
    """A part of a segment, which is empty unless low < high."""

    low: Array
    high: Array


def closest_points(a: Segment, b: Segment) -> tuple[Array, Array]:
    """How far along `a` and along `b` the two come closest."""
    offset = b.middle - a.middle
    sine, cosine = a.axis.cross(b.axis), a.axis.dot(b.axis)
    # Start where the two lines meet (anywhere, if parallel), then project across and back.
    on_a = clamp(offset.cross(b.axis) / jnp.where(abs(sine) < TINY, TINY, sine), a.half_length)
    on_b = clamp(on_a * cosine - offset.dot(b.axis), b.half_length)
    on_a = clamp(on_b * cosine + offset.dot(a.axis), a.half_length)
    return on_a, on_b


def separation(a: Segment, on_a: Array, b: Segment, on_b: Array) -> Vec:
    """The vector from a point of `b` to a point of `a`."""
    # The middles cancel first, so that precision does not fall with distance from the origin.
    return (a.middle - b.middle) + (a.axis * on_a - b.axis * on_b)


def squared_distance(a: Segment, b: Segment) -> Array:
    on_a, on_b = closest_points(a, b)
    return separation(a, on_a, b, on_b).squared_length()


def stretch_beside(a: Segment, b: Segment) -> Stretch:
    """The part of `a` that `b` covers when projected onto it."""
    middle = (b.middle - a.middle).dot(a.axis)
    reach = b.half_length * abs(a.axis.dot(b.axis))
    return Stretch(
        jnp.maximum(middle - reach, -a.half_length), jnp.minimum(middle + reach, a.half_length)
    )
