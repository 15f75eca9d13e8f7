"""From one state after another to frames, for replays and for the live game alike."""

import math
import random
from collections.abc import Sequence
from typing import Any

from rktbtl_jax.game.state import SEATS, Action, State
from rktbtl_jax.replays.recording import Physics, Recording
from rktbtl_jax.watching.art import SEAT_COLOURS, Stage, shapes_of, target_of
from rktbtl_jax.watching.marks import HEIGHT, WIDTH, Frame, Label, Mark, Point, Spark, mark_at
from rktbtl_jax.watching.panel import ending, panel
from rktbtl_jax.watching.scenery import Scenery

# In frames, of which there is one for each tick.
LONGEST_LIFE = 80  # of a spark
EPILOGUE = 90  # after the end, for the smoke to clear
_FOLDING, _NAMES_SHOWN, _TRAIL_EVERY, _PUFF_EVERY, _BANNER_DELAY = 10, 75, 3, 4, 25

_FOLDED = math.pi + 0.12  # a leg's angle from straight down
_LEAST_SIZE = 14  # in picture units; a smaller rocket gets a ring around it
_BOOSTERS = ((Action.LEFT.value, -1), (Action.RIGHT.value, 1))


def frames_of(recording: Recording, epilogue: int = EPILOGUE) -> list[Frame]:
    """One for each state, and then the epilogue."""
    animator = Animator(recording.names)
    moments = list(zip(recording.moments(), recording.physics, strict=True))
    return [animator.frame(*moment) for moment in moments + moments[-1:] * epilogue]


