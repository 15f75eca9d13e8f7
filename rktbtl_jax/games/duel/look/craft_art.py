"""The shapes of modules, each one unit wide. A thruster's pushes up."""

import functools
import math

from rktbtl_jax.core.marks import GOLD, Polygon, Shape, Shapes, box, disc, symmetric
from rktbtl_jax.games.duel.craft.design import PUSHES, Module
from rktbtl_jax.games.duel.look.arena_art import FUEL
from rktbtl_jax.games.duel.look.art import SEAT_COLOURS

_DARK, _STEEL = "#191c29", "#aab2cc"


def look_of(kind: Module, seat: int) -> tuple[str, float]:
    """Return a module's shape, and the angle by which to turn it."""
    if kind in PUSHES:
        return f"thruster{seat}", math.atan2(-PUSHES[kind][0], PUSHES[kind][1])
    return f"{kind.name.lower()}{seat}", 0


@functools.cache
def module_shapes() -> Shapes:
    shapes = {"burnt core": [_block("#5b5f73"), disc(_DARK, 0, 0, 0.3, 7)], "strut": _strut()}
    for seat, colour in enumerate(SEAT_COLOURS):
        shapes |= {
            f"core{seat}": [_block("#fffbe8"), disc(_DARK, 0, 0, 0.36), disc(colour, 0, 0, 0.25)],
            f"armour{seat}": [
                _block("#c8931a"),
                _block(GOLD, 0.82),
                box("#ffe9a3", -0.3, 0.14, 0.3, 0.28),
            ],
            f"fragile{seat}": [_block(colour), _block(_DARK, 0.58)],
            f"tank{seat}": [
                _block(colour),
                _block(_DARK, 0.8),
                box(FUEL, -0.26, -0.28, 0.26, 0.14),
            ],
            f"leg{seat}": [_block(colour), _block("#d5daea", 0.74), disc(_DARK, 0, 0, 0.15, 8)],
            f"thruster{seat}": [
                symmetric(_STEEL, [(0.18, 0.2), (0.42, -0.5)]),
                symmetric(colour, [(0.4, 0.5), (0.4, 0.24), (0.24, 0.08)]),
                box(_DARK, -0.38, -0.44, 0.38, -0.32),
            ],
        }
    return shapes


def _block(colour: str, size: float = 1) -> Polygon:
    corners = [(0.36, 0.5), (0.5, 0.36), (0.5, -0.36), (0.36, -0.5)]
    return symmetric(colour, [(size * x, size * y) for x, y in corners])


def _strut() -> Shape:
    """Return the shape from the middle of a leg's module down to its foot, one unit below."""
    return [box("#d5daea", -0.1, -1, 0.1, 0), symmetric("#d5daea", [(0.1, -0.82), (0.32, -1)])]
