"""Writing a graph of scalars out as JAX operations, inside the trace of a kernel."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from jax import lax

from rktbtl_jax.speed.kernels.graph import (
    BRANCH_RESULT,
    CONSTANT,
    INPUT,
    LOOP_RESULT,
    SAME,
    STORE,
    Scalar,
)
from rktbtl_jax.speed.kernels.scheduling import schedule

_CONTROL = BRANCH_RESULT, LOOP_RESULT


def reachable(roots: Iterable[Scalar], deeper_than: int = -1) -> dict[Scalar, None]:
    """Return `roots` and all that they need, in the order found, not looking past this depth."""
    found: dict[Scalar, None] = {}
    waiting = list(roots)[::-1]
    while waiting:
        if (scalar := waiting.pop()) not in found:
            found[scalar] = None
            if scalar.depth > deeper_than:
                waiting += scalar.inputs[::-1]
    return found


class Emitter:
    """Traces the scalars that are `live`.

    `apply(scalar, *values)` does an operation, and `load(zero, place)` reads an input. `zero` is a
    traced 0 to add to the address. It is new in each pass of a loop, or else LLVM would do all the
    work on inputs before the loop, and have far more to keep than there are registers.
    """

    def __init__(
        self,
        live: dict[Scalar, None],
        apply: Callable[..., Any],
        load: Callable[[Any, Any], Any],
        zero: Any,
    ) -> None:
        self._apply, self._load, self._zero = apply, load, zero
        self._values: dict[Scalar, Any] = {}
        self._loaded: dict[Scalar, Any] = {}
        self._siblings: dict[int, list[Scalar]] = {}  # the live results of each branch and loop
        for scalar in live:
            if scalar.operation in _CONTROL:
                self._siblings.setdefault(id(scalar.detail), []).append(scalar)
        self._live = live

    def emit(self, wanted: Sequence[Scalar]) -> list[Any]:
        for scalar in schedule(self._steps(wanted), self._needs):
            if scalar.operation is BRANCH_RESULT:
                self._branch(self._siblings[id(scalar.detail)])
            elif scalar.operation is LOOP_RESULT:
                self._loop(scalar.detail)
            elif scalar.operation is STORE:
                scalar.detail(list(map(self._value, scalar.inputs)))
                self._values[scalar] = None
            else:
                self._values[scalar] = self._apply(scalar, *map(self._value, scalar.inputs))
        return list(map(self._value, wanted))

    def _value(self, scalar: Scalar) -> Any:
        if (scalar := _itself(scalar)).operation is CONSTANT:
            return scalar.detail
        if scalar.operation is not INPUT:
            return self._values[scalar]
        if scalar not in self._loaded:
            self._loaded[scalar] = self._load(self._zero, scalar.detail)
        return self._loaded[scalar]

    def _steps(self, scalars: Iterable[Scalar]) -> list[Scalar]:
        """Return the scalars still to be worked out.

        A branch or a loop stands for all its results.
        """
        return [
            self._siblings[id(each.detail)][0] if each.operation in _CONTROL else each
            for each in map(_itself, scalars)
            if each.inputs and each not in self._values
        ]

    def _needs(self, scalar: Scalar) -> list[Scalar]:
        if scalar.operation not in _CONTROL:
            return self._steps(scalar.inputs)
        inside = (each for result in self._siblings[id(scalar.detail)] for each in result.inputs)
        return self._steps(e for e in reachable(inside, scalar.depth) if e.depth <= scalar.depth)

    def _branch(self, results: list[Scalar]) -> None:
        conditions, falses, trues = zip(*(result.inputs for result in results), strict=True)
        chosen = lax.cond(
            self._value(conditions[0]), lambda: self._inside(trues), lambda: self._inside(falses)
        )
        self._values.update(zip(results, chosen, strict=True))

    def _loop(self, results: list[Scalar]) -> None:
        """Emit a loop.

        The first result is that of the loop's condition.
        """
        results = [result for result in results if result.inputs[0] in self._live]
        carries = [result.inputs[0] for result in results]
        firsts, nexts, _ = zip(*(carry.inputs for carry in carries), strict=True)

        def one_pass(now: tuple[Any, list[Any]]) -> tuple[Any, list[Any]]:
            self._zero, self._loaded = now[0], {}
            return now[0] * now[0], self._inside(nexts, zip(carries, now[1], strict=True))

        start = self._zero, list(map(self._value, firsts))
        self._zero, finals = lax.while_loop(lambda now: now[1][0], one_pass, start)
        self._loaded = {}
        self._values.update(zip(results, finals, strict=True))

    def _inside(self, wanted: Sequence[Scalar], given: Iterable[Any] = ()) -> list[Any]:
        """Return the values of a branch or a loop's body, which must not be used outside it."""
        count, zero, loaded = len(self._values), self._zero, dict(self._loaded)
        self._values.update(given)
        results = self.emit(wanted)
        while len(self._values) > count:
            self._values.popitem()
        self._zero, self._loaded = zero, loaded
        return results


def _itself(scalar: Scalar) -> Scalar:
    while scalar.operation is SAME:
        (scalar,) = scalar.inputs
    return scalar
