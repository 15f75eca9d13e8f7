"""An arena as a set of features, and the table that describes it in a file or in Python."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
from jax import Array

from rktbtl_jax.core.record import Part, Record, part
from rktbtl_jax.games.duel.arena.air import WIND_FIELDS, Air
from rktbtl_jax.games.duel.arena.feature import Turn
from rktbtl_jax.games.duel.arena.jars import BOOST_FIELDS, JAR_FIELDS, Jars
from rktbtl_jax.games.duel.arena.missiles import Missiles
from rktbtl_jax.games.duel.arena.ranges import RANGE_FIELDS
from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.arena.terrain import HAZARD_FIELDS, HEALTH_FIELDS, SOLID_FIELDS, Terrain
from rktbtl_jax.games.duel.arena.transients import TRANSIENT_FIELDS, Transients
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.util.errors import InputError, InputTypeError, unknown_name

PRESETS: Mapping[str, tuple[str, ...]] = {
    "classic": (),
    "obstacles": ("terrain",),
    "wild": ("terrain", "air", "jars", "transients"),
    "armed": ("missiles", "terrain", "air", "jars", "transients"),
}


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
    kind.__name__.lower(): kind for kind in (Terrain, Air, Jars, Transients, Missiles)
}


class Arena(Record, field_kind="feature of an arena"):
    # They act in this order, so missiles meet the obstacles and the wind that pilots saw.
    missiles: Missiles | None = part(_feature(Missiles))
    terrain: Terrain | None = part(_feature(Terrain))
    air: Air | None = part(_feature(Air))
    jars: Jars | None = part(_feature(Jars))
    transients: Transients | None = part(_feature(Transients))

    @property
    def features(self) -> dict[str, Any]:
        """The features that are on, by name."""
        return {name: feature for name, feature in vars(self).items() if feature}

    def start(self, key: Array, params: Physics) -> Scene:
        words = jax.random.key_data(key)
        scene = Scene((words[0], words[-1]))
        for feature in self.features.values():
            scene = feature.start(scene, params)
        return scene

    def act(self, turn: Turn, params: Physics) -> Turn:
        for feature in self.features.values():
            turn = feature.act(turn, params)
        return turn


def read_arena(given: Any) -> Arena | None:
    """Return the arena of a preset's name, or of a table of features. None is the classic duel."""
    if given is None or isinstance(given, Arena):
        return given if jax.tree.leaves(given) else None
    if not isinstance(given, str | Mapping):
        raise InputTypeError(f"an arena is a name or a table of features, not {given!r}")
    table = {"preset": given} if isinstance(given, str) else dict(given)
    if (preset := str(table.pop("preset", "classic"))) not in PRESETS:
        raise InputError(unknown_name("arena", preset, PRESETS))
    return read_arena(Arena(**dict.fromkeys(PRESETS[preset], True) | table))


def arena_table(arena: Arena | None) -> dict[str, Any]:
    """Return what `read_arena` makes it from again, with every number given."""
    features = arena.features if arena else {}
    table: dict[str, Any] = {name: each.to_dict() for name, each in features.items()}
    if arena and arena.terrain:
        count, layout = arena.terrain.obstacles.count, arena.terrain.obstacles.layout
        table["terrain"]["obstacles"] = [placed._asdict() for placed in layout] or count
    return table


def _described(arena: Arena) -> Iterator[str]:
    features = arena.features
    presets = [name for name, has in PRESETS.items() if has == tuple(features)]
    yield f"arena {presets[0] if presets else '+'.join(features)}"
    if arena.terrain and arena.terrain.obstacles != Terrain().obstacles:
        obstacles = arena.terrain.obstacles
        yield f"terrain.obstacles={obstacles.count}{' laid out' * bool(obstacles.layout)}"
    for name, feature in features.items():
        yield from feature.differences(f"{name}.")


ARENA = Part(read_arena, table=arena_table, describe=_described, features=FEATURES)
# In the order in which they were published.
ARENA_TABLE = RANGE_FIELDS | SOLID_FIELDS | TRANSIENT_FIELDS | HAZARD_FIELDS | JAR_FIELDS
ARENA_TABLE |= WIND_FIELDS | {
    prefix + name: table[prefix + name]
    for prefix in ("", "opponent_")
    for name, table in (("health", HEALTH_FIELDS), ("boost_left", BOOST_FIELDS))
}
