"""The network behind a trained pilot."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.state import Action

ACTIONS = Action.BOTH + 1
MAX_LAYERS, MAX_WIDTH = 8, 2048


class ActorCritic(nn.Module):
    """Fully connected ReLU layers, shared by the action logits and the value."""

    hidden: tuple[int, ...]

    @nn.compact
    def __call__(self, observation: Array) -> tuple[Array, Array]:
        x = observation
        for index, width in enumerate(self.hidden):
            init = nn.initializers.orthogonal(2**0.5)
            x = nn.relu(nn.Dense(width, kernel_init=init, name=f"hidden_{index}")(x))
        # One small head for both: play starts out uniform, and the value near 0.
        head = nn.Dense(ACTIONS + 1, kernel_init=nn.initializers.orthogonal(0.01), name="head")(x)
        return head[..., :ACTIONS], jnp.asarray(head[..., ACTIONS])
