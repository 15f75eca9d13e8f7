"""Stopping fast bodies at their first touch, before one passes through the other.

The distance between two centrelines is measured at evenly spaced moments of the tick. It cannot
change faster than the bodies' fastest points move, which gives both guarantees:

- Only a true overlap deeper than allowed stops anything, since true poses are measured.
- From the first such moment, going back by as much as that speed allows ends on a pose that still
  touches. It lies before any crossing if, between two moments, the bodies close by less than
  1.5 * (sum of radii) - 1.05 * (allowed overlap).
"""

from collections.abc import Iterator
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.physics.body import Body, CapsuleShape
from rktbtl_jax.physics.geometry import Segment, squared_distance
from rktbtl_jax.physics.vector import Vec, small_direction, wrap
from rktbtl_jax.speed.fusion import ZERO

# Stop this share of the allowed overlap past first touch, so that rounding cannot undo the touch.
_BITE = 0.1
_WEDGED_CLOSING, _GRAZING_SPEED = 0.25, 3  # times the slowest hit that can stop a free body
_SLACK = 1e-3  # metres; far more than rounding
_WEDGED_DROP = 0.85  # share of a move


class Path(NamedTuple):
    """A body's steady motion over one tick."""

    start: Body
    shift: Vec
    turn: Array

    @staticmethod
    def between(start: Body, end: Body) -> "Path":
        return Path(start, end.position - start.position, wrap(end.angle - start.angle))

    @staticmethod
    def at_rest(body: Body) -> "Path":
        return Path(body, Vec(ZERO, ZERO), ZERO)

    def shortened(self, dropped: Array) -> "Path":
        """Return the path without its last `dropped` share."""
        return Path(self.start, self.shift * (1 - dropped), self.turn * (1 - dropped))

    def up_axes(self, moments: int) -> Iterator[Vec]:
        """Yield the body's up axis at four or more evenly spaced moments, ending with the last."""
        turn, up = small_direction(self.turn / moments), self.start.up
        for _ in range(moments):
            up = up.rotated(turn)
            yield up

    def swing(self, shape: CapsuleShape) -> Array:
        """Return how far turning alone carries the centreline's farther end."""
        return abs(self.turn) * jnp.maximum(-shape.low, shape.high)


class Swept(NamedTuple):
    """A capsule that holds another at every moment of a tick, for ruling out contact cheaply."""

    middle: Vec
    half: Vec  # from the middle to one end of the centreline
    half_length: Array
    radius: Array

    @staticmethod
    def of(start: Body, end: Body, shape: CapsuleShape) -> "Swept":
        shift, swing = end.position - start.position, end.up - start.up
        arm, half_length = jnp.maximum(-shape.low, shape.high), (shape.high - shape.low) / 2
        travel = abs(shift.x) + abs(shift.y) + arm * (abs(swing.x) + abs(swing.y))
        middle = end.position + end.up * (shape.low + half_length)
        return Swept(middle, end.up * half_length, half_length, shape.radius + _SLACK + travel)

    @property
    def reach(self) -> Array:
        return self.half_length + self.radius

    def may_meet(self, other: "Swept") -> Array:
        return (self.middle - other.middle).squared_length() < (self.reach + other.reach) ** 2

    def may_meet_fixed(self, line: Segment, radius: Array) -> Array:
        """Return whether its box meets that of a fixed capsule, whose origin is midway along it."""
        apart, half = (v.seen_along(line.axis) for v in (self.middle - line.origin, self.half))
        gap = self.radius + radius
        return (abs(apart.x) < abs(half.x) + gap + line.high) & (abs(apart.y) < abs(half.y) + gap)


def share_to_drop(
    a: Path,
    shape_a: CapsuleShape,
    b: Path,
    shape_b: CapsuleShape,
    allowed_overlap: Array,
    moments: int,
) -> Array:
    """Return the share of both paths after first touch, or 0 if no overlap gets too deep."""
    reach = shape_a.radius + shape_b.radius
    allowed_overlap = jnp.minimum(allowed_overlap, reach / 2)
    too_near = (reach - allowed_overlap) ** 2

    # Positions are taken from b's centre of mass, wherever it is at the moment.
    start, shift = a.start.position - b.start.position, a.shift - b.shift
    axes = zip(a.up_axes(moments), b.up_axes(moments), strict=True)
    left_at_hit, squared_at_hit = jnp.float32(0), too_near
    for moments_left, (up_a, up_b) in enumerate(reversed(list(axes))):
        line_a = shape_a.centreline(start + shift * (1 - moments_left / moments), up_a)
        squared = squared_distance(line_a, shape_b.centreline(Vec(ZERO, ZERO), up_b))
        left_at_hit = jnp.where(squared < too_near, moments_left / moments, left_at_hit)
        squared_at_hit = jnp.where(squared < too_near, squared, squared_at_hit)

    travel = shift.length() + a.swing(shape_a) + b.swing(shape_b)
    too_far = reach - _BITE * allowed_overlap - jnp.sqrt(squared_at_hit + 1e-12)
    dropped = jnp.minimum(left_at_hit + too_far / travel, 1)
    return jnp.where(squared_at_hit < too_near, dropped, 0)


def taken_back(end: Body, path: Path, dropped: Array) -> Body:
    """Return `end` moved back along the last `dropped` share of `path`, with its velocities
    unchanged.
    """
    end = end._replace(position=end.position - path.shift * dropped)
    return end.turned_to(end.angle - path.turn * dropped)


def slowed_if_wedged(
    body: Body, arm: Array, dropped: Array, closing: Array, least_hit: Array
) -> Body:
    """A wedged body keeps only the share of its velocity and spin that it could move by.

    `dropped` is the share of its move that fixed solids took back, and `least_hit` is the closing
    speed that a free body needs for that. One that was stopped while `closing` far more slowly is
    caught between two things. No bounce slows it, so gravity would speed it up without end.
    """
    speed = body.velocity.length() + abs(body.spin) * arm
    # A fast body that grazes a corner also closes slowly, but it gets through part of its move.
    may_graze = (speed > _GRAZING_SPEED * least_hit) & (dropped < _WEDGED_DROP)
    kept = jnp.where((closing < _WEDGED_CLOSING * least_hit) & ~may_graze, 1 - dropped, 1)
    return body._replace(velocity=body.velocity * kept, spin=body.spin * kept)
