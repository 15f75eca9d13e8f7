"""What follows from the modules that are attached: where they are, their mass, and which hold."""

import functools
from typing import Any, cast

import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.games.duel.craft.design import SLOTS, Module, Modules, bits
from rktbtl_jax.games.duel.craft.fleet import Fleet
from rktbtl_jax.games.duel.craft.state import Craft, Debris, Parts
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import MAX_MODULES
from rktbtl_jax.physics.body import Body
from rktbtl_jax.physics.cluster import bulk_of, for_each, most, total, total_where
from rktbtl_jax.physics.vector import TINY, Vec
from rktbtl_jax.speed.compiling import is_short_job
from rktbtl_jax.util.promotion import usual_promotion

_ROUNDING = 4e-6


def fleet_of(params: Physics) -> Fleet:
    assert params.craft
    return params.craft


def module_size(params: Physics) -> Array:
    return 2 * params.hull_radius


def mask_of(chosen: Array) -> Array:
    """Return a bit for each slot, from bool[16]."""
    return total(jnp.where(chosen, 1 << SLOTS, 0))


def module_masses(modules: Modules, params: Physics) -> Array:
    fleet = for_each(fleet_of(params))
    share = fleet.thruster
    for kind in (Module.CORE, Module.ARMOUR, Module.FRAGILE, Module.TANK, Module.LEG):
        share = jnp.where(modules.are(kind), getattr(fleet, kind.name.lower()), share)
    return share * for_each(params.mass)


def arms(craft: Craft, params: Physics) -> Vec:
    """Return the offset from the centre of mass to each module, in the craft's frame."""
    return craft.modules.cell * for_each(module_size(params)) - for_each(craft.bulk.centre)


def offsets(craft: Craft, body: Body, params: Physics) -> Vec:
    """Return the offset from the centre of mass to each module, in the arena's frame."""
    return for_each(body).offset(arms(craft, params))


def places(craft: Craft, body: Body, params: Physics) -> Vec:
    return for_each(body.position) + offsets(craft, body, params)


@usual_promotion()
def parts_of(modules: Modules) -> Parts:
    kinds = [modules.are(kind) for kind in (Module.CORE, Module.ARMOUR, Module.TANK, Module.LEG)]
    return Parts(*map(mask_of, [*kinds, modules.kind >= Module.UP.value]))


def built(modules: Modules, is_alive: Array, params: Physics) -> Craft:
    attached = mask_of(modules.there_at_first & (for_each(is_alive) | modules.are(Module.CORE)))
    zero = jnp.zeros(modules.words.shape, jnp.float32)
    debris = Debris(Vec(zero, zero), Vec(zero, zero), zero, zero, zero - 1)
    parts, unknown = parts_of(modules), cast(Any, None)
    return weighed(Craft(modules, parts, attached, debris, unknown, unknown, unknown), params)


def weighed(craft: Craft, params: Physics) -> Craft:
    """Return the craft with the mass, fuel capacity and reach of the modules that are attached."""
    size = module_size(params)
    masses = jnp.where(craft.has, module_masses(craft.modules, params), 0)
    craft = craft._replace(bulk=bulk_of(masses, craft.modules.cell * for_each(size), size))
    farthest = most(jnp.where(craft.has, arms(craft, params).squared_length(), 0))
    return craft._replace(
        capacity=capacity_of(craft, params),
        reach=jnp.sqrt(farthest + TINY) + params.hull_radius,
    )


def is_weighed(craft: Craft, params: Physics) -> Array:
    """Return whether `weighed` has used these parameters: any other mass or size changes the
    inertia.
    """
    size, (mass, inertia, centre) = for_each(module_size(params)), craft.bulk
    squared = (craft.modules.cell.squared_length() + 1 / 6) * size**2
    each = module_masses(craft.modules, params) * squared
    about_the_core = total_where(bits(craft.attached), each)
    return (
        abs(inertia + mass * centre.squared_length() - about_the_core) < _ROUNDING * about_the_core
    )


def capacity_of(craft: Craft, params: Physics) -> Array:
    return capacity_with(lax.population_count(craft.attached & craft.parts.tanks), params)


def capacity_with(tanks: Array | int, params: Physics) -> Array:
    fleet = fleet_of(params)
    return params.fuel * (fleet.core_fuel + tanks * fleet.tank_fuel)


def still_held(modules: Modules, core: Array, intact: Array) -> Array:
    """Return the slots that a flood fill from the core reaches through the intact modules."""
    links = jnp.unstack(modules.links, axis=-1)

    def flood(_: int, reached: Array) -> Array:
        beside = (jnp.where(joined & reached != 0, 1 << s, 0) for s, joined in enumerate(links))
        return functools.reduce(jnp.bitwise_or, beside, reached) & intact

    # Each pass of a loop is a launch on a GPU.
    return lax.fori_loop(1, MAX_MODULES, flood, core & intact, unroll=1 if is_short_job() else 5)
