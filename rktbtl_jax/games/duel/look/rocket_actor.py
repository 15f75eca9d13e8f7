"""A rocket in a frame: its hull, legs, flames, trail and explosion."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from rktbtl_jax.core.branching import each, separately
from rktbtl_jax.core.marks import LONGEST_LIFE, WIDTH, Point, Spark, mark_at
from rktbtl_jax.core.scatter import Scatter
from rktbtl_jax.games.duel.look.shot import Shot
from rktbtl_jax.games.duel.rocket import Action

_FOLDING, _TRAIL_EVERY, _PUFF_EVERY = 10, 3, 4  # frames

_FOLDED = math.pi + 0.12  # a leg's angle from straight down
_LEAST_SIZE = 14  # in picture units; a smaller rocket gets a ring around it
_FAINTEST = 0.02  # the least throttle that shows a flame
_BOOSTERS = ((Action.LEFT.value, -1), (Action.RIGHT.value, 1))


class _Spray(NamedTuple):
    """The sparks of one kind in an explosion. Lengths are in the rocket's own."""

    shape: str
    sparks: int
    size: float
    reach: float
    growth: float
    longest_life: int


_EXPLOSION = (
    _Spray("soot", 7, 0.3, 1.2, 1.2, LONGEST_LIFE),
    _Spray("fire", 10, 0.26, 1.1, 0.7, 44),
    _Spray("shard{team}", 14, 0.1, 3.2, 0, 70),
)


