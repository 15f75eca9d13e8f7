"""The shapes of everything that is drawn. Those of rockets and pads are in metres."""

import math
from typing import Any, NamedTuple, Self

from rktbtl_jax.core.canvas import Viewport
from rktbtl_jax.core.marks import (
    GOLD,
    HEIGHT,
    PANEL,
    TEAM_COLOURS,
    WIDTH,
    Point,
    Shape,
    Shapes,
    arc,
    box,
    disc,
    polygon,
    symmetric,
    team_colour,
)
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import SEATS, target_side

SEAT_COLOURS = TEAM_COLOURS[: len(SEATS)]


class Stage(NamedTuple):
    """The parameters that can be seen."""

    arena_half_width: float
    arena_height: float
    pad_x: float
    pad_y: float
    pad_width: float
    pad_thickness: float
    width: float
    height: float
    com: float
    hull_radius: float
    booster_offset: float
    leg_length: float
    leg_splay: float
    viewport: Viewport

    @classmethod
    def of(cls, params: Physics) -> Self:
        sizes: dict[str, Any] = {name: float(getattr(params, name)) for name in cls._fields[:-1]}
        half_width, height = sizes["arena_half_width"], sizes["arena_height"]
        return cls(**sizes, viewport=Viewport.around(-half_width, 0, half_width, height))

    @property
    def scale(self) -> float:
        """Picture units in a metre."""
        return self.viewport.scale

    @property
    def engine_end(self) -> float:
        return -self.com * self.height

    def place(self, x: float, y: float) -> Point:
        return self.viewport.place(x, y)


def shapes_of(stage: Stage, teams: int = len(SEATS)) -> Shapes:
    shapes = {"walls": _walls(stage), "leg": _leg(stage), **_effects()}
    for team, colour in enumerate(map(team_colour, range(max(teams, len(SEATS))))):
        shapes |= {
            f"rocket{team}": _rocket(stage, colour),
            f"wreck{team}": _wreck(stage, colour),
            f"target{team}": _target(stage, colour),
            f"trail{team}": [box(f"{colour}b0", 0, -0.5, 1, 0.5)],
            f"shard{team}": [polygon(colour, [(-1, -0.6), (1, -0.2), (0, 0.8)])],
        }
    return shapes


def target_of(seat: int, stage: Stage) -> Point:
    """Return the middle of that pad's deck."""
    return stage.place(target_side(seat) * stage.pad_x, stage.pad_y + stage.pad_thickness)


def _walls(stage: Stage) -> Shape:
    left, floor = stage.place(-stage.arena_half_width, 0)
    right, ceiling = stage.place(stage.arena_half_width, stage.arena_height)

    def around(colour: str, gap: float) -> Shape:
        return [
            box(colour, 0, 0, WIDTH, floor - gap),
            box(colour, 0, ceiling + gap, WIDTH, HEIGHT),
            box(colour, 0, 0, left - gap, HEIGHT),
            box(colour, right + gap, 0, WIDTH, HEIGHT),
        ]

    return around("#4b5384", 0) + around(PANEL, 3)


def _target(stage: Stage, colour: str) -> Shape:
    half, depth = stage.pad_width / 2, stage.pad_thickness
    glow = [box(f"{colour}0c", -half, 0, half, 0.3 * layer) for layer in range(1, 6)]
    slab = [(half, 0), (half, -0.6 * depth), (half - min(0.4 * depth, half), -depth)]
    lamps = [disc(colour, half * x, -0.64 * depth, 0.15 * depth, 8) for x in (-0.75, 0, 0.75)]
    return [*glow, symmetric("#9aa3c2", slab), box(colour, -half, -0.3 * depth, half, 0), *lamps]


