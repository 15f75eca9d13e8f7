"""Lost modules. Each flies on by itself, harms nothing, and ends where it strikes a solid."""

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.arena.scene import Scene
from rktbtl_jax.game.arena.space import gap_to_the_bounds
from rktbtl_jax.game.craft.design import flags
from rktbtl_jax.game.craft.move import Ship
from rktbtl_jax.game.craft.state import Craft, Debris
from rktbtl_jax.game.craft.structure import fleet_of, offsets
from rktbtl_jax.game.craft.surroundings import haste_to_anything
from rktbtl_jax.game.move import flown
from rktbtl_jax.game.params import Params
from rktbtl_jax.physics.body import Body, Load, up_axis
from rktbtl_jax.physics.cluster import Flight, for_each, most
from rktbtl_jax.physics.fusion import ZERO, one_loop
from rktbtl_jax.physics.sparing import where_needed
from rktbtl_jax.physics.vector import select


def debris_after(
    ship: Ship, lost: Array, playing: Array, seat: int, scene: Scene | None, params: Params
) -> Debris:
    """After a tick in which the craft lost this mask of slots."""

    def after(ship: Ship, lost: Array, scene: Scene | None, params: Params) -> Debris:
        return with_the_lost(_tumbled(ship.craft, seat, scene, params), ship, lost, params)

    has_any = playing & ((lost != 0) | (most(ship.craft.debris.burn_left) >= 0))
    return where_needed(has_any, one_loop(after), (ship, lost, scene, params), ship.craft.debris)


def _tumbled(craft: Craft, seat: int, scene: Scene | None, params: Params) -> Debris:
    """A thruster pushes through its own centre, so a piece keeps its spin."""
    position, velocity, angle, spin, burn_left = craft.debris
    scene, params = for_each((scene, params))
    inverse_mass = 1 / (fleet_of(params).thruster * params.mass)
    piece = Body(position, velocity, angle, up_axis(angle), spin, inverse_mass, ZERO)
    # Less than half a tick is left only by rounding.
    thrust = jnp.where(burn_left > params.dt / 2, params.thrust, 0)
    piece = flown(piece, Load(piece.offset(craft.modules.push) * thrust, ZERO), scene, params)
    haste = haste_to_anything(Flight(position, piece.position - position), seat, scene, params)
    goes_on = craft.debris.flies & (haste <= 1) & (gap_to_the_bounds(piece.position, params) > 0)
    burn_left = jnp.maximum(burn_left - params.dt, 0)
    moved = Debris(piece.position, piece.velocity, piece.angle, spin, burn_left)
    return select(goes_on, moved, craft.debris._replace(burn_left=jnp.float32(-1)))


def with_the_lost(debris: Debris, ship: Ship, lost: Array, params: Params) -> Debris:
    """Each of this mask of slots sets out as it moved on the craft, so momentum is conserved."""
    whole, arm = for_each(ship.body), offsets(ship.craft, ship.body, params)
    burn = jnp.where(flags(ship.lit), for_each(fleet_of(params).afterburn), 0)
    position, velocity = whole.position + arm, whole.velocity_at(arm)
    fresh = Debris(position, velocity, whole.angle, whole.spin, burn)
    return select(flags(lost), fresh, debris)
