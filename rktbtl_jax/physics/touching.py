"""Where any two discs or capsules touch, and how far they can move before they do."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.physics.contact import CROSSED, Contact, find_contact, parting_speed
from rktbtl_jax.physics.discs import time_of_impact
from rktbtl_jax.physics.shapes import Capsule, Disc, Side, Solid
from rktbtl_jax.physics.vector import TINY, Vec, clamp, wrap
from rktbtl_jax.speed.fusion import ZERO
from rktbtl_jax.util.trees import select

PARALLEL_ANGLE = 0.02  # within this, a capsule lies side by side with another, or with a wall
_ADVANCES = 4


class Touch(NamedTuple):
    """How two bodies stand to each other."""

    gap: Array  # between their surfaces; 0 or less while they touch
    normal: Vec  # from the second to the first
    closing_speed: Array  # of their nearest points; negative while those part


class Move(NamedTuple):
    """A body, and its steady motion over one tick."""

    start: Any  # a `Disc` or a `Capsule`
    shift: Vec
    turn: Any = None  # a disc has none

    def shortened(self, share: Array) -> "Move":
        return Move(
            self.start, self.shift * share, None if self.turn is None else self.turn * share
        )

    def end(self) -> Any:
        moved = self.start.replace(position=self.start.position + self.shift)
        return moved if self.turn is None else moved.replace(angle=wrap(moved.angle + self.turn))

    @property
    def swing(self) -> Array:
        """How far turning alone carries an end of the centreline."""
        return ZERO if self.turn is None else abs(self.turn) * self.start.length / 2


def touch(a: Solid, b: Solid) -> Touch:
    """Return the gap between two bodies, the direction across it, and how fast it closes."""
    contact = contact_of(a, b)
    return Touch(-contact.overlap, contact.normal, -parting_speed(a.body, b.body, contact))


def contact_of(a: Solid, b: Solid | Side, order: Any = 1) -> Contact:
    """Return where two bodies touch, or would. Any that coincide part along x, by their `order`."""
    if isinstance(b, Side):
        return _contact_with_a_side(a, b)
    way_out = Vec.of(jnp.sign(order), 0)
    if isinstance(a, Capsule) and isinstance(b, Capsule):
        return find_contact(a.body, a.shape, b.body, b.shape, jnp.float32(PARALLEL_ANGLE), way_out)
    arm_a, arm_b = _nearest_arm(a, b.position), _nearest_arm(b, a.position)
    apart = (a.position + arm_a) - (b.position + arm_b)
    distance = apart.length()
    normal = select(distance < CROSSED, way_out, apart * (1 / distance))
    overlap = a.radius + b.radius - distance
    return Contact(normal, overlap, arm_a.cross(normal), arm_b.cross(normal), ZERO, ZERO)


def _contact_with_a_side(solid: Solid, side: Side) -> Contact:
    normal, lever = side.inward, ZERO
    overlap = side.level + solid.radius - solid.position.dot(normal)
    if isinstance(solid, Capsule):
        lean, half = solid.up.dot(normal), solid.length / 2
        overlap += abs(lean) * half
        # One that lies flat is carried in its middle.
        lever = (solid.up * (half * clamp(-lean / PARALLEL_ANGLE, 1))).cross(normal)
    return Contact(normal, overlap, lever, ZERO, ZERO, ZERO)


def free_share(a: Move, b: Move, depth: Array) -> Array:
    """Return the share of both moves before the two overlap by `depth`. It holds at any speed.

    For a disc against a disc or a side, it is exact. Otherwise it is conservative advancement:
    each step goes as far as the present gap allows, so the result errs on the safe side.
    """
    shift = a.shift - b.shift
    if isinstance(a.start, Disc) and isinstance(b.start, Disc):
        reach = a.start.radius + b.start.radius - depth
        return jnp.minimum(time_of_impact(a.start.position - b.start.position, shift, reach), 1)
    share, is_side = jnp.float32(0), isinstance(b.start, Side)
    for _ in range(1 if is_side and isinstance(a.start, Disc) else _ADVANCES):
        other = b.start if is_side else b.shortened(share).end()
        contact = contact_of(a.shortened(share).end(), other)
        closing = a.swing + b.swing - shift.dot(contact.normal)
        share += _share_within(depth - contact.overlap, closing, 1 - share)
    return share


def safe_share(a: Move, b: Move) -> Array:
    """Return a share of `a`'s move that cannot take it through `b`, wherever `b` stops.

    The two divide the room along the normal between them, by how fast each uses it.
    """
    contact = contact_of(a.start, b.start)
    own = jnp.maximum(a.swing - a.shift.dot(contact.normal), 0)
    other = jnp.maximum(b.swing + b.shift.dot(contact.normal), 0)
    room = (a.start.radius + b.start.radius) / 2 - contact.overlap
    return _share_within(room, jnp.where(own > 0, own + other, 0), jnp.float32(1))


def _share_within(room: Array, closing: Array, most: Array) -> Array:
    room = jnp.maximum(room, 0)
    is_limited = closing * most > room + TINY
    return jnp.where(is_limited, room / jnp.where(is_limited, closing, 1), most)


def _nearest_arm(solid: Solid, point: Vec) -> Vec:
    """Return the offset from a body's centre to the point of its centreline nearest to `point`."""
    if isinstance(solid, Disc):
        return Vec(ZERO, ZERO)
    line = solid.shape.centreline(solid.position, solid.up)
    return line.axis * line.nearest((point - line.origin).dot(line.axis))
