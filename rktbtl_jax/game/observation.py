"""What a pilot sees: named fields, mirrored so that each seat's target is the right-hand pad."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.errors import InputError, unknown_name
from rktbtl_jax.game.arena.senses import HALF_NEAR, RANGE, SIGHTS, Nearest, Senses, nearness_at
from rktbtl_jax.game.arena.stages import check_scene
from rktbtl_jax.game.params import Params, params_for
from rktbtl_jax.game.state import SEATS, Rocket, State, check_seat, target_side
from rktbtl_jax.physics.body import up_axis
from rktbtl_jax.physics.fusion import as_rows, broadcast_like
from rktbtl_jax.physics.vector import TINY, Vec, clamp

OBSERVATION_LIMIT = 25.0
_HALF_SOON = 0.5  # seconds
_CRAWL = 0.5  # m/s; at lower speeds the line of flight says little


class Seen(NamedTuple):
    """A rocket in the viewer's mirror."""

    position: Vec
    velocity: Vec
    up: Vec
    spin: Array
    to_target: Vec  # from the centre of mass to the middle of its own target's deck
    fuel: Array
    legs_out: Array
    landing: Array
    alive: Array


class View(NamedTuple):
    me: Seen
    opponent: Seen
    ticks_left: Array
    senses: Senses
    params: Params


class Field(NamedTuple):
    """An observed number is `read(view) / scale`. Neither ever changes once published."""

    scale: float
    unit: str
    meaning: str
    read: Callable[[View], Array]


def _rocket_fields(prefix: str, whose: Callable[[View], Seen]) -> dict[str, Field]:
    def field(scale: float, unit: str, meaning: str, read: Callable[[Seen], Array]) -> Field:
        return Field(scale, unit, meaning, lambda view: read(whose(view)))

    fields = {
        "target_dx": field(10, "m", "to the middle of its target's deck", lambda r: r.to_target.x),
        "target_dy": field(10, "m", "up to that deck", lambda r: r.to_target.y),
        "vx": field(5, "m/s", "velocity to the right", lambda r: r.velocity.x),
        "vy": field(5, "m/s", "velocity upward", lambda r: r.velocity.y),
        "sin": field(1, "", "sine of its tilt, anticlockwise", lambda r: -r.up.x),
        "cos": field(1, "", "cosine of its tilt", lambda r: r.up.y),
        "omega": field(2, "rad/s", "spin, anticlockwise", lambda r: r.spin),
        "fuel": field(1, "", "share of a full tank; 0 when dead", lambda r: r.fuel),
        "legs_out": field(1, "", "1 with legs out; 0 when dead", lambda r: r.legs_out),
        "landing": field(1, "", "share of a landing, up to 1; 0 when dead", lambda r: r.landing),
        "alive": field(1, "", "1 or 0", lambda r: r.alive),
    }
    return {prefix + name: field for name, field in fields.items()}


def _to_opponent(view: View) -> Vec:
    return view.opponent.position - view.me.position


def _bearing(view: View) -> Vec:
    offset = _to_opponent(view)
    return offset * (1 / offset.length())


def _approach(view: View) -> Vec:
    """This rocket's velocity less the opponent's, along the bearing and across it."""
    return (view.me.velocity - view.opponent.velocity).seen_along(_bearing(view))


def _nearness(view: View) -> Array:
    return nearness_at(_to_opponent(view).length())


def _aim(view: View) -> Vec:
    return _bearing(view).seen_along(view.me.up)


def _threat(view: View) -> Array:
    return -_bearing(view).dot(view.opponent.up)


def _threat_sin(view: View) -> Array:
    return -_bearing(view).seen_along(view.opponent.up).y


def _imminence(view: View) -> Array:
    closing = jnp.maximum(_approach(view).x, 0)
    return closing / (closing + _to_opponent(view).length() / _HALF_SOON)


def _miss(view: View) -> Array:
    approach = _approach(view)
    metres = _to_opponent(view).length() * approach.y / (approach.length() + _CRAWL)
    return metres / (abs(metres) + HALF_NEAR)


