"""A craft's legs: each has a foot straight below it, on the rocket's own spring."""

import functools
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.games.duel.bodies import Vehicle
from rktbtl_jax.games.duel.craft.design import SLOTS, Module, flags
from rktbtl_jax.games.duel.craft.state import Craft
from rktbtl_jax.games.duel.craft.structure import arms, mask_of
from rktbtl_jax.games.duel.feet import Foot, Footing, are_legs_out, foot_at, tread
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.body import Body, Load
from rktbtl_jax.physics.cluster import for_each, most, total
from rktbtl_jax.physics.legs import Spring, integrable_spring
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.fusion import one_loop
from rktbtl_jax.speed.sparing import where_needed

_FEET_TO_STAND = 2


class Outline(NamedTuple):
    """How far a craft reaches from its centre of mass, in its own frame."""

    left: Array
    right: Array
    below: Array
    above: Array


def craft_footing(vehicle: Vehicle, target_side: int, params: Physics) -> Footing:
    """Return what a craft's feet do in one tick. `exploded` is then a mask of the legs' slots."""
    body, craft = vehicle.body, vehicle.craft
    legs_out, depth = are_legs_out(vehicle, params), params.deck_y - body.position.y
    reach = craft.reach + params.leg_length
    is_level_with_a_pad = (depth > -reach) & (depth < reach + params.pad_thickness)
    under, zero = jnp.where(depth > 0, craft.attached & craft.parts.legs, 0), 0 * depth
    aloft = Footing(legs_out, under, Load(Vec(zero, zero), zero), 0 * under, under < 0)
    work, given = functools.partial(_footing, target_side), (vehicle, legs_out, params)
    return where_needed(is_level_with_a_pad, work, given, aloft, harmless=True, chunk=64)


def _footing(target_side: int, vehicle: Vehicle, legs_out: Array, params: Physics) -> Footing:
    rocket, body, craft = vehicle[:3]
    feet, is_leg = _feet(craft, body, params), craft.has_of(Module.LEG)
    carried = is_leg & feet.in_slab & ~flags(rocket.feet_under) & for_each(legs_out)
    spring = for_each(one_loop(_spring)(craft, params))
    load, too_fast, on_target = tread(
        feet, for_each(body), carried, spring, target_side, for_each(params)
    )
    masks = [is_leg & (feet.depth > 0) & ~carried, carried & too_fast, carried & on_target]
    load, (under, broken, standing) = total((load, [jnp.where(m, feet.bit, 0) for m in masks]))
    return Footing(legs_out, under, load, broken, lax.population_count(standing) >= _FEET_TO_STAND)


def staged_legs_under(craft: Craft, body: Body, params: Physics) -> Array:
    feet = _feet(craft, body, params)
    return mask_of(craft.has_of(Module.LEG) & (feet.depth > 0) & ~feet.in_slab)


def outline(craft: Craft, params: Physics) -> Outline:
    """Return how far a craft's modules reach from its centre of mass."""
    extent = _extent(arms(craft, params), craft.has)
    return Outline(*(each + params.hull_radius for each in extent))


def stance(craft: Craft, params: Physics) -> Outline:
    """Return the outline that a craft stands on.

    `below` is the depth of its lowest point. The other sides are those of the feet at that depth,
    or 0 if no foot is that low.
    """
    feet, is_leg = _in_its_frame(craft, params), craft.has_of(Module.LEG)
    hull = arms(craft, params).y - for_each(params.hull_radius)
    lowest = jnp.where(is_leg, jnp.minimum(feet.y, hull), hull)
    below = most(jnp.where(craft.has, -lowest, -jnp.inf))
    stands = is_leg & (feet.y < for_each(params.hull_radius / 100 - below))
    extent = (jnp.where(jnp.isfinite(each), each, 0) for each in _extent(feet, stands))
    return Outline(*extent)._replace(below=below)


def _extent(points: Vec, counts: Array) -> Outline:
    sides = (-points.x, points.x, -points.y, points.y)
    return most(Outline(*(jnp.where(counts, each, -jnp.inf) for each in sides)))


def _in_its_frame(craft: Craft, params: Physics) -> Vec:
    arm = arms(craft, params)
    return Vec(arm.x, arm.y - for_each(params.leg_length))


def _feet(craft: Craft, body: Body, params: Physics) -> Foot:
    return foot_at(1 << SLOTS, for_each(body), _in_its_frame(craft, params), for_each(params))


def _spring(craft: Craft, params: Physics) -> Spring:
    """Return a leg spring that a tick can integrate for this craft.

    It is the spring of a rocket whose two feet respond at least as strongly as all of the craft's
    together.

    Feet that are off centre couple heave to rock, which at worst doubles either.
    """
    foot, is_leg = _in_its_frame(craft, params), craft.has_of(Module.LEG).astype(jnp.float32)
    squares = total(Vec(foot.x**2, foot.y**2) * is_leg)
    count = jnp.maximum(lax.population_count(craft.attached & craft.parts.legs), 1)
    typical = Vec(jnp.sqrt(squares.x / count + 1e-6), jnp.sqrt(squares.y / count + 1e-6))
    wanted, (mass, inertia, _) = Spring(params.leg_stiffness, params.leg_damping), craft.bulk
    return integrable_spring(wanted, typical, mass / count, inertia / count, params.dt)