class RocketActor:
    """Draws one seat's rocket. Places are in the picture's units."""

    def __init__(self, shot: Shot, seat: int) -> None:
        self._shot, self._seat = shot, seat
        self._canvas, self._stage, _, self._state = shot
        self._now, self._scale = shot.state.rockets[seat], shot.stage.scale
        self._team = shot.state.seat_teams[seat] if shot.state.seat_teams else seat
        self._sin, self._cos = math.sin(self._now.theta), math.cos(self._now.theta)

    def draw(self) -> None:
        self._blow_up()
        self._leave_a_trail()
        self._draw_the_flames()
        self._unfold_the_legs()
        self._draw_the_hull()

    def _heart(self) -> Point:
        return self._at(0, self._stage.engine_end)

    def _at(self, right: float, up: float) -> Point:
        """Return where a point of the body is in the picture."""
        now, sin, cos = self._now, self._sin, self._cos
        return self._stage.place(now.x + right * cos - up * sin, now.y + right * sin + up * cos)

    def _chance(self, *seeds: int) -> Scatter:
        return Scatter(self._seat, *seeds, self._state.tick)

    @separately
    def _draw_the_hull(self) -> None:
        shape = f"{'rocket' if self._now.alive else 'wreck'}{self._team}"
        self._canvas.frame.marks.append(
            mark_at(shape, self._at(0, 0), self._now.theta, self._scale)
        )
        self._ring_if_tiny()

    @separately
    def _ring_if_tiny(self) -> None:
        if self._now.alive and self._stage.height * self._scale < _LEAST_SIZE:
            self._canvas.frame.marks.append(mark_at("ring", self._at(0, 0), 0, _LEAST_SIZE))

    @separately
    def _unfold_the_legs(self) -> None:
        if self._now.alive:
            name, is_out = f"legs {self._seat}", float(self._now.legs_out)
            share = min(max(self._canvas.recall(name, is_out) + (2 * is_out - 1) / _FOLDING, 0), 1)
            self._canvas.keep(name, share)
            self._draw_the_legs(share)

    def _draw_the_legs(self, unfolded: float) -> None:
        stage = self._stage
        splay = _FOLDED + (stage.leg_splay - _FOLDED) * unfolded
        for side in (-1, 1):
            hinge = self._at(side * stage.width / 2, stage.engine_end)
            self._canvas.frame.marks.append(
                mark_at("leg", hinge, self._now.theta + side * splay, self._scale)
            )

    @separately
    def _draw_the_flames(self) -> None:
        if self._now.alive & (self._now.fuel > 0) & (self._shot.has_moved | self._state.playing):
            self._burn()

    def _burn(self) -> None:
        stage = self._stage
        for slot, (bit, side) in enumerate(_BOOSTERS):
            mouth = side * stage.booster_offset, stage.engine_end - 0.8 * stage.hull_radius
            power = self._power(slot) * (self._now.action & bit > 0)
            self._flame(self._at(*mouth), self._now.theta, power, slot)

    def _power(self, slot: int) -> float:
        """Return a thruster's level under a throttle, and else 1."""
        held: Any = self._state.actions[self._seat] if self._state.actions else 0
        return held[slot] if np.ndim(held) else 1

    @separately
    def _flame(self, mouth: Point, angle: float, power: float, slot: int) -> None:
        if power < _FAINTEST:
            return
        chance = self._chance(slot)
        length = power * self._stage.height * chance.uniform(0.8, 1.2) * self._scale
        width = 0.85 * self._stage.hull_radius * self._scale
        self._canvas.frame.marks.append(mark_at("flame", mouth, angle, width, length))
        if self._shot.is_beat(_PUFF_EVERY):
            tip = (
                mouth[0] + 0.7 * length * math.sin(angle),
                mouth[1] - 0.7 * length * math.cos(angle),
            )
            angle += chance.uniform(-0.3, 0.3)
            drift = 1.3 * math.sin(angle), -1.3 * math.cos(angle)
            self._spark("smoke", tip, 0.11, 30, drift, growth=2)

    @separately
    def _leave_a_trail(self) -> None:
        canvas, now, names = self._canvas, self._now, [f"trail {self._seat} {a}" for a in "xy"]
        last = canvas.recall(names[0], now.x), canvas.recall(names[1], now.y)
        is_due = now.alive & self._shot.is_beat(_TRAIL_EVERY)
        for name, value in zip(names, (now.x, now.y) if is_due else last, strict=True):
            canvas.keep(name, value)
        if not is_due:
            return
        start, end = self._stage.place(*last), self._at(0, 0)
        if 0.5 < (length := math.dist(start, end)) < WIDTH:
            angle = math.atan2(end[1] - start[1], end[0] - start[0])
            mark = mark_at(f"trail{self._team}", start, angle, length, 3)
            canvas.frame.sparks.append(Spark(mark, LONGEST_LIFE))

    @separately
    def _blow_up(self) -> None:
        """Explode, and smoke from then on. A wreck that was there from the start does neither."""
        if self._now.alive:
            return
        at, smokes = self._heart(), f"smokes {self._seat}"
        if self._shot.before.rockets[self._seat].alive:
            self._canvas.keep(smokes, 1)
            for spray in _EXPLOSION:
                each(range(spray.sparks), functools.partial(self._throw, spray, at))
            self._spark("ring", at, 0.4, 22, growth=5)
            self._spark("flash", at, 0.6, 9, growth=1)
        elif self._canvas.recall(smokes, 0) and self._shot.is_beat(_PUFF_EVERY):
            chance = self._chance()
            self._spark("soot", at, 0.15, 60, (chance.uniform(-0.4, 0.4), chance.uniform(1, 2)), 2)

    def _throw(self, spray: _Spray, at: Point, index: int) -> None:
        chance, shape = self._chance(spray.sparks, index), spray.shape.format(team=self._team)
        angle, far = chance.uniform(0, math.tau), spray.reach * chance.uniform(0.3, 1)
        life = round(spray.longest_life * chance.uniform(0.5, 1))
        drift = far * math.cos(angle), far * math.sin(angle)
        self._spark(shape, at, spray.size, life, drift, spray.growth, angle)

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
        dx, dy = (round(length * unit) for length in drift)
        self._canvas.frame.sparks.append(
            Spark(mark_at(shape, at, angle, size * unit), life, dx, dy, growth)
        )
