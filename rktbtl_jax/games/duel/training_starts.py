"""Other starts than the true one.

An easy start is a late moment of a match, so that wins happen before the whole game is learned.
A scattered start is any moment at all, so that the policy also meets what self-play avoids.
A wild start is a scattered one at the speeds of a fight, most often just before a hit.
"""

import itertools

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.aids import StartMix
from rktbtl_jax.core.chance import Uniforms, some_uniforms
from rktbtl_jax.games.duel.airframe import Airframe
from rktbtl_jax.games.duel.arena.space import clearance, gap_to
from rktbtl_jax.games.duel.bodies import standing_y
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import SEATS, Death, Rocket, target_side
from rktbtl_jax.games.duel.start import restaged
from rktbtl_jax.games.duel.state import State
from rktbtl_jax.games.duel.wild_rockets import aimed, tumbling
from rktbtl_jax.physics.vector import TINY, Vec, direction
from rktbtl_jax.util.trees import select

_Staged = tuple[Rocket, Rocket, Array]  # and the ticks gone
_MOST_UNIFORMS = 25

_MAX_SPEED, _MAX_TILT, _MAX_SPIN = 4.0, 1.0, 2.0
_PAD_USED = 0.7  # share of its width on which a parked rocket may be
# Pilots decide on multiples of their period, and a batch is quickest if all do so at once.
_COMMON_PERIOD = 60

_OPPONENT_DEAD, _OPPONENT_PARKED = 0.3, 0.6  # independent chances, in an easy start
_MAX_CHARGE_SECONDS = 1.5
_MAX_FEINT = 3.5  # rocket heights, across and up
# Stalemates teach little, so an easy start has only this long left on the clock.
_SECONDS_LEFT = 15.0

_SCATTERED_PARKED = 0.15, 0.4  # chances, by seat
_MAX_BURNT, _MAX_TIME_GONE = 0.5, 0.5  # shares of the tank and of the clock

_WILD_CHANCES = 0.2, 0.6, 0.5  # that one is parked, that the other is aimed at it, and of its seat
_WILD_BURNT_AND_GONE = 0.9, 0.8


