"""A rigid body, its capsule shape, and how forces and impulses move it."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.physics.geometry import Segment
from rktbtl_jax.physics.vector import Vec, direction, wrap
from rktbtl_jax.speed.fusion import ZERO


class Body(NamedTuple):
    position: Vec  # of the centre of mass
    velocity: Vec
    angle: Array  # anticlockwise, wrapped
    up: Vec  # the body's own y axis; `turned_to` keeps it in step with the angle
    spin: Array
    inverse_mass: Array
    inverse_inertia: Array

    def offset(self, local: Vec) -> Vec:
        """Return the offset from the centre of mass to a point given in the body's frame."""
        return self.up * local.y - self.up.left() * local.x

    def velocity_at(self, offset: Vec) -> Vec:
        return self.velocity + offset.left() * self.spin

    def turned_to(self, angle: Array) -> "Body":
        angle = wrap(angle)
        return self._replace(angle=angle, up=up_axis(angle))

    def shifted(self, shift: Vec) -> "Body":
        return self._replace(position=self.position + shift)

    def pushed(self, impulse: Vec, angular_impulse: Array) -> "Body":
        return self._replace(
            velocity=self.velocity + impulse * self.inverse_mass,
            spin=self.spin + angular_impulse * self.inverse_inertia,
        )


class CapsuleShape(NamedTuple):
    """A stretch of a body's up axis, inflated by a radius."""

    low: Array  # its ends, up from the centre of mass
    high: Array
    radius: Array

    def centreline(self, position: Vec, up: Vec) -> Segment:
        return Segment(position, up, self.low, self.high)


class Load(NamedTuple):
    force: Vec
    torque: Array

    def plus(self, other: "Load") -> "Load":
        return Load(self.force + other.force, self.torque + other.torque)


def up_axis(angle: Array) -> Vec:
    return direction(angle).left()


def fixed(position: Vec, up: Vec) -> Body:
    """Return a body at rest that no impulse can move. It never turns, and so needs no angle."""
    return Body(position, Vec(ZERO, ZERO), ZERO, up, ZERO, ZERO, ZERO)


def lying_fixed(position: Vec) -> Body:
    """Return a fixed body whose up axis points to the right."""
    return fixed(position, Vec(jnp.float32(1), ZERO))


def integrate(body: Body, load: Load, gravity: Array, dt: Array) -> Body:
    """Take one step of semi-implicit Euler: velocities first, then the pose from the new ones."""
    velocity = body.velocity + load.force * (body.inverse_mass * dt) - Vec(ZERO, gravity * dt)
    spin = body.spin + load.torque * (body.inverse_inertia * dt)
    body = body._replace(velocity=velocity, spin=spin)
    return body.shifted(velocity * dt).turned_to(body.angle + spin * dt)
