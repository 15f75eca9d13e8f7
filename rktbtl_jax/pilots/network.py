"""The network behind a trained pilot."""

from collections.abc import Callable, Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.errors import InputError, InputTypeError

Weights = Mapping[str, Any]

MAX_LAYERS, MAX_WIDTH = 8, 2048
_SOME_ROWS = 7


class ActorCritic(nn.Module):
    """Fully connected ReLU layers, shared by the action logits and the value."""

    hidden: tuple[int, ...]
    choices: int
    inner_product: Callable[..., Array] | None = None  # for `lax.dot_general`, between two layers

    @nn.compact
    def __call__(self, observation: Array) -> tuple[Array, Array]:
        x = observation
        for index, width in enumerate(self.hidden):
            init = nn.initializers.orthogonal(2**0.5)
            product = self.inner_product if index else None
            layer = nn.Dense(width, kernel_init=init, dot_general=product, name=f"hidden_{index}")
            x = nn.relu(layer(x))
        # One small head for both: play starts out uniform, and the value near 0.
        init = nn.initializers.orthogonal(0.01)
        head = nn.Dense(self.choices + 1, kernel_init=init, name="head")(x)
        return head[..., :-1], head[..., -1]


def initial_weights(key: Array, network: nn.Module, inputs: int) -> Weights:
    return nn.unbox(network.init(key, jnp.zeros((1, inputs), jnp.float32))["params"])


def weight_shapes(network: nn.Module, inputs: int) -> Weights:
    return jax.eval_shape(lambda: initial_weights(jax.random.key(0), network, inputs))


def evaluate(network: nn.Module, weights: Weights, observation: Array) -> tuple[Array, Array]:
    """The action logits and the value. A network sees a batch, even if it is a batch of one."""
    batch = observation.shape[:-1]
    results: Any = network.apply({"params": weights}, jnp.atleast_2d(observation))
    logits, value = results
    return logits.reshape(*batch, logits.shape[-1]), value.reshape(batch)


def check_network(network: nn.Module, inputs: int, choices: int) -> nn.Module:
    """A user's own network, if it can take `ActorCritic`'s place."""
    if not isinstance(network, nn.Module):
        raise InputTypeError(
            f"network must be an instance of a flax.linen.Module, not {type(network).__name__}; "
            "flax.nnx.bridge.to_linen makes one from an NNX class"
        )
    try:
        hash(network)
    except TypeError:
        raise InputTypeError("a network's attributes must be hashable: use tuples") from None
    rows = jax.ShapeDtypeStruct((_SOME_ROWS, inputs), jnp.float32)
    results, variables = jax.eval_shape(network.init_with_output, jax.random.key(0), rows)
    if others := sorted(name for name in variables.keys() - {"params"} if variables[name]):
        raise InputError(f"a network must hold params alone, and this one has {others[0]}")
    shapes = [leaf.shape for leaf in jax.tree.leaves(results)]
    if shapes not in ([(_SOME_ROWS, choices), (_SOME_ROWS, *last)] for last in [(), (1,)]):
        raise InputError(
            f"a network must turn [n, {inputs}] observations into [n, {choices}] logits and [n] "
            f"values, but for n = {_SOME_ROWS} this one gives {shapes}"
        )
    return network
