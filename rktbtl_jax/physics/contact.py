"""Frictionless contact between two capsule-shaped bodies, each with its own mass and inertia."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.physics.body import Body, CapsuleShape
from rktbtl_jax.physics.geometry import closest_points, stretch_beside
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.util.trees import select

# Centrelines nearer than this give no direction but rounding noise.
CROSSED = 1e-5


class Contact(NamedTuple):
    """Where two bodies, a and b, touch or would touch."""

    normal: Vec  # from b to a
    overlap: Array  # negative when they are apart
    lever_a: Array  # (point - centre of mass) x normal
    lever_b: Array
    lowest_a: Array  # the lowest touching point, up from the centre of mass
    lowest_b: Array


def find_contact(
    a: Body,
    shape_a: CapsuleShape,
    b: Body,
    shape_b: CapsuleShape,
    parallel_angle: Array,
    way_out: Vec,
) -> Contact:
    """Return where two capsules touch, or would touch.

    `way_out` is the normal for centrelines that cross, and so have none of their own.
    """
    line_a, line_b = shape_a.centreline(a.position, a.up), shape_b.centreline(b.position, b.up)
    on_a, on_b, gap = closest_points(line_a, line_b)
    distance = gap.length()
    normal = select(distance < CROSSED, way_out, gap.rotated(b.up) * (1 / distance))

    # Lying side by side, the closest points jump from end to end; the shared stretch does not.
    beside_a, beside_b = stretch_beside(line_a, line_b), stretch_beside(line_b, line_a)
    side_by_side = (
        (abs(a.up.cross(b.up)) <= jnp.sin(parallel_angle))
        & (beside_a.low < beside_a.high)
        & (beside_b.low < beside_b.high)
    )
    at_a = jnp.where(side_by_side, (beside_a.low + beside_a.high) / 2, on_a)
    at_b = jnp.where(side_by_side, (beside_b.low + beside_b.high) / 2, on_b)
    arms = a.up * at_a + b.up * at_b
    between = b.position - a.position
    lever_a = (arms + between).cross(normal) / 2
    return Contact(
        normal=normal,
        overlap=shape_a.radius + shape_b.radius - distance,
        lever_a=lever_a,
        lever_b=lever_a - between.cross(normal),
        lowest_a=jnp.where(side_by_side, beside_a.low, on_a),
        lowest_b=jnp.where(side_by_side, beside_b.low, on_b),
    )


def parting_speed(a: Body, b: Body, contact: Contact) -> Array:
    """Return how fast the contact's two points move apart."""
    parting = (a.velocity - b.velocity).dot(contact.normal)
    return parting + (a.spin * contact.lever_a - b.spin * contact.lever_b)


def closing_speed(a: Body, b: Body, contact: Contact) -> Array:
    """Return how fast the two touching points approach. Negative if they part or do not touch."""
    parting = parting_speed(a, b, contact)
    return jnp.where(contact.overlap >= 0, -parting, -1)


def bounce(a: Body, b: Body, contact: Contact, restitution: Array) -> tuple[Body, Body]:
    """Apply the contact's impulse, and shift the bodies apart, the lighter one further."""
    inverse_mass = a.inverse_mass + b.inverse_mass
    response = contact.lever_a**2 * a.inverse_inertia + contact.lever_b**2 * b.inverse_inertia
    closing = jnp.maximum(closing_speed(a, b, contact), 0)
    impulse = (1 + restitution) * (closing / (inverse_mass + response))
    shift = contact.normal * jnp.maximum(contact.overlap, 0)
    a = a.pushed(contact.normal * impulse, contact.lever_a * impulse)
    b = b.pushed(contact.normal * -impulse, contact.lever_b * -impulse)
    return (
        a.shifted(shift * (a.inverse_mass / inverse_mass)),
        b.shifted(shift * (-b.inverse_mass / inverse_mass)),
    )


def split_among(body: Body, contacts: Array) -> Body:
    """Return the part of a body that each of its contacts meets, as if it had only that one.

    This is mass splitting. The body then gets the mean of its parts' changes, which keeps the
    momentum, never adds energy, and needs no order of contacts.
    """
    return body._replace(
        inverse_mass=body.inverse_mass * contacts, inverse_inertia=body.inverse_inertia * contacts
    )


class Change(NamedTuple):
    """What a bounce does to a body."""

    shift: Vec
    velocity: Vec
    spin: Array

    @staticmethod
    def between(before: Body, after: Body) -> "Change":
        shift, velocity = after.position - before.position, after.velocity - before.velocity
        return Change(shift, velocity, after.spin - before.spin)

    def applied_to(self, body: Body) -> Body:
        velocity, spin = body.velocity + self.velocity, body.spin + self.spin
        return body.shifted(self.shift)._replace(velocity=velocity, spin=spin)

    def shared_among(self, contacts: Array) -> "Change":
        """Return the mean change, from the sum over a body's contacts."""
        share = 1 / contacts
        return Change(self.shift * share, self.velocity * share, self.spin * share)