def _endurance(view: View) -> Array:
    return view.params.fuel / (2 * view.params.burn_rate + view.params.idle_rate + TINY)


_MATCH_FIELDS = {
    "x": Field(10, "m", "right of the arena's centre", lambda v: v.me.position.x),
    "y": Field(10, "m", "above the floor", lambda v: v.me.position.y),
    **_rocket_fields("", lambda v: v.me),
    "opponent_dx": Field(10, "m", "right of this rocket", lambda v: _to_opponent(v).x),
    "opponent_dy": Field(10, "m", "above this rocket", lambda v: _to_opponent(v).y),
    **_rocket_fields("opponent_", lambda v: v.opponent),
    "time_left": Field(60, "s", "until the time limit", lambda v: v.ticks_left * v.params.dt),
}
_PHYSICS_FIELDS = {
    "gravity": Field(10, "m/s^2", "downward", lambda v: v.params.gravity),
    "boost": Field(20, "m/s^2", "one booster's push", lambda v: v.params.thrust / v.params.mass),
    "authority": Field(10, "rad/s^2", "one booster's turn", lambda v: v.params.angular_authority),
    "endurance": Field(10, "s", "that a full tank lasts on both boosters", _endurance),
}
# These follow from the others, but by products that a small network is slow to learn.
_COMBAT_FIELDS = {
    "nearness": Field(0.5, "", "2 m / (2 m + the distance to the opponent)", _nearness),
    "bearing_x": Field(1, "", "unit vector to the opponent: right", lambda v: _bearing(v).x),
    "bearing_y": Field(1, "", "unit vector to the opponent: up", lambda v: _bearing(v).y),
    "aim_cos": Field(1, "", "cosine of the angle from its nose to that", lambda v: _aim(v).x),
    "aim_sin": Field(1, "", "sine of that angle, anticlockwise", lambda v: _aim(v).y),
    "threat": Field(1, "", "the opponent's own `aim_cos`", _threat),
    "closing": Field(5, "m/s", "speed toward the opponent", lambda v: _approach(v).x),
    "passing": Field(3, "m/s", "speed past it, left of the bearing", lambda v: _approach(v).y),
}
# Gravity pulls on both alike, so each coasts past the other in a straight line.
_COLLISION_FIELDS = {
    "threat_sin": Field(1, "", "the opponent's own `aim_sin`, in this view", _threat_sin),
    "imminence": Field(
        0.25, "", "0.5 s / (0.5 s + distance / `closing`); 0 when parting", _imminence
    ),
    "miss": Field(
        0.5, "", "m / (abs(m) + 2), for m = distance * `passing` / (relative speed + 0.5)", _miss
    ),
}


def _range_field(name: str) -> Field:
    meaning = f"to a solid, a pad or the bounds, {name.replace('_', ' and ')}; {RANGE:g} m at most"
    return Field(RANGE, "m", meaning, lambda view: view.senses.ranges[name])


def _nearest_fields(name: str, thing: str) -> dict[str, Field]:
    def of(view: View) -> Nearest:
        return getattr(view.senses, name)

    return {
        f"{name}_dx": Field(10, "m", f"right, to the nearest {thing}", lambda v: of(v).offset.x),
        f"{name}_dy": Field(10, "m", "up to it", lambda v: of(v).offset.y),
        f"{name}_nearness": Field(1, "", "2 m / (2 m + the gap to it)", lambda v: of(v).nearness),
    }


def _seat_fields(prefix: str, index: int) -> dict[str, Field]:
    def reader(name: str, usual: float) -> Callable[[View], Array]:
        return lambda view: (getattr(view.senses.scene, name) or [jnp.float32(usual)] * 2)[index]

    return {
        f"{prefix}health": Field(1, "", "from 1 to 0, as hazards wear it", reader("health", 1)),
        f"{prefix}boost_left": Field(3, "s", "of a jar's boost", reader("boost_left", 0)),
    }


