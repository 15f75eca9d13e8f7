"""Kick-offs, and matches that start anywhere."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.aids import StartMix
from rktbtl_jax.core.chance import Uniforms, between, uniforms_from
from rktbtl_jax.core.engine import started
from rktbtl_jax.games.soccer.params import Physics, side_of
from rktbtl_jax.games.soccer.state import Ball, Bullet, Ship, State
from rktbtl_jax.physics.vector import Vec, angle_of, clamp, wrap
from rktbtl_jax.speed.alike import map_alike
from rktbtl_jax.util.errors import InputError, InputTypeError
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.util.trees import is_finite, is_traced, select


def first_state(key: Array, params: Physics) -> State:
    first, second = jax.random.bits(key, (2,), jnp.uint32)
    ships = kick_off((first, second), 0, params)
    return _level(ships, Ball(), (first, second), params)


def kick_off(key_words: Sequence[Array], goals: Array | int, params: Physics) -> tuple[Ship, ...]:
    """Return the ships and the ball at a kick-off.

    Each ship stands in a cell of its own half, so no jitter can make two of them overlap.
    """
    cell_width = (params.width / 2 - params.ball_radius) / len(params.columns)
    cells = [(column, row) for column, rows in enumerate(params.columns) for row in range(rows)]

    def ship(seat: int) -> Ship:
        column, row = cells[seat % len(cells)]
        uniforms = uniforms_from(key_words, goals, skip=2 * seat)
        cell_height = params.height / params.columns[column]
        x = params.ball_radius + _in_cell(uniforms, column, cell_width, params)
        y = params.height / 2 - _in_cell(uniforms, row, cell_height, params)
        x *= -side_of(params.teams[seat])
        return Ship(x, y, heading=angle_of(Vec(-x, -y)))

    return tuple(map_alike(ship, params.seats))


@usual_promotion()
def place(ships: Sequence[Ship], ball: Ball, params: Physics, key: Array | None = None) -> State:
    """Return a match at 0 to 0 with these ships, by seat.

    `key` decides the jitter of later kick-offs.
    """
    if not isinstance(params, Physics):
        raise InputTypeError('params must be a game of soccer, such as rk.make("soccer")')
    if not isinstance(ships, list | tuple) or not all(isinstance(s, Ship) for s in ships):
        raise InputTypeError("ships must be a list of soccer.Ship, with one for each seat")
    if not isinstance(ball, Ball):
        raise InputTypeError(f"ball must be a soccer.Ball, not a {type(ball).__name__}")
    if len(ships) != len(params.teams):
        raise InputError(
            f"{params.team_size} a side takes {len(params.teams)} ships, not {len(ships)}"
        )
    ships, ball = [_as_numbers(ship) for ship in ships], _as_numbers(ball)
    for name, each in [*((f"ship {seat}", s) for seat, s in enumerate(ships)), ("the ball", ball)]:
        _check_on_the_pitch(name, each, params)
    ships = [ship.replace(heading=wrap(ship.heading)) for ship in ships]
    first, second = jax.random.bits(jax.random.key(0) if key is None else key, (2,), jnp.uint32)
    state = started(params, _level(ships, ball, (first, second), params))
    batch = jnp.broadcast_shapes(params.shape, *(leaf.shape for leaf in jax.tree.leaves(state)))
    return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, batch), state)


def training_start(key: Array, start: State, mix: StartMix, params: Physics) -> State:
    """An easy start has the ships near the ball. A scattered one has everything anywhere."""
    uniforms = uniforms_from(jnp.unstack(jax.random.bits(key, (2,), jnp.uint32)), 0)
    is_easy, is_scattered = next(uniforms) < mix.easy, next(uniforms) < mix.scattered

    def within(x: Array, y: Array) -> Vec:
        return Vec(between(uniforms, -x, x), between(uniforms, -y, y))

    reach = params.goal_x - params.goal_radius - params.ball_radius
    ball = within(0.99 * reach, params.height / 2 - params.ball_radius)
    right, top = params.width / 2 - params.ship_radius, params.height / 2 - params.ship_radius
    ships = []
    for _ in params.seats:
        at = select(is_easy, ball + within(right / 3, top / 3), within(right, top))
        heading = between(uniforms, -math.pi, math.pi)
        ships.append(Ship(clamp(at.x, right), clamp(at.y, top), heading=heading))
    # A clock that has already run keeps the matches of a batch from ending all together.
    tick = (next(uniforms) * (params.regular_ticks - 1)).astype(jnp.int32)
    varied = start.replace(ships=tuple(ships), ball=Ball(ball.x, ball.y), tick=tick)
    return select(is_easy | is_scattered, varied, start)


def _in_cell(uniforms: Uniforms, index: int, size: Array, params: Physics) -> Array:
    jitter = jnp.clip(size / 2 - params.ship_radius, 0, params.kick_off_jitter)
    return (index + 0.5) * size + between(uniforms, -jitter, jitter)


def _level(ships: Sequence[Ship], ball: Ball, key_words: Any, params: Physics) -> State:
    bullets = ((Bullet(),) * params.bullets,) * len(ships)
    goals = jnp.int32(0), jnp.int32(0)
    return State(ships=tuple(ships), ball=ball, bullets=bullets, goals=goals, key_words=key_words)


def _as_numbers(given: Any) -> Any:
    """Return the given values as floats, so that x=20 means x=20.0."""
    numbers = {}
    for name, value in vars(given).items():
        try:
            numbers[name] = jnp.asarray(value, jnp.int32 if name == "reload_ticks" else jnp.float32)
        except (TypeError, ValueError):
            raise InputTypeError(f"{name} must be a number, not {value!r}") from None
    return type(given)(**numbers)


def _check_on_the_pitch(name: str, given: Ship | Ball, params: Physics) -> None:
    if is_traced((given, params)):
        return
    given, params = jax.device_get((given, params))
    if not is_finite(given):
        raise InputError(f"every number of {name} must be finite")
    if ((abs(given.x) > params.width / 2) | (abs(given.y) > params.height / 2)).any():
        raise InputError(f"{name} is outside the pitch, whose centre is at x = 0, y = 0")
