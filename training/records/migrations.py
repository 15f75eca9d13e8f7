"""The arrays of a checkpoint from an earlier release, in the form that this one needs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rktbtl_jax.pilots.network import FIRST_KERNEL, with_edge_patches


def migrated(stored: Mapping[str, Any], needed: Mapping[str, Any]) -> dict[str, Any]:
    """Both are by name. Whatever else does not fit is left for the caller to refuse."""
    arrays = dict(stored)
    for name, leaf in needed.items():
        if name.endswith(".has_default_params"):  # version 1 lacks it; it follows from the settings
            arrays.setdefault(name, leaf)
        if name not in arrays and ".muon." in name and ".mu." in name:
            _move_from_adam(arrays, name)
        if name not in arrays:
            continue
        if name.endswith(FIRST_KERNEL) and name.replace(FIRST_KERNEL, "conv_0.kernel") in needed:
            arrays[name] = with_edge_patches(arrays[name], np.shape(leaf))
        if ".physics." in name:  # up to 0.13.0, a whole number was randomised as a float
            arrays[name] = arrays[name].astype(leaf.dtype)
    return arrays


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
