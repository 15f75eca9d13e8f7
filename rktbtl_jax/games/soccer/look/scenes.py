"""Frames of one match, with the trails, blasts and cheers that follow from its past."""

import math
import random
from typing import Any

from rktbtl_jax.core.canvas import Canvas
from rktbtl_jax.core.marks import BACKDROP, HEIGHT, PANEL_HEIGHT, WIDTH, Spark, mark_at
from rktbtl_jax.games.soccer.look import art
from rktbtl_jax.games.soccer.params import Physics, side_of
from rktbtl_jax.games.soccer.state import Action, Moving, State, level_of

_SIZES = ("width", "height", "goal_x", "goal_radius")  # what the backdrop depends on
_TRAIL_EVERY, _CHEER = 3, 60  # in ticks
_CONFETTI = 36


class Director:
    def __init__(self) -> None:
        self._sizes: list[float] = []
        self._before: Any = None
        self._last_goal = -math.inf, 0  # its tick, and the team that scored

    def draw(self, canvas: Canvas, state: State, params: Physics) -> None:
        width, height = float(params.width), float(params.height)
        if (sizes := [float(getattr(params, name)) for name in _SIZES]) != self._sizes:
            self._sizes = sizes
            # As tall as the picture, so that the pitch lies in its middle.
            half = max(height, width * (HEIGHT - PANEL_HEIGHT - 16) / WIDTH) / 2
            canvas.show(-width / 2, -half, width / 2, half)
            canvas.define({**art.SHAPES, BACKDROP: art.backdrop(canvas.viewport, params)})
        if self._before is not None and state.tick != self._before.tick:
            self._what_happened(canvas, self._before, state, params)
        self._before = state
        _objects(canvas, state, params)
        tick, team = self._last_goal
        if state.playing and state.tick - tick < _CHEER:
            canvas.text(team, 0, height / 4, "GOAL", size=96)

    def _what_happened(self, canvas: Canvas, before: State, state: State, params: Physics) -> None:
        for team in range(2):
            if state.goals[team] > before.goals[team]:
                self._last_goal = int(state.tick), team
                _cheer(canvas, team, params)
                return
        for old, new in zip(sum(before.bullets, ()), sum(state.bullets, ()), strict=True):
            if old.ticks_left > 1 and not new.flies:
                _blast(canvas, old, state, params)
        if state.tick % _TRAIL_EVERY == 0:
            _spark(canvas, "wake", state.ball, params.ball_radius, 36, -0.7)
            for team, ship in zip(params.teams, state.ships, strict=True):
                _spark(canvas, f"trail{team}", ship, 0.4 * params.ship_radius, 45, -0.6)


def _objects(canvas: Canvas, state: State, params: Physics) -> None:
    def put(shape: str, at: Moving, angle: float, size: float) -> None:
        canvas.frame.marks.append(
            mark_at(shape, canvas.viewport.place(at.x, at.y), float(angle), size)
        )

    size = float(params.ship_radius) * canvas.viewport.scale
    for seat, ship in enumerate(state.ships):
        if state.playing and (power := float(level_of(state.last_action(seat), Action.THRUST))):
            flicker = 0.9 + 0.1 * ((int(state.tick) + seat) % 3)
            put("flame", ship, ship.heading, size * flicker * (1 + power) / 2)
        if seat < canvas.people:
            put("you", ship, 0, size + 11)
        put(f"ship{params.teams[seat]}", ship, ship.heading, size)
        for bullet in state.bullets[seat]:
            if bullet.flies:
                put(f"bullet{params.teams[seat]}", bullet, math.atan2(bullet.vy, bullet.vx), 1)
    ball, radius = state.ball, float(params.ball_radius)
    put("ball", ball, -(ball.x + ball.y) / (4 * radius), radius * canvas.viewport.scale)


def _blast(canvas: Canvas, bullet: Moving, state: State, params: Physics) -> None:
    """Draw a blast on the rim that is nearest to where the bullet was last seen."""

    def distance(solid: Moving) -> float:
        return math.hypot(bullet.x - solid.x, bullet.y - solid.y)

    solids = [
        (state.ball, float(params.ball_radius)),
        *((ship, float(params.ship_radius)) for ship in state.ships),
    ]
    solid, radius = min(solids, key=lambda each: distance(each[0]) - each[1])
    share = radius / max(distance(solid), radius)
    rim = Moving(solid.x + share * (bullet.x - solid.x), solid.y + share * (bullet.y - solid.y))
    _spark(canvas, "blast", rim, max(float(params.blast_radius), 1) / 4, 18, 3)


def _cheer(canvas: Canvas, team: int, params: Physics) -> None:
    goal, chance = Moving(side_of(team) * params.goal_x, 0), random.Random(team)
    for life, growth in ((30, 1.5), (50, 3)):
        _spark(canvas, f"cheer{team}", goal, params.goal_radius, life, growth)
    at = canvas.viewport.place(goal.x, goal.y)
    for _ in range(_CONFETTI):
        angle, reach = chance.uniform(0, math.tau), chance.uniform(50, 230)
        drift = round(reach * math.cos(angle)), round(reach * math.sin(angle))
        canvas.frame.sparks.append(Spark(mark_at(f"confetti{team}", at, angle, 6), 70, *drift))


def _spark(canvas: Canvas, shape: str, at: Moving, radius: Any, life: int, growth: float) -> None:
    size = float(radius) * canvas.viewport.scale
    mark = mark_at(shape, canvas.viewport.place(at.x, at.y), 0, size)
    canvas.frame.sparks.append(Spark(mark, life, growth=growth))
