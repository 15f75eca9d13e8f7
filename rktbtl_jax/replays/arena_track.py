"""An arena in a replay file. Its numbers seldom change, so each is stored exactly, as it does."""

from typing import Any

import jax
import numpy as np

from rktbtl_jax.errors import InputError
from rktbtl_jax.files import entry
from rktbtl_jax.game.arena.features import Arena, arena_table
from rktbtl_jax.game.arena.scene import Scene
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.start import reset
from rktbtl_jax.settings import arena_from

_FARTHEST = 1e12  # no float of a real arena is larger, and pictures can be drawn up to it


def named(scene: Scene | None) -> dict[str, Any]:
    return {_name(path): leaf for path, leaf in jax.tree.leaves_with_path(scene)}


def pack_arena(arena: Arena, scene: Scene) -> dict[str, Any]:
    def changes(values: np.ndarray) -> dict[str, list[Any]]:
        at = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
        is_real = values.dtype == np.float32
        return {
            "at": at.tolist(),
            "values": [float(str(v)) if is_real else int(v) for v in values[at]],
        }

    track = {name: changes(values) for name, values in named(scene).items()}
    return {"features": arena_table(arena), "track": track}


def unpack_arena(packed: Any, count: int) -> tuple[Arena, Scene]:
    if (arena := arena_from(entry(packed, "features", dict))) is None:
        raise InputError("its arena has no features")
    track = entry(packed, "track", dict)

    def column(path: Any, like: Any) -> np.ndarray:
        changes = entry(track, name := _name(path), dict)
        at, values = (entry(changes, each, list) for each in ("at", "values"))
        if not (_are_in_order(at, count) and len(values) == len(at) and _fit(values, like.dtype)):
            raise InputError(f"its arena has no valid {name!r}")
        return np.repeat(np.array(values, like.dtype), np.diff([*at, count]))

    blank = jax.eval_shape(reset, jax.random.key(0), Params(arena=arena)).arena
    return arena, jax.tree.map_with_path(column, blank)


def _are_in_order(at: list[Any], count: int) -> bool:
    return set(map(type, at)) == {int} and at == sorted(set(at)) and at[0] == 0 and at[-1] < count


def _fit(values: list[Any], dtype: np.dtype) -> bool:
    if dtype == np.float32:
        return all(type(value) in {int, float} and abs(value) <= _FARTHEST for value in values)
    low, high = (0, 1) if dtype == np.bool_ else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return all(type(value) is int and low <= value <= high for value in values)


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")
