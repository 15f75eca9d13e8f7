"""How many obstacles a half has, and where a user has laid them out."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from rktbtl_jax.core.record import Spec
from rktbtl_jax.games.duel.arena.scene import THINNEST, Kind, Obstacle
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.util.errors import InputError, InputTypeError, unknown_name

MAX_OBSTACLES = 12  # on one half; each lengthens the compiled tick

_KINDS = {kind.name.lower(): kind for kind in (Kind.WALL, Kind.PILLAR, Kind.DEBRIS, Kind.HAZARD)}

_PLACED = {
    "x": Spec(None, "m", -1000, 1000, "of its middle; its mirror image is at -x"),
    "y": Spec(None, "m", 0, 1000, "of its middle"),
    "length": Spec(None, "m", 0, 2000, "of its centreline"),
    "angle": Spec(None, "rad", -6.3, 6.3, "anticlockwise from level"),
    "radius": Spec(None, "m", THINNEST, 100, "around its centreline"),
}

_USUAL = {
    "wall": {"length": 4, "angle": 0, "radius": 0.35},
    "pillar": {"length": 5, "angle": np.pi / 2, "radius": THINNEST},
    "debris": {"length": 0, "angle": 0, "radius": 0.7},
    "hazard": {"length": 0, "angle": 0, "radius": 1.8},
}


class Placed(NamedTuple):
    """An obstacle that a user has laid out."""

    kind: str
    x: float
    y: float
    length: float
    angle: float
    radius: float

    @classmethod
    def of(cls, table: Any) -> "Placed":
        if not isinstance(table, Mapping) or not table.keys() >= {"kind", "x", "y"}:
            raise InputTypeError(f"an obstacle is a table with a kind, x and y, not {table!r}")
        if (kind := str(table["kind"])) not in _KINDS:
            raise InputError(unknown_name("kind of obstacle", kind, _KINDS))
        numbers = {}
        for name, value in {**_USUAL[kind], **table}.items():
            if name not in cls._fields:
                raise InputTypeError(unknown_name("entry of an obstacle", str(name), cls._fields))
            if name != "kind":
                if (checked := _PLACED[name].check(f"an obstacle's {name}", value)).ndim:
                    raise InputTypeError(f"an obstacle's {name} must be one number")
                numbers[name] = float(str(checked))
        return cls(kind, **numbers)


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Obstacles:
    """The number of obstacles in a half, and their places unless they are drawn.

    Both are static.
    """

    count: int
    layout: tuple[Placed, ...] = ()

    @classmethod
    def of(cls, given: Any) -> "Obstacles":
        if isinstance(given, cls):
            return given
        is_laid_out = isinstance(given, list | tuple)
        count = len(given) if is_laid_out else given
        if type(count) is not int or not 1 <= count <= MAX_OBSTACLES:
            raise InputError(
                f"obstacles must be a count or a list, from 1 to {MAX_OBSTACLES}, not {count!r}"
            )
        return cls(count, tuple(map(Placed.of, given)) if is_laid_out else ())


def laid_out(placed: Placed) -> Obstacle:
    # Rounded, so that an upright one on the centre line is exactly its own mirror image.
    cos, sin = (round(part(placed.angle), 6) for part in (math.cos, math.sin))
    axis = Vec.of(math.copysign(1, placed.x) * cos, sin)
    x, y, *rest = map(
        jnp.float32, (abs(placed.x), placed.y, placed.length / 2, placed.radius, 1, 1)
    )
    return Obstacle(jnp.int32(Kind[placed.kind.upper()]), x, y, axis, *rest)
