"""Listing the few entries of a batch that are flagged, and moving just those."""

import functools
import operator
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.speed.platforms import by_platform

_FLAGS_IN_A_WORD = 16


def queued(needed: Array, items: Array, length: int, filler: int) -> tuple[Array, Array]:
    """Return the items that are needed, in order, at the front of an array this long; and their
    number.
    """
    place = jnp.cumsum(needed, dtype=jnp.int32)
    queue = jnp.full(length, filler, jnp.int32)
    return queue.at[jnp.where(needed, place - 1, length)].set(items, mode="drop"), place[-1]


def flagged(needed: Array, spare: int) -> tuple[Array, Array]:
    """Return the indices of those needed, in any order, and their number.

    All later entries, of which there are at least `spare`, are `len(needed)`.
    """
    size = len(needed)

    def in_order(needed: Array) -> tuple[Array, Array]:
        return queued(needed, jnp.arange(size, dtype=jnp.int32), size + spare, size)

    like = jax.ShapeDtypeStruct((size + spare,), jnp.int32), jax.ShapeDtypeStruct((), jnp.int32)
    bit_by_bit = functools.partial(_bit_by_bit, spare=spare)
    return by_platform(needed, cpu=bit_by_bit, plain=in_order, like=like)


def _bit_by_bit(needed: Array, spare: int) -> tuple[Array, Array]:
    """XLA makes one native loop of this, which is six times as fast as a cumulative sum."""
    size = len(needed)
    rows = jnp.pad(needed, (0, -size % _FLAGS_IN_A_WORD)).reshape(_FLAGS_IN_A_WORD, -1)
    bits = (jnp.where(row, jnp.int32(1 << bit), 0) for bit, row in enumerate(rows))
    words = functools.reduce(operator.or_, bits)

    def one_more(loop: Any) -> Any:
        queue, count, place, word = loop
        rest = word & word - 1
        index = jnp.where(word == 0, size, place + len(words) * (31 - lax.clz(word ^ rest)))
        queue = lax.dynamic_update_index_in_dim(queue, index, count, 0)
        place += rest == 0
        following = lax.dynamic_index_in_dim(words, place, keepdims=False)
        return queue, count + (word != 0), place, jnp.where(rest == 0, following, rest)

    start = jnp.full(size + spare, size, jnp.int32), jnp.int32(0), jnp.int32(0), words[0]
    queue, count, *_ = lax.while_loop(lambda loop: loop[2] < len(words), one_more, start)
    return queue, count


def taken(array: Array, indices: Array) -> Array:
    """Return `array[indices]`, where an index past the end gives the last."""
    return array.at[indices].get(mode="clip", wrap_negative_indices=False)


def put(arrays: list[Array], indices: Array, values: list[Array]) -> list[Array]:
    """Return each array with its own values at these indices. One past the end changes nothing."""
    if not arrays:
        return []
    return by_platform(arrays, indices, values, cpu=_scattered, plain=_looked_up, like=arrays)


def _scattered(arrays: list[Array], indices: Array, values: list[Array]) -> list[Array]:
    return [
        array.at[indices].set(own, mode="drop", wrap_negative_indices=False)
        for array, own in zip(arrays, values, strict=True)
    ]


def _looked_up(arrays: list[Array], indices: Array, values: list[Array]) -> list[Array]:
    """A GPU launches a kernel for each scatter, but does many gathers in one."""
    nowhere = jnp.full(len(arrays[0]), len(indices), jnp.int32)
    (places,) = _scattered([nowhere], indices, [jnp.arange(len(indices), dtype=jnp.int32)])

    def chosen(array: Array, own: Array) -> Array:
        is_new = jnp.expand_dims(places < len(indices), range(1, array.ndim))
        return jnp.where(is_new, taken(own, places) if own.ndim else own, array)

    return list(map(chosen, arrays, values))
