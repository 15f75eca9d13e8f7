"""Turning scalars into a list of instructions, which `web/machine.js` runs on an array of cells.

An instruction is an operation, the cell that it writes, and up to three that it reads. A list in
one typed array runs as quickly for a hundred thousand instructions as for a hundred, where
browsers would not optimise a function of that length.
"""

import base64
import contextlib
import string
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from rktbtl_jax.exporting.page.instructions import javascript_of
from rktbtl_jax.exporting.page.layers import LAYER, OUTPUT, PageGraph
from rktbtl_jax.speed.kernels.graph import (
    BRANCH_RESULT,
    CARRY,
    CONSTANT,
    INPUT,
    LOOP_RESULT,
    SAME,
    Scalar,
)

_JUMP_UNLESS, _JUMP, _LAYER, _COPY = range(4)  # a jump's target stands in place of a cell to write
_RUN = string.Template("""function runInstructions(code, cells, at, end, runLayer) {
  while (at < end) {
    const from = 5 * at++, to = code[from + 1];
    const a = cells[code[from + 2]], b = cells[code[from + 3]], c = cells[code[from + 4]];
    switch (code[from]) {
      case 0: if (a === 0) at = to; break;
      case 1: at = to; break;
      case 2: runLayer(to); break;
$cases
    }
  }
}
""")


class Assembler:
    """Writes what is asked for, once within each scope. Each scalar keeps one cell."""

    def __init__(self, graph: PageGraph) -> None:
        self._graph, self._size = graph, 1
        self._cells: dict[Scalar, int] = {}
        self._ready: dict[Scalar, None] = {}
        self._code: list[list[int]] = []
        self._operations = {"a": _COPY}  # by their JavaScript
        self._layers: dict[int, list[Any]] = {}  # by their first cell

    def inputs(self, dtypes: Sequence[Any]) -> list[Scalar]:
        """Return scalars in neighbouring cells, which the page fills."""
        scalars = [self._graph.input(None, dtype) for dtype in dtypes]
        for scalar in scalars:
            self.cell(scalar)
        return scalars

    def cell(self, scalar: Scalar) -> int:
        if scalar.operation in (SAME, LOOP_RESULT):
            return self.cell(scalar.inputs[0])
        if scalar.operation is OUTPUT:
            return self.cell(scalar.inputs[0]) + scalar.detail
        if scalar not in self._cells:
            is_layer = scalar.operation is LAYER
            self._cells[scalar] = self._new(
                len(self._graph.matrices[scalar.detail]) if is_layer else 1
            )
        return self._cells[scalar]

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """What is written within it may be skipped, and so cannot be relied on after it."""
        outside = len(self._ready)
        yield
        while len(self._ready) > outside:
            self._ready.popitem()

    def compute(self, wanted: Iterable[Scalar]) -> tuple[int, int]:
        """Write the instructions that these still need, and return where they begin and end."""
        start, waiting = len(self._code), [(each, False) for each in wanted][::-1]
        while waiting:  # a chain can be too long for recursion
            scalar, has_inputs = waiting.pop()
            if scalar in self._ready or scalar.operation in (CONSTANT, INPUT, CARRY):
                continue
            if has_inputs:
                self._write(scalar)
            else:
                waiting += [(scalar, True), *((each, False) for each in _needs(scalar)[::-1])]
        return start, len(self._code)

    def javascript(self) -> str:
        cases = (f"      case {n}: cells[to] = {js}; break;" for js, n in self._operations.items())
        return _RUN.substitute(cases="\n".join(cases))

    def program(self) -> dict[str, Any]:
        """Return all but the templates. A column holds differences, which compress far better."""
        constants = {cell: s.detail for s, cell in self._cells.items() if s.operation is CONSTANT}
        operation, *cells = np.array(self._code, np.int32).reshape(-1, 5).T
        return {
            "size": self._size,
            "constants": [list(constants), _as_text(np.array(list(constants.values()), float))],
            "operations": operation.tolist(),
            "columns": [np.diff(column, prepend=0).tolist() for column in cells],
            "layers": list(self._layers.items()),
            "matrices": list(map(_as_text, self._graph.matrices)),
        }

    def _new(self, count: int = 1) -> int:
        self._size += count
        return self._size - count

    def _add(self, operation: int, to: int, *read: int) -> list[int]:
        self._code.append([operation, to, *read, 0, 0, 0][:5])
        return self._code[-1]

    def _write(self, scalar: Scalar) -> None:
        if scalar.operation is BRANCH_RESULT:
            return self._branch(scalar.detail)
        if scalar.operation is LOOP_RESULT:
            return self._loop(scalar.detail)
        if scalar.operation is LAYER:
            self._layers[self.cell(scalar)] = [scalar.detail, list(map(self.cell, scalar.inputs))]
            self._add(_LAYER, self.cell(scalar))
        elif scalar.operation not in (SAME, OUTPUT):
            read = list(map(self.cell, scalar.inputs))
            operation = self._operations.setdefault(
                javascript_of(scalar), _COPY + len(self._operations)
            )
            self._add(operation, self.cell(scalar), *read)
        self._ready[scalar] = None
        return None

    def _branch(self, results: list[Scalar]) -> None:
        def side(place: int) -> None:
            with self.scope():
                self.compute(result.inputs[place] for result in results)
                for result in results:
                    self._add(_COPY, self.cell(result), self.cell(result.inputs[place]))

        to_the_false_side = self._add(_JUMP_UNLESS, 0, self.cell(results[0].inputs[0]))
        side(2)
        to_the_end = self._add(_JUMP, 0)
        to_the_false_side[1] = len(self._code)
        side(1)
        to_the_end[1] = len(self._code)
        self._ready.update(dict.fromkeys(results))

    def _loop(self, results: list[Scalar]) -> None:
        """The first carry says whether the loop goes on."""
        carries = [result.inputs[0] for result in results]
        for carry in carries:
            self._add(_COPY, self.cell(carry), self.cell(carry.inputs[0]))
        top = len(self._code)
        to_the_end = self._add(_JUMP_UNLESS, 0, self.cell(carries[0]))
        with self.scope():
            self.compute(carry.inputs[1] for carry in carries)
        # By way of other cells, since one carry may become another.
        spare = self._new(len(carries))
        for place, carry in enumerate(carries):
            self._add(_COPY, spare + place, self.cell(carry.inputs[1]))
        for place, carry in enumerate(carries):
            self._add(_COPY, self.cell(carry), spare + place)
        self._add(_JUMP, top)
        to_the_end[1] = len(self._code)
        self._ready.update(dict.fromkeys(results))


def _needs(scalar: Scalar) -> Sequence[Scalar]:
    """Return a scalar's inputs or, for a branch or a loop, all that it reads from outside."""
    if scalar.operation not in (BRANCH_RESULT, LOOP_RESULT):
        return scalar.inputs
    seen = dict.fromkeys(each for result in scalar.detail for each in result.inputs)
    inside = [each for each in seen if each.depth > scalar.depth]
    groups: set[int] = set()
    while inside:
        now = inside.pop()
        linked = list(now.inputs)
        # All results of a branch or a loop within are written together.
        if now.operation in (BRANCH_RESULT, LOOP_RESULT) and id(now.detail) not in groups:
            groups.add(id(now.detail))
            linked += now.detail
        new = dict.fromkeys(each for each in linked if each not in seen)
        seen |= new
        inside += [each for each in new if each.depth > scalar.depth]
    return [each for each in seen if each.depth <= scalar.depth]


def _as_text(numbers: np.ndarray) -> str:
    return base64.b64encode(numbers.tobytes()).decode()