def mixed_start(key: Array, true: State, params: Physics, mix: StartMix) -> State:
    """Return an easy or a scattered start, each by its chance, or else the `true` one."""
    easy, scattered, wild_share, solo = mix
    for_easy, for_scattered, *uniforms = some_uniforms(key, 2 + _MOST_UNIFORMS)
    is_easy, is_scattered = for_easy < easy, for_scattered < scattered
    is_wild = for_scattered < scattered * wild_share
    anywhere = select(is_wild, _wild(iter(uniforms), params), _scattered(iter(uniforms), params))
    first, second, gone = select(is_easy, _easy(iter(uniforms), params), anywhere)
    tick = (gone // _COMMON_PERIOD * _COMMON_PERIOD).astype(jnp.int32)
    is_staged = is_easy | is_scattered
    rockets = [first, true.rockets[1] if solo else second]
    for seat in SEATS[: 2 - solo] if true.craft else ():
        rockets[seat] = _fitted(rockets[seat], Airframe.of(true, seat, params), params)
    staged = restaged(true, rockets[0], rockets[1], params).replace(tick=tick)
    if true.arena:
        for rocket in (first, second):
            is_staged &= gap_to(true.arena.pieces(), Vec(rocket.x, rocket.y)) >= clearance(params)
    return select(is_staged, staged, true)


def shown_to_rival(state: State, truce: Array, feint: Vec, params: Physics) -> State:
    """Return the state that a rival sees.

    In a truce, a rival is shown its opponent as dead, so it stops fighting and lands.

    In a feint it is shown itself elsewhere, so it flies well, but to where nobody would.
    """
    (learner, rival), reach = state.rockets, _MAX_FEINT * params.height
    rival = rival.replace(x=rival.x + reach * feint.x, y=rival.y + reach * feint.y)
    death = jnp.where(truce, Death.RAM.value, learner.death)
    return state.replace(rockets=(learner.replace(death=death), rival))


def _fitted(rocket: Rocket, frame: Airframe, params: Physics) -> Rocket:
    """Return a craft in a rocket's place: with its feet as high, and its tanks as full."""
    fuel = frame.capacity * rocket.fuel / (params.fuel + TINY)
    return rocket.replace(y=rocket.y + frame.standing_y - standing_y(params), fuel=fuel)


def _scattered(uniforms: Uniforms, params: Physics) -> _Staged:
    """Each rocket is anywhere in the air or on either pad, with some fuel and time gone."""

    def rocket(parked_chance: float) -> Rocket:
        flying = _flying(uniforms, Vec.of(0, 0), 1.0, params)
        chosen = select(next(uniforms) < parked_chance, _parked(uniforms, params), flying)
        return chosen.replace(fuel=params.fuel * (1 - _MAX_BURNT * next(uniforms)))

    first, second = map(rocket, _SCATTERED_PARKED)
    return first, second, _MAX_TIME_GONE * next(uniforms) * params.tick_limit


def _wild(uniforms: Uniforms, params: Physics) -> _Staged:
    is_parked, is_aimed, is_swapped = (next(uniforms) < chance for chance in _WILD_CHANCES)
    quarry = select(is_parked, _parked(uniforms, params), tumbling(uniforms, params))
    other = tumbling(uniforms, params)
    other = select(is_aimed, aimed(uniforms, other, quarry, is_parked, params), other)
    burnt, gone = _WILD_BURNT_AND_GONE
    pair = [
        r.replace(fuel=params.fuel * (1 - burnt * next(uniforms) ** 2)) for r in (quarry, other)
    ]
    first, second = select(is_swapped, pair[::-1], pair)
    return first, second, gone * next(uniforms) * params.tick_limit


def _easy(uniforms: Uniforms, params: Physics) -> _Staged:
    """Seat 0 is about to land, or to ram. Both seats see the same game, so this teaches both."""
    is_dead, is_parked = next(uniforms) < _OPPONENT_DEAD, next(uniforms) < _OPPONENT_PARKED
    target = Vec(target_side(0) * params.pad_x, standing_y(params))
    opponent = select(is_parked, _parked(uniforms, params), _flying(uniforms, target, 1.0, params))
    death = jnp.where(is_dead, Death.RAM.value, Death.NONE.value)
    own = list(uniforms)  # only one of the two is used, so they share their random numbers
    landing = _flying(iter(own[1:]), target, own[0] ** 2, params)
    rocket = select(is_dead, landing, _charging(iter(own), opponent, is_parked, params))
    gone = jnp.maximum(params.tick_limit - jnp.round(_SECONDS_LEFT / params.dt), 0)
    return rocket.replace(fuel=params.fuel), opponent.replace(death=death, fuel=params.fuel), gone


def _parked(uniforms: Uniforms, params: Physics) -> Rocket:
    pad, along = jnp.sign(next(uniforms) - 0.5), (next(uniforms) - 0.5) * _PAD_USED
    x = pad * params.pad_x + along * params.pad_width
    room = jnp.maximum(params.arena_half_width - params.height, 0)
    return Rocket(x=jnp.clip(x, -room, room), y=standing_y(params), legs_out=True)


def _flying(uniforms: Uniforms, near: Vec, spread: Array | float, params: Physics) -> Rocket:
    """Return a rocket in the air: at rest at `near` for a `spread` of 0, and anywhere for 1."""
    x, y, vx, vy, tilt, spin = (2 * each - 1 for each in itertools.islice(uniforms, 6))
    low, high = params.deck_y + params.height, params.arena_height - 2 * params.height
    anywhere = Vec(x * (params.arena_half_width - 2 * params.height), low + abs(y) * (high - low))
    position, unrest = near + (anywhere - near) * spread, spread**0.5
    return Rocket(
        x=position.x,
        y=position.y,
        vx=vx * unrest * _MAX_SPEED,
        vy=vy * unrest * _MAX_SPEED,
        theta=tilt * unrest * _MAX_TILT,
        omega=spin * unrest * _MAX_SPIN,
    )


def _charging(uniforms: Uniforms, opponent: Rocket, is_parked: Array, params: Physics) -> Rocket:
    """Return a rocket that leans toward the opponent and closes on it, from the roomier side."""
    seconds, speed, elevation, lean, spin = itertools.islice(uniforms, 5)
    side = -jnp.sign(opponent.x)
    # A parked rocket can be reached only from above the deck; a flying one is best hit from below.
    bearing = direction(jnp.where(is_parked, 0.3, -1.0) * elevation)
    away = Vec(side * bearing.x, bearing.y)
    speed = (1.3 + 1.2 * speed) * jnp.minimum(params.crush_speed, _MAX_SPEED)
    distance = params.height + speed * seconds * _MAX_CHARGE_SECONDS
    return Rocket(
        x=opponent.x + away.x * distance,
        y=jnp.maximum(opponent.y + away.y * distance, params.deck_y + params.height * 0.75),
        vx=opponent.vx - away.x * speed,
        vy=opponent.vy - away.y * speed,
        theta=side * lean * _MAX_TILT,
        omega=(spin - 0.5) * _MAX_SPIN,
    )
