"""An arena or craft in a replay. Most of their numbers seldom change, so changes are stored."""

from typing import Any

import jax
import numpy as np

from rktbtl_jax.errors import InputError
from rktbtl_jax.files import entry
from rktbtl_jax.game.arena.features import arena_table
from rktbtl_jax.game.craft.design import Module
from rktbtl_jax.game.craft.fleet import craft_table
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.start import reset
from rktbtl_jax.game.state import State
from rktbtl_jax.settings import arena_from, stored_craft
from rktbtl_jax.trees import name_of_leaf, named

_FARTHEST = 1e12  # no float of a real match is larger, and pictures can be drawn up to it
_PARTS: dict[str, Any] = {"arena": (arena_table, arena_from), "craft": (craft_table, stored_craft)}


def pack_parts(states: State, params: Params) -> dict[str, Any]:
    return {
        name: {"features": table_of(features), "track": _track(getattr(states, name))}
        for name, (table_of, _) in _PARTS.items()
        if (features := getattr(params, name))
    }


def unpack_parts(document: dict[str, Any], count: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parts of the parameters, and those of the states."""
    features, tracks = {}, {}
    for name in _PARTS.keys() & document.keys():
        features[name] = _PARTS[name][1](entry(document[name], "features", dict))
        if features[name] is None:
            raise InputError(f"its {name} has no features")
        # Any craft has the same leaves.
        like = Params.as_stored(arena=features[name]) if name == "arena" else Params(craft="dart")
        blank = getattr(jax.eval_shape(reset, jax.random.key(0), like), name)
        tracks[name] = _filled(blank, entry(document[name], "track", dict), count, name)
    for craft in tracks.get("craft", ()):
        kinds = craft.modules.kind
        if kinds.max() > max(Module) or not craft.modules.there_at_first.any(-1).all():
            raise InputError("its craft has no valid modules")
    return features, tracks


def columns(tree: Any, axes: int) -> dict[str, Any]:
    """Each leaf by name. One with more axes than these has a column for each module."""
    return {
        name + suffix: column
        for name, leaf in named(tree).items()
        for suffix, column in (
            [("", leaf)]
            if leaf.ndim == axes
            else [(f".{slot}", leaf[..., slot]) for slot in range(leaf.shape[-1])]
        )
    }


def _track(tree: Any) -> dict[str, Any]:
    def changes(values: np.ndarray) -> dict[str, list[Any]]:
        at = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
        is_real = values.dtype == np.float32
        return {
            "at": at.tolist(),
            "values": [float(str(v)) if is_real else int(v) for v in values[at]],
        }

    return {name: changes(values) for name, values in columns(tree, 1).items()}


def _filled(blank: Any, track: dict[str, Any], count: int, part: str) -> Any:
    def column(name: str, dtype: np.dtype) -> np.ndarray:
        changes = entry(track, name, dict)
        at, values = (entry(changes, each, list) for each in ("at", "values"))
        if not (_are_in_order(at, count) and len(values) == len(at) and _fit(values, dtype)):
            raise InputError(f"its {part} has no valid {name!r}")
        return np.repeat(np.array(values, dtype), np.diff([*at, count]))

    def leaf(path: Any, like: Any) -> np.ndarray:
        name = name_of_leaf(path)
        if not like.shape:
            return column(name, like.dtype)
        return np.stack([column(f"{name}.{slot}", like.dtype) for slot in range(len(like))], -1)

    return jax.tree.map_with_path(leaf, blank)


def _are_in_order(at: list[Any], count: int) -> bool:
    return set(map(type, at)) == {int} and at == sorted(set(at)) and at[0] == 0 and at[-1] < count


def _fit(values: list[Any], dtype: np.dtype) -> bool:
    if dtype == np.float32:
        return all(type(value) in {int, float} and abs(value) <= _FARTHEST for value in values)
    low, high = (0, 1) if dtype == np.bool_ else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return all(type(value) is int and low <= value <= high for value in values)
