"""A program on single numbers, as a graph that simplifies itself while it is built."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from jax import lax

BOOL, INT, UINT, FLOAT = map(np.dtype, ("bool", "int32", "uint32", "float32"))
# A larger kernel takes many minutes to compile, and keeps little of itself in registers.
MAX_OPERATIONS = 120_000
TOO_LARGE = f"it takes over {MAX_OPERATIONS:,} operations for each match"

# The operations that are not JAX primitives.
CONSTANT, INPUT, STORE, SAME = "constant", "input", "store", "same"
BRANCH_RESULT, LOOP_RESULT, CARRY = "branch result", "loop result", "carry"

_COMPARISONS = {
    lax.eq_p: np.equal,
    lax.ne_p: np.not_equal,
    lax.lt_p: np.less,
    lax.le_p: np.less_equal,
    lax.gt_p: np.greater,
    lax.ge_p: np.greater_equal,
}
# Enough to work out indices and masks. The kernel's compiler folds the other constants.
_FOLDS: dict[Any, Callable[..., Any]] = {
    **_COMPARISONS,
    lax.add_p: np.add,
    lax.sub_p: np.subtract,
    lax.mul_p: np.multiply,
    lax.neg_p: np.negative,
    lax.max_p: np.maximum,
    lax.min_p: np.minimum,
    lax.and_p: np.bitwise_and,
    lax.or_p: np.bitwise_or,
    lax.xor_p: np.bitwise_xor,
    lax.not_p: np.invert,
}
_COMMUTATIVE = {lax.add_p, lax.mul_p, lax.max_p, lax.min_p, lax.and_p, lax.or_p, lax.eq_p, lax.ne_p}


class UnsupportedError(Exception):
    """Raised for a function that no kernel can hold. The message completes "because ..."."""


class Scalar:
    """One number: the result of `operation` on `inputs`, inside `depth` branches and loops."""

    __slots__ = "depth", "detail", "dtype", "inputs", "operation"

    def __init__(
        self, operation: Any, inputs: tuple["Scalar", ...], dtype: Any, detail: Any, depth: int
    ) -> None:
        self.operation, self.inputs, self.dtype = operation, inputs, dtype
        self.detail, self.depth = detail, depth

    @property
    def is_constant(self) -> bool:
        return self.operation is CONSTANT


class Graph:
    """Builds scalars. It folds constants, and gives the same scalar for the same operation.

    A scalar's `detail` is a constant's value, an input's place, a primitive's parameters, or the
    function that does a store. The results of one branch or loop have the list of them all.
    """

    dtypes: tuple[np.dtype, ...] = BOOL, INT, UINT, FLOAT

    def __init__(self) -> None:
        self._constants: dict[Any, Scalar] = {}
        self._known: dict[Any, Scalar] = {}
        self._depth = self._size = 0
        self.traced: dict[Any, Any] = {}  # the jaxprs of stand-ins, for `scalarise` to use again
        self.own_rules: dict[str, Callable[..., Any]] = {}  # in place of the usual ones, by name

    def constant(self, value: Any, dtype: Any) -> Scalar:
        value = np.asarray(value, self._checked(dtype))[()]
        key = value.dtype, value.tobytes()
        if key not in self._constants:
            self._constants[key] = Scalar(CONSTANT, (), value.dtype, value, 0)
        return self._constants[key]

    def input(self, place: Any, dtype: Any) -> Scalar:
        return Scalar(INPUT, (), self._checked(dtype), place, 0)

    def apply(
        self, primitive: Any, *inputs: Scalar, dtype: Any = None, params: tuple[Any, ...] = ()
    ) -> Scalar:
        """Return the result of an elementwise primitive. `params` are its parameters, as pairs."""
        if inputs[0].dtype == BOOL:  # inside a branch, its condition is known
            inputs = tuple(map(self._known.get, inputs, inputs))
        if dtype is None:
            dtype = BOOL if primitive in _COMPARISONS else inputs[-1].dtype
        if (simpler := self._simplified(primitive, inputs, dtype)) is not None:
            return simpler
        key: Any = primitive, frozenset(inputs) if primitive in _COMMUTATIVE else inputs, dtype
        if params:
            key += params
        if (found := self._known.get(key)) is None:
            self.reserve(1)
            found = Scalar(primitive, inputs, self._checked(dtype), params, self._depth)
            self._known[key] = found
        return found

    def where(self, condition: Scalar, if_true: Scalar, if_false: Scalar) -> Scalar:
        return self.apply(lax.select_n_p, condition, if_false, if_true)

    def equals(self, index: Scalar, value: int) -> Scalar:
        if (
            index.operation is lax.convert_element_type_p
            and index.inputs[0].dtype == BOOL
            and value == 1
        ):
            return index.inputs[0]
        return self.apply(lax.eq_p, index, self.constant(value, index.dtype))

    def fold(self, primitive: Any, values: Sequence[Scalar]) -> Scalar:
        return functools.reduce(functools.partial(self.apply, primitive), values)

    def reserve(self, operations: int) -> None:
        """Count these, so as to give up early. Up to half of what is built may prove unused."""
        self._size += operations
        if self._size > 2 * MAX_OPERATIONS:
            raise UnsupportedError(TOO_LARGE)

    def branch(
        self,
        condition: Scalar,
        if_true: Callable[[], list[Scalar]],
        if_false: Callable[[], list[Scalar]],
    ) -> list[Scalar]:
        """Return the results of one of two functions, of which a thread runs only that one."""
        if (condition := self._known.get(condition, condition)).is_constant:
            return if_true() if condition.detail else if_false()
        with self._nested():
            self._known[condition] = self.constant(False, BOOL)
            falses = if_false()
        with self._nested():
            self._known[condition] = self.constant(True, BOOL)
            trues = if_true()
        results: list[Scalar] = []
        made: dict[tuple[Scalar, Scalar], Scalar] = {}
        for pair in dict.fromkeys(zip(falses, trues, strict=True)):
            if pair[0] is not pair[1]:
                inputs = condition, *pair
                made[pair] = Scalar(BRANCH_RESULT, inputs, pair[0].dtype, results, self._depth)
        results += made.values()
        return [made.get(pair, pair[0]) for pair in zip(falses, trues, strict=True)]

    def loop(
        self,
        goes_on: Callable[[list[Scalar]], Scalar],
        step: Callable[[list[Scalar]], list[Scalar]],
        start: list[Scalar],
    ) -> list[Scalar]:
        """`lax.while_loop`. A carry's inputs are its first value, its next, and the condition."""
        firsts, results = [goes_on(start), *start], list[Scalar]()
        with self._nested():
            carries = [Scalar(CARRY, (), first.dtype, None, self._depth) for first in firsts]
            after = step(carries[1:])
            nexts = [goes_on(after), *after]
        finals = []
        for carry, first, following in zip(carries, firsts, nexts, strict=True):
            if following is carry and carry is not carries[0]:
                carry.operation, carry.inputs = SAME, (first,)
                finals.append(first)
            else:
                carry.inputs = first, following, carries[0]
                results.append(Scalar(LOOP_RESULT, (carry,), carry.dtype, results, self._depth))
                finals.append(results[-1])
        return finals[1:]

    def _checked(self, dtype: Any) -> Any:
        if dtype not in self.dtypes:
            *others, last = map(str, self.dtypes)
            raise UnsupportedError(f"it uses {dtype}, and not only {', '.join(others)} and {last}")
        return np.dtype(dtype)

    @contextlib.contextmanager
    def _nested(self) -> Iterator[None]:
        """What is worked out inside a branch or a loop is not known after it."""
        outside, self._depth = len(self._known), self._depth + 1
        yield
        self._depth -= 1
        while len(self._known) > outside:
            self._known.popitem()

    def _simplified(self, primitive: Any, inputs: Sequence[Scalar], dtype: Any) -> Scalar | None:
        first, last = inputs[0], inputs[-1]
        if primitive is lax.select_n_p:
            if first.is_constant:
                return inputs[1 + int(first.detail)]
            return last if last is inputs[1] else None
        if primitive is lax.convert_element_type_p:
            if first.dtype == dtype:
                return first
            # NumPy and XLA differ on floats that are out of an integer's range.
            if first.is_constant and first.dtype != FLOAT:
                return self.constant(first.detail.astype(dtype), dtype)
        if primitive not in _FOLDS or not (first.is_constant or last.is_constant):
            return None
        if first.is_constant and last.is_constant:
            with np.errstate(all="ignore"):
                return self.constant(_FOLDS[primitive](*(each.detail for each in inputs)), dtype)
        known, other = (first, last) if first.is_constant else (last, first)
        if dtype == BOOL and primitive in (lax.and_p, lax.or_p):
            return other if known.detail == (primitive is lax.and_p) else known
        is_neutral = known.detail == (primitive is lax.mul_p)
        return other if is_neutral and primitive in (lax.add_p, lax.mul_p) else None
