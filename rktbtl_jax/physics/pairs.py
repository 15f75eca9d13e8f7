"""Work on every pair of bodies: spelt out for a few, and over arrays for many of one kind.

Spelt out, each number is a long vector over the batch, which is quickest. But the program then
grows with the square of the bodies.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from rktbtl_jax.speed.fusion import stored
from rktbtl_jax.util.trees import Tree

_MANY = 6


class Group(NamedTuple):
    """One body, or a stack of like ones along a first axis. `value` is anything about them."""

    places: Any  # in the list that they came from: an int, or an array shaped to broadcast
    value: Any

    @property
    def is_stack(self) -> bool:
        return bool(np.ndim(self.places))


class Reduction(NamedTuple):
    of_two: Callable[[Any, Any], Any]
    along: Callable[[Any, int], Any]
    neutral: float


SUM = Reduction(jnp.add, jnp.sum, 0)
LEAST_SHARE = Reduction(jnp.minimum, jnp.min, 1)


def grouped(bodies: Sequence[Any], batch: tuple[int, ...], first: int = 0) -> list[Group]:
    """Return the bodies in groups, with their places counted from `first`."""
    kinds: dict[Any, list[Group]] = {}
    for place, body in enumerate(bodies, first):
        kinds.setdefault(jax.tree.structure(body), []).append(Group(place, body))

    def stacked(*leaves: Any) -> Any:
        return jnp.stack([jnp.broadcast_to(leaf, batch) for leaf in leaves])

    def groups() -> Iterator[Group]:
        for alike in kinds.values():
            if len(alike) < _MANY:
                yield from alike
                continue
            places, values = zip(*alike, strict=True)
            yield Group(np.reshape(places, (-1, *[1] * len(batch))), jax.tree.map(stacked, *values))

    return list(groups())


def ungrouped(groups: Sequence[Group]) -> list[Any]:
    """Return each body's value, in the order of their places."""
    found = {}
    for group in groups:
        leaves, structure = jax.tree.flatten(group.value)
        rows = zip(*map(jnp.unstack, leaves), strict=True) if group.is_stack else [leaves]
        for place, row in zip(np.ravel(group.places), rows, strict=True):
            found[place] = jax.tree.unflatten(structure, row)
    return [found[place] for place in sorted(found)]


def over_others(
    work: Callable[[Any, Any, Any], Tree], reduction: Reduction, own: Group, others: Sequence[Group]
) -> list[Tree]:
    """Return `work(a, b, order)` for each body of `own`, reduced over each group of the others.

    `order` is the difference of their places. No body is paired with itself.
    """

    def with_group(other: Group) -> Tree:
        axis = int(own.is_stack)
        places, value = jax.tree.map(lambda a: a[:, None], own) if axis and other.is_stack else own
        result = work(value, other.value, order := places - other.places)
        if not other.is_stack:
            return result
        return jax.tree.map(
            lambda a: reduction.along(jnp.where(order == 0, reduction.neutral, a), axis), result
        )

    return [with_group(each) for each in others if each.is_stack or each.places is not own.places]


def combined(reduction: Reduction, results: Sequence[Tree], otherwise: Tree) -> Tree:
    """Return the reduction of some results, or `otherwise` if there are none."""
    if not results:
        return otherwise
    return stored(jax.tree.map(lambda *each: functools.reduce(reduction.of_two, each), *results))
