"""The arrays of a checkpoint from an earlier release, in the form that this one needs."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from rktbtl_jax.pilots.network import FIRST_KERNEL, with_edge_patches
from rktbtl_jax.runtime.devices import on_every_host

_WORLDS, _POOLS = "learner.league.worlds", "learner.league.pools"
# What version 3 added. A new run's values do for these, and `refreshed` works out the rest.
_NEW_IN_VERSION_3 = re.compile(
    r"learner\.league\.(key|clock\.|pools\.\d+\.rival_weights|worlds\.\d+\."
    r"(seeds|is_skipped|results|observation|rival_observation|has_invalid_reward))"
)


def migrated(stored: Mapping[str, Any], version: int, needed: Mapping[str, Any]) -> dict[str, Any]:
    """Return the stored arrays as they are needed, both by name. A misfit is left as it is."""
    arrays = dict(stored) if version >= 3 else _from_version_2(stored, needed)
    for name in arrays.keys() & needed.keys():
        # Their rows lie in the same order, however many devices shared them.
        if name.startswith(_WORLDS) and np.size(arrays[name]) == np.size(needed[name]):
            arrays[name] = arrays[name].reshape(np.shape(needed[name]))
    return arrays


def _from_version_2(stored: Mapping[str, Any], needed: Mapping[str, Any]) -> dict[str, Any]:
    arrays = {_renamed(name): array for name, array in stored.items()}
    for name in [name for name in arrays if re.search(r"\.\d+\.network_memory", name)]:
        _split_memory(arrays, name, needed)
    for name, leaf in needed.items():
        # Version 1 also lacks `has_default_params`, which follows from the settings.
        if _NEW_IN_VERSION_3.match(name) or name.endswith(".has_default_params"):
            arrays.setdefault(name, on_every_host(leaf))
        if name not in arrays and ".muon." in name and ".mu." in name:
            _move_from_adam(arrays, name)
        if name not in arrays:
            continue
        if name.endswith(FIRST_KERNEL) and name.replace(FIRST_KERNEL, "conv_0.kernel") in needed:
            arrays[name] = with_edge_patches(arrays[name], np.shape(leaf))
        if ".episodes.drawn." in name:  # up to 0.13.0, a whole number was randomised as a float
            arrays[name] = arrays[name].astype(leaf.dtype)
    return arrays


def _renamed(name: str) -> str:
    """Return the name of an array of version 1 or 2, in which the first world stood apart."""
    if not (
        found := re.fullmatch(r"learner\.(?:others\.(\d+)\.)?(pool|episodes|bouts)\.(.*)", name)
    ):
        return name
    world, part, rest = int(found[1] or -1) + 1, found[2], found[3]
    if part == "pool":
        return f"{_POOLS}.{world}.{rest}"
    field, dot, inner = rest.partition(".")
    moved = {"physics": "episodes.drawn", "memory": "pilot_memory", "network_memory": field}
    return f"{_WORLDS}.{world}.{moved.get(field, f'episodes.{field}')}{dot}{inner}"


def _split_memory(arrays: dict[str, Any], name: str, needed: Mapping[str, Any]) -> None:
    """Version 2 held the agents' memory and then the rivals' in one array."""
    own, of_rivals = (name.replace("network_memory", new) for new in ("memory", "rival_memory"))
    if own not in needed:
        return
    # A sweep has a first axis of runs. Then come the rows, in two axes.
    runs, both = np.shape(needed["learner.key"])[:-1], arrays.pop(name)
    both = both.reshape(*runs, -1)
    size = np.size(needed[own]) // math.prod(runs)
    arrays[own] = both[..., :size]
    if of_rivals in needed:
        arrays[of_rivals] = both[..., size:]


def _move_from_adam(arrays: dict[str, Any], name: str) -> None:
    """Up to 0.13.0, Adam took a hidden layer that was no wider than the head. Muon now does.

    Adam's first moment becomes Muon's momentum, and its second moment is dropped.
    """
    optimiser, layer = name.partition(".muon.")[0], name.partition(".mu.")[2]
    for old in [each for each in arrays if each.startswith(f"{optimiser}.adam.")]:
        if old.partition(".mu.")[2] == layer:
            arrays[name] = arrays.pop(old)
        elif old.partition(".nu.")[2] == layer:
            del arrays[old]
