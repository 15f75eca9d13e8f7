"""A craft in a frame: its modules, and those that it has lost."""

import functools
import math

import numpy as np

from rktbtl_jax.core.branching import each, one_of, plain_numbers, separately
from rktbtl_jax.core.marks import Point, mark_at
from rktbtl_jax.games.duel.craft.design import MAX_MODULES, PUSHES, Module, Modules
from rktbtl_jax.games.duel.look.craft_art import look_of, module_shapes
from rktbtl_jax.games.duel.look.rocket_actor import RocketActor
from rktbtl_jax.games.duel.look.shot import Shot

_SLOTS = range(MAX_MODULES)
_KINDS = [kind for kind in Module if kind is not Module.NONE]
_LOOSE_SIZE = 0.85  # of a module that has come off


class CraftActor(RocketActor):
    """Draws one seat's craft."""

    def __init__(self, shot: Shot, seat: int) -> None:
        super().__init__(shot, seat)
        self._craft, self._size = shot.state.craft[seat], 2 * shot.stage.hull_radius
        modules = Modules(np.asarray(self._craft.modules.words))
        self._kinds, self._cells = plain_numbers((modules.kind, modules.cell))
        # Once the match has ended, debris would hang in the air.
        self._is_moving = shot.has_moved | shot.state.playing

    def draw(self) -> None:
        self._canvas.define_for(module_shapes)
        super().draw()
        was_moving = self._canvas.recall(name := f"moving {self._seat}", 1)
        each(_SLOTS, functools.partial(self._draw_debris, was_moving))
        self._canvas.keep(name, self._is_moving)

    def _is_attached(self, slot: int) -> bool:
        return self._craft.attached >> slot & 1

    def _place_of(self, slot: int) -> Point:
        x, y, centre = self._cells.x[slot], self._cells.y[slot], self._craft.bulk.centre
        return self._at(x * self._size - centre.x, y * self._size - centre.y)

    def _look_of(self, slot: int) -> tuple[str, float]:
        return look_of(one_of(_KINDS, self._kinds[slot]), self._seat)

    def _heart(self) -> Point:
        return self._at(0, 0)

    def _burn(self) -> None:
        lit = self._now.action & self._craft.parts.thrusters & self._craft.attached

        def burn(slot: int) -> None:
            if lit >> slot & 1:
                self._blaze(self._place_of(slot), self._now.theta, self._power(slot), slot)

        each(_SLOTS, burn)

    def _blaze(self, middle: Point, tilt: float, power: float, slot: int) -> None:
        """Draw the flame of the thruster in that slot, whose craft or debris has this tilt."""
        kind = self._kinds[slot]
        angle = tilt + sum((kind == own) * look_of(own, self._seat)[1] for own in PUSHES)
        back = 0.45 * self._size * self._scale
        mouth = middle[0] + back * math.sin(angle), middle[1] - back * math.cos(angle)
        self._flame(mouth, angle, power, slot)

    def _draw_the_legs(self, unfolded: float) -> None:
        size = self._size * self._scale, unfolded * self._stage.leg_length * self._scale
        legs = self._craft.parts.legs & self._craft.attached

        def draw(slot: int) -> None:
            if legs >> slot & 1 and size[1]:
                strut = mark_at("strut", self._place_of(slot), self._now.theta, *size)
                self._canvas.frame.marks.append(strut)

        each(_SLOTS, draw)

    def _draw_the_hull(self) -> None:
        def draw(slot: int) -> None:
            if self._is_attached(slot):
                shape, turn = self._look_of(slot) if self._now.alive else ("burnt core", 0)
                self._put(shape, self._place_of(slot), self._now.theta + turn)

        each(_SLOTS, draw)
        self._ring_if_tiny()

    def _draw_debris(self, was_moving: float, slot: int) -> None:
        debris, before = self._craft.debris, self._shot.before.craft[self._seat].debris
        flies, flew = debris.burn_left[slot] >= 0, before.burn_left[slot] >= 0
        if not flies | flew:
            return
        at = self._stage.place(debris.position.x[slot], debris.position.y[slot])
        self._shatter(flies != flew, at, slot)
        burns = flies & self._is_moving & (debris.burn_left[slot] > 0)
        self._blaze(at, debris.angle[slot], float(burns), slot)
        self._draw_loose(flies & (self._is_moving | (was_moving > 0)), at, slot)

    @separately
    def _draw_loose(self, is_shown: bool, at: Point, slot: int) -> None:
        """Draw a module in flight. When the match ends, it drifts on as a spark."""
        if not is_shown:
            return
        (shape, turn), debris = self._look_of(slot), self._craft.debris
        if self._is_moving:
            self._put(shape, at, debris.angle[slot] + turn, _LOOSE_SIZE)
        else:
            unit = self._stage.height
            drift = _slowed((debris.velocity.x[slot], debris.velocity.y[slot]), unit)
            size = _LOOSE_SIZE * self._size / unit
            self._spark(shape, at, size, 40, drift, 0, debris.angle[slot] + turn)

    def _put(self, shape: str, at: Point, angle: float, share: float = 1) -> None:
        self._canvas.frame.marks.append(mark_at(shape, at, angle, share * self._size * self._scale))

    @separately
    def _shatter(self, happens: bool, at: Point, slot: int) -> None:
        if not happens:
            return
        chance = self._chance(slot)
        for _ in range(3):
            angle = chance.uniform(0, math.tau)
            drift = 0.9 * math.cos(angle), 0.9 * math.sin(angle)
            self._spark(f"shard{self._seat}", at, 0.07, 30, drift, angle=angle)
        self._spark("fire", at, 0.15, 14, growth=0.8)


def _slowed(velocity: Point, unit: float) -> Point:
    """Return the drift of a spark that sets out at about this velocity."""
    x, y = (min(max(speed / 3 / unit, -20), 20) for speed in velocity)
    return x, y
