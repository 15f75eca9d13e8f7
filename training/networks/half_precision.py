"""The usual network, with its costliest products in bfloat16. Weights and sums stay float32."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.pilots.network import ActorCritic
from rktbtl_jax.util.errors import InputError


def in_half_precision(network: nn.Module) -> ActorCritic:
    if not isinstance(network, ActorCritic):
        raise InputError("half_precision is for the usual network: give your own a dtype instead")
    return network.clone(inner_product=_dot_general)


def _dot_general(rows: Array, kernel: Array, *_: object, **__: object) -> Array:
    return _product(rows, kernel)


@jax.custom_vjp
def _product(rows: Array, kernel: Array) -> Array:
    return _dot(rows, kernel)


def _forward(rows: Array, kernel: Array) -> tuple[Array, tuple[Array, Array]]:
    return _dot(rows, kernel), (rows.astype(jnp.bfloat16), kernel.astype(jnp.bfloat16))


def _backward(kept: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    rows, kernel = map(_transposed, kept)
    return _dot(cotangent, kernel), _dot(rows, cotangent)


_product.defvjp(_forward, _backward)


def _dot(left: Array, right: Array) -> Array:
    return jnp.dot(
        left.astype(jnp.bfloat16), right.astype(jnp.bfloat16), preferred_element_type=jnp.float32
    )


def _transposed(matrix: Array) -> Array:
    """Return a transposed copy. On a CPU, XLA multiplies a mere view of one in float32."""
    return lax.optimization_barrier(matrix.T.ravel()).reshape(matrix.shape[::-1])
