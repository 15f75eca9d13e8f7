"""A function of one match, traced into the plain scalar arithmetic that a GPU kernel can hold."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.extend.core import ClosedJaxpr, JaxprEqn, Literal

from rktbtl_jax.errors import InputError
from rktbtl_jax.speed.fusion import MEANINGS

_Flat = Callable[..., Sequence[Array]]


def _floor(x: Array) -> Array:
    nearest = jnp.round(x)
    return jnp.where(nearest > x, nearest - 1, nearest)


def _convert(x: Array, new_dtype: Any, **_: Any) -> list[Array]:
    if new_dtype == jnp.bool_:
        return [jnp.not_equal(x, 0)]
    return [lax.convert_element_type(x, new_dtype)]


def _select(which: Array, *cases: Array) -> list[Array]:
    chosen = lax.select_n(which, *cases)
    if chosen.dtype != jnp.int32:
        return [chosen]
    # A choice of a constant comes out marked as unsigned, which would turn -1 into 4 billion.
    return [lax.bitcast_convert_type(lax.bitcast_convert_type(chosen, jnp.float32), jnp.int32)]


# Operations that Mosaic GPU lacks, or gets wrong, in some release that we support.
_STAND_INS: dict[Any, _Flat] = {
    lax.convert_element_type_p: _convert,
    lax.select_n_p: _select,
    lax.sqrt_p: lambda x, **_: [1 / lax.rsqrt(x)],
    lax.floor_p: lambda x: [_floor(x)],
    lax.ceil_p: lambda x: [-_floor(-x)],
    **MEANINGS,
}
_CALLS = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr"}


def as_arithmetic(function: _Flat, types: Sequence[Any]) -> _Flat:
    """`function` of scalars of these types, with its calls inlined and its dead code dropped."""
    scalars = [jax.ShapeDtypeStruct((), dtype) for dtype in types]
    nested = jax.make_jaxpr(function)(*scalars)
    flat = jax.make_jaxpr(lambda *values: _evaluate(nested, nested.eqns, values))(*scalars)
    live = _live_equations(flat)
    kinds: list[Any] = [v.aval for each in live for v in (*each.invars, *each.outvars)]
    if any(kind.shape or jnp.issubdtype(kind.dtype, jax.dtypes.prng_key) for kind in kinds):
        raise InputError(
            "the fused path takes only pilots that do arithmetic on single numbers: "
            "no networks, arrays or random keys"
        )
    return lambda *values: _evaluate(flat, live, values)


def _live_equations(program: ClosedJaxpr) -> list[JaxprEqn]:
    needed, live = {id(value) for value in program.jaxpr.outvars}, []
    for equation in reversed(program.eqns):
        if any(id(value) in needed for value in equation.outvars):
            needed.update(map(id, equation.invars))
            live.append(equation)
    return live[::-1]


def _evaluate(
    program: ClosedJaxpr, equations: Sequence[JaxprEqn], arguments: Sequence[Array]
) -> list[Array]:
    names = (*program.jaxpr.constvars, *program.jaxpr.invars)
    known = dict(zip(names, (*program.consts, *arguments), strict=True))

    def read(value: Any) -> Any:
        return value.val if isinstance(value, Literal) else known[value]

    for equation in equations:
        primitive, inputs = equation.primitive, [read(value) for value in equation.invars]
        if primitive.name in _CALLS:
            callee = equation.params[_CALLS[primitive.name]]
            outputs = _evaluate(callee, callee.eqns, inputs)
        elif primitive in _STAND_INS:
            outputs = list(_STAND_INS[primitive](*inputs, **equation.params))
        else:
            output = primitive.bind(*inputs, **equation.params)
            outputs = output if primitive.multiple_results else [output]
        known.update(zip(equation.outvars, outputs, strict=True))
    return [read(value) for value in program.jaxpr.outvars]
