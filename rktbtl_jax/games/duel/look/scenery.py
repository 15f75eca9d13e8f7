"""An arena's part of each frame: obstacles, jars, the wind, and what they do to a rocket."""

import math
import random
from typing import Any

from rktbtl_jax.core.marks import Frame, Point, Spark, mark_at
from rktbtl_jax.core.state import StateOnHost
from rktbtl_jax.games.duel.arena.scene import Kind
from rktbtl_jax.games.duel.look.arena_art import WEAR_STAGES, Outline
from rktbtl_jax.games.duel.look.art import Stage

_FADING = 60  # ticks before it expires, over which a jar shrinks
_STREAK_EVERY, _STREAK_LIFE, _FLAKE_EVERY = 2, 50, 4  # frames
_STREAK_SECONDS = 0.6  # of the wind, that a streak drifts
_ARROW = 0.35  # metres of arrow for each m/s


class Scenery:
    """Draws an arena. It remembers the last scene, to show what has just broken or been taken."""

    def __init__(self) -> None:
        self._chance, self._last = random.Random(11), None

    @staticmethod
    def outlines(scene: Any) -> tuple[Outline, ...] | None:
        return scene and tuple(Outline(o.kind, o.half_length, o.radius) for o in scene.obstacles)

    def draw(self, frame: Frame, state: StateOnHost, stage: Stage, has_moved: bool) -> None:
        scene, last = state.arena, self._last or state.arena
        self._frame, self._stage, self._last = frame, stage, scene
        if scene.wind:
            self._wind(scene.wind, has_moved and state.tick % _STREAK_EVERY == 0)
        is_flaking = has_moved and state.tick % _FLAKE_EVERY == 0
        for index, (now, before) in enumerate(zip(scene.obstacles, last.obstacles, strict=True)):
            is_single = now.x == 0 and now.axis.x * now.axis.y == 0
            for side in (1, -1)[: 2 - is_single]:
                self._obstacle(index, now, side, before.piece(side).integrity, is_flaking)
        for jar in scene.supply.jars if scene.supply else ():
            size = jar.radius * min(0.4 + 0.6 * max(jar.expires - state.tick, 0) / _FADING, 1)
            for side in [1] * jar.right + [-1] * (jar.left and jar.x != 0):
                self._put(_shape_of(jar), (side * jar.x, jar.y), 0, size)
        for seat, rocket in enumerate(state.rockets):
            if rocket.alive:
                self._condition(
                    rocket, scene.health[seat : seat + 1], scene.boost_left[seat : seat + 1]
                )

    def _obstacle(self, index: int, obstacle: Any, side: int, was: float, is_flaking: bool) -> None:
        piece = obstacle.piece(side)
        at, whole = (piece.line.origin.x, piece.line.origin.y), min(piece.integrity, 1)
        angle = side * math.atan2(obstacle.axis.y, obstacle.axis.x)
        if piece.stands:
            wears = piece.kind in {Kind.DEBRIS, Kind.TRANSIENT}
            wear = math.ceil((1 - whole) * (WEAR_STAGES - 1)) * wears
            self._put(f"obstacle{index}.{wear}", at, angle, side, 1)
        if whole < was:
            is_ice = piece.kind == Kind.TRANSIENT
            for _ in range(12 if not piece.stands else is_flaking if is_ice else 4):
                along = self._chance.uniform(-1, 1) * (obstacle.half_length + obstacle.radius)
                place = at[0] + along * math.cos(angle), at[1] + along * math.sin(angle)
                drift = (
                    self._chance.uniform(-1, 1),
                    self._chance.uniform(-2.5, -0.5 if is_ice else 1.5),
                )
                self._spark("flake" if is_ice else "chip", place, drift, 40, along * 5, 0.15, 0.15)

    def _wind(self, wind: Any, is_streaking: bool) -> None:
        stage, speed = self._stage, math.hypot(wind.outward, wind.upward)
        for side in (1, -1):
            flow = side * wind.outward, wind.upward
            angle, length = math.atan2(flow[1], flow[0]), min(_ARROW * speed, 3)
            self._put(
                "arrow",
                (side * stage.arena_half_width / 2, 0.07 * stage.arena_height),
                angle,
                length,
                1,
            )
            if is_streaking:
                x = side * self._chance.uniform(0.1, 1) * stage.arena_half_width
                place = x, self._chance.random() * stage.arena_height
                drift = flow[0] * _STREAK_SECONDS, flow[1] * _STREAK_SECONDS
                self._spark("streak", place, drift, _STREAK_LIFE, angle, length / 2, 0.05)

    def _condition(
        self, rocket: Any, health: tuple[float, ...], boost_left: tuple[float, ...]
    ) -> None:
        size = self._stage.height
        if any(seconds > 0 for seconds in boost_left):
            self._put("aura", (rocket.x, rocket.y), 0, size)
        for share in (each for each in health if each < 1):
            start = rocket.x - size / 2, rocket.y + 1.1 * size
            self._put("groove", start, 0, size, size / 7)
            self._put("health", start, 0, size * share, size / 7)

    def _put(self, shape: str, at: Point, angle: float, width: float, height: float = 0) -> None:
        """Draw a shape whose place and size are given in metres."""
        scale = self._stage.scale
        self._frame.marks.append(
            mark_at(shape, self._stage.place(*at), angle, width * scale, height * scale)
        )

    def _spark(
        self, shape: str, at: Point, drift: Point, life: int, angle: float, *size: float
    ) -> None:
        scale = self._stage.scale
        mark = mark_at(shape, self._stage.place(*at), angle, *(each * scale for each in size))
        self._frame.sparks.append(Spark(mark, life, *(round(each * scale) for each in drift)))


def _shape_of(jar: Any) -> str:
    kinds = {"boost": jar.boosts, "surge": jar.surges, "overdrive": jar.overdrives, "fuel": True}
    return next(f"{kind} jar" for kind, is_it in kinds.items() if is_it)
