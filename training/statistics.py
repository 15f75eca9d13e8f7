"""Sums and means over all devices, for use inside an algorithm's `iterate`."""

import jax.numpy as jnp
from jax import Array, lax
from jax.flatten_util import ravel_pytree

from rktbtl_jax.runtime.devices import AXIS
from rktbtl_jax.util.trees import Tree


def summed_over_devices(tree: Tree) -> Tree:
    """Return the sum of each leaf over the run's devices, all in one exchange."""
    flat, unravel = ravel_pytree(tree)
    return unravel(lax.psum(flat, AXIS))


def masked_mean(values: Array, mask: Array) -> Array:
    own = jnp.sum(values, where=mask, dtype=jnp.float32), mask.sum(dtype=jnp.float32)
    total, count = summed_over_devices(own)
    return total / jnp.maximum(count, 1)


def masked_variance(values: Array, mask: Array) -> Array:
    return masked_mean((values - masked_mean(values, mask)) ** 2, mask)


def normalised(values: Array, mask: Array) -> Array:
    """Shift and scale the values, so that those in the mask have mean 0 and variance 1."""
    centred = values - masked_mean(values, mask)
    return centred * lax.rsqrt(masked_mean(centred**2, mask) + 1e-8)