def _rocket(stage: Stage, colour: str) -> Shape:
    radius, middle = stage.hull_radius, stage.engine_end + stage.height / 2
    glint = [(x * 0.55, y) for x, y in _nose(stage)[:-2]]
    return [
        *_nozzles(stage, "#aab2cc"),
        symmetric(colour, _engine(stage, 1.22)),
        symmetric("#191c29", _engine(stage, 0.9)),
        symmetric(GOLD, _nose(stage)),
        polygon("#ffe9a3", [*((-x, y) for x, y in glint), (0, glint[-1][1]), (0, middle)]),
        box(colour, -1.22 * radius, middle - 0.09 * stage.height, 1.22 * radius, middle),
        disc("#191c29", 0, middle + 0.22 * stage.height, 0.52 * radius, 12),
        disc(colour, 0, middle + 0.22 * stage.height, 0.33 * radius, 12),
    ]


def _wreck(stage: Stage, colour: str) -> Shape:
    radius, end, height = stage.hull_radius, stage.engine_end, stage.height
    tear = [(1, 0.5), (1, 0.06), (0.4, 0.2), (0, -0.05), (-0.5, 0.16), (-1, 0), (-1, 0.5)]
    return [
        polygon("#5b5f73", [(x * radius, end + y * height) for x, y in tear]),
        symmetric("#a3843a", _nose(stage)),
        box(f"{colour}99", -radius, end + 0.41 * height, radius, end + 0.5 * height),
        disc("#191c29", 0, end + 0.72 * height, 0.5 * radius, 12),
    ]


def _nose(stage: Stage) -> list[Point]:
    """Return the right half of an ogive that ends where the hull's capsule does."""
    middle, length = stage.engine_end + stage.height / 2, stage.height / 2 + stage.hull_radius
    shares = (0, 0.3, 0.5, 0.65, 0.78, 0.88, 0.96, 1)
    return [(1.1 * stage.hull_radius * (1 - s**3.5) ** 0.7, middle + s * length) for s in shares]


def _engine(stage: Stage, fatness: float) -> list[Point]:
    radius, end = fatness * stage.hull_radius, stage.engine_end
    return [*arc(0, end, radius, -math.pi / 2, 0, 4), (radius, end + stage.height / 2)]


def _nozzles(stage: Stage, colour: str) -> Shape:
    size, end = stage.hull_radius, stage.engine_end
    bell = [(-0.3, 0.9), (0.3, 0.9), (0.55, -0.9), (-0.55, -0.9)]
    middles = (-stage.booster_offset, stage.booster_offset)
    return [
        box(colour, middles[0], end, middles[1], end + 0.4 * size),
        *(polygon(colour, [(m + x * size, end + y * size) for x, y in bell]) for m in middles),
    ]


def _leg(stage: Stage) -> Shape:
    """Return the shape of a leg that hangs straight down from its hinge."""
    length = stage.leg_length
    return [
        symmetric("#d5daea", [(0.075 * length, 0), (0.04 * length, -length)]),
        disc("#d5daea", 0, -0.93 * length, 0.1 * length, 8),
    ]


def _effects() -> Shapes:
    def tongue(colour: str, width: float, length: float) -> Shape:
        edge = [(0.6, 0), (1, -0.2), (0.75, -0.5), (0, -1)]
        return [symmetric(colour, [(x * width, y * length) for x, y in edge])]

    ring = arc(0, 0, 1, 0, math.tau, 32) + arc(0, 0, 0.93, math.tau, 0, 32)
    return {
        "flame": tongue("#ff6a2bd0", 1, 1) + tongue(GOLD, 0.7, 0.7) + tongue("#fffbe8", 0.4, 0.4),
        "smoke": [disc("#c9cde83c", 0, 0, 1, 12)],
        "soot": [disc("#11121c88", 0, 0, 1, 12)],
        "fire": [disc("#ff6a2b", 0, 0, 1), disc(GOLD, 0, 0, 0.62)],
        "flash": [disc("#fffbe8", 0, 0, 1, 24)],
        "ring": [polygon("#ffe9a3", ring)],
    }
