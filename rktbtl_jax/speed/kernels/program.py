"""One thread's program: what it reads from each array, works out, and writes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax import Array

from rktbtl_jax.speed.kernels.emitting import Emitter, reachable
from rktbtl_jax.speed.kernels.graph import INPUT, Graph, Scalar
from rktbtl_jax.speed.kernels.keys import as_words
from rktbtl_jax.speed.kernels.scalarising import scalarise


class Program:
    """A jaxpr for a batch of one match, as scalars. Building it may raise `UnsupportedError`.

    Inputs and outputs are known by their numbers in the jaxpr, and each is a flat row of scalars.
    """

    def __init__(self, jaxpr: Any, wanted: Sequence[int]) -> None:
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
        self.read = sorted({each.detail[0] for each in self._live if each.operation is INPUT})

    def run(
        self,
        load: Callable[[int, int], Array],
        apply: Callable[..., Array],
        store: Callable[[int, int, list[Array]], None],
        in_place: Sequence[int],
    ) -> None:
        """Trace it. The outputs `in_place` overwrite inputs, so they are stored after all loads."""
        emitter = Emitter(self._live, lambda place: load(*place), apply)

        def pieces(number: int) -> list[tuple[int, Sequence[Scalar]]]:
            row = self.written[number]
            width = math.gcd(len(row), 4)  # the widest store that every match's row is aligned for
            return [(first, row[first : first + width]) for first in range(0, len(row), width)]

        for number in in_place:
            for scalar in self.written[number]:
                emitter.value(scalar)
        for number in (*(n for n in self.written if n not in in_place), *in_place):
            for first, scalars in pieces(number):
                store(number, first, list(map(emitter.value, scalars)))
