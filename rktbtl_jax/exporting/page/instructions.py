"""Each elementwise operation of a page's machine, as JavaScript on the numbers a, b and c.

A cell is a double, which holds a float32, a bool, or an integer of up to 32 bits exactly.
"""

import numpy as np

from rktbtl_jax.speed.kernels.graph import BOOL, FLOAT, Scalar, UnsupportedError

_IN_MATH = (
    *("sqrt", "cbrt", "exp", "expm1", "log", "log1p", "floor", "ceil"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
    *("asinh", "acosh", "atanh"),
)
_COMPARISONS = {"eq": "===", "ne": "!==", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
# These results need no rounding.
_EXACT = {
    "select_n": "a ? c : b",
    "max": "Math.max(a, b)",
    "min": "Math.min(a, b)",
    **{name: f"+(a {sign} b)" for name, sign in _COMPARISONS.items()},
}
_OF_ANY = {"add": "a + b", "sub": "a - b", "neg": "-a", "abs": "Math.abs(a)"}
_OF_FLOATS = {
    **_OF_ANY,
    **{name: f"Math.{name}(a)" for name in _IN_MATH},
    "mul": "a * b",
    "div": "a / b",
    "rsqrt": "1 / Math.sqrt(a)",
    "exp2": "2 ** a",
    "pow": "a === 1 ? 1 : a ** b",
    "atan2": "Math.atan2(a, b)",
}
_OF_INTEGERS = {
    **_OF_ANY,
    "mul": "Math.imul(a, b)",
    "div": "b ? a / b : -1",
    "rem": "b ? a % b : a",
    "and": "a & b",
    "or": "a | b",
    "xor": "a ^ b",
    "not": "~a",
    "shift_left": "b >>> 0 < 32 ? a << b : 0",
    "shift_right_logical": "b >>> 0 < 32 ? ({unsigned}) >>> b : 0",
    "shift_right_arithmetic": "a >> Math.min(b >>> 0, 31)",
    "clz": "Math.clz32({unsigned}) - {spare}",
    "population_count": "countBits({unsigned})",
}
_ROUNDINGS = "Math.sign(a) * Math.round(Math.abs(a))", "roundToEven(a)"  # by `lax.RoundingMethod`


def javascript_of(scalar: Scalar) -> str:
    name, given, made = scalar.operation.name, scalar.inputs[-1].dtype, scalar.dtype
    if name in _EXACT:
        return _EXACT[name]
    if name == "round":
        return _ROUNDINGS[dict(scalar.detail)["rounding_method"]]
    if name == "convert_element_type":
        return _converted(given, made)
    if name == "bitcast_convert_type" and given.itemsize == made.itemsize:
        bits = "bitsOf(a)" if given == FLOAT else "a"
        return f"floatOf({bits})" if made == FLOAT else _as(made, bits)
    if name not in (table := _OF_FLOATS if made == FLOAT else _OF_INTEGERS):
        raise UnsupportedError(f"it uses JAX's {name}")
    width = 8 * made.itemsize
    return _as(
        made, table[name].format(unsigned=_as(np.dtype(f"uint{width}"), "a"), spare=32 - width)
    )


def _converted(given: np.dtype, made: np.dtype) -> str:
    if made == BOOL:
        return "+(a !== 0)"
    if given == FLOAT:  # XLA stops at the ends of the range
        return _as(made, f"Math.min(Math.max(a, {np.iinfo(made).min}), {np.iinfo(made).max})")
    return _as(made, "a")


def _as(dtype: np.dtype, expression: str) -> str:
    """Return an expression that is rounded or wrapped around, as this dtype does it."""
    if dtype == FLOAT:
        return f"Math.fround({expression})"
    if dtype == BOOL:
        return f"({expression}) & 1"
    spare = 32 - 8 * dtype.itemsize
    return f"({expression}) << {spare} {'>>' if dtype.kind == 'i' else '>>>'} {spare}"
