"""What Gymnasium and PettingZoo share: spaces, seeds, infos and render modes."""

from numbers import Integral
from typing import Any

import numpy as np
from gymnasium import logger, spaces
from gymnasium.utils import seeding

from rktbtl_jax.core.buttons import Control
from rktbtl_jax.core.fields import OBSERVATION_LIMIT
from rktbtl_jax.util.errors import InputError, InputTypeError, unknown_name

RENDER_MODES = ["rgb_array"]


def observation_space(blank: np.ndarray) -> spaces.Box:
    if blank.dtype == np.uint8:
        return spaces.Box(0, 255, blank.shape, np.uint8)
    return spaces.Box(-OBSERVATION_LIMIT, OBSERVATION_LIMIT, blank.shape, np.float32)


def action_space(control: Control) -> spaces.Space[Any]:
    if control.is_continuous:
        return spaces.Box(0, 1, (control.choices,), np.float32)
    return spaces.Discrete(control.choices)


def checked(actions: Any, shape: tuple[int, ...], control: Control) -> np.ndarray:
    """Return the actions, if they lie in the space. Unlike the game, it refuses a spare bit."""
    if control.is_continuous:
        return _checked_levels(np.asarray(actions), (*shape, control.choices))
    control.refuse_flags(actions)
    array, choices = np.asarray(actions), control.choices
    if array.dtype.kind not in "iu" or array.shape != shape:
        wanted = f"integers of shape {shape}" if shape else "one integer"
        raise InputTypeError(f"step takes {wanted}, not {array.dtype} of shape {array.shape}")
    if (outside := (array < 0) | (array >= choices)).any():
        raise InputError(f"an action is from 0 to {choices - 1}, not {array[outside][0]}")
    return array.astype(np.int32)


def _checked_levels(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return the levels. Any number will do, since many trainers sample beyond a `Box`."""
    if array.dtype.kind not in "iuf" or array.shape != shape:
        raise InputTypeError(
            f"step takes floats of shape {shape}, not {array.dtype} of shape {array.shape}"
        )
    if np.isnan(array).any():
        raise InputError("an action is from 0 to 1 for each button, not NaN")
    return array.astype(np.float32)


def seeded(seed: Any) -> tuple[np.random.Generator, int]:
    """Return a generator, and the seed that gives it again."""
    if seed is not None and not (isinstance(seed, Integral) and int(seed) >= 0):
        raise InputError(f"a seed must be None or a whole number from 0 up, not {seed!r}")
    return seeding.np_random(None if seed is None else int(seed))


def check_render_mode(mode: str | None) -> str | None:
    if mode not in [None, *RENDER_MODES]:
        raise InputError(unknown_name("render mode", str(mode), RENDER_MODES))
    return mode


def can_render(mode: str | None) -> bool:
    """Return whether there is a mode. Without one, warn as both libraries' environments do."""
    if mode is None:
        logger.warn('render draws nothing unless the environment has render_mode="rgb_array"')
    return mode is not None


def infos(seen: Any, seat: int = 0) -> dict[str, np.ndarray]:
    """Return a seat's info for each match. `is_success` is the name that trainers log."""
    return {"is_success": seen.won[:, seat], "death": seen.death[:, seat], "outcome": seen.outcome}


def info(seen: Any, seat: int = 0) -> dict[str, Any]:
    """Return a seat's info for a single match, as plain numbers."""
    return {name: values.item() for name, values in infos(seen, seat).items()}
