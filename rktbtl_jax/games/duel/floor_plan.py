"""Whether the starts and the pads lie inside the arena."""

from typing import Any

import jax
import numpy as np

from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.util.trees import is_traced

_NUMBERS = (
    *("arena_half_width", "arena_height", "pad_x", "pad_y", "pad_thickness"),
    *("start_y", "spawn_jitter"),
)


def floor_plan_faults(params: Physics) -> list[str]:
    """Return why these numbers are refused, in any match of a batch.

    Traced ones cannot be checked.
    """
    if is_traced(numbers := [getattr(params, name) for name in _NUMBERS]):
        return []
    return [fault for fault, found in _tests(*jax.device_get(numbers)).items() if np.any(found)]


def floor_plan_tests(params: Physics) -> dict[str, Any]:
    """Return, by its message, whether the numbers have each fault."""
    return _tests(*(getattr(params, name) for name in _NUMBERS))


def _tests(*numbers: Any) -> dict[str, Any]:
    half_width, height, pad_x, pad_y, thickness, start_y, jitter = numbers
    return {
        "the pads and the starts lie outside the arena: "
        "pad_x + spawn_jitter must be under arena_half_width": pad_x + jitter >= half_width,
        "the starts lie above the ceiling: "
        "start_y + spawn_jitter must be under arena_height": start_y + jitter >= height,
        "the starts lie under the floor: start_y must exceed spawn_jitter": start_y <= jitter,
        "the pads lie above the ceiling: pad_y + pad_thickness must be under arena_height": (
            pad_y + thickness >= height
        ),
    }
