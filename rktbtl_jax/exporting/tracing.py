"""A user's own network in ONNX's operators, from the program that JAX traces of it."""

import itertools
import string
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal
from onnx import helper

from rktbtl_jax.exporting.graph import Graph, Tensor
from rktbtl_jax.util.errors import InputError

# The batch for tracing. It is a prime, so a size that it divides is one that grows with the batch.
ROWS = 100_003

_SAME = {
    **{name: name.title() for name in ("add", "sub", "mul", "div", "neg", "max", "min", "pow")},
    **{name: name.title() for name in ("exp", "log", "tanh", "erf", "sqrt", "abs", "sign")},
    **{name: name.title() for name in ("sin", "cos", "floor", "and", "or", "not")},
    "logistic": "Sigmoid",
    "stop_gradient": "Identity",
    "copy": "Identity",
    "eq": "Equal",
    "gt": "Greater",
    "lt": "Less",
    "ge": "GreaterOrEqual",
    "le": "LessOrEqual",
}
_RESHAPES = "reshape", "squeeze"
_CALLS = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr", "custom_vjp_call": "call_jaxpr"}


def traced(
    graph: Graph, function: Callable[..., Any], inputs: Sequence[Tensor], blanks: Sequence[Any]
) -> list[Tensor]:
    """Add a function of some batches to the graph. `blanks` each give the type of one row."""
    batches = [jax.ShapeDtypeStruct((ROWS, *blank.shape), blank.dtype) for blank in blanks]
    rows = graph("Shape", inputs[0], end=1)
    return _Translator(graph, rows).run(jax.make_jaxpr(function)(*batches), inputs)


