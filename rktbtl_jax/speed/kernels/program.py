"""One thread's program: what it reads from each array, works out, and writes."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax import Array

from rktbtl_jax.speed.kernels.emitting import Emitter, reachable
from rktbtl_jax.speed.kernels.graph import (
    INPUT,
    MAX_OPERATIONS,
    STORE,
    TOO_LARGE,
    Graph,
    Scalar,
    UnsupportedError,
)
from rktbtl_jax.speed.kernels.keys import as_words, check_keys
from rktbtl_jax.speed.kernels.scalarising import scalarise


class Program:
    """A jaxpr for a batch of one match, as scalars. Building it may raise `UnsupportedError`.

    Inputs and outputs are known by their numbers in the jaxpr, and each is a flat row of scalars.
    """

    def __init__(self, jaxpr: Any, wanted: Sequence[int]) -> None:
        check_keys(jaxpr.out_avals)
        graph, inputs = Graph(), []
        for number, kind in enumerate(jaxpr.in_avals):
            words = jax.eval_shape(as_words, kind)
            graph.reserve(size := math.prod(words.shape))
            row = [graph.input((number, column), words.dtype) for column in range(size)]
            inputs.append(np.array(row, object).reshape(words.shape))
        outputs = scalarise(graph, jaxpr, inputs)
        rows = {number: tuple(outputs[number].flat) for number in wanted}
        by_row = {tuple(row.flat): number for number, row in enumerate(inputs) if row.size}
        # The outputs that are inputs unchanged, with the numbers of those inputs.
        self.unchanged = {number: by_row[row] for number, row in rows.items() if row in by_row}
        self.written = {n: row for n, row in rows.items() if row and n not in self.unchanged}
        self._live = reachable(scalar for row in self.written.values() for scalar in row)
        if len(self._live) > MAX_OPERATIONS:
            raise UnsupportedError(TOO_LARGE)
        self.read = sorted({each.detail[0] for each in self._live if each.operation is INPUT})

    def run(
        self,
        apply: Callable[..., Array],
        load: Callable[[Array, tuple[int, int]], Array],
        zero: Array,
        store: Callable[[int, int, list[Array]], None],
        in_place: Sequence[int],
    ) -> None:
        """Trace it, as `Emitter` describes. `store(output, column, values)` writes part of a row.

        The outputs `in_place` overwrite inputs, so they are stored after all loads.
        """

        def stores(number: int) -> list[Scalar]:
            row = self.written[number]
            width = math.gcd(len(row), 4)  # the widest store that every match's row is aligned for
            return [
                Scalar(STORE, row[at : at + width], None, functools.partial(store, number, at), 0)
                for at in range(0, len(row), width)
            ]

        fresh = [
            each for number in self.written if number not in in_place for each in stores(number)
        ]
        last = [each for number in in_place for each in stores(number)]
        kept = [scalar for each in last for scalar in each.inputs]
        values = iter(Emitter(self._live, apply, load, zero).emit([*kept, *fresh]))
        for each in last:
            each.detail([next(values) for _ in each.inputs])
