"""A pytree as one array. A call to a small compiled program mostly pays for each array passed."""

import dataclasses
import itertools
import math
from typing import Any, Generic, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

Tree = TypeVar("Tree")


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Packed(Generic[Tree]):
    words: Array  # uint32
    structure: Any = dataclasses.field(metadata={"static": True})
    types: tuple[jax.ShapeDtypeStruct, ...] = dataclasses.field(metadata={"static": True})

    def unpacked(self) -> Tree:
        edges = itertools.accumulate((math.prod(like.shape) for like in self.types), initial=0)
        leaves = [
            _recast(self.words[start:end], like.dtype).reshape(like.shape)
            for like, (start, end) in zip(self.types, itertools.pairwise(edges), strict=True)
        ]
        return jax.tree.unflatten(self.structure, leaves)


@jax.jit
def packed(tree: Tree) -> Packed[Tree]:
    """Every leaf holds booleans, or numbers of 32 bits. None of those changes."""
    leaves, structure = jax.tree.flatten(tree)
    words = jnp.concatenate([_recast(leaf, jnp.uint32).ravel() for leaf in leaves])
    return Packed(words, structure, tuple(jax.ShapeDtypeStruct(a.shape, a.dtype) for a in leaves))


unpacked = jax.jit(Packed.unpacked)


def _recast(values: Array, dtype: Any) -> Array:
    if jnp.bool_ in (values.dtype, dtype):
        return values.astype(dtype)
    return lax.bitcast_convert_type(values, dtype)
