"""Skipping work that only a few matches of a batch need. Nothing here changes a result."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.trees import Tree

_LEAST_BATCH, _HANDFUL = 128, 32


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
    size, place = len(needed), jnp.cumsum(needed, dtype=jnp.int32)
    queue = jnp.full(size + handful, size, jnp.int32)
    everyone = jnp.arange(size, dtype=jnp.int32)
    queue = queue.at[jnp.where(needed, place - 1, len(queue))].set(everyone, mode="drop")

    def one_more(number: Array, results: Tree) -> Tree:
        these = lax.dynamic_slice(queue, [number * handful], [handful])
        own = jax.tree.map(lambda a: a.at[these].get(mode="clip") if a.ndim else a, given)
        return jax.tree.map(lambda a, new: a.at[these].set(new, mode="drop"), results, work(*own))

    return lax.fori_loop(0, (place[-1] + handful - 1) // handful, one_more, otherwise)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _for_a_batch(work: Callable[..., Tree], *arguments: Any) -> Tree:
    on_a_cpu, elsewhere = (functools.partial(form, work) for form in (by_handfuls, _for_all))
    return lax.platform_dependent(*arguments, cpu=on_a_cpu, default=elsewhere)


# A loop of unknown length cannot be run backward.
_for_a_batch.defjvp(lambda work, *both: jax.jvp(functools.partial(_for_all, work), *both))
