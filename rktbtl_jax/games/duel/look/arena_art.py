"""The shapes of an arena. An obstacle lies along the x axis, in metres."""

import functools
import math
import random
from collections.abc import Callable, Mapping
from typing import NamedTuple

from rktbtl_jax.core.branching import each, one_of
from rktbtl_jax.core.marks import (
    GOLD,
    Point,
    Polygon,
    Shape,
    Shapes,
    arc,
    box,
    capsule,
    disc,
    polygon,
)
from rktbtl_jax.core.scatter import Scatter
from rktbtl_jax.games.duel.arena.scene import Kind

WEAR_STAGES = 4  # pictures from whole to nearly gone
HAZARD, FUEL, BOOST = "#c6f53d", "#3ddc97", "#c58bff"
SURGE, SHIELD = "#ff9a4d", "#8fe9ff"
_MOST_DETAILS = 16


class Outline(NamedTuple):
    kind: int
    half_length: float
    radius: float


def obstacle_shapes(outline: Outline) -> Shapes:
    """Return an obstacle's shape for each stage of wear, named by that number."""
    kind = one_of(_OBSTACLES, outline.kind)
    stages = range(WEAR_STAGES if kind in {Kind.DEBRIS, Kind.TRANSIENT} else 1)
    return {str(wear): _OBSTACLES[kind](*outline[1:], wear) for wear in stages}


def _along(half: float, spacing: float, detail: Callable[[int, float], Polygon | None]) -> Shape:
    """Return `detail(index, x)` at even steps from one end to the other."""
    gaps = min(max(round(2 * half / spacing), 1), _MOST_DETAILS)

    def at(index: int) -> Polygon | None:
        return detail(index, half * (2 * index / gaps - 1)) if index <= gaps else None

    return each(range(_MOST_DETAILS + 1), at)


def _girder(half: float, radius: float, wear: int) -> Shape:
    return [
        polygon("#9aa3c2", capsule(half, radius)),
        polygon("#4b5384", capsule(half, 0.72 * radius)),
        *_along(half, 0.9, lambda _, x: disc("#9aa3c2", x, 0, 0.25 * radius, 8)),
    ]


def _pillar(half: float, radius: float, wear: int) -> Shape:
    def ring(_: int, x: float) -> Polygon:
        return box("#7d86ab", x - 0.3 * radius, -radius, x + 0.3 * radius, radius)

    return [polygon("#d5daea", capsule(half, radius)), *_along(half, 1.1, ring)]


def _rock(half: float, radius: float, wear: int) -> Shape:
    chance, rim = random.Random(3), capsule(half, radius)
    face = [(x * k, y * k) for x, y in rim[::3] for k in [chance.uniform(0.72, 0.9)]]
    shape = [polygon("#7a5c46", rim), polygon("#b08968", face)]
    shape += [
        disc("#8f6d52", x * radius, y * radius, 0.15 * radius, 7)
        for x, y in [(-0.35, 0.3), (0.3, -0.25)]
    ]
    for x, y in chance.sample(rim, 2 * WEAR_STAGES)[: 2 * wear]:
        shape.append(
            polygon("#241a17", [(0, 0), (x - 0.1 * y, y + 0.1 * x), (x + 0.1 * y, y - 0.1 * x)])
        )
    return shape


def _zone(half: float, radius: float, wear: int) -> Shape:
    rim, inner = capsule(half, radius), capsule(half, 0.96 * radius)
    size = min(0.4 * radius, 0.7)
    turns = (math.pi / 6 + math.tau * third / 3 for third in range(3))
    blades = [
        polygon(f"{HAZARD}90", [(0, 0), *arc(0, 0, size, a - 0.5, a + 0.5, 4)]) for a in turns
    ]
    edge = polygon(f"{HAZARD}c0", [*rim, rim[0], inner[0], *inner[::-1]])
    return [polygon(f"{HAZARD}26", rim), edge, *blades]


def _ice(half: float, radius: float, wear: int) -> Shape:
    """Return the shape of ice.

    Blocks fall out as it wears, but its outline stays, as it is solid.
    """
    size = 0.34 * radius

    def block(row: int, index: int, x: float) -> Polygon | None:
        y, has_fallen = 0.4 * row * radius, Scatter(row, index).uniform() < wear / WEAR_STAGES
        return None if has_fallen else box("#e8fdff", x - size, y - size, x + size, y + size)

    shape = [polygon("#7fe3f0" + ("c0", "90", "68", "48")[wear], capsule(half, radius))]
    for row in (-1, 1):
        shape += _along(half, 0.9 * radius, functools.partial(block, row))
    return shape


_OBSTACLES: Mapping[int, Callable[..., Shape]] = {
    Kind.PILLAR: _pillar,
    Kind.DEBRIS: _rock,
    Kind.HAZARD: _zone,
    Kind.TRANSIENT: _ice,
    Kind.WALL: _girder,
}


def small_things() -> Shapes:
    def jar(colour: str, sign: list[Point]) -> Shape:
        body = [(-0.5, 0.6), (-0.75, 0.3), (-0.75, -0.7), (-0.55, -0.9)]
        body += [(-x, y) for x, y in reversed(body)]
        return [
            disc(f"{colour}38", 0, 0, 1.4, 20),
            polygon(colour, body),
            box(GOLD, -0.55, 0.6, 0.55, 0.9),
            polygon("#191c29", sign),
        ]

    drop = [(0, 0.4), *arc(0, -0.35, 0.36, 2.6, math.tau + 0.54, 8)]
    bolt = [(0.2, 0.45), (-0.4, -0.25), (-0.05, -0.25), (-0.2, -0.8), (0.4, -0.05), (0.05, -0.05)]
    dart = [(0, 0.5), (0.2, 0.15), (0.2, -0.45), (0.42, -0.75)]
    buckler = [(0, 0.4), (0.45, 0.25), (0.4, -0.35), (0, -0.78)]
    dart, buckler = ([*half, *((-x, y) for x, y in half[::-1])] for half in (dart, buckler))
    return {
        "surge jar": jar(SURGE, dart),
        "overdrive jar": jar(SHIELD, buckler),
        "fuel jar": jar(FUEL, drop),
        "boost jar": jar(BOOST, bolt),
        "aura": [disc(f"{BOOST}50", 0, 0, 1, 20)],
        "health": [box(HAZARD, 0, -0.5, 1, 0.5)],
        "streak": [box("#ffffff58", -0.5, -0.5, 0.5, 0.5)],
        "arrow": [
            polygon(
                "#ffffff48",
                [
                    (1, 0),
                    (0.3, 0.45),
                    (0.3, 0.15),
                    (-1, 0.15),
                    (-1, -0.15),
                    (0.3, -0.15),
                    (0.3, -0.45),
                ],
            )
        ],
        "chip": [polygon("#b08968", [(-1, -0.6), (1, -0.2), (0, 0.8)])],
        "flake": [box("#e8fdff", -0.7, -0.7, 0.7, 0.7)],
    }
