"""An arena's part of a frame: obstacles, jars, the wind, and what they do to a rocket."""

import functools
import math
from typing import Any

from rktbtl_jax.core.branching import each, separately
from rktbtl_jax.core.marks import Point, Spark
from rktbtl_jax.core.scatter import Scatter
from rktbtl_jax.games.duel.arena.scene import Kind
from rktbtl_jax.games.duel.look.arena_art import WEAR_STAGES, Outline, obstacle_shapes, small_things
from rktbtl_jax.games.duel.look.shot import Shot

_FADING = 60  # ticks before it expires, over which a jar shrinks
_STREAK_EVERY, _STREAK_LIFE, _FLAKE_EVERY = 2, 50, 4  # frames
_STREAK_SECONDS = 0.6  # of the wind, that a streak drifts
_ARROW = 0.35  # metres of arrow for each m/s
_CHIPS_OF_A_HIT, _CHIPS_OF_A_BREAK = 4, 12
_SIDES = 1, -1


class Scenery:
    """Draws an arena, and what has broken in it since the frame before. Places are in metres."""

    def __init__(self, shot: Shot) -> None:
        self._shot, self._scene = shot, shot.state.arena

    def draw(self) -> None:
        scene, before = self._scene, self._shot.before.arena
        self._shot.canvas.define_for(small_things)
        for side in _SIDES if scene.wind else ():
            self._wind(side)
        obstacles = zip(scene.obstacles, before.obstacles, strict=True)
        each(list(enumerate(obstacles)), lambda item: self._obstacle(item[0], *item[1]))
        each(scene.supply.jars if scene.supply else (), self._jar)
        for seat in range(len(self._shot.state.rockets)):
            self._condition(seat)

    def _obstacle(self, index: int, now: Any, before: Any) -> None:
        outline = Outline(now.kind, now.half_length, now.radius)
        self._shot.canvas.define_for(obstacle_shapes, outline, prefix=f"obstacle{index}.")
        for side in _SIDES:
            self._piece(index, now, side, before.piece(side).integrity)

    @separately
    def _piece(self, index: int, obstacle: Any, side: int, integrity_before: Any) -> None:
        if side < 0 and (obstacle.x == 0) & (obstacle.axis.x * obstacle.axis.y == 0):
            return  # it is its own mirror image
        piece = obstacle.piece(side)
        at, whole = (piece.line.origin.x, piece.line.origin.y), min(piece.integrity, 1)
        angle = side * math.atan2(obstacle.axis.y, obstacle.axis.x)
        if piece.stands:
            wears = (piece.kind == Kind.DEBRIS) | (piece.kind == Kind.TRANSIENT)
            wear = math.ceil((1 - whole) * (WEAR_STAGES - 1)) * wears
            self._shot.put(f"obstacle{index}.{wear}", at, angle, side, 1)
        if whole < integrity_before:
            each(
                range(_CHIPS_OF_A_BREAK), functools.partial(self._chip, piece, angle, side * index)
            )

    def _chip(self, piece: Any, angle: float, seed: int, number: int) -> None:
        is_ice = piece.kind == Kind.TRANSIENT
        if piece.stands and number >= (
            self._shot.is_beat(_FLAKE_EVERY) if is_ice else _CHIPS_OF_A_HIT
        ):
            return
        chance, middle = Scatter(seed, number, self._shot.state.tick), piece.line.origin
        along = chance.uniform(-1, 1) * (piece.line.high + piece.radius)
        place = middle.x + along * math.cos(angle), middle.y + along * math.sin(angle)
        drift = chance.uniform(-1, 1), chance.uniform(-2.5, -0.5 if is_ice else 1.5)
        self._spark("flake" if is_ice else "chip", place, drift, 40, along * 5, 0.15, 0.15)

    def _jar(self, jar: Any) -> None:
        left = max(jar.expires - self._shot.state.tick, 0)
        size = jar.radius * min(0.4 + 0.6 * left / _FADING, 1)
        for side, is_there in zip(_SIDES, (jar.right, jar.left & (jar.x != 0)), strict=True):
            if is_there:
                self._shot.put(_shape_of(jar), (side * jar.x, jar.y), 0, size)

    @separately
    def _wind(self, side: int) -> None:
        shot, stage, wind = self._shot, self._shot.stage, self._scene.wind
        flow = side * wind.outward, wind.upward
        angle, length = math.atan2(flow[1], flow[0]), min(_ARROW * math.hypot(*flow), 3)
        foot = side * stage.arena_half_width / 2, 0.07 * stage.arena_height
        shot.put("arrow", foot, angle, length, 1)
        if shot.is_beat(_STREAK_EVERY):
            chance = Scatter(side, shot.state.tick)
            x = side * chance.uniform(0.1, 1) * stage.arena_half_width
            place = x, chance.uniform() * stage.arena_height
            drift = flow[0] * _STREAK_SECONDS, flow[1] * _STREAK_SECONDS
            self._spark("streak", place, drift, _STREAK_LIFE, angle, length / 2, 0.05)

    @separately
    def _condition(self, seat: int) -> None:
        shot, scene, rocket = self._shot, self._scene, self._shot.state.rockets[seat]
        if not rocket.alive:
            return
        size = shot.stage.height
        if scene.boost_left and scene.boost_left[seat] > 0:
            shot.put("aura", (rocket.x, rocket.y), 0, size)
        if scene.health and scene.health[seat] < 1:
            start = rocket.x - size / 2, rocket.y + 1.1 * size
            shot.put("groove", start, 0, size, size / 7)
            shot.put("health", start, 0, size * scene.health[seat], size / 7)

    def _spark(
        self, shape: str, at: Point, drift: Point, life: int, angle: float, *size: float
    ) -> None:
        dx, dy = (round(length * self._shot.stage.scale) for length in drift)
        mark = self._shot.mark(shape, at, angle, *size)
        self._shot.canvas.frame.sparks.append(Spark(mark, life, dx, dy))


def _shape_of(jar: Any) -> str:
    kinds = {"boost": jar.boosts, "surge": jar.surges, "overdrive": jar.overdrives, "fuel": True}
    return next(f"{kind} jar" for kind, is_it in kinds.items() if is_it)
