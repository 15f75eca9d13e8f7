"""The parameters of an arena, and the table that describes them, in a file or in Python."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from rktbtl_jax.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.game.arena.scene import THINNEST, Kind
from rktbtl_jax.game.record import Record, Spec, number, part

PRESETS: Mapping[str, tuple[str, ...]] = {
    "classic": (),
    "obstacles": ("terrain",),
    "wild": ("terrain", "air", "jars", "transients"),
}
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
    """How many a half has, and where they are unless they are drawn. Others compile anew."""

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


class Terrain(Record, field_kind="terrain parameter"):
    walls: Array = number(0.5, "", 0, 100, "weight of walls in the draw")
    pillars: Array = number(0.2, "", 0, 100, "weight of pillars")
    debris: Array = number(0.2, "", 0, 100, "weight of debris")
    hazards: Array = number(0.1, "", 0, 100, "weight of hazard zones")
    size: Array = number(1.0, "", 0.1, 100, "multiplies the sizes of drawn obstacles")
    hit_points: Array = number(6.0, "m/s", 0.01, 1e6, "of debris; a hit takes its closing speed")
    dent_speed: Array = number(1.0, "m/s", 0, 1e6, "this much of each hit does no damage")
    hazard_time: Array = number(2.0, "s", 0.001, 1e6, "inside hazard zones, in all, that kills")
    obstacles: Obstacles = part(Obstacles.of, 4)

    @property
    def weights(self) -> list[Array]:
        """In the order of `Kind`."""
        return [self.walls, self.pillars, self.debris, self.hazards]


class Air(Record, field_kind="air parameter"):
    drag: Array = number(0.15, "1/s", 0, 1000, "k, where speed through the air decays as exp(-kt)")
    spin_drag: Array = number(0.3, "1/s", 0, 1000, "the same for spin")
    wind: Array = number(5.0, "m/s", 0, 1000, "the strongest, outward or inward")
    updraught: Array = number(1.5, "m/s", 0, 1000, "the strongest, up or down")
    interval: Array = number(6.0, "s", 0.001, 1e6, "between two changes of the wind")
    calm: Array = number(2.0, "m", 0.01, 1000, "the side wind fades to 0 over this, at the centre")


class Jars(Record, field_kind="jar parameter"):
    interval: Array = number(5.0, "s", 0.001, 1e6, "between two appearances")
    jitter: Array = number(1.0, "s", 0, 1e6, "give or take up to this")
    lifetime: Array = number(8.0, "s", 0, 1e6, "a jar lasts this long, or until two more appear")
    radius: Array = number(0.5, "m", 0.01, 100, "a hull that touches this takes it")
    fuel_share: Array = number(0.5, "", 0, 1, "share of jars that refuel; the others boost")
    refill: Array = number(0.3, "", 0, 1, "share of a tank that a fuel jar holds")
    boost: Array = number(1.5, "", 0, 10, "multiplies thrust")
    boost_time: Array = number(3.0, "s", 0, 1e6, "for this long")


class Transients(Record, field_kind="transient parameter"):
    pause: Array = number(4.0, "s", 0, 1e6, "before the next may appear, give or take a half")
    lifetime: Array = number(8.0, "s", 0.001, 1e6, "that one stands, give or take a quarter")
    crumbling: Array = number(2.0, "s", 0.001, 1e6, "for the last of which it visibly crumbles")
    berth: Array = number(4.0, "m", 0, 1000, "none appears this near a rocket")
    warning: Array = number(0.5, "s", 0, 100, "nor within this much more flight at its speed")


def _feature(kind: type[Record]) -> Callable[[Any], Any]:
    def read(given: Any) -> Any:
        if given is None or isinstance(given, bool):
            return kind() if given else None
        if not isinstance(given, kind | Mapping):
            name = kind.__name__.lower()
            raise InputTypeError(f"an arena's {name} is true, false or a table, not {given!r}")
        return kind(**given) if isinstance(given, Mapping) else given

    return read


FEATURES: Mapping[str, type[Record]] = {
    kind.__name__.lower(): kind for kind in (Terrain, Air, Jars, Transients)
}


class Arena(Record, field_kind="feature of an arena"):
    terrain: Terrain | None = part(_feature(Terrain))
    air: Air | None = part(_feature(Air))
    jars: Jars | None = part(_feature(Jars))
    transients: Transients | None = part(_feature(Transients))


def read_arena(given: Any) -> Arena | None:
    """From a preset's name, or a table of features that may name one. None is the classic duel."""
    if given is None or isinstance(given, Arena):
        return given if jax.tree.leaves(given) else None
    if not isinstance(given, str | Mapping):
        raise InputTypeError(f"an arena is a name or a table of features, not {given!r}")
    table = {"preset": given} if isinstance(given, str) else dict(given)
    if (preset := str(table.pop("preset", "classic"))) not in PRESETS:
        raise InputError(unknown_name("arena", preset, PRESETS))
    return read_arena(Arena(**dict.fromkeys(PRESETS[preset], True) | table))


def arena_table(arena: Arena | None) -> dict[str, Any]:
    """What `read_arena` makes it from again, with every number given."""
    features = {name: each for name, each in vars(arena).items() if each} if arena else {}
    table: dict[str, Any] = {name: each.to_dict() for name, each in features.items()}
    if arena and arena.terrain:
        count, layout = arena.terrain.obstacles.count, arena.terrain.obstacles.layout
        table["terrain"]["obstacles"] = [placed._asdict() for placed in layout] or count
    return table
