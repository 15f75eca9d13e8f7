"""What each seat carries and has in the air, and how a missile flies."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.cluster import Flight
from rktbtl_jax.physics.vector import Vec


class Weapons(NamedTuple):
    """One seat's magazine and shield, `state.arena.weapons[seat]`."""

    magazine: Array  # missiles; a jar that two share can leave a half
    energy: Array
    reloaded: Array  # int32: the `state.tick` from which it can fire again
    shield_ends: Array  # int32: the first `state.tick` at which it has no shield


class Missile(NamedTuple):
    """One missile. After a burst it stays where it was, until its slot is used again."""

    flies: Array  # bool
    x: Array
    y: Array
    vx: Array
    vy: Array
    launch_x: Array
    damage: Array
    ends: Array  # int32: the `state.tick` by which it will have burst, or at which it did
    has_left: Array  # bool: it has been out of its own rocket's reach, and so can hit it

    @staticmethod
    def unused() -> "Missile":
        no, zero = jnp.bool_(False), jnp.float32(0)
        return Missile(no, zero, zero, zero, zero, zero, zero, jnp.int32(0), no)

    @property
    def position(self) -> Vec:
        return Vec(self.x, self.y)

    @property
    def velocity(self) -> Vec:
        return Vec(self.vx, self.vy)

    def last_flight(self, params: Physics) -> Flight:
        """Return the chord of the parabola over the tick that brought it here."""
        shift = Vec(self.vx, self.vy + params.gravity * params.dt / 2) * params.dt
        return Flight(self.position - shift, shift)

    def mirrored(self) -> "Missile":
        return self._replace(x=-self.x, vx=-self.vx, launch_x=-self.launch_x)
