"""The graph of a page. Unlike a kernel's, it keeps a network's layers whole."""

from typing import Any

import numpy as np

from rktbtl_jax.speed.kernels import arrays
from rktbtl_jax.speed.kernels.arrays import Scalars
from rktbtl_jax.speed.kernels.graph import FLOAT, Graph, Scalar, UnsupportedError

MOST_NUMBERS = 10_000_000  # weights and operations; each takes some microseconds to export
_LEAST_WEIGHTS = 64

# A layer's inputs are a vector, and its detail numbers its matrix. An output's detail is its place.
LAYER, OUTPUT = "layer", "output"


class PageGraph(Graph):
    dtypes = *Graph.dtypes, *map(np.dtype, ("int8", "uint8", "int16", "uint16"))

    def __init__(self) -> None:
        super().__init__()
        self.matrices: list[np.ndarray] = []  # each [outputs, inputs]
        self.own_rules = {"dot_general": _product}

    def reserve(self, operations: int) -> None:
        self._size += operations
        if self._size > MOST_NUMBERS:
            raise UnsupportedError(f"it takes over {MOST_NUMBERS:,} weights and operations")

    def layer(self, vectors: Scalars, matrix: np.ndarray) -> Scalars:
        """Return `vectors @ matrix.T`."""
        same = (at for at, known in enumerate(self.matrices) if np.array_equal(known, matrix))
        if (number := next(same, len(self.matrices))) == len(self.matrices):
            self.matrices.append(matrix)
        results = np.empty((*vectors.shape[:-1], len(matrix)), object)
        for row in np.ndindex(vectors.shape[:-1]):
            whole = Scalar(LAYER, tuple(vectors[row]), FLOAT, number, self._depth)
            results[row] = [
                Scalar(OUTPUT, (whole,), FLOAT, at, self._depth) for at in range(len(matrix))
            ]
        return results


def _product(graph: PageGraph, left: Scalars, right: Scalars, **params: Any) -> Scalars:
    (left_axes, right_axes), batch = params["dimension_numbers"]
    is_layer = right.ndim == 2 and len(right_axes) == 1 and not batch[0]
    is_large = right.size >= _LEAST_WEIGHTS and right.flat[0].dtype == left.flat[0].dtype == FLOAT
    if not (is_layer and is_large and all(each.is_constant for each in right.flat)):
        return arrays.RULES["dot_general"](graph, left, right, **params)
    matrix = np.array([each.detail for each in right.flat], FLOAT).reshape(right.shape)
    return graph.layer(np.moveaxis(left, left_axes[0], -1), np.moveaxis(matrix, right_axes[0], -1))
