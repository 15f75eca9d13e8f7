"""Missiles in each frame: their trails and bursts, and the shields that stop them."""

import math
import random
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from jax import Array

from rktbtl_jax.core.marks import Frame, Point, Shapes, Spark, arc, box, disc, mark_at, polygon
from rktbtl_jax.core.state import StateOnHost
from rktbtl_jax.games.duel.arena.bursts import SKIN, is_covered, solids_of
from rktbtl_jax.games.duel.look.arena_art import SHIELD
from rktbtl_jax.games.duel.look.art import SEAT_COLOURS, Stage
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.util.promotion import usual_promotion

_RAYS, _STEPS = 72, 16  # of a burst, and along each ray
_ANGLES = np.linspace(0, math.tau, _RAYS, endpoint=False, dtype=np.float32)
_SHARES = np.linspace(0, 1, _STEPS + 1, dtype=np.float32)[1:]
_BURST_LIFE, _TRAIL_LIFE = 36, 60  # frames
_FLICKER = 15  # ticks before a shield falls
_LENGTH = 0.36  # from a missile's middle to its tip, in metres


def gunfire_shapes() -> Shapes:
    half = math.tan(math.pi / _RAYS)
    ray = [(0, 0), (1, -half), (1, half)]
    rim = [*arc(0, 0, 1, 0, math.tau, 32), *arc(0, 0, 0.9, math.tau, 0, 32)]
    shapes = {
        "inner ring": [polygon("#ffd166a0", ray)],
        "outer ring": [polygon("#ff7a3d70", ray)],
        "shield": [disc(f"{SHIELD}38", 0, 0, 1, 32), polygon(f"{SHIELD}e0", rim)],
    }
    for seat, colour in enumerate(SEAT_COLOURS):
        body = [(1, 0), (0.4, 0.3), (-0.6, 0.3), (-1, 0.6), (-1, -0.6), (-0.6, -0.3), (0.4, -0.3)]
        shapes[f"missile{seat}"] = [
            polygon("#ffb454", [(-1, 0.25), (-2, 0), (-1, -0.25)]),
            polygon(colour, body),
            polygon("#ffffff", [(1, 0), (0.4, 0.3), (0.4, -0.3)]),
        ]
        shapes[f"contrail{seat}"] = [box(f"{colour}b0", 0, -0.5, 1, 0.5)]
    return shapes


class Gunfire:
    """Draws missiles and shields. It remembers the last state, to show what has just burst."""

    def __init__(self) -> None:
        self._chance, self._last = random.Random(7), None

    def draw(self, frame: Frame, state: StateOnHost, stage: Stage, params: Physics) -> None:
        self._frame, self._stage = frame, stage
        if not self._last:  # compiled now, so that the first burst does not stall a live match
            _splash_reaches((0.0, 0.0), state.arena, params)
        last, self._last = self._last or state, state
        for seat, slots in enumerate(state.arena.missiles):
            for now, before in zip(slots, last.arena.missiles[seat], strict=True):
                has_burst = not now.flies and last.tick < now.ends <= state.tick
                if before.flies and (has_burst or now.ends == before.ends):
                    self._trail(seat, (before.x, before.y), (now.x, now.y))
                if has_burst:
                    self._burst((now.x, now.y), last.arena, params)
                elif now.flies and state.playing:
                    self._missile(seat, now)
        for seat, rocket in enumerate(state.rockets):
            left = state.arena.weapons[seat].shield_ends - state.tick
            is_lit = left > _FLICKER or (left > 0 and left % 6 < 4)
            if rocket.alive and state.playing and is_lit:
                size = 1.15 * state.craft[seat].reach if state.craft else stage.height
                frame.marks.append(self._mark("shield", (rocket.x, rocket.y), 0, size))

    def _missile(self, seat: int, missile: Any) -> None:
        """One above the ceiling is a small mark under it."""
        top, size = self._stage.arena_height - _LENGTH, max(_LENGTH, 9 / self._stage.scale)
        at, size = (missile.x, min(missile.y, top)), size * (1 if missile.y < top else 0.6)
        angle = math.atan2(missile.vy, missile.vx)
        self._frame.marks.append(self._mark(f"missile{seat}", at, angle, size))

    def _trail(self, seat: int, start: Point, end: Point) -> None:
        if start != end and min(start[1], end[1]) < self._stage.arena_height:
            angle = math.atan2(end[1] - start[1], end[0] - start[0])
            size = math.dist(start, end), 3.5 / self._stage.scale
            mark = self._mark(f"contrail{seat}", start, angle, *size)
            self._frame.sparks.append(Spark(mark, _TRAIL_LIFE))

    def _burst(self, at: Point, scene: Any, params: Physics) -> None:
        ring = float(params.missiles.ring)
        for angle, reach in self._rays(at, scene, params):
            for shape, length in (("outer ring", reach), ("inner ring", min(reach, ring))):
                self._frame.sparks.append(Spark(self._mark(shape, at, angle, length), _BURST_LIFE))
        self._frame.sparks.append(Spark(self._mark("flash", at, 0, 0.5), 10, growth=1))
        for _ in range(5):
            dx, dy = (round(self._chance.uniform(-0.6, 0.6) * self._stage.scale) for _ in "xy")
            self._frame.sparks.append(Spark(self._mark("fire", at, 0, 0.22), 22, dx, dy, 0.7))

    def _rays(self, at: Point, scene: Any, params: Physics) -> Iterator[tuple[float, float]]:
        """Yield the angle and length of each ray of a burst.

        Cover, floor and walls cut it short.
        """
        stage, reaches = self._stage, _splash_reaches(at, scene, params)
        for angle, reach in zip(_ANGLES.tolist(), reaches, strict=True):
            cos, sin = math.cos(angle), math.sin(angle)
            to_a_wall = (stage.arena_half_width - math.copysign(1, cos) * at[0]) / (abs(cos) + 1e-9)
            reach = min(reach, to_a_wall, at[1] / -sin if sin < 0 else reach)
            if reach > 10 * SKIN:
                yield angle, reach

    def _mark(self, shape: str, at: Point, angle: float, *size: float) -> Any:
        """Return a mark at a place that is given in metres."""
        scaled = (each * self._stage.scale for each in size)
        return mark_at(shape, self._stage.place(*at), angle, *scaled)


def _splash_reaches(at: Point, scene: Any, params: Physics) -> list[float]:
    obstacles = scene._replace(key_words=(), supply=None, weapons=(), missiles=())
    return _reaches(Vec.of(*at), obstacles, params).tolist()


@jax.jit
@usual_promotion()
def _reaches(at: Vec, scene: Any, params: Physics) -> Array:
    """Return how far the splash gets along each ray, by the rules' own test of cover."""
    lengths = 2 * params.missiles.ring * _SHARES[:, None]
    sights = Vec(np.cos(_ANGLES) * lengths, np.sin(_ANGLES) * lengths)
    is_lit = ~is_covered(at, sights, solids_of(scene, sights.x[0], params))
    return (lengths * is_lit).max(0)
