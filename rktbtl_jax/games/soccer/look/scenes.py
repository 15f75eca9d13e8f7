"""A frame of soccer, with the trails, blasts and cheers that follow from the frame before."""

import functools
import math
from typing import Any

import numpy as np

from rktbtl_jax.core.branching import each, separately
from rktbtl_jax.core.canvas import Canvas
from rktbtl_jax.core.marks import HEIGHT, PANEL_HEIGHT, WIDTH, Spark, mark_at
from rktbtl_jax.core.scatter import Scatter
from rktbtl_jax.games.soccer.look.art import Pitch, shapes_of
from rktbtl_jax.games.soccer.params import Physics, side_of
from rktbtl_jax.games.soccer.state import Action, Moving, State, level_of

_TRAIL_EVERY, _CHEER = 3, 60  # in ticks
_CONFETTI = 36


def draw_soccer(canvas: Canvas, state: State, params: Physics) -> None:
    pitch = Pitch(*(float(getattr(params, name)) for name in Pitch._fields))
    # As tall as the picture, so that the pitch lies in its middle.
    half = max(pitch.height, pitch.width * (HEIGHT - PANEL_HEIGHT - 16) / WIDTH) / 2
    canvas.show(-pitch.width / 2, -half, pitch.width / 2, half)
    canvas.define_for(shapes_of, canvas.viewport, pitch)
    before = canvas.previous(state)
    _what_happened(canvas, before, state, params)
    for seat in params.seats:
        _ship(canvas, state, seat, params)
    ball, radius = state.ball, float(params.ball_radius)
    _put(canvas, "ball", ball, -(ball.x + ball.y) / (4 * radius), radius * canvas.viewport.scale)
    for team in range(2):
        _cheer(canvas, before, state, team, params)


@separately
def _what_happened(canvas: Canvas, before: State, state: State, params: Physics) -> None:
    if (state.tick == before.tick) | (sum(state.goals) > sum(before.goals)):
        return
    bullets = list(zip(sum(before.bullets, ()), sum(state.bullets, ()), strict=True))
    each(bullets, lambda pair: _blast(canvas, pair[0], pair[1], state, params))
    _trails(canvas, state, params)


@separately
def _trails(canvas: Canvas, state: State, params: Physics) -> None:
    if state.tick % _TRAIL_EVERY == 0:
        _spark(canvas, "wake", state.ball, params.ball_radius, 36, -0.7)
        for team, ship in zip(params.teams, state.ships, strict=True):
            _spark(canvas, f"trail{team}", ship, 0.4 * params.ship_radius, 45, -0.6)


@separately
def _ship(canvas: Canvas, state: State, seat: int, params: Physics) -> None:
    ship, team = state.ships[seat], params.teams[seat]
    size = float(params.ship_radius) * canvas.viewport.scale
    if power := state.playing * float(level_of(state.last_action(seat), Action.THRUST)):
        flicker = 0.9 + 0.1 * ((int(state.tick) + seat) % 3)
        _put(canvas, "flame", ship, ship.heading, float(size * flicker * (1 + power) / 2))
    if canvas.has_person(seat):
        _put(canvas, "you", ship, 0, size + 11)
    _put(canvas, f"ship{team}", ship, ship.heading, size)
    each(state.bullets[seat], functools.partial(_bullet, canvas, team))


def _bullet(canvas: Canvas, team: int, bullet: Any) -> None:
    if bullet.flies:
        _put(canvas, f"bullet{team}", bullet, math.atan2(bullet.vy, bullet.vx), 1)


def _blast(canvas: Canvas, bullet: Any, after: Any, state: State, params: Physics) -> None:
    """If a bullet has burst, draw a blast on the rim that is nearest to where it was last seen."""
    if bullet.ticks_left <= 1 or after.flies:
        return
    solids = [(state.ball, params.ball_radius), *((s, params.ship_radius) for s in state.ships)]
    xs, ys, radii = np.array([(solid.x, solid.y, radius) for solid, radius in solids]).T
    distances = np.hypot(bullet.x - xs, bullet.y - ys)
    nearest = np.argmin(distances - radii)
    x, y, share = xs[nearest], ys[nearest], (radii / np.maximum(distances, radii))[nearest]
    rim = Moving(x + share * (bullet.x - x), y + share * (bullet.y - y))
    _spark(canvas, "blast", rim, max(float(params.blast_radius), 1) / 4, 18, 3)


@separately
def _cheer(canvas: Canvas, before: State, state: State, team: int, params: Physics) -> None:
    """Celebrate a team's goal, for a moment after it."""
    scored_at = canvas.recall(name := f"goal of {team}", -_CHEER)
    if state.goals[team] > before.goals[team]:
        canvas.keep(name, scored_at := int(state.tick))
        goal = Moving(side_of(team) * params.goal_x, 0)
        for life, growth in ((30, 1.5), (50, 3)):
            _spark(canvas, f"cheer{team}", goal, params.goal_radius, life, growth)
        each(range(_CONFETTI), functools.partial(_confetti, canvas, team, goal))
    if state.playing & (state.tick - scored_at < _CHEER):
        canvas.text(team, 0, float(params.height) / 4, "GOAL", size=96)


def _confetti(canvas: Canvas, team: int, goal: Moving, number: int) -> None:
    chance, at = Scatter(team, number), canvas.viewport.place(goal.x, goal.y)
    angle, reach = chance.uniform(0, math.tau), chance.uniform(50, 230)
    drift = round(reach * math.cos(angle)), round(reach * math.sin(angle))
    canvas.frame.sparks.append(Spark(mark_at(f"confetti{team}", at, angle, 6), 70, *drift))


def _put(canvas: Canvas, shape: str, at: Moving, angle: float, size: float) -> None:
    canvas.frame.marks.append(mark_at(shape, canvas.viewport.place(at.x, at.y), float(angle), size))


def _spark(canvas: Canvas, shape: str, at: Moving, radius: Any, life: int, growth: float) -> None:
    size = float(radius) * canvas.viewport.scale
    mark = mark_at(shape, canvas.viewport.place(at.x, at.y), 0, size)
    canvas.frame.sparks.append(Spark(mark, life, growth=growth))
