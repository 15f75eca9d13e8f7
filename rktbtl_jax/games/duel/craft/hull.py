"""A craft's `Hull`: a disc for each module."""

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.bodies import Hull, Vehicle
from rktbtl_jax.games.duel.craft.collisions import struck
from rktbtl_jax.games.duel.craft.state import Craft
from rktbtl_jax.games.duel.craft.structure import arms, mask_of, places
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import Death
from rktbtl_jax.physics.ballistics import MISS, share_until
from rktbtl_jax.physics.cluster import Flight, for_each, most
from rktbtl_jax.physics.geometry import Segment
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.fusion import stored


def _squared_distance(vehicle: Vehicle, point: Vec, params: Physics) -> Array:
    squared = (places(vehicle.craft, vehicle.body, params) - for_each(point)).squared_length()
    return -most(jnp.where(vehicle.craft.has, -squared, -jnp.inf))


def _nose(craft: Craft, params: Physics) -> Array:
    """Return the height of a craft's nose, which is level with the top of its highest module."""
    return most(jnp.where(craft.has, arms(craft, params).y, -jnp.inf)) + params.hull_radius


def _first_hit(vehicle: Vehicle, flight: Flight, params: Physics) -> tuple[Array, Array]:
    zero = jnp.float32(0)
    discs = Segment(places(vehicle.craft, vehicle.body, params), Vec.of(0, 1), zero, zero)
    shares = share_until(for_each(flight), discs, for_each(params.hull_radius))
    shares = stored(jnp.where(vehicle.craft.has, shares, MISS))
    first = -most(-shares)
    return first, mask_of(shares == for_each(first))


def _shot(vehicle: Vehicle, slots: Array) -> Vehicle:
    return struck(vehicle, vehicle.body, slots, Death.MISSILE.value)


HULL = Hull(_squared_distance, _nose, _first_hit, _shot)
