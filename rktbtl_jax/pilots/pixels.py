"""`rk.pixels`: each seat's picture, drawn on the device."""

import functools
import math
from collections.abc import Sequence
from numbers import Real

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.batch import check_count, params_axes
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.omission import unless_omitted
from rktbtl_jax.core.raster import Raster
from rktbtl_jax.core.state import GameState
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.worlds.registry import params_for

MIN_SIZE, MAX_SIZE = 8, 512


def pixels(
    state: GameState, params: Game | None = None, size: int = 64, sight: float = math.inf
) -> Array:
    """Return each seat's mirrored picture, centred on itself, as uint8[seats, size, size, 3].

    It shows `sight` to each side, or else as far as the game chooses.
    """
    resolved = params_for(jnp.shape(state.tick), params)
    drawn = draw(
        state, resolved, tuple(resolved.seats), check_size("size", size), check_sight(sight)
    )
    return unless_omitted(drawn, state, params)


def check_size(name: str, size: int) -> int:
    if check_count(name, size, MAX_SIZE) < MIN_SIZE:
        raise InputError(
            f"{name} must be a picture's width, from {MIN_SIZE} to {MAX_SIZE}, not {size}"
        )
    return int(size)


def check_sight(sight: float) -> float:
    if isinstance(sight, bool) or not isinstance(sight, Real) or not float(sight) > 0:
        raise InputError(f"sight must be a plain number above 0, not {sight!r}")
    return float(sight)


@functools.partial(jax.jit, static_argnames=("seats", "size", "sight"))
@usual_promotion()
def draw(state: GameState, params: Game, seats: Sequence[int], size: int, sight: float) -> Array:
    """Return `pixels` without its checks, for some seats."""
    params.check_state(state)
    if jnp.ndim(state.tick):
        each = functools.partial(draw, seats=seats, size=size, sight=sight)
        return jax.vmap(each, (0, params_axes(params)))(state, params)

    def picture(seat: int) -> Array:
        params.draw_pixels(raster := Raster(size, sight if sight < math.inf else None), state, seat)
        return raster.picture()

    return jnp.stack([picture(seat) for seat in seats])
