"""Batches of matches, with one set of parameters for all or one for each."""

import enum
import math
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rktbtl_jax.speed.fusion import one_loop
from rktbtl_jax.util.errors import InputError, InputTypeError
from rktbtl_jax.util.trees import Tree, select

MAX_MATCHES = 2**26
MAX_SEED = 2**32 - 1
_LEAVES_IN_A_LOOP = 12


def check_count(name: str, value: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= value <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}")
    return int(value)


def check_index(name: str, value: int, count: float = math.inf) -> int:
    """Return a seat or a team, if it is a Python int in range. They index tuples, so are static."""
    if not isinstance(value, Integral) or not 0 <= value < count:
        which = "from 0 up" if count == math.inf else "0 or 1" if count == 2 else f"under {count}"
        raise InputError(f"{name} must be the Python int {which} (static under jit), not {value!r}")
    return int(value)


def params_axes(params: Tree) -> Tree:
    """Return the `in_axes` that map each match to its own parameters, where it has any."""
    return jax.tree.map(lambda leaf: 0 if jnp.ndim(leaf) else None, params)


def sliced(batch: Tree, block: slice | Array) -> Tree:
    """Return some matches of a batch. A single number is shared by all, and so stays."""
    return jax.tree.map(lambda leaf: leaf[block] if jnp.ndim(leaf) else leaf, batch)


def chosen(condition: Array, if_true: Tree, if_false: Tree) -> Tree:
    """Return `select` of two trees, in as few loops as possible. A leaf may have further axes."""
    (leaves, structure), others = jax.tree.flatten(if_true), jax.tree.leaves(if_false)
    differing = [index for index, leaf in enumerate(leaves) if leaf is not others[index]]
    for rank in sorted({leaves[index].ndim for index in differing}):
        alike = [index for index in differing if leaves[index].ndim == rank]
        mask = jnp.expand_dims(condition, range(condition.ndim, rank))
        for first in range(0, len(alike), _LEAVES_IN_A_LOOP):
            some = alike[first : first + _LEAVES_IN_A_LOOP]
            a, b = ([each[index] for index in some] for each in (leaves, others))
            for index, leaf in zip(some, one_loop(select)(mask, a, b), strict=True):
                leaves[index] = leaf
    return jax.tree.unflatten(structure, leaves)


def joined(blocks: Iterable[Tree]) -> Tree:
    return jax.tree.map(lambda *leaves: jnp.concatenate(leaves), *blocks)


def repeated(tree: Tree, batch: tuple[int, ...]) -> Tree:
    return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, batch + leaf.shape), tree)


def broadcast(state: Any, batch: tuple[int, ...]) -> Any:
    """Return one match as a batch of that shape. A batch stays as it is."""
    own = jnp.ndim(state.tick)
    return jax.tree.map(lambda a: jnp.broadcast_to(a, batch + jnp.shape(a)[own:]), state)


def counted_on(key: Array, count: Array) -> Array:
    """Return a key for each count, as unlike as those of different seeds.

    `fold_in` would cost a hash.
    """
    data = jax.random.key_data(key) + count.astype(jnp.uint32)[..., None]
    return jax.random.wrap_key_data(data, impl=jax.random.key_impl(key))


def as_key(key: Array | int) -> Array:
    """Return the key of a seed. A key stays as it is."""
    if isinstance(key, Array):
        is_seed = key.ndim == 0 and jnp.issubdtype(key.dtype, np.integer)
        return jax.random.key(key) if is_seed else key
    if not isinstance(key, Integral) or not 0 <= key <= MAX_SEED:
        raise InputError(f"a seed must be a whole number from 0 to {MAX_SEED:,}, not {key!r}")
    return jax.random.key(key)


def key_from(words: Array) -> Array:
    """Return the Threefry key of these words, so that they mean the same under any default."""
    return jax.random.wrap_key_data(words, impl="threefry2x32")


Actions = ArrayLike | Sequence[ArrayLike]


class NonMask(enum.IntFlag):
    """Flags that are not buttons, and that must be turned into an action first."""

    @classmethod
    def advice(cls) -> str:
        """Return how to turn one into an action."""
        raise NotImplementedError


def refuse_non_masks(actions: Any) -> None:
    """Refuse a `NonMask`. It is an integer too, but as a mask it would press other buttons."""
    for leaf in jax.tree.leaves(actions):
        if isinstance(leaf, NonMask):
            raise InputTypeError(f"an action is a mask of buttons, not {leaf!r}: {leaf.advice()}")


def check_actions(actions: Actions, shape: tuple[int, ...], name: str = "actions") -> Array:
    """Return `actions` as int32, if they are integers of this shape."""
    try:
        array = jnp.asarray(actions)
    except OverflowError:
        raise InputError(f"{name} must fit in int32, unlike {actions!r:.80}") from None
    except (TypeError, ValueError):
        raise InputTypeError(f"{name} must be integers of shape {shape}, not {actions!r}") from None
    if not jnp.issubdtype(array.dtype, np.integer):
        hint = "; levels from 0 to 1 need a game with throttle=True" * (array.ndim > len(shape))
        raise InputTypeError(f"{name} must be integers (bit masks), not {array.dtype}{hint}")
    if array.shape != shape:
        raise InputError(f"{name} must have shape {shape}, not {array.shape}")
    return array.astype(jnp.int32)
