"""The spaces and infos that Gymnasium and PettingZoo share."""

from typing import Any

import numpy as np
from gymnasium import spaces

from rktbtl_jax.adapters.task import Task
from rktbtl_jax.game.observation import OBSERVATION_LIMIT


def observation_space(size: int) -> spaces.Box:
    return spaces.Box(-OBSERVATION_LIMIT, OBSERVATION_LIMIT, (size,), np.float32)


def action_space(task: Task) -> spaces.Discrete:
    return spaces.Discrete(task.choices)


def infos(seen: Any, seat: int = 0) -> dict[str, np.ndarray]:
    """For each match. `is_success` is the name that trainers log."""
    return {"is_success": seen.won[:, seat], "death": seen.death[:, seat], "outcome": seen.outcome}


def info(seen: Any, seat: int = 0) -> dict[str, Any]:
    """For a single match, as plain numbers."""
    return {name: values.item() for name, values in infos(seen, seat).items()}
