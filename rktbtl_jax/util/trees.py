"""Small things to do with a pytree."""

import functools
import hashlib
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

Tree = TypeVar("Tree")
# The metadata of a registered dataclass's field that belongs to its structure, and is no leaf.
STATIC: Any = {"static": True}


def name_of_leaf(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def named(tree: Any) -> dict[str, Any]:
    return {name_of_leaf(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}


def digest_of(weights: Any) -> str:
    """SHA-256 of each leaf's name, shape and float32 values, in the order of the names."""
    digest = hashlib.sha256()
    for name, leaf in sorted(named(weights).items()):
        digest.update(f"{name} {np.shape(leaf)}".encode() + np.asarray(leaf, "<f4").tobytes())
    return digest.hexdigest()


def first_misfit(
    found: Mapping[str, Any], needed: Mapping[str, Any]
) -> tuple[str, Any, Any] | None:
    """Return a name under which the two have other shapes, and those shapes.

    None stands for no array.
    """
    for name in sorted(found.keys() | needed.keys()):
        shapes = [np.shape(each[name]) if name in each else None for each in (found, needed)]
        if shapes[0] != shapes[1]:
            return name, shapes[0], shapes[1]
    return None


def stacked(trees: Sequence[Any], stack: Callable[..., Any] = jnp.stack) -> Any:
    return jax.tree.map(lambda *leaves: stack(leaves), *trees)


def is_finite(tree: Any, isfinite: Callable[[Any], Any] = np.isfinite) -> Any:
    return functools.reduce(operator.and_, (isfinite(leaf).all() for leaf in jax.tree.leaves(tree)))


def nan_where(condition: jax.Array, tree: Any) -> Any:
    """NaN for floats and -1 for signed integers. Each leaf has the condition's axes first."""

    def spoilt(leaf: Any) -> Any:
        kind = jnp.result_type(leaf).kind
        if kind not in "fi":
            return leaf
        here = jnp.expand_dims(condition, range(condition.ndim, jnp.ndim(leaf)))
        return jnp.where(here, jnp.nan if kind == "f" else -1, leaf)

    return jax.tree.map(spoilt, tree)


def is_traced(tree: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def select(condition: Array, if_true: Tree, if_false: Tree) -> Tree:
    """Return `where`, over every leaf of two like pytrees."""
    return jax.tree.map(lambda a, b: a if a is b else jnp.where(condition, a, b), if_true, if_false)


def as_arrays(tree: Tree) -> Tree:
    """Every leaf as bool, int32, uint32 or float32, which any file can hold.

    A key becomes its raw data, which `jax.random` takes too.
    """

    def cast(leaf: Any) -> jax.Array:
        if jnp.issubdtype((leaf := jnp.asarray(leaf)).dtype, jax.dtypes.prng_key):
            return jax.random.key_data(leaf)
        dtype = {"b": bool, "i": jnp.int32, "u": jnp.uint32}.get(leaf.dtype.kind, jnp.float32)
        return leaf if leaf.dtype == dtype and not leaf.weak_type else leaf.astype(dtype)

    return jax.tree.map(cast, tree)


def first_change_of_type(before: Any, after: Any) -> str | None:
    """Describe the first leaf whose shape or dtype differs, or that only one of two trees has."""
    old, new = (
        {name: f"{leaf.dtype}{list(leaf.shape)}" for name, leaf in named(tree).items()}
        for tree in (before, after)
    )
    for name in old | new:
        if (was := old.get(name, "nothing")) != (now := new.get(name, "nothing")):
            return f"{name or 'it'} from {was} to {now}"
    return None if same_structure(before, after) else "its class"


def same_structure(*trees: Any) -> bool:
    return len({jax.tree.structure(tree) for tree in trees}) == 1
