"""Missiles in each frame: their trails and bursts, and the shields that stop them."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.core.branching import each, separately
from rktbtl_jax.core.marks import Point, Shapes, Spark, arc, box, disc, polygon
from rktbtl_jax.core.scatter import Scatter
from rktbtl_jax.games.duel.arena.bursts import SKIN, is_covered, solids_of
from rktbtl_jax.games.duel.look.arena_art import SHIELD
from rktbtl_jax.games.duel.look.art import SEAT_COLOURS
from rktbtl_jax.games.duel.look.shot import Shot
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.util.trees import is_traced

_RAYS, _STEPS = 72, 16  # of a burst, and along each ray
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
    """Draws missiles, shields, and what has burst since the frame before. Places are in metres."""

    def __init__(self, shot: Shot, params: Physics) -> None:
        self._shot, self._params = shot, params

    def draw(self) -> None:
        canvas, _, before, state = self._shot
        canvas.define_for(gunfire_shapes)
        if before is state:  # compiled now, so that the first burst does not stall a live match
            self._splash((0.0, 0.0))
        missiles = [
            (seat, *pair)
            for seat, slots in enumerate(state.arena.missiles)
            for pair in zip(before.arena.missiles[seat], slots, strict=True)
        ]
        each(missiles, lambda item: self._follow(*item))
        for seat in range(len(state.rockets)):
            self._shield(seat)

    def _follow(self, seat: int, before: Any, now: Any) -> None:
        shot = self._shot
        if not (before.flies | now.flies | (shot.before.tick < now.ends)):
            return
        has_ended = (shot.before.tick < now.ends) & (now.ends <= shot.state.tick)
        has_burst = has_ended & np.logical_not(now.flies)
        self._trail(before.flies & (has_burst | (now.ends == before.ends)), seat, before, now)
        if has_burst:
            self._burst((now.x, now.y))
        elif now.flies & shot.state.playing:
            self._missile(seat, now)

    @separately
    def _shield(self, seat: int) -> None:
        _, stage, _, state = self._shot
        rocket, left = state.rockets[seat], state.arena.weapons[seat].shield_ends - state.tick
        is_lit = left > _FLICKER or (left > 0 and left % 6 < 4)
        if rocket.alive and state.playing and is_lit:
            size = 1.15 * state.craft[seat].reach if state.craft else stage.height
            self._shot.put("shield", (rocket.x, rocket.y), 0, size)

    def _missile(self, seat: int, missile: Any) -> None:
        """One above the ceiling is a small mark under it."""
        stage = self._shot.stage
        top, size = stage.arena_height - _LENGTH, max(_LENGTH, 9 / stage.scale)
        at, size = (missile.x, min(missile.y, top)), size * (1 if missile.y < top else 0.6)
        self._shot.put(f"missile{seat}", at, math.atan2(missile.vy, missile.vx), size)

    @separately
    def _trail(self, has_flown: bool, seat: int, start: Any, end: Any) -> None:
        shot, dx, dy = self._shot, end.x - start.x, end.y - start.y
        if has_flown and (dx or dy) and min(start.y, end.y) < shot.stage.arena_height:
            size = math.hypot(dx, dy), 3.5 / shot.stage.scale
            mark = shot.mark(f"contrail{seat}", (start.x, start.y), math.atan2(dy, dx), *size)
            shot.canvas.frame.sparks.append(Spark(mark, _TRAIL_LIFE))

    def _burst(self, at: Point) -> None:
        shot, sparks = self._shot, self._shot.canvas.frame.sparks
        each(range(_RAYS), functools.partial(self._ray, at, self._splash(at)))
        sparks.append(Spark(shot.mark("flash", at, 0, 0.5), 10, growth=1))
        chance = Scatter(shot.state.tick)
        for _ in range(5):
            dx, dy = (round(chance.uniform(-0.6, 0.6) * shot.stage.scale) for _ in "xy")
            sparks.append(Spark(shot.mark("fire", at, 0, 0.22), 22, dx, dy, 0.7))

    def _ray(self, at: Point, splash: Callable[[int], float], number: int) -> None:
        """Draw one ray of a burst. Cover, floor and walls cut it short."""
        shot, angle = self._shot, _angle_of(number)
        cos, sin = math.cos(angle), math.sin(angle)
        to_a_wall = (shot.stage.arena_half_width - math.copysign(1, cos) * at[0]) / (
            abs(cos) + 1e-9
        )
        reach = min(splash(number), to_a_wall)
        if sin < 0:
            reach = min(reach, at[1] / -sin)
        if reach > 10 * SKIN:
            inner = min(reach, float(self._params.missiles.ring))
            for shape, length in (("outer ring", reach), ("inner ring", inner)):
                mark = shot.mark(shape, at, angle, length)
                shot.canvas.frame.sparks.append(Spark(mark, _BURST_LIFE))

    def _splash(self, at: Any) -> Callable[[Any], Any]:
        """Return a function that gives the reach of a ray. Python works them all out at once."""
        cover = self._shot.before.arena._replace(key_words=(), supply=None, weapons=(), missiles=())
        reaches = functools.partial(_reaches, Vec(*at), cover, self._params)
        if is_traced(cover):
            return lambda number: reaches(number[None])[0]
        return reaches(np.arange(_RAYS)).tolist().__getitem__


def _angle_of(ray: Any) -> Any:
    """No ray runs along the floor or a wall, where rounding would decide whether it shows."""
    return (ray + 0.5) * math.tau / _RAYS


@jax.jit
@usual_promotion()
def _reaches(at: Vec, scene: Any, params: Physics, rays: Array) -> Array:
    """Return how far the splash gets along these rays, by the rules' own test of cover."""
    lengths, angles = 2 * params.missiles.ring * _SHARES[:, None], _angle_of(rays)
    sights = Vec(jnp.cos(angles) * lengths, jnp.sin(angles) * lengths)
    is_lit = ~is_covered(at, sights, solids_of(scene, sights.x[0], params))
    return (lengths * is_lit).max(0)
