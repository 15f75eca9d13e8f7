"""Other starts than the true one.

An easy start is a late moment of a match, so that wins happen before the whole game is learned.
A scattered start is any moment at all, so that a stranger's opening comes as no surprise.
A wild start is a scattered one at the speeds of a fight, most often just before a hit.
"""

import itertools
from collections.abc import Iterator

import jax
import jax.numpy as jnp
from jax import Array

import rktbtl_jax as rk
from rktbtl_jax.game.airframe import Airframe
from rktbtl_jax.game.arena.space import clearance, gap_to
from rktbtl_jax.game.bodies import standing_y
from rktbtl_jax.game.state import SEATS, target_side
from rktbtl_jax.physics.vector import TINY, Vec, direction, select
from training.wild_rockets import aimed, tumbling

# Uniform numbers from 0 to 1, all drawn at once, since each draw is slow to compile.
_Luck = Iterator[Array]
_Staged = tuple[rk.Rocket, rk.Rocket, Array]  # and the ticks gone
_MOST_LUCK = 25

_MAX_SPEED, _MAX_TILT, _MAX_SPIN = 4.0, 1.0, 2.0
_PAD_USED = 0.7  # share of its width on which a parked rocket may be
# Pilots decide on multiples of their period, and a batch is quickest if all do so at once.
_COMMON_PERIOD = 60

_OPPONENT_DEAD, _OPPONENT_PARKED = 0.3, 0.6  # independent chances, in an easy start
_MAX_CHARGE_SECONDS = 1.5
# Stalemates teach little, so an easy start has only this long left on the clock.
_SECONDS_LEFT = 15.0

_SCATTERED_PARKED = 0.15, 0.4  # chances, by seat
_MAX_BURNT, _MAX_TIME_GONE = 0.5, 0.5  # shares of the tank and of the clock

_WILD_CHANCES = 0.2, 0.6, 0.5  # that one is parked, that the other is aimed at it, and of its seat
_WILD_BURNT_AND_GONE = 0.9, 0.8