class _Translator:
    """A method that is named for one of JAX's primitives takes its equation and its inputs."""

    def __init__(self, graph: Graph, rows: Tensor) -> None:
        self._graph, self._rows = graph, rows

    def run(self, program: Any, inputs: Sequence[Tensor]) -> list[Tensor]:
        names = [*program.jaxpr.constvars, *program.jaxpr.invars]
        known = dict(zip(names, [*map(self._constant, program.consts), *inputs], strict=True))

        def read(each: Any) -> Tensor:
            return self._constant(each.val) if isinstance(each, Literal) else known[each]

        for equation in program.jaxpr.eqns:
            results = self._apply(equation, list(map(read, equation.invars)))
            known.update(zip(equation.outvars, results, strict=True))
        return list(map(read, program.jaxpr.outvars))

    def _apply(self, equation: Any, inputs: list[Tensor]) -> list[Tensor]:
        name = equation.primitive.name
        if name in _CALLS:
            return self.run(equation.params[_CALLS[name]], inputs)
        if name in _SAME:
            return [self._graph(_SAME[name], *inputs)]
        if name in _RESHAPES:
            return [self._graph("Reshape", inputs[0], self._shape(_result(equation).shape))]
        if not hasattr(self, name):
            raise InputError(f"this network uses the operation {name}, which export lacks")
        result = getattr(self, name)(equation, *inputs)
        return result if equation.primitive.multiple_results else [result]

    def dot_general(self, equation: Any, left: Tensor, right: Tensor) -> Tensor:
        summed, batched = equation.params["dimension_numbers"]
        first, second = (each.aval.ndim for each in equation.invars)
        if (summed, batched[0], second) == (((first - 1,), (0,)), (), 2):
            return self._graph("MatMul", left, right)
        a, b = string.ascii_lowercase[:first], [*string.ascii_lowercase[first : first + second]]
        for own, other in (*zip(*summed, strict=True), *zip(*batched, strict=True)):
            b[other] = a[own]
        kept = [a[axis] for axis in batched[0]] + [c for c in [*a, *b] if (c in a) != (c in b)]
        return self._graph("Einsum", left, right, equation=f"{a},{''.join(b)}->{''.join(kept)}")

    def conv_general_dilated(self, equation: Any, x: Tensor, kernel: Tensor) -> Tensor:
        about = equation.params
        if max(about["lhs_dilation"]) > 1:
            raise InputError("this network has a transposed convolution, which export lacks")
        *orders, of_the_result = about["dimension_numbers"]
        given = (
            self._graph("Transpose", t, perm=o) for t, o in zip((x, kernel), orders, strict=True)
        )
        result = self._graph(
            "Conv",
            *given,
            strides=about["window_strides"],
            dilations=about["rhs_dilation"],
            group=about["feature_group_count"],
            pads=np.transpose(about["padding"]).ravel().tolist(),
        )
        return self._graph("Transpose", result, perm=np.argsort(of_the_result).tolist())

    def broadcast_in_dim(self, equation: Any, x: Tensor) -> Tensor:
        shape = _result(equation).shape
        places = equation.params["broadcast_dimensions"]
        own = dict(zip(places, equation.invars[0].aval.shape, strict=True))
        x = self._graph("Reshape", x, self._shape([own.get(i, 1) for i in range(len(shape))]))
        return self._graph("Expand", x, self._shape(shape))

    def transpose(self, equation: Any, x: Tensor) -> Tensor:
        return self._graph("Transpose", x, perm=equation.params["permutation"])

    def slice(self, equation: Any, x: Tensor) -> Tensor:
        starts, ends, steps = (
            equation.params[n] for n in ("start_indices", "limit_indices", "strides")
        )
        axes = range(len(starts))
        return self._graph("Slice", x, starts, self._shape(ends), axes, steps or [1] * len(axes))

    def split(self, equation: Any, x: Tensor) -> list[Tensor]:
        edges, axis = np.cumsum([0, *equation.params["sizes"]]), equation.params["axis"]
        return [self._graph("Slice", x, [a], [b], [axis]) for a, b in itertools.pairwise(edges)]

    def concatenate(self, equation: Any, *parts: Tensor) -> Tensor:
        return self._graph("Concat", *parts, axis=equation.params["dimension"])

    def convert_element_type(self, equation: Any, x: Tensor) -> Tensor:
        return self._cast(x, _result(equation).dtype)

    def select_n(self, equation: Any, which: Tensor, if_false: Tensor, if_true: Tensor) -> Tensor:
        return self._graph("Where", which, if_true, if_false)

    def reduce_sum(self, equation: Any, x: Tensor) -> Tensor:
        return self._graph("ReduceSum", x, equation.params["axes"], keepdims=0)

    def reduce_max(self, equation: Any, x: Tensor) -> Tensor:
        return self._graph("ReduceMax", x, axes=equation.params["axes"], keepdims=0)

    def integer_pow(self, equation: Any, x: Tensor) -> Tensor:
        return self._graph("Pow", x, float(equation.params["y"]))

    def square(self, _: Any, x: Tensor) -> Tensor:
        return self._graph("Mul", x, x)

    def rsqrt(self, _: Any, x: Tensor) -> Tensor:
        return self._graph("Reciprocal", self._graph("Sqrt", x))

    def log1p(self, _: Any, x: Tensor) -> Tensor:
        return self._graph("Log", self._graph("Add", x, 1.0))

    def expm1(self, _: Any, x: Tensor) -> Tensor:
        return self._graph("Sub", self._graph("Exp", x), 1.0)

    def ne(self, _: Any, a: Tensor, b: Tensor) -> Tensor:
        return self._graph("Not", self._graph("Equal", a, b))

    def _constant(self, value: Any) -> Tensor:
        value = np.asarray(value)
        return self._cast(value, jax.dtypes.canonicalize_dtype(value.dtype))

    def _cast(self, x: Any, dtype: Any) -> Tensor:
        return self._graph("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def _shape(self, sizes: Sequence[int]) -> Tensor:
        def size(count: int) -> Any:
            return [count] if count % ROWS else self._graph("Mul", self._rows, count // ROWS)

        return self._graph("Concat", np.zeros(0, int), *map(size, sizes), axis=0)


def _result(equation: Any) -> Any:
    return equation.outvars[0].aval
