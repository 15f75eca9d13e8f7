"""A craft in each frame: its modules, and those that it has lost."""

import math

from rktbtl_jax.core.marks import Frame, Point, mark_at
from rktbtl_jax.core.state import StateOnHost
from rktbtl_jax.games.duel.craft.design import Module
from rktbtl_jax.games.duel.look.art import Stage
from rktbtl_jax.games.duel.look.craft_art import look_of
from rktbtl_jax.games.duel.look.rocket_actor import RocketActor


class CraftActor(RocketActor):
    def __init__(self, seat: int, state: StateOnHost) -> None:
        super().__init__(seat, state)
        self._craft, self._was_moving = state.craft[seat], True
        self._modules = self._craft.modules.by_slot()

    def draw(self, frame: Frame, state: StateOnHost, stage: Stage, has_moved: bool) -> None:
        self._last, self._craft = self._craft, state.craft[self._seat]
        self._size, self._is_moving = 2 * stage.hull_radius, has_moved or state.playing
        super().draw(frame, state, stage, has_moved)

    def _attached(self) -> list[tuple[int, Module, Point]]:
        centre, size = self._craft.bulk.centre, self._size
        return [
            (slot, kind, self._at(x * size - centre.x, y * size - centre.y))
            for slot, ((x, y), kind) in self._modules.items()
            if self._craft.attached >> slot & 1
        ]

    def _heart(self) -> Point:
        return self._at(0, 0)

    def _burn(self, action: int) -> None:
        for slot, kind, at in self._attached():
            if (action & self._craft.parts.thrusters) >> slot & 1:
                self._blaze(at, self._now.theta + look_of(kind, self._seat)[1], self._power(slot))

    def _blaze(self, middle: Point, angle: float, power: float = 1) -> None:
        back = 0.45 * self._size * self._scale
        self._flame(
            (middle[0] + back * math.sin(angle), middle[1] - back * math.cos(angle)), angle, power
        )

    def _draw_the_legs(self) -> None:
        size = self._size * self._scale, self._legs * self._stage.leg_length * self._scale
        for _, kind, at in self._attached():
            if kind is Module.LEG and size[1]:
                self._frame.marks.append(mark_at("strut", at, self._now.theta, *size))

    def _draw_the_hull(self) -> None:
        for _, kind, at in self._attached():
            shape, turn = look_of(kind, self._seat) if self._now.alive else ("burnt core", 0)
            self._put(shape, at, self._now.theta + turn)
        debris = self._craft.debris
        for slot, (_, kind) in self._modules.items():
            flies, flew = debris.burn_left[slot] >= 0, self._last.debris.burn_left[slot] >= 0
            if not (flies or flew):
                continue
            at = self._stage.place(debris.position.x[slot], debris.position.y[slot])
            shape, turn = look_of(kind, self._seat)
            if flies != flew:
                self._shatter(at)
            # Once the match has ended they would hang in the air.
            if flies and self._is_moving:
                if debris.burn_left[slot] > 0:
                    self._blaze(at, debris.angle[slot] + turn)
                self._put(shape, at, debris.angle[slot] + turn, 0.85)
            elif flies and self._was_moving:
                life, drift = 40, (debris.velocity.x[slot], debris.velocity.y[slot])
                unit = self._stage.height
                self._spark(
                    shape,
                    at,
                    0.85 * self._size / unit,
                    life,
                    _slowed(drift, unit),
                    0,
                    debris.angle[slot] + turn,
                )
        self._was_moving = self._is_moving

    def _put(self, shape: str, at: Point, angle: float, share: float = 1) -> None:
        self._frame.marks.append(mark_at(shape, at, angle, share * self._size * self._scale))

    def _shatter(self, at: Point) -> None:
        for _ in range(3):
            angle = self._chance.uniform(0, math.tau)
            drift = 0.9 * math.cos(angle), 0.9 * math.sin(angle)
            self._spark(f"shard{self._seat}", at, 0.07, 30, drift, angle=angle)
        self._spark("fire", at, 0.15, 14, growth=0.8)


def _slowed(velocity: Point, unit: float) -> Point:
    """Return the drift of a spark that sets out at about this velocity."""
    x, y = (min(max(each / 3 / unit, -20), 20) for each in velocity)
    return x, y