def mixed_start(
    key: Array,
    params: rk.Params,
    easy: Array,
    scattered: Array,
    wild_share: float,
    solo: bool = False,
) -> rk.State:
    """An easy start by the chance `easy`; else a scattered one by its chance; else the true one."""
    true_key, luck_key = jax.random.split(key)
    for_easy, for_scattered, *luck = jax.random.uniform(luck_key, (2 + _MOST_LUCK,), jnp.float32)
    is_easy, is_scattered = for_easy < easy, for_scattered < scattered
    is_wild = for_scattered < scattered * wild_share
    anywhere = select(is_wild, _wild(iter(luck), params), _scattered(iter(luck), params))
    first, second, gone = select(is_easy, _easy(iter(luck), params), anywhere)
    tick = (gone // _COMMON_PERIOD * _COMMON_PERIOD).astype(jnp.int32)
    true, is_staged = (
        (rk.reset_solo if solo else rk.reset)(true_key, params),
        is_easy | is_scattered,
    )
    rockets = [first, true.rockets[1] if solo else second]
    for seat in SEATS[: 2 - solo] if true.craft else ():
        rockets[seat] = _fitted(rockets[seat], Airframe.of(true, seat, params), params)
    staged = rk.place(rockets[0], rockets[1], params.replace(arena=None), arena_key=true_key)
    staged = staged.replace(tick=tick, arena=true.arena, has_default_params=true.has_default_params)
    if true.arena:
        for rocket in (first, second):
            is_staged &= gap_to(true.arena.pieces(), Vec(rocket.x, rocket.y)) >= clearance(params)
    return select(is_staged, staged, true)


def _fitted(rocket: rk.Rocket, frame: Airframe, params: rk.Params) -> rk.Rocket:
    """A craft in a rocket's place: with its feet as high, and its tanks as full."""
    fuel = frame.capacity * rocket.fuel / (params.fuel + TINY)
    return rocket.replace(y=rocket.y + frame.standing_y - standing_y(params), fuel=fuel)


def _scattered(luck: _Luck, params: rk.Params) -> _Staged:
    """Each rocket is anywhere in the air or on either pad, with some fuel and time gone."""

    def rocket(parked_chance: float) -> rk.Rocket:
        flying = _flying(luck, Vec.of(0, 0), 1.0, params)
        chosen = select(next(luck) < parked_chance, _parked(luck, params), flying)
        return chosen.replace(fuel=params.fuel * (1 - _MAX_BURNT * next(luck)))

    first, second = map(rocket, _SCATTERED_PARKED)
    return first, second, _MAX_TIME_GONE * next(luck) * params.tick_limit


def _wild(luck: _Luck, params: rk.Params) -> _Staged:
    is_parked, is_aimed, is_swapped = (next(luck) < chance for chance in _WILD_CHANCES)
    quarry = select(is_parked, _parked(luck, params), tumbling(luck, params))
    other = tumbling(luck, params)
    other = select(is_aimed, aimed(luck, other, quarry, is_parked, params), other)
    burnt, gone = _WILD_BURNT_AND_GONE
    pair = [r.replace(fuel=params.fuel * (1 - burnt * next(luck) ** 2)) for r in (quarry, other)]
    first, second = select(is_swapped, pair[::-1], pair)
    return first, second, gone * next(luck) * params.tick_limit


def _easy(luck: _Luck, params: rk.Params) -> _Staged:
    """Seat 0 is about to land, or to ram. Both seats see the same game, so this teaches both."""
    is_dead, is_parked = next(luck) < _OPPONENT_DEAD, next(luck) < _OPPONENT_PARKED
    target = Vec(target_side(0) * params.pad_x, standing_y(params))
    opponent = select(is_parked, _parked(luck, params), _flying(luck, target, 1.0, params))
    death = jnp.where(is_dead, rk.Death.RAM.value, rk.Death.NONE.value)
    own = list(luck)  # only one of the two is used, so they may share their luck
    landing = _flying(iter(own[1:]), target, own[0] ** 2, params)
    rocket = select(is_dead, landing, _charging(iter(own), opponent, is_parked, params))
    gone = jnp.maximum(params.tick_limit - jnp.round(_SECONDS_LEFT / params.dt), 0)
    return rocket.replace(fuel=params.fuel), opponent.replace(death=death, fuel=params.fuel), gone


def _parked(luck: _Luck, params: rk.Params) -> rk.Rocket:
    pad, along = jnp.sign(next(luck) - 0.5), (next(luck) - 0.5) * _PAD_USED
    x = pad * params.pad_x + along * params.pad_width
    room = jnp.maximum(params.arena_half_width - params.height, 0)
    return rk.Rocket(x=jnp.clip(x, -room, room), y=standing_y(params), legs_out=True)


def _flying(luck: _Luck, near: Vec, spread: Array | float, params: rk.Params) -> rk.Rocket:
    """At rest at `near` for a `spread` of 0, and anywhere above the decks for one of 1."""
    x, y, vx, vy, tilt, spin = (2 * each - 1 for each in itertools.islice(luck, 6))
    low, high = params.deck_y + params.height, params.arena_height - 2 * params.height
    anywhere = Vec(x * (params.arena_half_width - 2 * params.height), low + abs(y) * (high - low))
    position, unrest = near + (anywhere - near) * spread, spread**0.5
    return rk.Rocket(
        x=position.x,
        y=position.y,
        vx=vx * unrest * _MAX_SPEED,
        vy=vy * unrest * _MAX_SPEED,
        theta=tilt * unrest * _MAX_TILT,
        omega=spin * unrest * _MAX_SPIN,
    )


def _charging(luck: _Luck, opponent: rk.Rocket, is_parked: Array, params: rk.Params) -> rk.Rocket:
    """Leaning toward the opponent and closing on it, from the roomier side."""
    seconds, speed, elevation, lean, spin = itertools.islice(luck, 5)
    side = -jnp.sign(opponent.x)
    # A parked rocket can be reached only from above the deck; a flying one is best hit from below.
    bearing = direction(jnp.where(is_parked, 0.3, -1.0) * elevation)
    away = Vec(side * bearing.x, bearing.y)
    speed = (1.3 + 1.2 * speed) * jnp.minimum(params.crush_speed, _MAX_SPEED)
    distance = params.height + speed * seconds * _MAX_CHARGE_SECONDS
    return rk.Rocket(
        x=opponent.x + away.x * distance,
        y=jnp.maximum(opponent.y + away.y * distance, params.deck_y + params.height * 0.75),
        vx=opponent.vx - away.x * speed,
        vy=opponent.vy - away.y * speed,
        theta=side * lean * _MAX_TILT,
        omega=(spin - 0.5) * _MAX_SPIN,
    )
