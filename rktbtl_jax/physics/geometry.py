"""Line segments: where two come closest or lie side by side, and where a line passes one."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.physics.vector import Vec

# Lines at a smaller angle count as parallel. Its fourth power, in a gradient, is still a float32.
_PARALLEL = 1e-8
_NEVER = 1e9


class Segment(NamedTuple):
    """A straight line segment. A point on it is named by its signed distance from `origin`."""

    origin: Vec
    axis: Vec  # of unit length
    low: Array
    high: Array

    def nearest(self, along: Array) -> Array:
        return jnp.minimum(jnp.maximum(along, self.low), self.high)

    def offset_of(self, point: Vec) -> Vec:
        """Return the offset from the nearest point of the segment to this point."""
        offset = point - self.origin
        return offset - self.axis * self.nearest(offset.dot(self.axis))


class Closest(NamedTuple):
    """Where two segments, a and b, come closest."""

    on_a: Array
    on_b: Array
    gap: Vec  # from b to a: x along b's axis, and y to the left of it


class Stretch(NamedTuple):
    """A part of a segment, which is empty unless low < high."""

    low: Array
    high: Array


def closest_points(a: Segment, b: Segment) -> Closest:
    # In this frame, a lies along `axis` through `origin`, and b along the x axis.
    origin, axis = (a.origin - b.origin).seen_along(b.axis), a.axis.seen_along(b.axis)
    # Start where the two lines meet (anywhere, if parallel), then project across and back.
    rise = origin.y * axis.y
    on_a = a.nearest(rise / (-(_PARALLEL**2) - axis.y * axis.y))
    on_b = b.nearest(origin.x + axis.x * on_a)
    to_b = on_b - origin.x
    on_a = a.nearest(to_b * axis.x - rise)
    return Closest(on_a, on_b, Vec(axis.x * on_a - to_b, axis.y * on_a + origin.y))


def squared_distance(a: Segment, b: Segment) -> Array:
    return closest_points(a, b).gap.squared_length()


def chord(origin: Vec, way: Vec, core: Segment, radius: Array) -> Stretch:
    """Return the part of the line through `origin`, along the unit `way`, that is this near to
    `core`.
    """
    return Stretch(*(chord_end(origin, way, core, radius, end) for end in (-1, 1)))


def chord_end(origin: Vec, way: Vec, core: Segment, radius: Array, end: Array | int) -> Array:
    """Return the low end of that `chord` for -1, and its high end for 1."""
    # In this frame, the line is the x axis.
    start, axis = (core.origin - origin).seen_along(way), core.axis.seen_along(way)
    side = jnp.where(axis.y < 0, jnp.float32(-1), 1)
    # It meets the circle about whichever point of the core lies beside the flank's crossing.
    along = core.nearest((end * radius * axis.x - side * start.y) / (abs(axis.y) + _PARALLEL))
    centre = start + axis * along
    spare = radius**2 - centre.y**2
    meets = centre.x + end * jnp.sqrt(jnp.maximum(spare, _PARALLEL**2))
    return jnp.where(spare > 0, meets, -end * _NEVER)


def stretch_beside(a: Segment, b: Segment) -> Stretch:
    """Return the part of `a` that `b` covers when projected onto it."""
    origin, cosine = (b.origin - a.origin).dot(a.axis), a.axis.dot(b.axis)
    ends = origin + cosine * b.low, origin + cosine * b.high
    return Stretch(jnp.maximum(jnp.minimum(*ends), a.low), jnp.minimum(jnp.maximum(*ends), a.high))
