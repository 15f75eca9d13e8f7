"""A rigid body, its capsule shape, and how forces and impulses move it."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.physics.fusion import once
from rktbtl_jax.physics.geometry import Segment
from rktbtl_jax.physics.vector import Vec, direction, wrap


class Body(NamedTuple):
    position: Vec  # of the centre of mass
    velocity: Vec
    angle: Array  # anticlockwise, wrapped
    up: Vec  # the body's own y axis; `turned_to` keeps it in step with the angle
    spin: Array
    inverse_mass: Array
    inverse_inertia: Array

    def offset(self, local: Vec) -> Vec:
        """From the centre of mass to a point that is given in the body's frame."""
        return self.up * local.y - self.up.left() * local.x

    def velocity_at(self, offset: Vec) -> Vec:
        return self.velocity + offset.left() * self.spin

    def turned_to(self, angle: Array) -> "Body":
        angle = once(wrap(angle))
        return self._replace(angle=angle, up=up_axis(angle))

    def shifted(self, shift: Vec) -> "Body":
        return self._replace(position=self.position + shift)

    def pushed(self, impulse: Vec, angular_impulse: Array) -> "Body":
        return self._replace(
            velocity=self.velocity + impulse * self.inverse_mass,
            spin=self.spin + angular_impulse * self.inverse_inertia,
        )


class Capsule(NamedTuple):
    """A stretch of a body's up axis, inflated by a radius."""

    middle: Array  # above the centre of mass
    half_length: Array
    radius: Array

    def centreline(self, position: Vec, up: Vec) -> Segment:
        return Segment(position + up * self.middle, up, self.half_length)


class Load(NamedTuple):
    force: Vec
    torque: Array

    def plus(self, other: "Load") -> "Load":
        return Load(self.force + other.force, self.torque + other.torque)


def up_axis(angle: Array) -> Vec:
    return once(direction(angle).left())


def immovable(position: Vec, up: Vec) -> Body:
    """A body at rest that no impulse can move."""
    zero = jnp.float32(0)
    return Body(position, Vec(zero, zero), jnp.arctan2(-up.x, up.y), up, zero, zero, zero)


def integrate(body: Body, load: Load, gravity: Array, dt: Array) -> Body:
    """One step of semi-implicit Euler: velocities first, then the pose from the new ones."""
    body = body.pushed(load.force * dt, load.torque * dt)
    velocity, spin = once((Vec(body.velocity.x, body.velocity.y - gravity * dt), body.spin))
    body = body._replace(velocity=velocity, spin=spin)
    return body.shifted(velocity * dt).turned_to(body.angle + spin * dt)
