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

from rktbtl_jax.physics.body import Body, Capsule
from rktbtl_jax.physics.fusion import once
from rktbtl_jax.physics.geometry import Segment, squared_distance
from rktbtl_jax.physics.vector import Vec, direction, wrap

# Stop this share of the allowed overlap past first touch, so that rounding cannot undo the touch.
_BITE = 0.1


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
        return Path(body, Vec.of(0, 0), jnp.float32(0))

    def shortened(self, dropped: Array) -> "Path":
        """The path without its last `dropped` share."""
        return Path(self.start, self.shift * (1 - dropped), self.turn * (1 - dropped))

    def centrelines(self, shape: Capsule, moments: int) -> Iterator[Segment]:
        turn, up = once(direction(self.turn / moments)), self.start.up
        for moment in range(1, moments + 1):
            up = up.rotated(turn)
            yield shape.centreline(self.start.position + self.shift * (moment / moments), up)

    def swing(self, shape: Capsule) -> Array:
        """How far turning alone carries the centreline's farther end."""
        return abs(self.turn) * (abs(shape.middle) + shape.half_length)


def share_to_drop(
    a: Path, shape_a: Capsule, b: Path, shape_b: Capsule, allowed_overlap: Array, moments: int
) -> Array:
    """The share of both paths that lies after first touch, or 0 if no overlap gets too deep."""
    reach = shape_a.radius + shape_b.radius
    allowed_overlap = jnp.minimum(allowed_overlap, reach / 2)
    too_near = (reach - allowed_overlap) ** 2

    lines = zip(a.centrelines(shape_a, moments), b.centrelines(shape_b, moments), strict=True)
    left_at_hit, squared_at_hit = jnp.float32(0), too_near
    for moments_left, (line_a, line_b) in enumerate(reversed(list(lines))):
        squared = squared_distance(line_a, line_b)
        left_at_hit = jnp.where(squared < too_near, moments_left / moments, left_at_hit)
        squared_at_hit = jnp.where(squared < too_near, squared, squared_at_hit)

    travel = (a.shift - b.shift).length() + a.swing(shape_a) + b.swing(shape_b)
    too_far = reach - _BITE * allowed_overlap - jnp.sqrt(squared_at_hit + 1e-12)
    dropped = jnp.minimum(left_at_hit + too_far / travel, 1)
    return once(jnp.where(squared_at_hit < too_near, dropped, 0))


def taken_back(end: Body, path: Path, kept: Path) -> Body:
    """`end` moved from the end of `path` to the end of `kept`, with its velocities as they are."""
    end = end.shifted(kept.shift - path.shift).turned_to(end.angle + (kept.turn - path.turn))
    return end._replace(position=once(end.position))
