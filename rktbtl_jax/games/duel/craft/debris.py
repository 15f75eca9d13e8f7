"""Lost modules. Each flies on by itself, harms nothing, and ends where it strikes a solid."""

import functools

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.arena.space import gap_to_the_bounds
from rktbtl_jax.games.duel.bodies import Vehicle
from rktbtl_jax.games.duel.craft.design import Modules, flags
from rktbtl_jax.games.duel.craft.state import Craft, Debris
from rktbtl_jax.games.duel.craft.structure import fleet_of, offsets
from rktbtl_jax.games.duel.craft.surroundings import inverse_time_to_solids
from rktbtl_jax.games.duel.motion import flown
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.body import Body, Load, up_axis
from rktbtl_jax.physics.cluster import Flight, for_each
from rktbtl_jax.speed.fusion import ZERO, one_loop
from rktbtl_jax.speed.sparing import where_needed
from rktbtl_jax.util.trees import select


def tumbled(
    craft: Craft, playing: Array, seat: int, scene: Scene | None, params: Physics
) -> Debris:
    """Return a craft's debris, one tick later."""
    flies, work = craft.debris.flies & for_each(playing), functools.partial(_tumbled, seat)
    given = craft.debris, craft.modules, scene, params
    return where_needed(flies, one_loop(work), given, craft.debris, chunk=256)


def _tumbled(
    seat: int, debris: Debris, modules: Modules, scene: Scene | None, params: Physics
) -> Debris:
    """Move loose pieces on by one tick.

    A thruster pushes through its own centre, so a piece keeps its spin.
    """
    position, velocity, angle, spin, burn_left = debris
    inverse_mass = 1 / (fleet_of(params).thruster * params.mass)
    piece = Body(position, velocity, angle, up_axis(angle), spin, inverse_mass, ZERO)
    # Less than half a tick is left only by rounding.
    thrust = jnp.where(burn_left > params.dt / 2, params.thrust, 0)
    piece = flown(piece, Load(piece.offset(modules.push) * thrust, ZERO), scene, params)
    inverse_time = inverse_time_to_solids(
        Flight(position, piece.position - position), seat, scene, params
    )
    goes_on = (inverse_time <= 1) & (gap_to_the_bounds(piece.position, params) > 0)
    burn_left = jnp.maximum(burn_left - params.dt, 0)
    moved = Debris(piece.position, piece.velocity, piece.angle, spin, burn_left)
    return select(goes_on, moved, debris._replace(burn_left=jnp.float32(-1)))


def with_the_lost(vehicle: Vehicle, lost: Array, params: Physics) -> Debris:
    """Return the debris with the modules of these slots added.

    Each sets out as it moved on the craft, so momentum is conserved.
    """
    whole, arm = for_each(vehicle.body), offsets(vehicle.craft, vehicle.body, params)
    burn = jnp.where(flags(vehicle.lit), for_each(fleet_of(params).afterburn), 0)
    position, velocity = whole.position + arm, whole.velocity_at(arm)
    fresh = Debris(position, velocity, whole.angle, whole.spin, burn)
    return one_loop(select)(flags(lost), fresh, vehicle.craft.debris)
