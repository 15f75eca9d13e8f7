"""Discs, capsules, walls and the box around them: what a game builds its scene from."""

import dataclasses
import math
from typing import Any, NamedTuple, Self, cast

import jax
import jax.numpy as jnp

from rktbtl_jax.physics.body import Body, CapsuleShape, up_axis
from rktbtl_jax.physics.vector import Vec, angle_of, wrap
from rktbtl_jax.speed.fusion import ZERO
from rktbtl_jax.util.serialising import serialisable
from rktbtl_jax.util.trees import STATIC

_AT_REST = Vec(*cast(Any, (0.0, 0.0)))
_INWARD = [Vec(*cast(Any, way)) for way in ((1.0, ZERO), (ZERO, 1.0), (-1.0, ZERO), (ZERO, -1.0))]


@dataclasses.dataclass(frozen=True)
class _Solid:
    """What discs and capsules share. Each number is one scalar, or one for each match."""

    position: Vec
    radius: Any
    _: dataclasses.KW_ONLY
    velocity: Vec = _AT_REST
    mass: Any = 1.0

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def accelerated(self, acceleration: Vec, dt: Any) -> Self:
        """Return it after `dt` seconds of an acceleration, such as gravity. It does not move."""
        return self.replace(velocity=self.velocity + acceleration * dt)

    def pushed(self, force: Vec, dt: Any) -> Self:
        """Return it after `dt` seconds of a force on its centre. It does not move."""
        return self.accelerated(force * (1 / self.mass), dt)

    def slowed(self, drag: Any, dt: Any) -> Self:
        """Return it with the share `exp(-drag * dt)` of its velocity, and of any spin."""
        return self.scaled(jnp.exp(-drag * dt))

    def scaled(self, share: Any) -> Self:
        """Return it with this share of its velocity, and of any spin."""
        return self.replace(velocity=self.velocity * share)


@serialisable
@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Disc(_Solid):
    """A round body. Contact has no friction, so a disc never turns."""

    @property
    def body(self) -> Body:
        still = jnp.float32(0)
        return Body(self.position, self.velocity, ZERO, Vec(ZERO, ZERO), still, 1 / self.mass, ZERO)


@serialisable
@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Capsule(_Solid):
    """A rod with round ends: all points within `radius` of a centreline of this `length`.

    At an `angle` of 0 it stands upright. Angles and spins are anticlockwise. With no `inertia`,
    it has that of an evenly filled capsule.
    """

    length: Any
    _: dataclasses.KW_ONLY
    angle: Any = 0.0
    spin: Any = 0.0
    inertia: Any = None

    @property
    def up(self) -> Vec:
        """The unit vector along its centreline."""
        return up_axis(wrap(jnp.asarray(self.angle, jnp.float32)))

    @property
    def moment_of_inertia(self) -> Any:
        if self.inertia is not None:
            return self.inertia
        radius, length = self.radius, self.length
        of_the_rod = (length**2 + 4 * radius**2) / 12
        of_the_ends = radius**2 / 2 + length**2 / 4 + 4 * radius * length / (3 * math.pi)
        rod, ends = 2 * length, math.pi * radius  # their areas, over the radius
        return self.mass * (rod * of_the_rod + ends * of_the_ends) / (rod + ends)

    @property
    def body(self) -> Body:
        inverses = 1 / self.mass, 1 / self.moment_of_inertia
        return Body(self.position, self.velocity, self.angle, self.up, self.spin, *inverses)

    @property
    def shape(self) -> CapsuleShape:
        return CapsuleShape(-self.length / 2, self.length / 2, self.radius)

    def thrust(self, force: Vec, at: Vec, dt: Any) -> Self:
        """Return it after `dt` seconds of a thruster. Both vectors are in its own frame, y up."""
        spin = self.spin + at.cross(force) * dt / self.moment_of_inertia
        return self.pushed(self.body.offset(force), dt).replace(spin=spin)

    def scaled(self, share: Any) -> Self:
        return super().scaled(share).replace(spin=self.spin * share)


Solid = Disc | Capsule


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Side:
    """One wall of a box: all that lies beyond a line. It is far cheaper than a capsule."""

    level: Any  # of the line, along `inward`
    inward: Vec = dataclasses.field(metadata=STATIC)


class Box(NamedTuple):
    """Four walls that keep every body inside."""

    left: Any
    bottom: Any
    right: Any
    top: Any

    @property
    def sides(self) -> list[Side]:
        levels = self.left, self.bottom, -self.right, -self.top
        return list(map(Side, levels, _INWARD))


def wall(start: Vec, end: Vec, radius: Any = 0.0) -> Capsule:
    """Return the capsule from one point to another, to give to `move` as a fixed one."""
    along = end - start
    angle = angle_of(Vec(along.y, -along.x))
    return Capsule(start + along * 0.5, radius, along.length(), angle=angle)
