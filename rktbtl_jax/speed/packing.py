"""A pytree as one array. A call to a small compiled program mostly pays for each array passed."""

import dataclasses
import itertools
import math
from collections.abc import Callable
from typing import Any, Generic

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from rktbtl_jax.util.trees import STATIC, Tree


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Packed(Generic[Tree]):
    words: Array  # uint32
    structure: Any = dataclasses.field(metadata=STATIC)
    types: tuple[jax.ShapeDtypeStruct, ...] = dataclasses.field(metadata=STATIC)

    def unpacked(self) -> Tree:
        return self._split(self.words, _recast)

    def on_the_host(self, words: np.ndarray) -> Tree:
        """Unpack words like its own, or rows of them, into NumPy arrays."""
        return self._split(words, lambda a, dtype: a != 0 if dtype == np.bool_ else a.view(dtype))

    def _split(self, words: Any, recast: Callable[[Any, Any], Any]) -> Tree:
        edges = itertools.accumulate((math.prod(like.shape) for like in self.types), initial=0)
        leaves = [
            recast(words[..., start:end], like.dtype).reshape(words.shape[:-1] + like.shape)
            for like, (start, end) in zip(self.types, itertools.pairwise(edges), strict=True)
        ]
        return jax.tree.unflatten(self.structure, leaves)


@jax.jit
def packed(tree: Tree) -> Packed[Tree]:
    """Pack a tree into one array. Its leaves hold booleans or 32-bit numbers, and none changes."""
    leaves, structure = jax.tree.flatten(tree)
    words = jnp.concatenate([_recast(leaf, jnp.uint32).ravel() for leaf in leaves])
    return Packed(words, structure, tuple(jax.ShapeDtypeStruct(a.shape, a.dtype) for a in leaves))


unpacked = jax.jit(Packed.unpacked)


def _recast(values: Array, dtype: Any) -> Array:
    if jnp.bool_ in (values.dtype, dtype):
        return values.astype(dtype)
    return lax.bitcast_convert_type(values, dtype)
