"""The legs: when they come out, which feet a deck carries, and how hard it pushes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.bodies import Vehicle
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.body import Body, Load
from rktbtl_jax.physics.legs import Spring, foot_force
from rktbtl_jax.physics.vector import Vec

_BOTH_FEET = 3


class Foot(NamedTuple):
    bit: Any  # in a mask of feet
    offset: Vec  # from the centre of mass
    x: Array
    depth: Array  # below deck level
    in_slab: Array


class Footing(NamedTuple):
    """What the feet do in one tick."""

    legs_out: Array
    feet_under: Array
    load: Load
    exploded: Array
    on_target: Array  # both feet are carried by the target pad


def footing(vehicle: Vehicle, target_side: int, params: Physics) -> Footing:
    rocket, body = vehicle[:2]
    legs_out = are_legs_out(vehicle, params)
    feet = _feet(body, params)
    # A deck carries only a foot that came down onto it.
    came_down = _mask(feet, [foot.in_slab for foot in feet]) & ~rocket.feet_under
    carried = jnp.where(rocket.alive & legs_out, came_down, 0)

    spring = params.leg_spring
    loads, too_fast, on_target = zip(
        *(tread(f, body, carried & f.bit != 0, spring, target_side, params) for f in feet),
        strict=True,
    )
    return Footing(
        legs_out=legs_out,
        feet_under=_mask(feet, [foot.depth > 0 for foot in feet]) & ~carried,
        load=loads[0].plus(loads[1]),
        exploded=carried & _mask(feet, too_fast) != 0,
        on_target=carried & _mask(feet, on_target) == _BOTH_FEET,
    )


def tread(
    foot: Foot, body: Body, is_carried: Array, spring: Spring, target_side: int, params: Physics
) -> tuple[Load, Array, Array]:
    """Return one foot's load, whether it is too fast to be carried, and whether it is over the
    target.
    """
    velocity = body.velocity_at(foot.offset)
    force = foot_force(foot.depth, velocity, spring, params.friction, is_carried)
    return (
        Load(force, foot.offset.cross(force)),
        abs(velocity.y) > params.explode_speed,
        abs(foot.x - target_side * params.pad_x) <= params.pad_width / 2,
    )


def staged_feet_under(body: Body, params: Physics) -> Array:
    """Return `feet_under` for a rocket without a past: a foot inside a slab counts as carried."""
    feet = _feet(body, params)
    return _mask(feet, [(foot.depth > 0) & ~foot.in_slab for foot in feet])


def are_legs_out(vehicle: Vehicle, params: Physics) -> Array:
    rocket = vehicle.rocket
    squared = Vec(abs(rocket.x) - params.pad_x, rocket.y - params.pad_y).squared_length()
    stay_out = rocket.legs_out & (squared <= params.legs_in_distance**2)
    return jnp.where(
        rocket.alive, stay_out | (squared <= params.legs_out_distance**2), rocket.legs_out
    )


def foot_at(bit: Any, body: Body, local: Vec, params: Physics) -> Foot:
    offset = body.offset(local)
    x, depth = body.position.x + offset.x, (params.deck_y - body.position.y) - offset.y
    over_slab = abs(abs(x) - params.pad_x) <= params.pad_width / 2
    return Foot(bit, offset, x, depth, over_slab & (depth > 0) & (depth <= params.pad_thickness))


def _feet(body: Body, params: Physics) -> list[Foot]:
    right = params.right_foot
    return [foot_at(1, body, Vec(-right.x, right.y), params), foot_at(2, body, right, params)]


def _mask(feet: list[Foot], flags: Sequence[Array]) -> Array:
    left, right = (
        flag.astype(jnp.int32) * foot.bit for foot, flag in zip(feet, flags, strict=True)
    )
    return left | right
