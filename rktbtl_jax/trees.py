"""Small things to do with a pytree."""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np


def name_of_leaf(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def named(tree: Any) -> dict[str, Any]:
    return {name_of_leaf(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}


def first_misfit(
    found: Mapping[str, Any], needed: Mapping[str, Any]
) -> tuple[str, Any, Any] | None:
    """A name under which the two have other shapes, and those shapes. None stands for no array."""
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
