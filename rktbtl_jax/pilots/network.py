"""The network behind a trained pilot."""

from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.state import Action

Weights = Mapping[str, Any]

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
        return head[..., :ACTIONS], head[..., ACTIONS]


def initial_weights(key: Array, hidden: tuple[int, ...], inputs: int) -> Weights:
    return ActorCritic(hidden).init(key, jnp.zeros(inputs, jnp.float32))["params"]


def evaluate(hidden: tuple[int, ...], weights: Weights, observation: Array) -> tuple[Array, Any]:
    """The action logits and the value."""
    logits, value = ActorCritic(hidden).apply({"params": weights}, observation)
    return logits, value
