"""Each elementwise operation of a page's machine, as JavaScript on the numbers a, b and c.

A cell is a double, which holds any float32, int32, uint32 or bool exactly.
"""

from rktbtl_jax.speed.kernels.graph import BOOL, FLOAT, INT, UINT, Scalar, UnsupportedError

_IN_MATH = (
    *("sqrt", "cbrt", "exp", "expm1", "log", "log1p", "floor", "ceil"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
    *("asinh", "acosh", "atanh"),
)
# These results need no rounding.
_EXACT = {
    "select_n": "a ? c : b",
    "max": "Math.max(a, b)",
    "min": "Math.min(a, b)",
    **{name: f"+(a {sign} b)" for name, sign in {"eq": "===", "ne": "!==", "lt": "<"}.items()},
    **{name: f"+(a {sign} b)" for name, sign in {"le": "<=", "gt": ">", "ge": ">="}.items()},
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
    "shift_right_logical": "b >>> 0 < 32 ? a >>> b : 0",
    "shift_right_arithmetic": "a >> Math.min(b >>> 0, 31)",
    "clz": "Math.clz32(a)",
    "population_count": "countBits(a)",
}
_ROUNDED = {
    FLOAT: "Math.fround({})",
    INT: "({}) | 0",
    UINT: "({}) >>> 0",
    BOOL: "({}) & 1",
}
_SATURATED = {
    INT: "Math.min(Math.max(a, -(2 ** 31)), 2 ** 31 - 1)",
    UINT: "Math.min(Math.max(a, 0), 2 ** 32 - 1)",
}
_ROUNDINGS = "Math.sign(a) * Math.round(Math.abs(a))", "roundToEven(a)"  # by `lax.RoundingMethod`


def javascript_of(scalar: Scalar) -> str:
    name, given, made = scalar.operation.name, scalar.inputs[-1].dtype, scalar.dtype
    if name in _EXACT:
        return _EXACT[name]
    if name == "round":
        return _ROUNDINGS[dict(scalar.detail)["rounding_method"]]
    if name == "convert_element_type":
        if made == BOOL:
            return "+(a !== 0)"
        return _ROUNDED[made].format(_SATURATED[made] if given == FLOAT else "a")
    if name == "bitcast_convert_type":
        bits = "bitsOf(a)" if given == FLOAT else "a"
        return f"floatOf({bits})" if made == FLOAT else _ROUNDED[made].format(bits)
    if name not in (table := _OF_FLOATS if made == FLOAT else _OF_INTEGERS):
        raise UnsupportedError(f"it uses JAX's {name}")
    return _ROUNDED[made].format(table[name])
