"""What a pilot sees: named fields, mirrored so that each seat's target is the right-hand pad."""

import functools
from collections.abc import Mapping, Sequence

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.errors import InputError, unknown_name
from rktbtl_jax.game.airframe import Airframe
from rktbtl_jax.game.arena.senses import Senses
from rktbtl_jax.game.bounds import pushes_on_a_wall
from rktbtl_jax.game.fields import arena, craft, duel
from rktbtl_jax.game.fields.view import Field, Seen, View
from rktbtl_jax.game.omission import unless_omitted
from rktbtl_jax.game.params import Params, params_for
from rktbtl_jax.game.parts import check_parts
from rktbtl_jax.game.state import SEATS, Rocket, State, target_side
from rktbtl_jax.physics.body import up_axis
from rktbtl_jax.physics.fusion import as_rows, broadcast_like
from rktbtl_jax.physics.promotion import usual_promotion
from rktbtl_jax.physics.vector import TINY, Vec, clamp

OBSERVATION_LIMIT = 25.0

FIELDS: Mapping[str, Field] = {
    **duel.MATCH_FIELDS,
    **duel.PHYSICS_FIELDS,
    **duel.COMBAT_FIELDS,
    **duel.COLLISION_FIELDS,
    **arena.ARENA_FIELDS,
    **craft.CRAFT_FIELDS,
}
OBSERVATION_FIELDS = (*duel.MATCH_FIELDS, *duel.PHYSICS_FIELDS)
PHYSICS_FIELDS = tuple(duel.PHYSICS_FIELDS)
COMBAT_FIELDS = tuple(duel.COMBAT_FIELDS)
COLLISION_FIELDS = tuple(duel.COLLISION_FIELDS)
ARENA_FIELDS = tuple(arena.ARENA_FIELDS)
CRAFT_FIELDS = tuple(craft.CRAFT_FIELDS)
LAYOUT_FIELDS = tuple(craft.LAYOUT_FIELDS)


def observation_fields(params: Params | None = None) -> tuple[str, ...]:
    """Those that are given when none are asked for."""
    has_arena, has_craft = (bool(params and getattr(params, name)) for name in ("arena", "craft"))
    return OBSERVATION_FIELDS + ARENA_FIELDS * has_arena + CRAFT_FIELDS * has_craft


def observe(
    state: State, params: Params | None = None, fields: Sequence[str] | None = None
) -> Array:
    """float32[2, len(fields)]: each seat's own view, clipped to +-OBSERVATION_LIMIT."""
    checked = params_for(jnp.shape(state.tick), params)
    fields = observation_fields(checked) if fields is None else check_fields(fields)
    return unless_omitted(_observe(state, checked, fields), state, params)


def check_fields(fields: Sequence[str]) -> tuple[str, ...]:
    if isinstance(fields, str) or not fields:
        raise InputError(f"observation fields must be a list of names, not {fields!r}")
    for name in fields:
        if name not in FIELDS:
            raise InputError(unknown_name("observation field", str(name), FIELDS))
    return tuple(fields)


@functools.partial(jax.jit, static_argnums=2)
def _observe(state: State, params: Params, fields: tuple[str, ...]) -> Array:
    columns = [column for seat in SEATS for column in read_fields(state, seat, params, fields)]
    return as_rows(columns).reshape(*jnp.shape(state.tick), len(SEATS), len(fields))


@usual_promotion()
def read_fields(state: State, seat: int, params: Params, fields: Sequence[str]) -> list[Array]:
    """One seat's observation, as an array for each field."""
    check_parts(state, params)
    if not state.craft and (missing := [name for name in fields if name in CRAFT_FIELDS]):
        raise InputError(
            f"the field {missing[0]!r} is of a craft, and this is a rocket: "
            "give a craft with --craft, or in params"
        )
    side, scene, crafts = target_side(seat), state.arena, state.craft or (None, None)
    own, other = (
        Airframe(each.mirrored() if each and seat else each, params)
        for each in (crafts[seat], crafts[1 - seat])
    )
    me = _seen(state.rockets[seat], own, side, params.pad_x, params)
    view = View(
        me=me,
        opponent=_seen(state.rockets[1 - seat], other, side, -params.pad_x, params),
        ticks_left=jnp.maximum(params.tick_limit - state.tick, 0).astype(jnp.float32),
        senses=Senses(me.position, scene.mirrored() if scene and seat else scene, params),
        airframe=own,
        opponents_airframe=other,
        params=params,
    )
    values = [FIELDS[name].read(view) / FIELDS[name].scale for name in fields]
    columns = [broadcast_like(value, state.tick) for value in values]
    return [clamp(column, OBSERVATION_LIMIT) for column in columns]


def _seen(rocket: Rocket, airframe: Airframe, side: int, target_x: Array, params: Params) -> Seen:
    alive, up = rocket.alive.astype(jnp.float32), up_axis(rocket.theta)
    position = Vec(side * rocket.x, rocket.y)
    pinned = ~rocket.alive & pushes_on_a_wall(rocket.x, rocket.vx, params)
    return Seen(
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
