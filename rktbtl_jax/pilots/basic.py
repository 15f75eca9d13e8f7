"""The pilots that play every game."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState
from rktbtl_jax.util.promotion import usual_promotion

_STIR = np.uint32(0x9E3779B1)  # a prime near 2^32 divided by the golden ratio


def idle(key: Array, state: GameState, seat: int, params: Game) -> Array:
    """Presses nothing."""
    return jnp.int32(0)


@usual_promotion()
def random(key: Array, state: GameState, seat: int, params: Game) -> Array:
    """Picks any action, anew on each tick."""
    # The key's own bits, stirred: `jax.random` would take as long as the tick itself.
    words = jax.random.key_data(key)
    bits = words[0] * _STIR + words[-1]
    for _ in range(3):
        bits = (bits ^ bits >> 16) * _STIR
    action = (bits >> 32 - len(params.buttons)).astype(jnp.int32)
    return params.mirror_action(action & params.button_mask, seat)
