"""A rocket's `Hull`: one capsule."""

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.bodies import Hull, Vehicle, hull_shape
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.ballistics import share_until
from rktbtl_jax.physics.cluster import Flight
from rktbtl_jax.physics.geometry import Segment
from rktbtl_jax.physics.vector import Vec


def _centreline(vehicle: Vehicle, params: Physics) -> Segment:
    return hull_shape(params).centreline(vehicle.body.position, vehicle.body.up)


def _squared_distance(vehicle: Vehicle, point: Vec, params: Physics) -> Array:
    return _centreline(vehicle, params).offset_of(point).squared_length()


def _nose(craft: None, params: Physics) -> Array:
    return hull_shape(params).high


def _first_hit(vehicle: Vehicle, flight: Flight, params: Physics) -> tuple[Array, Array]:
    share = share_until(flight, _centreline(vehicle, params), params.hull_radius)
    return share, jnp.zeros_like(share, jnp.int32)


def _shot(vehicle: Vehicle, slots: Array) -> Vehicle:
    return vehicle  # it has no modules to lose


HULL = Hull(_squared_distance, _nose, _first_hit, _shot)
