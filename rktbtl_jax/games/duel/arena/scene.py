"""The state of an arena. One half is stored and stands for both, so no seat can be favoured."""

import enum
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.batch import key_from
from rktbtl_jax.physics.geometry import Segment
from rktbtl_jax.physics.vector import Vec

THINNEST = 0.2  # metres of radius, as for a pad: nothing at least this thick is tunnelled through


class Kind(enum.IntEnum):
    NONE = 0
    WALL = 1
    PILLAR = 2
    DEBRIS = 3
    HAZARD = 4
    TRANSIENT = 5


class Piece(NamedTuple):
    """An obstacle or its mirror image: a capsule."""

    kind: Array
    line: Segment
    radius: Array
    integrity: Array

    @property
    def stands(self) -> Array:
        return self.integrity > 0

    @property
    def is_solid(self) -> Array:
        return self.stands & (self.kind != Kind.HAZARD.value)

    @property
    def is_hazard(self) -> Array:
        return self.stands & (self.kind == Kind.HAZARD.value)


class Obstacle(NamedTuple):
    """A capsule on the right half, and its mirror image. At x = 0 the two are one object."""

    kind: Array  # int32: a `Kind`
    x: Array
    y: Array
    axis: Vec  # of its centreline, of unit length
    half_length: Array
    radius: Array
    right: Array  # integrity: 1 is whole, and 0 is gone
    left: Array

    def piece(self, side: Array | int) -> Piece:
        middle, axis = Vec(side * self.x, self.y), Vec(side * self.axis.x, self.axis.y)
        line = Segment(middle, axis, -self.half_length, self.half_length)
        if isinstance(side, int):
            return Piece(self.kind, line, self.radius, self.right if side > 0 else self.left)
        return Piece(self.kind, line, self.radius, jnp.where(side > 0, self.right, self.left))

    def mirrored(self) -> "Obstacle":
        return self._replace(right=self.left, left=self.right)


class Scene(NamedTuple):
    """The state of an arena, `state.arena`. A feature that is off has None, or an empty tuple.

    Each feature's own module defines its part.
    """

    key_words: tuple[Array, Array]  # uint32
    terrain: tuple[Obstacle, ...] = ()
    health: tuple[Array, ...] = ()  # by seat, from 1 to 0; hazard zones and missiles wear it down
    wind: Any = None
    supply: Any = None
    boost_left: tuple[Array, ...] = ()  # seconds, by seat
    transients: tuple[Any, ...] = ()  # a mirrored pair, and one on the centre line
    weapons: tuple[Any, ...] = ()  # by seat
    missiles: tuple[tuple[Any, ...], ...] = ()  # by seat, and then by slot

    @property
    def key(self) -> Array:
        """What decides this arena, and all that happens in it by chance."""
        return key_from(jnp.stack(self.key_words, -1))

    @property
    def obstacles(self) -> tuple[Obstacle, ...]:
        return (*self.terrain, *(each.obstacle for each in self.transients))

    def pieces(self) -> list[Piece]:
        """Return both copies of each obstacle in turn. The transient on the centre line has one."""
        both = [each.piece(s) for each in self.obstacles for s in (1, -1)]
        return both[:-1] if self.transients else both

    def mirrored(self) -> "Scene":
        """Return the mirror image, with the seats swapped."""

        return self._replace(
            terrain=tuple(map(Obstacle.mirrored, self.terrain)),
            health=self.health[::-1],
            supply=self.supply and self.supply.mirrored(),
            boost_left=self.boost_left[::-1],
            weapons=self.weapons[::-1],
            missiles=tuple(tuple(m.mirrored() for m in own) for own in self.missiles[::-1]),
        )


def absent() -> Obstacle:
    zero = jnp.float32(0)
    return Obstacle(jnp.int32(Kind.NONE), zero, zero, Vec.of(1, 0), zero, zero, zero, zero)
