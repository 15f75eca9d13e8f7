"""A rocket in each frame: its hull, legs, flames, trail and explosion."""

import math
import random

from rktbtl_jax.core.marks import LONGEST_LIFE, WIDTH, Frame, Point, Spark, mark_at
from rktbtl_jax.core.state import StateOnHost
from rktbtl_jax.games.duel.look.art import Stage
from rktbtl_jax.games.duel.rocket import Action

_FOLDING, _TRAIL_EVERY, _PUFF_EVERY = 10, 3, 4  # frames

_FOLDED = math.pi + 0.12  # a leg's angle from straight down
_LEAST_SIZE = 14  # in picture units; a smaller rocket gets a ring around it
_FAINTEST = 0.02  # the least throttle that shows a flame
_BOOSTERS = ((Action.LEFT.value, -1), (Action.RIGHT.value, 1))


class RocketActor:
    """What one rocket's picture remembers from frame to frame."""

    def __init__(self, seat: int, state: StateOnHost) -> None:
        first = state.rockets[seat]
        self._team = state.seat_teams[seat] if state.seat_teams else seat
        self._seat, self._chance, self._age = seat, random.Random(seat), 0
        self._legs = float(first.legs_out)  # from folded to out
        self._was_alive, self._smokes = first.alive, False
        self._trail_end = first.x, first.y

    def draw(self, frame: Frame, state: StateOnHost, stage: Stage, has_moved: bool) -> None:
        now = self._now = state.rockets[self._seat]
        self._frame, self._stage, self._scale = frame, stage, stage.scale
        self._age += has_moved
        if self._was_alive and not now.alive:
            self._explode()
        self._was_alive = now.alive
        self._is_puffing = has_moved and self._age % _PUFF_EVERY == 0
        if now.alive:
            if has_moved and self._age % _TRAIL_EVERY == 0:
                self._leave_a_trail()
            if (has_moved or state.playing) and now.fuel > 0:
                held = state.actions[self._seat] if state.actions else None
                self._levels = held if isinstance(held, list) else None  # a throttle's
                self._burn(now.action)
            self._legs = min(max(self._legs + (1 if now.legs_out else -1) / _FOLDING, 0), 1)
            self._draw_the_legs()
        elif self._smokes and self._is_puffing:
            drift = self._chance.uniform(-0.4, 0.4), self._chance.uniform(1, 2)
            self._spark("soot", self._heart(), 0.15, 60, drift, growth=2)
        self._draw_the_hull()
        if now.alive and stage.height * self._scale < _LEAST_SIZE:
            frame.marks.append(mark_at("ring", self._at(0, 0), 0, _LEAST_SIZE))

    def _heart(self) -> Point:
        return self._at(0, self._stage.engine_end)

    def _draw_the_hull(self) -> None:
        shape = f"{'rocket' if self._now.alive else 'wreck'}{self._team}"
        self._frame.marks.append(mark_at(shape, self._at(0, 0), self._now.theta, self._scale))

    def _at(self, right: float, up: float) -> Point:
        """Return where a point of the body is in the picture."""
        now, sin, cos = self._now, math.sin(self._now.theta), math.cos(self._now.theta)
        return self._stage.place(now.x + right * cos - up * sin, now.y + right * sin + up * cos)

    def _draw_the_legs(self) -> None:
        stage = self._stage
        splay = _FOLDED + (stage.leg_splay - _FOLDED) * self._legs
        for side in (-1, 1):
            hinge = self._at(side * stage.width / 2, stage.engine_end)
            self._frame.marks.append(
                mark_at("leg", hinge, self._now.theta + side * splay, self._scale)
            )

    def _burn(self, action: int) -> None:
        stage = self._stage
        for slot, (bit, side) in enumerate(_BOOSTERS):
            if action & bit:
                mouth = side * stage.booster_offset, stage.engine_end - 0.8 * stage.hull_radius
                self._flame(self._at(*mouth), self._now.theta, self._power(slot))

    def _power(self, slot: int) -> float:
        return 1 if self._levels is None else float(self._levels[slot])

    def _flame(self, mouth: Point, angle: float, power: float) -> None:
        if power < _FAINTEST:
            return
        length = power * self._stage.height * self._chance.uniform(0.8, 1.2) * self._scale
        width = 0.85 * self._stage.hull_radius * self._scale
        self._frame.marks.append(mark_at("flame", mouth, angle, width, length))
        if self._is_puffing:
            tip = (
                mouth[0] + 0.7 * length * math.sin(angle),
                mouth[1] - 0.7 * length * math.cos(angle),
            )
            angle += self._chance.uniform(-0.3, 0.3)
            drift = 1.3 * math.sin(angle), -1.3 * math.cos(angle)
            self._spark("smoke", tip, 0.11, 30, drift, growth=2)

    def _leave_a_trail(self) -> None:
        start, end = self._stage.place(*self._trail_end), self._at(0, 0)
        self._trail_end = self._now.x, self._now.y
        if 0.5 < (length := math.dist(start, end)) < WIDTH:
            angle = math.atan2(end[1] - start[1], end[0] - start[0])
            mark = mark_at(f"trail{self._team}", start, angle, length, 3)
            self._frame.sparks.append(Spark(mark, LONGEST_LIFE))

    def _explode(self) -> None:
        self._smokes, chance, at = True, self._chance, self._heart()
        for shape, count, size, reach, growth, longest in (
            ("soot", 7, 0.3, 1.2, 1.2, LONGEST_LIFE),
            ("fire", 10, 0.26, 1.1, 0.7, 44),
            (f"shard{self._team}", 14, 0.1, 3.2, 0, 70),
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
