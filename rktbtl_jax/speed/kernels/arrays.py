"""JAX's primitives that move and reduce elements, on NumPy arrays of `Scalar`s."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jax import lax

from rktbtl_jax.speed.kernels.graph import INT, Graph, Scalar

Scalars = np.ndarray


def each(function: Callable[..., Any], *arrays: Any) -> Scalars:
    """Return `function` of each element, with broadcasting."""
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), object)


def constants(graph: Graph, values: Any, dtype: Any) -> Scalars:
    graph.reserve(np.size(values))
    return each(lambda value: graph.constant(value, dtype), np.asarray(values))


def along(function: Callable[..., Any], array: Scalars, axes: Sequence[int]) -> Scalars:
    """Return `function` of the list of elements along `axes`, for each place on the other axes."""
    moved = np.moveaxis(array, axes, range(-len(axes), 0))
    result = np.empty(moved.shape[: array.ndim - len(axes)], object)
    for place in np.ndindex(result.shape):
        result[place] = function(list(moved[(*place, ...)].flat))
    return result


def _broadcast_in_dim(
    _: Graph, array: Scalars, *, shape: Any, broadcast_dimensions: Any, **__: Any
) -> Scalars:
    sizes = dict(zip(broadcast_dimensions, array.shape, strict=True))
    ordered = array.transpose(np.argsort(broadcast_dimensions))
    return np.broadcast_to(ordered.reshape([sizes.get(at, 1) for at in range(len(shape))]), shape)


def _iota(graph: Graph, *, dtype: Any, shape: Any, dimension: int, **_: Any) -> Scalars:
    graph.reserve(math.prod(shape))
    return constants(graph, np.indices(shape)[dimension], dtype)


def _slice(_: Graph, array: Scalars, start_indices: Any, limit_indices: Any, strides: Any) -> Any:
    window: Any = *map(slice, start_indices, limit_indices, strides or [1] * array.ndim), ...
    return array[window]


def _pad(_: Graph, array: Scalars, filler: Scalars, padding_config: Any) -> Scalars:
    for axis, (before, after, between) in enumerate(padding_config):
        count = array.shape[axis]
        places = before + np.arange(count) * (between + 1)
        size = before + after + count + max(count - 1, 0) * between
        kept, rows = (places >= 0) & (places < size), np.moveaxis(array, axis, 0)
        padded = np.full((size, *rows.shape[1:]), filler, object)
        padded[places[kept]] = rows[kept]
        array = np.moveaxis(padded, 0, axis)
    return array


def _reduce(primitive: Any, graph: Graph, array: Scalars, axes: Any, **_: Any) -> Scalars:
    return along(functools.partial(graph.fold, primitive), array, axes)


def _accumulate(primitive: Any, graph: Graph, array: Scalars, axis: int, reverse: bool) -> Scalars:
    flip = functools.partial(np.flip, axis=axis if reverse else ())
    combine = np.frompyfunc(functools.partial(graph.apply, primitive), 2, 1)
    return flip(combine.accumulate(flip(array), axis))


def _arg_best(beats: Any, graph: Graph, array: Scalars, axes: Any, index_dtype: Any) -> Scalars:
    """Return the index of the first NaN, or else of the first element that no other beats."""

    def index_of_best(values: list[Scalar]) -> Scalar:
        best, index = values[0], graph.constant(0, index_dtype)
        for place, value in enumerate(values[1:], 1):
            wins = graph.apply(beats, value, best)
            if value.dtype.kind == "f":
                is_nan = graph.apply(lax.ne_p, value, value)
                can_lose = graph.apply(lax.eq_p, best, best)
                wins = graph.apply(lax.and_p, graph.apply(lax.or_p, wins, is_nan), can_lose)
            best = graph.where(wins, value, best)
            index = graph.where(wins, graph.constant(place, index_dtype), index)
        return index

    return along(index_of_best, array, axes)


def _dot_general(
    graph: Graph,
    left: Scalars,
    right: Scalars,
    dimension_numbers: Any,
    preferred_element_type: Any,
    **_: Any,
) -> Scalars:
    (summed, batch), arrays = dimension_numbers, [left, right]
    for side, array in enumerate(arrays):
        free = [axis for axis in range(array.ndim) if axis not in (*summed[side], *batch[side])]
        arrays[side] = array.transpose(*batch[side], *free, *summed[side])
    batch_rank, summed_rank = len(batch[0]), len(summed[0])
    left_end, right_free = left.ndim - summed_rank, right.ndim - summed_rank - batch_rank
    left = np.expand_dims(arrays[0], tuple(range(left_end, left_end + right_free)))
    right = np.expand_dims(arrays[1], tuple(range(batch_rank, left_end)))

    def product(*pair: Scalar) -> Scalar:
        dtype = preferred_element_type or pair[0].dtype
        factors = (graph.apply(lax.convert_element_type_p, x, dtype=dtype) for x in pair)
        return graph.apply(lax.mul_p, *factors)

    graph.reserve(np.broadcast(left, right).size)  # so that a network is refused at once
    products = each(product, left, right)
    return _reduce(lax.add_p, graph, products, range(products.ndim - summed_rank, products.ndim))


def sort(
    graph: Graph, less: Callable[..., Scalar], arrays: Sequence[Scalars], axis: int
) -> list[Scalars]:
    """Sort stably. Each element goes to the place that counts those before it.

    `less(a, b)` compares two lists that have an element from each array.
    """
    arrays = [np.moveaxis(array, axis, -1) for array in arrays]
    results, count = [np.array(array) for array in arrays], arrays[0].shape[-1]
    one, zero = graph.constant(1, INT), graph.constant(0, INT)
    for row in np.ndindex(arrays[0].shape[:-1]):
        items = [[array[(*row, at)] for array in arrays] for at in range(count)]
        ranks = [zero] * count
        for early, late in itertools.combinations(range(count), 2):
            swaps = less(items[late], items[early])
            ranks[early] = graph.apply(lax.add_p, ranks[early], graph.where(swaps, one, zero))
            ranks[late] = graph.apply(lax.add_p, ranks[late], graph.where(swaps, zero, one))
        for at, source in itertools.product(range(count), repeat=2):
            goes_here = graph.equals(ranks[source], at)
            for result, value in zip(results, items[source], strict=True):
                result[(*row, at)] = graph.where(goes_here, value, result[(*row, at)])
    return [np.moveaxis(result, -1, axis) for result in results]


def _reshape(_: Graph, array: Scalars, *, new_sizes: Any, dimensions: Any, **__: Any) -> Scalars:
    return (array if dimensions is None else array.transpose(dimensions)).reshape(new_sizes)


_COMBINERS = {"sum": lax.add_p, "prod": lax.mul_p, "max": lax.max_p, "min": lax.min_p}
_REDUCERS = {**_COMBINERS, "and": lax.and_p, "or": lax.or_p, "xor": lax.xor_p}

# By the primitive's name. Each takes the graph, the operands and the primitive's parameters.
RULES: dict[str, Callable[..., Any]] = {
    "broadcast_in_dim": _broadcast_in_dim,
    "iota": _iota,
    "slice": _slice,
    "pad": _pad,
    "reshape": _reshape,
    "squeeze": lambda _, array, dimensions: array.squeeze(dimensions),
    "transpose": lambda _, array, permutation: array.transpose(permutation),
    "rev": lambda _, array, dimensions: np.flip(array, dimensions),
    "tile": lambda _, array, reps: np.tile(array, reps),
    "concatenate": lambda _, *arrays, dimension: np.concatenate(arrays, dimension),
    "stack": lambda _, *arrays, axis: np.stack(arrays, axis),
    "unstack": lambda _, array, axis: np.unstack(array, axis=axis),
    "split": lambda _, array, sizes, axis: np.split(array, np.cumsum(sizes)[:-1], axis),
    "argmax": functools.partial(_arg_best, lax.gt_p),
    "argmin": functools.partial(_arg_best, lax.lt_p),
    "dot_general": _dot_general,
    **{f"reduce_{name}": functools.partial(_reduce, p) for name, p in _REDUCERS.items()},
    **{f"cum{name}": functools.partial(_accumulate, p) for name, p in _COMBINERS.items()},
}
