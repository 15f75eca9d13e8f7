"""Advancing a large batch on a CPU one part at a time, so that each part stays in the cache."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.speed.platforms import by_platform
from rktbtl_jax.util.trees import Tree

_LARGEST_TILE = 10_000


def in_tiles(advance: Callable[[Tree, Any], Tree], matches: Tree, inputs: Any) -> Tree:
    """Return `advance(matches, inputs)`, which must get all its arrays from those two.

    A leaf of `inputs` is one value for all, or one for each match.
    """
    count = len(jax.tree.leaves(matches)[0])
    if not isinstance(count, int) or count <= _LARGEST_TILE:
        return advance(matches, inputs)
    tile_by_tile = functools.partial(_tile_by_tile, advance, count)
    return by_platform(matches, inputs, cpu=tile_by_tile, plain=advance, like=matches)


def cache_friendly(size: int) -> int:
    """Return the next odd multiple of 16.

    Arrays of a rounder length compete for the same cache sets.
    """
    return size + (16 - size) % 32


def _tile_by_tile(
    advance: Callable[[Tree, Any], Tree], count: int, matches: Tree, inputs: Any
) -> Tree:
    tiles = -(-count // _LARGEST_TILE)
    size = cache_friendly(-(-count // tiles))

    def one_more(number: Array, matches: Tree) -> Tree:
        # The last tile reaches back over some matches that are done already.
        first = jnp.minimum(number * size, count - size)
        is_done = first + jnp.arange(size) < number * size
        olds, own = jax.tree.map(
            lambda a: lax.dynamic_slice_in_dim(a, first, size) if a.ndim else a, (matches, inputs)
        )

        def written(whole: Array, old: Array, new: Array) -> Array:
            if new is old:
                return whole
            new = jnp.where(jnp.expand_dims(is_done, range(1, new.ndim)), old, new)
            return lax.dynamic_update_slice_in_dim(whole, new, first, 0)

        return jax.tree.map(written, matches, olds, advance(olds, own))

    return lax.fori_loop(0, -(-count // size), one_more, matches)
