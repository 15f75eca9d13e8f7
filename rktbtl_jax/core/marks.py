"""What a painter is given. The picture is WIDTH by HEIGHT units, and its y points up."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

WIDTH, HEIGHT = 1000, 980
PANEL_HEIGHT = 84
LONGEST_LIFE = 80  # of a spark, in frames
TEAM_COLOURS = ("#4cc9f0", "#ff6b81", "#8be06a", "#ffb454", "#c58bff", "#f5f07a", "#5eead4")
COLOUR_NAMES = ("blue", "red", "green", "orange", "purple", "yellow", "teal")
GOLD, INK, FAINT, PANEL = "#ffc93c", "#f2f4fb", "#8b93b5", "#0c0f1f"
BACKDROP = "backdrop"  # the name of a shape that takes the sky's place
_FAR = 100 * WIDTH

Point = tuple[float, float]


class Polygon(NamedTuple):
    colour: str  # #rrggbb, or with an alpha
    points: Sequence[Point]


Shape = list[Polygon]
Shapes = Mapping[str, Shape]


class Mark(NamedTuple):
    """A shape, stretched, then turned, and then moved to (x, y)."""

    shape: str
    x: float = 0
    y: float = 0
    angle: float = 0
    width: float = 1
    height: float = 1


class Spark(NamedTuple):
    """A mark that lasts for `life` frames. It drifts and swells ever more slowly as it fades."""

    mark: Mark
    life: int
    dx: float = 0
    dy: float = 0
    growth: float = 0


class Label(NamedTuple):
    text: str
    x: float
    y: float  # of the baseline
    size: float
    colour: str
    anchor: float = 0.5  # the share of the text that lies left of x
    room: float = WIDTH - 80  # wider text is made smaller


class Frame(NamedTuple):
    """One picture, painted in this order: the backdrop, sparks, marks and labels."""

    shapes: Shapes  # the same object for as long as no size changes
    sparks: list[Spark]
    marks: list[Mark]
    labels: list[Label]


def team_colour(team: int) -> str:
    return TEAM_COLOURS[team % len(TEAM_COLOURS)]


def turned(shape: Shape, angle: float) -> Shape:
    sin, cos = math.sin(angle), math.cos(angle)
    return [
        polygon(colour, [(x * cos - y * sin, x * sin + y * cos) for x, y in points])
        for colour, points in shape
    ]


def polygon(colour: str, points: Sequence[Point]) -> Polygon:
    return Polygon(colour, [(round(x, 3), round(y, 3)) for x, y in points])


def box(colour: str, left: float, bottom: float, right: float, top: float) -> Polygon:
    return polygon(colour, [(left, bottom), (right, bottom), (right, top), (left, top)])


def disc(colour: str, x: float, y: float, radius: float, corners: int = 16) -> Polygon:
    return polygon(colour, arc(x, y, radius, 0, math.tau, corners)[:-1])


def arc(x: float, y: float, radius: float, start: float, end: float, sides: int = 8) -> list[Point]:
    angles = (start + (end - start) * side / sides for side in range(sides + 1))
    return [(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in angles]


def capsule(half: float, radius: float) -> list[Point]:
    quarter = math.pi / 2
    return arc(half, 0, radius, -quarter, quarter, 16) + arc(
        -half, 0, radius, quarter, 3 * quarter, 16
    )


def symmetric(colour: str, right_half: Sequence[Point]) -> Polygon:
    return polygon(colour, [*right_half, *((-x, y) for x, y in reversed(right_half))])


def mark_at(shape: str, at: Point, angle: float, width: float, height: float = 0) -> Mark:
    """Return a mark whose numbers are rounded and limited, to keep a page small and paintable."""
    x, y = (round(min(max(each, -_FAR), _FAR), 1) for each in at)
    return Mark(shape, x, y, round(angle, 3), round(width, 2), round(height or width, 2))