class Animator:
    """Its states hold plain Python numbers. It may be shown the same one again, as in a pause."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._rockets: list[_Rocket] = []
        self._scenery = Scenery()
        self._first_tick = self._tick = self._since_the_end = 0

    def frame(self, state: Any, physics: Physics) -> Frame:
        stage = Stage.of(physics)
        if not self._rockets:
            self._rockets = [_Rocket(seat, state.rockets[seat]) for seat in SEATS]
            self._first_tick = self._tick = state.tick
        has_moved, self._tick = state.tick != self._tick, state.tick
        self._since_the_end += not state.playing

        frame = Frame(
            Scenery.shapes(state.arena, stage) if state.arena else shapes_of(stage), [], [], []
        )
        for seat in SEATS:
            at = target_of(seat, stage)
            frame.marks.append(mark_at(f"target{seat}", at, 0, stage.scale))
        if state.arena:
            self._scenery.draw(frame, state, stage, has_moved)
        for rocket, now in zip(self._rockets, state.rockets, strict=True):
            rocket.draw(frame, now, stage, has_moved, is_burning=has_moved or state.playing)
        if state.tick - self._first_tick < _NAMES_SHOWN and state.playing:
            frame.labels.extend(self._name_tags(state, stage))
        frame.marks.append(Mark("walls"))
        panel(frame, state, physics, self._names)
        if self._since_the_end > _BANNER_DELAY:
            ending(frame, state, self._names)
        return frame

    def _name_tags(self, state: State, stage: Stage) -> list[Label]:
        tags = []
        for name, rocket, colour in zip(self._names, state.rockets, SEAT_COLOURS, strict=True):
            x, y = stage.place(float(rocket.x), float(rocket.y) + stage.height)
            if rocket.alive and 0 < x < WIDTH and 0 < y < HEIGHT - 130:
                tags.append(Label(name, round(x, 1), round(y + 12, 1), 19, colour, room=240))
        return tags


class _Rocket:
    """What one rocket's picture remembers from frame to frame."""

    def __init__(self, seat: int, first: Any) -> None:
        self._seat, self._chance, self._age = seat, random.Random(seat), 0
        self._legs = float(first.legs_out)  # from folded to out
        self._was_alive, self._smokes = first.alive, False
        self._trail_end = first.x, first.y

    def draw(self, frame: Frame, now: Any, stage: Stage, has_moved: bool, is_burning: bool) -> None:
        self._frame, self._now, self._stage, self._scale = frame, now, stage, stage.scale
        self._age += has_moved
        if self._was_alive and not now.alive:
            self._explode()
        self._was_alive = now.alive
        is_puffing = has_moved and self._age % _PUFF_EVERY == 0
        if now.alive:
            if has_moved and self._age % _TRAIL_EVERY == 0:
                self._leave_a_trail()
            for bit, side in _BOOSTERS:
                if is_burning and now.action & bit and now.fuel > 0:
                    self._burn(side, is_puffing)
            self._move_the_legs()
        elif self._smokes and is_puffing:
            drift = self._chance.uniform(-0.4, 0.4), self._chance.uniform(1, 2)
            self._spark("soot", self._at(0, stage.engine_end), 0.15, 60, drift, growth=2)
        shape = "rocket" if now.alive else "wreck"
        frame.marks.append(mark_at(f"{shape}{self._seat}", self._at(0, 0), now.theta, self._scale))
        if now.alive and stage.height * self._scale < _LEAST_SIZE:
            frame.marks.append(mark_at("ring", self._at(0, 0), 0, _LEAST_SIZE))

    def _at(self, right: float, up: float) -> Point:
        """Where a point of the body is in the picture."""
        now, sin, cos = self._now, math.sin(self._now.theta), math.cos(self._now.theta)
        return self._stage.place(now.x + right * cos - up * sin, now.y + right * sin + up * cos)

    def _move_the_legs(self) -> None:
        stage, step = self._stage, (1 if self._now.legs_out else -1) / _FOLDING
        self._legs = min(max(self._legs + step, 0), 1)
        splay = _FOLDED + (stage.leg_splay - _FOLDED) * self._legs
        for side in (-1, 1):
            hinge = self._at(side * stage.width / 2, stage.engine_end)
            self._frame.marks.append(
                mark_at("leg", hinge, self._now.theta + side * splay, self._scale)
            )

    def _burn(self, side: int, is_puffing: bool) -> None:
        stage, theta = self._stage, self._now.theta
        right, mouth = side * stage.booster_offset, stage.engine_end - 0.8 * stage.hull_radius
        length = stage.height * self._chance.uniform(0.8, 1.2)
        size = 0.85 * stage.hull_radius * self._scale, length * self._scale
        self._frame.marks.append(mark_at("flame", self._at(right, mouth), theta, *size))
        if is_puffing:
            angle = theta + self._chance.uniform(-0.3, 0.3)
            drift = 1.3 * math.sin(angle), -1.3 * math.cos(angle)
            self._spark("smoke", self._at(right, mouth - 0.7 * length), 0.11, 30, drift, growth=2)

    def _leave_a_trail(self) -> None:
        start, end = self._stage.place(*self._trail_end), self._at(0, 0)
        self._trail_end = self._now.x, self._now.y
        if 0.5 < (length := math.dist(start, end)) < WIDTH:
            angle = math.atan2(end[1] - start[1], end[0] - start[0])
            mark = mark_at(f"trail{self._seat}", start, angle, length, 3)
            self._frame.sparks.append(Spark(mark, LONGEST_LIFE))

    def _explode(self) -> None:
        self._smokes, chance, at = True, self._chance, self._at(0, self._stage.engine_end)
        for shape, count, size, reach, growth, longest in (
            ("soot", 7, 0.3, 1.2, 1.2, LONGEST_LIFE),
            ("fire", 10, 0.26, 1.1, 0.7, 44),
            (f"shard{self._seat}", 14, 0.1, 3.2, 0, 70),
        ):
            for _ in range(count):
                angle, far = chance.uniform(0, math.tau), reach * chance.uniform(0.3, 1)
                life = chance.randint(longest // 2, longest)
                drift = far * math.cos(angle), far * math.sin(angle)
                self._spark(shape, at, size, life, drift, growth, angle)
        self._spark("ring", at, 0.4, 22, growth=5)
        self._spark("flash", at, 0.6, 9, growth=1)

    def _spark(
        self,
        shape: str,
        at: Point,
        size: float,
        life: int,
        drift: Point = (0, 0),
        growth: float = 0,
        angle: float = 0,
    ) -> None:
        """`size` and `drift` are in the rocket's own lengths."""
        unit = max(self._stage.height * self._scale, _LEAST_SIZE)
        dx, dy = (round(each * unit) for each in drift)
        self._frame.sparks.append(
            Spark(mark_at(shape, at, angle, size * unit), life, dx, dy, growth)
        )
