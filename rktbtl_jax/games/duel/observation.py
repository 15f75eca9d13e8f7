"""What a pilot sees: named fields, mirrored so that each seat's target is the right-hand pad."""

import functools
from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.fields import Field
from rktbtl_jax.games.duel.airframe import Airframe
from rktbtl_jax.games.duel.arena.features import ARENA_TABLE
from rktbtl_jax.games.duel.arena.observation import ArenaObservation
from rktbtl_jax.games.duel.bounds import pushes_on_a_wall
from rktbtl_jax.games.duel.fields import craft, duel, missiles, ramming, route
from rktbtl_jax.games.duel.fields.observation import Observation, RocketObservation
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import Rocket, target_side
from rktbtl_jax.games.duel.state import State
from rktbtl_jax.physics.body import up_axis
from rktbtl_jax.physics.vector import TINY, Vec

FIELDS: Mapping[str, Field] = {
    **duel.MATCH_FIELDS,
    **duel.PHYSICS_FIELDS,
    **duel.COMBAT_FIELDS,
    **duel.COLLISION_FIELDS,
    **ARENA_TABLE,
    **craft.CRAFT_FIELDS,
    **missiles.MISSILE_TABLE,
    **missiles.GUNNERY_TABLE,
    **route.ROUTE_TABLE,
    **ramming.RAMMING_TABLE,
}
OBSERVATION_FIELDS = (*duel.MATCH_FIELDS, *duel.PHYSICS_FIELDS)
PHYSICS_FIELDS = tuple(duel.PHYSICS_FIELDS)
COMBAT_FIELDS = tuple(duel.COMBAT_FIELDS)
COLLISION_FIELDS = tuple(duel.COLLISION_FIELDS)
ARENA_FIELDS = tuple(ARENA_TABLE)
MISSILE_FIELDS = tuple(missiles.MISSILE_TABLE)
GUNNERY_FIELDS = tuple(missiles.GUNNERY_TABLE)
ROUTE_FIELDS = tuple(route.ROUTE_TABLE)
RAMMING_FIELDS = tuple(ramming.RAMMING_TABLE)
CRAFT_FIELDS = tuple(craft.CRAFT_FIELDS)
LAYOUT_FIELDS = tuple(craft.LAYOUT_FIELDS)


# Each input costs a network time. The rest follow from these, while the physics is fixed.
USUAL_INPUTS = (
    *("target_dx", "target_dy", "vx", "vy", "sin", "cos", "omega", "fuel", "landing"),
    *("opponent_dx", "opponent_dy", "opponent_vx", "opponent_vy", "opponent_sin", "opponent_cos"),
    *("opponent_omega", "opponent_fuel", "opponent_landing", "opponent_alive", "time_left"),
    *COMBAT_FIELDS,
)


def observed(state: State, seat: int, params: Physics) -> dict[str, Any]:
    """Each field as a function, so that only those that are asked for are worked out."""
    side, scene, crafts = target_side(seat), state.arena, state.craft or (None, None)
    own, other = (
        Airframe(each.mirrored() if each and seat else each, params)
        for each in (crafts[seat], crafts[1 - seat])
    )
    me = _seen(state.rockets[seat], own, side, params.pad_x, params)
    seen = Observation(
        me=me,
        opponent=_seen(state.rockets[1 - seat], other, side, -params.pad_x, params),
        tick=state.tick,
        ticks_left=jnp.maximum(params.tick_limit - state.tick, 0).astype(jnp.float32),
        surroundings=ArenaObservation(
            me.position, scene.mirrored() if scene and seat else scene, params
        ),
        airframe=own,
        opponents_airframe=other,
        params=params,
    )

    def read(name: str) -> Array:
        return FIELDS[name].read(seen) / FIELDS[name].scale

    return {name: functools.partial(read, name) for name in FIELDS}


def _seen(
    rocket: Rocket, airframe: Airframe, side: int, target_x: Array, params: Physics
) -> RocketObservation:
    alive, up = rocket.alive.astype(jnp.float32), up_axis(rocket.theta)
    position = Vec(side * rocket.x, rocket.y)
    pinned = ~rocket.alive & pushes_on_a_wall(rocket.x, rocket.vx, params)
    return RocketObservation(
        position=position,
        velocity=Vec(jnp.where(pinned, 0, side * rocket.vx), rocket.vy),
        up=Vec(side * up.x, up.y),
        spin=side * rocket.omega,
        to_target=Vec(target_x, params.deck_y) - position,
        fuel=alive * rocket.fuel / jnp.maximum(airframe.capacity, TINY),
        legs_out=alive * rocket.legs_out,
        landing=alive * jnp.minimum(rocket.stable_ticks / params.landing_ticks, 1),
        alive=alive,
    )
