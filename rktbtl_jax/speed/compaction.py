"""Compaction: gathering the few matches that need some work, and doing it a chunk at a time."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.speed.fusion import stored
from rktbtl_jax.speed.queues import flagged, put, queued, taken
from rktbtl_jax.util.trees import Tree

SMALL_CHUNK = 16
_MATCHES_FOR_A_CHUNK, _MOST_GROWTH, _LARGE_CHUNK = 2500, 4, 256

Pass = Callable[[Any, Any], tuple[Any, Array]]


def grown_chunk(chunk: int, size: int) -> int:
    """Return the chunk for a batch this size. A larger one's loops run more efficiently."""
    growth = min(max(size // _MATCHES_FOR_A_CHUNK, 1), _MOST_GROWTH)
    return max(min(chunk * growth, _LARGE_CHUNK), chunk)


def in_chunks(
    work: Callable[..., Tree], chunk: int, needed: Array, given: Any, otherwise: Tree
) -> Tree:
    """Return `work(*given)` where it is needed, by a loop over `chunk` entries at a time."""
    queue, count = flagged(needed.ravel(), chunk)
    olds, structure = jax.tree.flatten(otherwise)
    places = {id(old): place for place, old in enumerate(olds)}

    def flat(leaf: Array) -> Array:
        return leaf.reshape(-1, *leaf.shape[needed.ndim :])

    def one_more(number: Array, results: list[Array]) -> list[Array]:
        these = lax.dynamic_slice(queue, [number * chunk], [chunk])

        def own(leaf: Array) -> Array:
            # Read from the results where they began as this array, so that XLA need not copy it.
            if id(leaf) in places:
                return taken(results[places[id(leaf)]], these)
            sharing = math.prod(needed.shape[leaf.ndim :])
            return taken(flat(leaf), lax.div(these, jnp.int32(sharing)) if sharing > 1 else these)

        arrays = {id(leaf): leaf for leaf in jax.tree.leaves(given) if leaf.ndim}
        # As a list: JAX would sort a dict by these addresses, and each process get another program.
        owns = dict(zip(arrays, stored(list(map(own, arrays.values()))), strict=True))
        news = jax.tree.leaves(work(*jax.tree.map(lambda leaf: owns.get(id(leaf), leaf), given)))
        changed = [at for at, new in enumerate(news) if new is not owns.get(id(olds[at]))]
        written = put([results[at] for at in changed], these, [news[at] for at in changed])
        by_place = dict(zip(changed, written, strict=True))
        return [by_place.get(at, result) for at, result in enumerate(results)]

    results = lax.fori_loop(0, (count + chunk - 1) // chunk, one_more, list(map(flat, olds)))
    return jax.tree.unflatten(structure, map(jnp.reshape, results, map(jnp.shape, olds)))


def passes_in_chunks(work: Pass, passes: int, needed: Array, values: Any, given: Any) -> Any:
    """Repeat `work` where it is needed, with one queue for all passes.

    An entry of the queue is a match's index, plus the batch's size for each pass that is done.
    """
    size, chunk = len(needed), grown_chunk(SMALL_CHUNK, len(needed))
    no_entry = passes * size

    def one_more(loop: tuple[Array, Array, Array, Any]) -> tuple[Array, Array, Array, Any]:
        queue, head, tail, carry = loop
        entries = lax.dynamic_slice(queue, [head], [chunk])
        these = jnp.where(entries < no_entry, entries % size, size)
        values, own = jax.tree.map(
            lambda a: a.at[..., these].get(mode="clip") if a.ndim else a, (carry[0], given)
        )
        new = stored(work(stored(values), own))
        carry = jax.tree.map(lambda a, b: a.at[..., these].set(b, mode="drop"), carry, new)
        again, count = queued(new[1] & (entries + size < no_entry), entries + size, chunk, no_entry)
        queue = lax.dynamic_update_slice(queue, again, [tail])
        return queue, jnp.minimum(head + chunk, tail), tail + count, carry

    def all_passes(carry: Any) -> Any:
        everyone = jnp.arange(size, dtype=jnp.int32)
        queue, count = queued(carry[1], everyone, no_entry + chunk, no_entry)
        start = queue, jnp.int32(0), count, carry
        return lax.while_loop(lambda c: c[1] < c[2], one_more, start)[3]

    # A loop, and not a `cond`, so that the arrays stay in place when no match needs a pass.
    start: Any = needed.any(), (values, needed)
    return lax.while_loop(lambda c: c[0], lambda c: (False, all_passes(c[1])), start)[1]
