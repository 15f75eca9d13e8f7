"""One tick of soccer, stage by stage."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.throttle import PRESSED
from rktbtl_jax.games.soccer.move import move
from rktbtl_jax.games.soccer.params import Physics, side_of
from rktbtl_jax.games.soccer.start import kick_off
from rktbtl_jax.games.soccer.state import (
    Action,
    Ball,
    Bullet,
    Bullets,
    Moving,
    Ship,
    State,
    level_of,
)
from rktbtl_jax.physics.vector import Vec, clamp, direction, wrap
from rktbtl_jax.speed.alike import map_alike
from rktbtl_jax.speed.fusion import stored
from rktbtl_jax.speed.sparing import where_needed
from rktbtl_jax.util.trees import select, stacked

# In m/s. With no recoil, a shot adds energy in proportion to the ship's, and that can run away.
_MOST_INHERITED = 1e5


def tick(state: State, actions: Sequence[Array], params: Physics) -> State:
    """Play one tick. In a match that has ended, no object moves."""
    by_seat = zip(state.ships, state.bullets, actions, strict=True)
    playing = state.playing
    ships, bullets = zip(*map_alike(lambda own: _fly(*own, playing, params), by_seat), strict=True)
    ball = select(playing, _slowed(state.ball, params), state.ball)
    state, scored = _move(state.replace(ships=ships, ball=ball, bullets=bullets), params)
    return _after_any_goal(state, scored, params)


@jax.jit
def _fly(
    ship: Ship, bullets: Bullets, held: Array, playing: Array, params: Physics
) -> tuple[Ship, Bullets]:
    """Do all that one ship does alone: fire, turn, thrust, and lose speed to friction."""
    armed, fired = _fire(ship, bullets, level_of(held, Action.FIRE) >= PRESSED, params)
    flown = _slowed(_turn_and_thrust(armed, held, params), params)
    fired = tuple(_slowed(bullet, params) for bullet in fired)
    return stored(select(playing, flown, ship)), stored(select(playing, fired, bullets))


def _fire(ship: Ship, bullets: Bullets, wants: Array, params: Physics) -> tuple[Ship, Bullets]:
    ahead = direction(ship.heading)
    at = ship.position + ahead * params.ship_radius
    inherited = Vec(clamp(ship.vx, _MOST_INHERITED), clamp(ship.vy, _MOST_INHERITED))
    velocity = inherited + ahead * params.bullet_speed
    new = Bullet(
        at.x, at.y, velocity.x, velocity.y, jnp.maximum(params.ticks_in(params.bullet_life), 1)
    )

    is_loaded = is_waiting = wants & (ship.reload_ticks <= 0)
    after = []
    for bullet in bullets:
        after.append(select(is_waiting & ~bullet.flies, new, bullet))
        is_waiting &= bullet.flies
    wait = jnp.where(is_loaded & ~is_waiting, params.ticks_in(params.reload), ship.reload_ticks)
    return ship.replace(reload_ticks=jnp.maximum(wait - 1, 0)), tuple(after)


def _turn_and_thrust(ship: Ship, held: Array, params: Physics) -> Ship:
    turn = level_of(held, Action.LEFT) - level_of(held, Action.RIGHT)
    heading = wrap(ship.heading + turn * params.turn_rate * params.dt)
    gain = direction(heading) * (level_of(held, Action.THRUST) * params.thrust * params.dt)
    return ship.replace(heading=heading, vx=ship.vx + gain.x, vy=ship.vy + gain.y)


def _slowed(moving: Any, params: Physics) -> Any:
    return moving.replace(vx=moving.vx * params.kept, vy=moving.vy * params.kept)


def _move(state: State, params: Physics) -> tuple[State, Array]:
    """Move all objects. Also return the side of any goal that the ball touched."""
    solids, bullets = [*state.ships, state.ball], [b for own in state.bullets for b in own]
    position, velocity = stacked([(each.position, each.velocity) for each in solids + bullets])
    is_there = [jnp.ones_like(state.playing)] * len(solids) + [b.flies for b in bullets]
    flight = move(position, velocity, jnp.stack(is_there), state.playing, params)
    rows = zip(*map(jnp.unstack, jax.tree.leaves(flight[:3])), strict=True)

    def moved(each: Any) -> Any:
        x, y, vx, vy, is_there = next(rows)
        each = each.replace(x=x, y=y, vx=vx, vy=vy)
        if not isinstance(each, Bullet):
            return each
        older = each.replace(ticks_left=each.ticks_left - state.playing)
        return select(is_there & older.flies, older, Bullet())

    in_order = state.ships, state.ball, state.bullets
    ships, ball, by_seat = jax.tree.map(moved, in_order, is_leaf=_is_an_object)
    return state.replace(ships=ships, ball=ball, bullets=by_seat), flight.scored


def _after_any_goal(state: State, scored: Array, params: Physics) -> State:
    first, second = (state.goals[team] + (scored == side_of(team)) for team in range(2))
    unused = [(Vec(zero := jnp.zeros_like(state.ball.x), zero), zero)] * len(state.ships)
    given = state.key_words, first + second, params
    places = where_needed(scored != 0, _kick_off_places, given, unused)
    restarted = state.replace(
        ships=tuple(Ship(at.x, at.y, heading=heading) for at, heading in places),
        ball=Ball(),
        bullets=((Bullet(),) * params.bullets,) * len(params.teams),
    )
    state = select(scored != 0, restarted, state).replace(goals=(first, second))
    return jax.tree.map(stored, state, is_leaf=_is_an_object)


def _kick_off_places(key_words: Any, goals: Array, params: Physics) -> list[tuple[Vec, Array]]:
    return stored([(s.position, s.heading) for s in kick_off(key_words, goals, params)])


def _is_an_object(node: Any) -> bool:
    return isinstance(node, Moving)
