"""Writing a graph of scalars out as JAX operations, inside the trace of a kernel."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from jax import lax

from rktbtl_jax.speed.kernels.graph import (
    BRANCH_RESULT,
    CARRY,
    CONSTANT,
    INPUT,
    LOOP_RESULT,
    SAME,
    Scalar,
)


def reachable(roots: Iterable[Scalar], deeper_than: int = -1) -> dict[Scalar, None]:
    """`roots` and all that they need, in the order found, not looking past this depth."""
    found: dict[Scalar, None] = {}
    waiting = list(roots)[::-1]
    while waiting:
        if (scalar := waiting.pop()) not in found:
            found[scalar] = None
            if scalar.depth > deeper_than:
                waiting += scalar.inputs[::-1]
    return found


class Emitter:
    """Gives the traced value of a scalar, emitting only what it needs, just before it is needed.

    `live` holds all that any result needs. `load(place)` reads an input, and
    `apply(scalar, *values)` does a scalar's operation.
    """

    def __init__(
        self, live: dict[Scalar, None], load: Callable[[Any], Any], apply: Callable[..., Any]
    ) -> None:
        self._live, self._load, self._apply = live, load, apply
        self._values: dict[Scalar, Any] = {}

    def value(self, wanted: Scalar) -> Any:
        # Not recursive, since a chain of operations can be thousands long.
        waiting, values = [wanted], self._values
        while waiting:
            if (scalar := waiting[-1]) in values:
                waiting.pop()
            elif missing := [each for each in self._needs(scalar) if each not in values]:
                waiting += missing[::-1]
            else:
                self._emit(waiting.pop())
        return values[wanted]

    def _needs(self, scalar: Scalar) -> Sequence[Scalar]:
        if scalar.operation not in (BRANCH_RESULT, LOOP_RESULT):
            return scalar.inputs
        inside = (each for result in self._live_results(scalar) for each in result.inputs)
        # An input is read again where it is used, which saves holding it in a register.
        return [e for e in reachable(inside, scalar.depth) if e.depth <= scalar.depth and e.inputs]

    def _live_results(self, scalar: Scalar) -> list[Scalar]:
        return [result for result in scalar.detail if result in self._live]

    def _emit(self, scalar: Scalar) -> None:
        operation, values = scalar.operation, self._values
        if operation is CONSTANT:
            values[scalar] = scalar.detail
        elif operation is INPUT:
            values[scalar] = self._load(scalar.detail)
        elif operation is SAME:
            values[scalar] = values[scalar.inputs[0]]
        elif operation is BRANCH_RESULT:
            self._emit_branch(self._live_results(scalar))
        elif operation is LOOP_RESULT:
            self._emit_loop(self._live_results(scalar))
        else:
            values[scalar] = self._apply(scalar, *(values[each] for each in scalar.inputs))

    def _emit_branch(self, results: list[Scalar]) -> None:
        conditions, falses, trues = zip(*(result.inputs for result in results), strict=True)
        chosen = lax.cond(
            self.value(conditions[0]), lambda: self._inside(trues), lambda: self._inside(falses)
        )
        self._values.update(zip(results, chosen, strict=True))

    def _emit_loop(self, results: list[Scalar]) -> None:
        condition = results[0].inputs[0].inputs[2]
        carries = [c for c in dict.fromkeys([condition, *(r.inputs[0] for r in results[0].detail)]) if c in self._live and c.operation is CARRY]
        firsts, nexts, _ = zip(*(carry.inputs for carry in carries), strict=True)
        finals = lax.while_loop(
            lambda now: now[0],
            lambda now: self._inside(nexts, zip(carries, now, strict=True)),
            list(map(self.value, firsts)),
        )
        by_carry = dict(zip(carries, finals, strict=True))
        self._values.update((result, by_carry[result.inputs[0]]) for result in results)

    def _inside(self, wanted: Sequence[Scalar], given: Iterable[Any] = ()) -> list[Any]:
        """The values of a branch or a loop's body, which must not be used outside it."""
        outside = len(self._values)
        self._values.update(given)
        results = list(map(self.value, wanted))
        while len(self._values) > outside:
            self._values.popitem()
        return results
