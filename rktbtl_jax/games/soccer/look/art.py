"""The shapes of soccer. Ships, the ball and rings have a radius of 1."""

import math
import random
from typing import NamedTuple

from rktbtl_jax.core.canvas import Viewport
from rktbtl_jax.core.marks import (
    BACKDROP,
    GOLD,
    HEIGHT,
    INK,
    PANEL,
    WIDTH,
    Polygon,
    Shape,
    Shapes,
    arc,
    box,
    disc,
    polygon,
    team_colour,
)
from rktbtl_jax.games.soccer.params import side_of

_SPACE, _TURF, _LINE, _WALL = "#090c1c", ("#11283a", "#132e42"), "#9fd8ff38", "#7f9cc9"
_STRIPES, _STARS = 14, 160


class Pitch(NamedTuple):
    """The parameters on which the backdrop depends."""

    width: float
    height: float
    goal_x: float
    goal_radius: float


def ring(colour: str, x: float, y: float, radius: float, width: float) -> Polygon:
    outer, inner = (arc(x, y, each, 0, math.tau, 64) for each in (radius, radius - width))
    return polygon(colour, outer + inner[::-1])


def shapes_of(viewport: Viewport, pitch: Pitch) -> Shapes:
    return {**SHAPES, BACKDROP: _backdrop(viewport, pitch)}


def _backdrop(viewport: Viewport, pitch: Pitch) -> Shape:
    """Stars, the pitch, and each goal in the colour of the team that defends it."""
    chance, shape = random.Random(7), [box(_SPACE, 0, 0, WIDTH, HEIGHT)]
    for _ in range(_STARS):
        at = chance.uniform(0, WIDTH), chance.uniform(0, HEIGHT)
        shape.append(
            disc(f"#ffffff{chance.randrange(25, 150):02x}", *at, chance.uniform(0.8, 2), 6)
        )
    end, side = pitch.width / 2, pitch.height / 2
    left, bottom = viewport.place(-end, -side)
    (right, top), (x, y) = viewport.place(end, side), viewport.place(0, 0)
    for colour, width in ((f"{_WALL}30", 8), (_WALL, 3)):
        shape.append(box(colour, left - width, bottom - width, right + width, top + width))
    for stripe in range(_STRIPES):
        shape.append(
            box(_TURF[stripe % 2], left + (right - left) * stripe / _STRIPES, bottom, right, top)
        )
    circle = min(top - bottom, right - left) / 7
    shape += [box(_LINE, x - 1, bottom, x + 1, top), ring(_LINE, x, y, circle, 2)]
    for team in range(2):
        at = viewport.place(-side_of(team) * pitch.goal_x, 0)
        colour, radius = team_colour(team), pitch.goal_radius * viewport.scale
        shape += [disc(f"{colour}26", *at, share * radius, 64) for share in (1, 0.66, 0.33)]
        shape.append(ring(colour, *at, radius, min(3, radius)))
    return shape


def _ship(colour: str) -> Shape:
    """Return a ship's shape, facing along +x. Its long barrel shows a small ship's aim."""
    return [
        disc(f"{colour}28", 0, 0, 1.45, 24),
        box(INK, 0, -0.15, 1.6, 0.15),
        disc(colour, 0, 0, 1, 24),
        polygon(PANEL, [(0.9, 0), (-0.62, 0.62), (-0.28, 0), (-0.62, -0.62)]),
    ]


def _ball() -> Shape:
    angles = [math.tau * (corner + 0.25) / 5 for corner in range(5)]
    patches = [disc("#39405e", 0.76 * math.cos(a), 0.76 * math.sin(a), 0.2, 5) for a in angles]
    return [
        disc("#ffffff22", 0, 0, 1.3, 32),
        disc(INK, 0, 0, 1, 32),
        disc("#39405e", 0, 0, 0.34, 5),
        *patches,
    ]


def _bullet(colour: str) -> Shape:
    """Return a bullet's shape, in the picture's units. Its tail lies along -x."""
    return [polygon(f"{colour}a0", [(0, 2.6), (-24, 0), (0, -2.6)]), disc("#ffffff", 0, 0, 2.6, 8)]


SHAPES: Shapes = {
    "ball": _ball(),
    "flame": [
        polygon("#ff8a3dd0", [(-0.7, 0.6), (-2.7, 0), (-0.7, -0.6)]),
        polygon("#fff3b0", [(-0.7, 0.32), (-1.9, 0), (-0.7, -0.32)]),
    ],
    "blast": [disc(f"{GOLD}30", 0, 0, 1, 32), ring(GOLD, 0, 0, 1, 0.1)],
    "wake": [disc("#ffffff24", 0, 0, 1)],
    "you": [ring(GOLD, 0, 0, 1, 0.12)],
    **{f"ship{team}": _ship(team_colour(team)) for team in range(2)},
    **{f"bullet{team}": _bullet(team_colour(team)) for team in range(2)},
    **{f"trail{team}": [disc(f"{team_colour(team)}70", 0, 0, 1, 8)] for team in range(2)},
    **{f"cheer{team}": [ring(team_colour(team), 0, 0, 1, 0.06)] for team in range(2)},
    **{f"confetti{team}": [box(team_colour(team), -1, -0.5, 1, 0.5)] for team in range(2)},
}
