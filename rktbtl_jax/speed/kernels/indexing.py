"""Indexing arrays of `Scalar`s. Registers have no addresses, so a traced index becomes choices."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from jax import lax

from rktbtl_jax.speed.kernels.arrays import Scalars, each
from rktbtl_jax.speed.kernels.graph import BOOL, Graph, Scalar


def _windows(
    graph: Graph, starts: Sequence[Scalar], shape: Sequence[int], sizes: Sequence[int], clips: bool
) -> Iterator[tuple[Scalar, tuple[Any, ...]]]:
    """Yield each window that `starts` may mean, with the condition on which it does."""

    def options(start: Scalar, last: int) -> list[tuple[Scalar, int]]:
        if clips:
            start = graph.apply(lax.max_p, start, graph.constant(0, start.dtype))
            start = graph.apply(lax.min_p, start, graph.constant(last, start.dtype))
        if clips and not last:
            return [(graph.constant(True, BOOL), 0)]
        tests = ((graph.equals(start, at), at) for at in range(last + 1))
        return [(test, at) for test, at in tests if not test.is_constant or test.detail]

    for corner in itertools.product(*map(options, starts, np.subtract(shape, sizes).tolist())):
        window = (slice(at, at + size) for (_, at), size in zip(corner, sizes, strict=True))
        tests = [graph.constant(True, BOOL), *(test for test, _ in corner)]
        yield graph.fold(lax.and_p, tests), (*window, ...)


def _read(
    graph: Graph, array: Scalars, starts: Sequence[Scalar], sizes: Any, filler: Scalar | None = None
) -> Scalars:
    """A window out of bounds is moved inside, or else is all `filler`."""
    result = None if filler is None else np.full(sizes, filler, object)
    for is_here, window in _windows(graph, starts, array.shape, sizes, filler is None):
        result = (
            array[window] if result is None else each(graph.where, is_here, array[window], result)
        )
    assert result is not None
    return result


def _write(
    graph: Graph, array: Scalars, starts: Sequence[Scalar], update: Scalars, how: Any, clips: bool
) -> None:
    """Change `array` in place. `how` is the primitive that combines old and new, or None."""
    for is_here, window in _windows(graph, starts, array.shape, update.shape, clips):
        old = array[window]
        new = update if how is None else each(functools.partial(graph.apply, how), old, update)
        array[window] = each(graph.where, is_here, new, old)


def _dynamic_slice(graph: Graph, array: Scalars, *starts: Scalars, slice_sizes: Any) -> Scalars:
    return _read(graph, array, [start.item() for start in starts], slice_sizes)


def _dynamic_update_slice(graph: Graph, array: Scalars, update: Scalars, *starts: Any) -> Scalars:
    array = np.array(array)
    _write(graph, array, [start.item() for start in starts], update, None, clips=True)
    return array


def _corners(
    graph: Graph, indices: Scalars, rank: int, indexed: Any, batching: Any, batching_of_indices: Any
) -> Iterator[tuple[Any, list[Scalar]]]:
    """Yield the index of each window of a gather or a scatter, and where the window begins."""
    dtype = indices.flat[0].dtype
    for place in np.ndindex(indices.shape[:-1]):
        starts = dict(zip(indexed, indices[place], strict=True))
        for axis, source in zip(batching, batching_of_indices, strict=True):
            starts[axis] = graph.constant(place[source], dtype)
        yield (*place, ...), [starts.get(axis, graph.constant(0, dtype)) for axis in range(rank)]


def _gather(
    graph: Graph,
    array: Scalars,
    indices: Scalars,
    dimension_numbers: lax.GatherDimensionNumbers,
    slice_sizes: Any,
    mode: lax.GatherScatterMode,
    fill_value: Any,
    **_: Any,
) -> Scalars:
    offsets, collapsed, indexed, batching, of_indices = dimension_numbers
    kept = [size for axis, size in enumerate(slice_sizes) if axis not in (*collapsed, *batching)]
    fills = mode == lax.GatherScatterMode.FILL_OR_DROP
    filler = graph.constant(fill_value, array.flat[0].dtype) if fills else None
    result = np.empty((*indices.shape[:-1], *kept), object)
    for place, starts in _corners(graph, indices, array.ndim, indexed, batching, of_indices):
        result[place] = _read(graph, array, starts, slice_sizes, filler).reshape(kept)
    return np.moveaxis(result, range(indices.ndim - 1, result.ndim), offsets)


def _scatter(
    how: Any,
    graph: Graph,
    array: Scalars,
    indices: Scalars,
    updates: Scalars,
    dimension_numbers: lax.ScatterDimensionNumbers,
    mode: lax.GatherScatterMode,
    **_: Any,
) -> Scalars:
    window, inserted, indexed, batching, of_indices = dimension_numbers
    array, updates = np.array(array), np.moveaxis(updates, window, range(-len(window), 0))
    for place, starts in _corners(graph, indices, array.ndim, indexed, batching, of_indices):
        update = np.expand_dims(updates[place], (*inserted, *batching))
        _write(graph, array, starts, update, how, mode == lax.GatherScatterMode.CLIP)
    return array


_SCATTERS = {
    "add": lax.add_p,
    "sub": lax.sub_p,
    "mul": lax.mul_p,
    "min": lax.min_p,
    "max": lax.max_p,
}

RULES: dict[str, Callable[..., Any]] = {
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    "gather": _gather,
    "scatter": functools.partial(_scatter, None),
    **{f"scatter-{name}": functools.partial(_scatter, p) for name, p in _SCATTERS.items()},
}
