"""The one compiler trick: telling XLA which values to compute only once.

On the CPU, XLA builds one loop for each output and copies all the cheap arithmetic that leads to
it into that loop, which repeats most of a tick for every field of the state. It never copies a
division. So `once` divides a value by a one that is made from the value's own bits. XLA cannot see
through that, and ends a loop there. LLVM, which compiles the loop, can, and drops the division.
"""

from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

Tree = TypeVar("Tree")


def once(values: Tree) -> Tree:
    """Return `values` unchanged, to be stored rather than recomputed by each of their users."""
    return jax.tree.map(_divided_by_one, values)


def _divided_by_one(value: Array) -> Array:
    if value.dtype == bool:
        return _divided_by_one(value.astype(jnp.int32)) != 0
    one = (lax.bitcast_convert_type(value, jnp.int32) | 1) & 1
    return lax.div(value, one.astype(value.dtype))
