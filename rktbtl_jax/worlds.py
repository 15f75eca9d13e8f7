"""A world is the physics, arena and craft of a match. These say how one differs from the duel."""

import functools
from collections.abc import Iterator, Mapping

import jax
import numpy as np

from rktbtl_jax.game.arena.features import PRESETS, Arena, Terrain
from rktbtl_jax.game.craft.design import Design
from rktbtl_jax.game.craft.fleet import Drawn, Fleet
from rktbtl_jax.game.craft.picture import BUNDLED, load_design, picture_of
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.record import Record


def describe(params: Params) -> str:
    """Such as "gravity=1.6, arena wild". It is empty for the default duel."""
    params = jax.device_get(params)
    arena = _arena(params.arena) if params.arena else ()
    craft = _craft(params.craft) if params.craft else ()
    return ", ".join([*_numbers(params), *arena, *craft])


def in_brackets(params: Params) -> str:
    """For the end of a heading."""
    return f" ({differences})" if (differences := describe(params)) else ""


def _numbers(record: Record, prefix: str = "") -> Iterator[str]:
    """A number that differs between matches is given as its range."""
    for name, spec in record.specs.items():
        values = np.asarray(getattr(record, name))
        if (values != np.float32(spec.default)).any():
            ends = (str(end).removesuffix(".0") for end in (values.min(), values.max()))
            yield f"{prefix}{name}={' to '.join(dict.fromkeys(ends))}"


def _arena(arena: Arena) -> Iterator[str]:
    features = {name: feature for name, feature in vars(arena).items() if feature}
    presets = [name for name, has in PRESETS.items() if has == tuple(features)]
    yield f"arena {presets[0] if presets else '+'.join(features)}"
    if arena.terrain and arena.terrain.obstacles != Terrain().obstacles:
        obstacles = arena.terrain.obstacles
        yield f"terrain.obstacles={obstacles.count}{' laid out' * bool(obstacles.layout)}"
    for name, feature in features.items():
        yield from _numbers(feature, f"{name}.")


def _craft(fleet: Fleet) -> Iterator[str]:
    yield f"craft {' and '.join(dict.fromkeys(map(_design, fleet.designs)))}"
    yield from _numbers(fleet, "craft.")


def _design(design: Design | Drawn) -> str:
    if isinstance(design, Drawn):
        return design.name
    if any(np.ptp(words) for words in design.words):
        return "of several designs"
    picture = picture_of(jax.tree.map(lambda leaf: np.ravel(leaf)[0], design).grid)
    return _bundled_names().get(picture) or "/".join(picture.split())


@functools.cache
def _bundled_names() -> Mapping[str, str]:
    return {picture_of(load_design(name).grid): name for name in BUNDLED}
