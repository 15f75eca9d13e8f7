"""With a throttle, an action is a level from 0 to 1 for each button, on a last axis."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.util.errors import InputError, InputTypeError
from rktbtl_jax.util.promotion import usual_promotion

THROTTLE = "throttle"  # the name of the continuous control
PRESSED = 0.5  # the level from which a button that is only on or off, such as a trigger, is down


def check_levels(levels: Any, shape: tuple[int, ...], name: str = "actions") -> Array:
    """Return `levels` as float32, if they are numbers of this shape."""
    try:
        array = jnp.asarray(levels)
    except (OverflowError, TypeError, ValueError):
        raise InputTypeError(f"{name} must be floats of shape {shape}, not {levels!r}") from None
    if array.shape != shape:
        raise InputError(
            f"with a throttle, {name} must be floats of shape {shape}, not {array.shape}"
        )
    return array.astype(jnp.float32)


@usual_promotion()
def as_levels(action: Array, bits: Sequence[int]) -> Array:
    """Return a level from 0 to 1 for each button, from a bit mask or from any numbers."""
    if jnp.issubdtype(jnp.result_type(action), np.integer):
        return (jnp.asarray(action)[..., None] >> np.array(bits, np.int32) & 1).astype(jnp.float32)
    # `clip` would halve the gradient at exactly 0 and 1.
    return jnp.where(action < 0, 0, jnp.where(action > 1, 1, action))


def released_if_nan(levels: Array) -> Array:
    """Return the levels with 0 for NaN, which the rules would spread to every seat."""
    return jnp.where(jnp.isnan(levels), 0, levels)


def mask_of_levels(levels: Array, bits: Sequence[int], triggers: int = 0) -> Array:
    """Return the buttons that are down at all.

    Those in the mask `triggers` must reach `PRESSED`.
    """
    mask = jnp.zeros(levels.shape[:-1], jnp.int32)
    for bit, level in zip(bits, jnp.unstack(levels, axis=-1), strict=True):
        is_down = level >= PRESSED if triggers >> bit & 1 else level > 0
        mask |= is_down.astype(jnp.int32) << bit
    return mask
