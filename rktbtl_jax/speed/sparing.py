"""Skipping work that only a few matches of a batch need. Nothing here changes a result."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.speed.fusion import stored
from rktbtl_jax.trees import Tree, select

_LEAST_BATCH, _HANDFUL, _SMALL_HANDFUL = 128, 32, 16


def where_needed(needed: Array, work: Callable[..., Tree], given: Any, otherwise: Tree) -> Tree:
    """`work(*given)` where it is needed, and elsewhere `otherwise`.

    That is a plain `where`, but for a whole batch on a CPU, which works only on the matches that
    need it. A leaf of `given` is one number for all, or has the batch's axis first.
    """
    size = needed.shape[0] if needed.ndim == 1 else 0
    if not isinstance(size, int) or size < _LEAST_BATCH:
        return _for_all(work, needed, given, otherwise)
    return _for_a_batch(work, needed, given, otherwise)


def _for_all(work: Callable[..., Tree], needed: Array, given: Any, otherwise: Tree) -> Tree:
    def choose(new: Array, old: Array) -> Array:
        return jnp.where(jnp.expand_dims(needed, range(needed.ndim, old.ndim)), new, old)

    return jax.tree.map(choose, work(*given), otherwise)


def by_handfuls(
    work: Callable[..., Tree], needed: Array, given: Any, otherwise: Tree, handful: int = _HANDFUL
) -> Tree:
    """`where_needed` for a batch on any device, as a loop over `handful` matches at a time."""
    size = len(needed)
    queue, count = _queued(needed, jnp.arange(size, dtype=jnp.int32), size + handful, size)

    def one_more(number: Array, results: Tree) -> Tree:
        these = lax.dynamic_slice(queue, [number * handful], [handful])
        own = jax.tree.map(lambda a: a.at[these].get(mode="clip") if a.ndim else a, given)
        return jax.tree.map(lambda a, new: a.at[these].set(new, mode="drop"), results, work(*own))

    return lax.fori_loop(0, (count + handful - 1) // handful, one_more, otherwise)


def _queued(needed: Array, items: Array, length: int, filler: int) -> tuple[Array, Array]:
    """The items that are needed, moved to the front of an array this long, and their number."""
    place = jnp.cumsum(needed, dtype=jnp.int32)
    queue = jnp.full(length, filler, jnp.int32)
    return queue.at[jnp.where(needed, place - 1, length)].set(items, mode="drop"), place[-1]


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _for_a_batch(work: Callable[..., Tree], *arguments: Any) -> Tree:
    on_a_cpu, elsewhere = (functools.partial(form, work) for form in (by_handfuls, _for_all))
    return lax.platform_dependent(*arguments, cpu=on_a_cpu, default=elsewhere)


# A loop of unknown length cannot be run backward.
_for_a_batch.defjvp(lambda work, *both: jax.jvp(functools.partial(_for_all, work), *both))


Pass = Callable[[Any, Any], tuple[Any, Array]]


def while_needed(
    work: Pass, needed: Array, values: Tree, given: Any, passes: int
) -> tuple[Tree, Array]:
    """Repeat `values, needed = work(values, given)` where it is needed, at most `passes` times.

    As with `where_needed`, only a whole batch on a CPU skips anything. Here the batch's axis is
    the last of each leaf.
    """
    size = needed.shape[0] if needed.ndim == 1 else 0
    is_a_batch = isinstance(size, int) and size >= 2 * _SMALL_HANDFUL
    form = _passes_for_a_batch if is_a_batch else _passes_for_all
    return form(work, passes, (values, needed), given)


def _passes_for_all(work: Pass, passes: int, carry: Any, given: Any) -> Any:
    for _ in range(passes):
        carry = select(carry[1], work(carry[0], given), carry)
    return carry


def _passes_by_handfuls(work: Pass, passes: int, carry: Any, given: Any) -> Any:
    """One queue serves all passes. An entry is a match's index, plus `size` for each pass done."""
    size, handful = len(carry[1]), _SMALL_HANDFUL
    no_entry = passes * size

    def one_more(loop: tuple[Array, Array, Array, Any]) -> tuple[Array, Array, Array, Any]:
        queue, head, tail, carry = loop
        entries = lax.dynamic_slice(queue, [head], [handful])
        these = jnp.where(entries < no_entry, entries % size, size)
        values, own = jax.tree.map(
            lambda a: a.at[..., these].get(mode="clip") if a.ndim else a, (carry[0], given)
        )
        new = stored(work(stored(values), own))
        carry = jax.tree.map(lambda a, b: a.at[..., these].set(b, mode="drop"), carry, new)
        again, count = _queued(
            new[1] & (entries + size < no_entry), entries + size, handful, no_entry
        )
        queue = lax.dynamic_update_slice(queue, again, [tail])
        return queue, jnp.minimum(head + handful, tail), tail + count, carry

    def all_passes(carry: Any) -> Any:
        everyone = jnp.arange(size, dtype=jnp.int32)
        queue, count = _queued(carry[1], everyone, no_entry + handful, no_entry)
        start = queue, jnp.int32(0), count, carry
        return lax.while_loop(lambda c: c[1] < c[2], one_more, start)[3]

    # A loop, and not a `cond`, so that the arrays stay in place when no match needs a pass.
    start = carry[1].any(), carry
    return lax.while_loop(lambda c: c[0], lambda c: (False, all_passes(c[1])), start)[1]


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def _passes_for_a_batch(work: Pass, passes: int, *arguments: Any) -> Any:
    forms = _passes_by_handfuls, _passes_for_all
    on_a_cpu, elsewhere = (functools.partial(form, work, passes) for form in forms)
    return lax.platform_dependent(*arguments, cpu=on_a_cpu, default=elsewhere)


_passes_for_a_batch.defjvp(
    lambda work, passes, *both: jax.jvp(functools.partial(_passes_for_all, work, passes), *both)
)


def if_needed(needed: Array, work: Callable[[], Tree], otherwise: Tree) -> Tree:
    """`work()` where it is needed, which is very seldom. The batch's axis is the last.

    A batch on a CPU skips the work if no match needs it, and else does it for all.
    """

    def for_all() -> Tree:
        return select(needed, work(), otherwise)

    def unless_for_none() -> Tree:
        return lax.cond(needed.any(), for_all, lambda: otherwise)

    if needed.ndim != 1:
        return for_all()
    return lax.platform_dependent(cpu=unless_for_none, default=for_all)
