"""Skipping work that only a few matches of a batch need. Nothing here changes a result."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.speed.compaction import SMALL_CHUNK, Pass, grown_chunk, in_chunks, passes_in_chunks
from rktbtl_jax.speed.compiling import is_short_job
from rktbtl_jax.speed.kernel_choice import in_a_kernel
from rktbtl_jax.speed.platforms import by_platform
from rktbtl_jax.util.trees import Tree, select

_LEAST_BATCH, _CHUNK = 128, 32
_LEAST_CHUNKS = 8  # in a batch, so that one which is nearly empty wastes little
_MOST_RESULTS = 256  # each has a scatter of its own, and those take long to compile


def where_needed(
    needed: Array,
    work: Callable[..., Tree],
    given: Any,
    otherwise: Tree,
    *,
    harmless: bool = False,
    chunk: int = _CHUNK,
) -> Tree:
    """Return `work(*given)` where it is needed, and elsewhere `otherwise`.

    That is a plain `where`, with two exceptions. In a kernel it is a real branch, and a whole batch
    on a CPU works only on those that need it, up to `chunk` at a time. Work is `harmless` if,
    where it is not needed, its result is as good as `otherwise`: then there is not even a `where`.

    `work` must get all its arrays from `given`. The shape of each of those begins with that of
    `needed`, or is a beginning of it, as a single number's is.
    """
    for_all = functools.partial(_for_all, work, harmless)
    size = len(needed) if needed.ndim else 0
    if in_a_kernel() and needed.size > 1:
        return _one_by_one(work, needed, given, otherwise)
    if in_a_kernel() or (is_short_job() and not harmless):
        return lax.cond(needed.any(), lambda: for_all(needed, given, otherwise), lambda: otherwise)
    # `jax.export` may leave the size open.
    if is_short_job() or not isinstance(size, int) or size < _LEAST_BATCH:
        return for_all(needed, given, otherwise)
    if len(jax.tree.leaves(otherwise)) > _MOST_RESULTS:
        return for_all(needed, given, otherwise)
    chunk = min(grown_chunk(chunk, size), needed.size // _LEAST_CHUNKS)
    few = functools.partial(in_chunks, work, chunk)
    return by_platform(needed, given, otherwise, cpu=few, plain=for_all, like=otherwise)


def _for_all(
    work: Callable[..., Tree], harmless: bool, needed: Array, given: Any, otherwise: Tree
) -> Tree:
    def with_axes(leaf: Array, count: int) -> Array:
        return jnp.expand_dims(leaf, range(leaf.ndim, count)) if 0 < leaf.ndim < count else leaf

    def choose(new: Array, old: Array) -> Array:
        if harmless or new is old:
            return new if new.shape == old.shape else jnp.broadcast_to(new, old.shape)
        return jnp.where(with_axes(needed, old.ndim), new, old)

    results = work(*jax.tree.map(lambda leaf: with_axes(leaf, needed.ndim), given))
    return jax.tree.map(choose, results, otherwise)


def _one_by_one(work: Callable[..., Tree], needed: Array, given: Any, otherwise: Tree) -> Tree:
    """Return `where_needed` for one match's missiles or the like, as a loop over those that need
    it.
    """
    entries = jnp.arange(needed.size).reshape(needed.shape)

    def one_more(loop: tuple[Array, Tree]) -> tuple[Array, Tree]:
        waiting, results = loop
        entry = jnp.argmax(waiting)

        def own(leaf: Array) -> Array:
            sharing = math.prod(needed.shape[leaf.ndim :])
            rows = leaf.reshape(-1, *leaf.shape[needed.ndim :])
            return lax.dynamic_slice_in_dim(rows, entry // sharing, 1) if leaf.ndim else leaf

        def written(new: Array, old: Array) -> Array:
            is_this = jnp.expand_dims(entries == entry, range(needed.ndim, old.ndim))
            return jnp.where(is_this, new, old)

        news = work(*jax.tree.map(own, given))
        return waiting & (entries != entry), jax.tree.map(written, news, results)

    return lax.while_loop(lambda loop: loop[0].any(), one_more, (needed, otherwise))[1]


def while_needed(
    work: Pass, needed: Array, values: Tree, given: Any, passes: int
) -> tuple[Tree, Array]:
    """Repeat `values, needed = work(values, given)` where it is needed, at most `passes` times.

    As with `where_needed`, only a kernel or a whole batch on a CPU skips anything. Here the
    batch's axis is the last of each leaf.
    """
    size = needed.shape[0] if needed.ndim == 1 else 0
    few, for_all = (
        functools.partial(form, work, passes) for form in (passes_in_chunks, _passes_for_all)
    )
    if in_a_kernel() or is_short_job():
        return _passes_in_a_loop(work, passes, needed, values, given)
    if not isinstance(size, int) or size < 2 * SMALL_CHUNK:
        return for_all(needed, values, given)
    return by_platform(needed, values, given, cpu=few, plain=for_all, like=(values, needed))


def _passes_for_all(work: Pass, passes: int, needed: Array, values: Any, given: Any) -> Any:
    carry = values, needed
    for _ in range(passes):
        carry = select(carry[1], work(carry[0], given), carry)
    return carry


def _passes_in_a_loop(work: Pass, passes: int, needed: Array, values: Any, given: Any) -> Any:
    def one_more(loop: Any) -> Any:
        count, before = loop
        after = work(before[0], given)
        return count + 1, after if needed.size == 1 else select(before[1], after, before)

    start = 0, (values, needed)
    return lax.while_loop(lambda loop: (loop[0] < passes) & loop[1][1].any(), one_more, start)[1]


def if_needed(needed: Array, work: Callable[[], Tree], otherwise: Tree) -> Tree:
    """Return `work()` where it is needed, which is very seldom. The batch's axis is the last.

    A kernel branches. A batch on a CPU does the work for all matches, or skips it for all.
    """

    def for_all() -> Tree:
        return select(needed, work(), otherwise)

    def unless_for_none() -> Tree:
        return lax.cond(needed.any(), for_all, lambda: otherwise)

    if needed.ndim != 1:
        return for_all()
    if in_a_kernel():
        return unless_for_none()
    return lax.platform_dependent(cpu=unless_for_none, default=for_all)