_ARENA_FIELDS = {
    **{f"range_{name}": _range_field(name) for names in SIGHTS for name in names},
    **_nearest_fields("solid", "solid obstacle"),
    "solid_integrity": Field(1, "", "1 if whole; 0 is gone", lambda v: v.senses.solid.trait),
    **_nearest_fields("transient", "transient"),
    "transient_integrity": Field(1, "", "falls as it crumbles", lambda v: v.senses.transient.trait),
    **_nearest_fields("hazard", "hazard zone"),
    **_nearest_fields("jar", "jar"),
    "jar_boosts": Field(1, "", "1 if it boosts; 0 if it refuels", lambda v: v.senses.jar.trait),
    "wind_x": Field(5, "m/s", "the wind here, to the right", lambda v: v.senses.wind.x),
    "wind_y": Field(5, "m/s", "upward", lambda v: v.senses.wind.y),
    **_seat_fields("", 0),
    **_seat_fields("opponent_", 1),
}
FIELDS: Mapping[str, Field] = (
    _MATCH_FIELDS | _PHYSICS_FIELDS | _COMBAT_FIELDS | _COLLISION_FIELDS | _ARENA_FIELDS
)
ARENA_FIELDS = tuple(_ARENA_FIELDS)
OBSERVATION_FIELDS = tuple(_MATCH_FIELDS | _PHYSICS_FIELDS)
PHYSICS_FIELDS = tuple(_PHYSICS_FIELDS)
COMBAT_FIELDS = tuple(_COMBAT_FIELDS)
COLLISION_FIELDS = tuple(_COLLISION_FIELDS)


def observation_fields(params: Params | None = None) -> tuple[str, ...]:
    """Those that are given when none are asked for."""
    return OBSERVATION_FIELDS + ARENA_FIELDS * (params is not None and params.arena is not None)


def observe(
    state: State, params: Params | None = None, fields: Sequence[str] | None = None
) -> Array:
    """float32[2, len(fields)]: each seat's own view, clipped to +-OBSERVATION_LIMIT."""
    params = params_for(jnp.shape(state.tick), params)
    return _observe(
        state, params, observation_fields(params) if fields is None else check_fields(fields)
    )


def mirror_action(action: Array, seat: int) -> Array:
    """From a seat's mirrored view to its real boosters, or back: seat 1 swaps left and right."""
    return action if check_seat(seat) == 0 else (action & 1) << 1 | (action >> 1 & 1)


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


def read_fields(state: State, seat: int, params: Params, fields: Sequence[str]) -> list[Array]:
    """One seat's observation, as an array for each field."""
    check_scene(scene := state.arena, params.arena)
    side = target_side(seat)
    me = _seen(state.rockets[seat], side, params.pad_x, params)
    view = View(
        me=me,
        opponent=_seen(state.rockets[1 - seat], side, -params.pad_x, params),
        ticks_left=jnp.maximum(params.tick_limit - state.tick, 0).astype(jnp.float32),
        senses=Senses(me.position, scene.mirrored() if scene and seat else scene, params),
        params=params,
    )
    values = [FIELDS[name].read(view) / FIELDS[name].scale for name in fields]
    columns = [broadcast_like(value, state.tick) for value in values]
    return [clamp(column, OBSERVATION_LIMIT) for column in columns]


def _seen(rocket: Rocket, side: int, target_x: Array, params: Params) -> Seen:
    alive, up = rocket.alive.astype(jnp.float32), up_axis(rocket.theta)
    position = Vec(side * rocket.x, rocket.y)
    # A wreck against a wall keeps a velocity that it does not move by.
    at_wall = abs(rocket.x) >= params.arena_half_width - params.hull_radius
    pinned = ~rocket.alive & at_wall & (rocket.x * rocket.vx > 0)
    return Seen(
        position=position,
        velocity=Vec(jnp.where(pinned, 0, side * rocket.vx), rocket.vy),
        up=Vec(side * up.x, up.y),
        spin=side * rocket.omega,
        to_target=Vec(target_x, params.deck_y) - position,
        fuel=alive * rocket.fuel / jnp.maximum(params.fuel, TINY),
        legs_out=alive * rocket.legs_out,
        landing=alive * jnp.minimum(rocket.stable_ticks / params.landing_ticks, 1),
        alive=alive,
    )
