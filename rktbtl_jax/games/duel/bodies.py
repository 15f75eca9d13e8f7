"""Rockets and pads as the physics sees them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import Death, Rocket
from rktbtl_jax.physics.body import Body, CapsuleShape, lying_fixed, up_axis
from rktbtl_jax.physics.cluster import Flight
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.fusion import one_loop


class Vehicle(NamedTuple):
    """A rocket or a craft during a tick. The stages move `body`; `rocket` keeps everything else."""

    rocket: Rocket
    body: Body
    craft: Any = None  # its `Craft`, if it is one
    lit: Any = None  # masks of a craft's slots
    destroyed: Any = None

    @staticmethod
    def of(rocket: Rocket, craft: Any, params: Physics) -> "Vehicle":
        bulk = craft.bulk if craft else params
        body = Body(
            position=Vec(rocket.x, rocket.y),
            velocity=Vec(rocket.vx, rocket.vy),
            angle=rocket.theta,
            up=one_loop(up_axis)(rocket.theta),
            spin=rocket.omega,
            inverse_mass=1 / bulk.mass,
            inverse_inertia=1 / bulk.inertia,
        )
        return Vehicle(rocket, body, craft)

    def with_rocket(self, **changes: Array) -> "Vehicle":
        return self._replace(rocket=self.rocket.replace(**changes))

    def capacity(self, params: Physics) -> Array:
        return self.craft.capacity if self.craft else params.fuel

    def to_rocket(self) -> Rocket:
        position, velocity = self.body.position, self.body.velocity
        return self.rocket.replace(
            x=position.x,
            y=position.y,
            vx=velocity.x,
            vy=velocity.y,
            theta=self.body.angle,
            omega=self.body.spin,
        )


@jax.tree_util.register_static
@dataclass(frozen=True)
class Hull:
    """What an arena has to know of the shape of a rocket, or of a craft."""

    # From a point to the middle of the nearest part.
    squared_distance: Callable[[Vehicle, Vec, Physics], Array]
    # From the centre of mass up to where a missile leaves, given the `Craft` or None.
    nose: Callable[[Any, Physics], Array]
    # The share of a point's path that lies before the hull, and a mask of the modules met there.
    first_hit: Callable[[Vehicle, Flight, Physics], tuple[Array, Array]]
    # After missiles have struck that mask of modules.
    shot: Callable[[Vehicle, Array], Vehicle]


def killed(rocket: Rocket, condition: Array, cause: Death) -> Rocket:
    """Return it dead where this cause applies. A rocket keeps its first cause of death."""
    return rocket.replace(death=jnp.where(rocket.alive & condition, cause.value, rocket.death))


def crushed(lowest: Array, closing_speed: Array, params: Physics) -> Array:
    """Return whether the crush test is met: a fast enough hit below the middle of the hull."""
    middle = (0.5 - params.com) * params.height
    return (lowest < middle) & (closing_speed >= params.crush_speed)


def hull_shape(params: Physics) -> CapsuleShape:
    return CapsuleShape(
        -params.com * params.height, (1 - params.com) * params.height, params.hull_radius
    )


def standing_y(params: Physics) -> Array:
    """Return the height of an upright rocket's centre of mass, with its feet at deck level."""
    return params.deck_y - params.right_foot.y


def pad_shape(params: Physics) -> CapsuleShape:
    radius = params.pad_thickness / 2
    end = jnp.maximum(params.pad_width / 2 - radius, 0)
    return CapsuleShape(-end, end, radius)


def pad_centre(x: Array, params: Physics) -> Vec:
    return Vec(x, (params.pad_y + params.deck_y) / 2)


def nearer_pad(body: Body, params: Physics) -> Body:
    return lying_fixed(pad_centre(jnp.copysign(params.pad_x, body.position.x), params))


class Dropped(NamedTuple):
    """The shares of the moves that were taken back."""

    by_solids: list[Array]  # for each seat
    by_hulls: dict[tuple[int, int], Array]  # of what those left, for each pair of seats
