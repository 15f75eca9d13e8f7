"""What each arithmetic instruction of PTX means, after NVIDIA's "Parallel Thread Execution ISA".

An approximate instruction is taken as exact. Each function has an array for each operand, with an
element for each thread.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

TYPES: dict[str, Any] = {
    "pred": np.dtype(bool),
    **{f"f{bits}": np.dtype(f"f{bits // 8}") for bits in (32, 64)},
    **{
        f"{letter}{bits}": np.dtype(f"{kind}{bits // 8}")
        for letter, kind in zip("bus", "uui", strict=True)
        for bits in (8, 16, 32, 64)
    },
}
_BOOL, _U32 = TYPES["pred"], TYPES["u32"]
_ROUNDINGS = {"rni": np.rint, "rzi": np.trunc, "rmi": np.floor, "rpi": np.ceil}
_ORDERS: dict[str, Callable[..., Any]] = {
    "eq": np.equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "ne": lambda a, b: (a < b) | (a > b),
}
# These take operands of the instruction's type, and give a result of it.
_PLAIN: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("mov", "cvta"), lambda a: a),
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "neg": np.negative,
    "abs": np.abs,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
    "min": np.fmin,
    "max": np.fmax,
    "rem": np.fmod,
    "sqrt": np.sqrt,
    "rcp": np.reciprocal,
    "ex2": np.exp2,
    "lg2": np.log2,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "rsqrt": lambda a: 1 / np.sqrt(a.astype(float)),
    "copysign": lambda a, b: np.copysign(b, a),
    "div": lambda a, b: a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b,
    "mad": lambda a, b, c: a * b + c,
    "brev": lambda a: sum((a >> bit & 1) << 31 - bit for bit in range(32)),
    "popc": np.bitwise_count,
    "clz": lambda a: 32 - np.frexp(a.astype(float))[1],
}


def meaning(name: str, options: Sequence[str]) -> tuple[Callable[..., Any], list[Any], Any]:
    """Return the function, the types of its operands, and that of its result."""
    kind = TYPES[options[-1]]
    if name == "setp":
        return functools.partial(_compare, *options[:2]), [kind, kind, _BOOL], _BOOL
    if name == "selp":
        return lambda a, b, which: np.where(which, a, b), [kind, kind, _BOOL], kind
    if name == "cvt":
        return functools.partial(_convert, options), [kind], TYPES[options[-2]]
    if name in ("shl", "shr"):
        return functools.partial(_shift, name), [kind, _U32], kind
    if name == "shf":
        return functools.partial(_funnel_shift, options), [kind] * 3, kind
    if name == "bfe":
        return _bit_field, [kind, _U32, _U32], kind
    if name == "fma":
        return functools.partial(_fused, options[0]), [kind] * 3, kind
    if name in ("mul", "mad") and options[0] in ("wide", "hi"):
        wide = np.dtype(f"{kind.kind}{2 * kind.itemsize}")
        dropped, result = (0, wide) if options[0] == "wide" else (8 * kind.itemsize, kind)
        return lambda a, b, c=0: (a.astype(wide) * b >> dropped) + c, [kind, kind, result], result
    if "NaN" in options:
        return {"min": np.minimum, "max": np.maximum}[name], [kind, kind], kind
    return _PLAIN[name], [kind] * 3, kind


def _compare(order: str, combination: str, a: Any, b: Any, other: Any = None) -> Any:
    has_nan = (a != a) | (b != b)
    if order in ("nan", "num"):
        holds = has_nan == (order == "nan")
    else:
        holds = _ORDERS[order[:2]](a, b) | (has_nan & order.endswith("u"))
    return holds if other is None else _PLAIN[combination](holds, other)


def _convert(options: Sequence[str], value: Any) -> Any:
    target = TYPES[options[-2]]
    if options[0] in _ROUNDINGS:
        value = _ROUNDINGS[options[0]](value)
    if "sat" in options:
        return np.nan_to_num(value).clip(0, 1)
    if value.dtype.kind == "f" and target.kind != "f":
        return np.nan_to_num(value.astype(float)).clip(np.iinfo(target).min, np.iinfo(target).max)
    return value


def _shift(name: str, value: Any, amount: Any) -> Any:
    """Like PTX, NumPy shifts all the bits out if the amount is too large."""
    amount = np.minimum(amount, 64).astype(value.dtype)
    return value << amount if name == "shl" else value >> amount


def _funnel_shift(options: Sequence[str], low: Any, high: Any, amount: Any) -> Any:
    amount = amount % 32 if options[1] == "wrap" else np.minimum(amount, 32)
    both = high.astype(np.uint64) << 32 | low
    return both << amount >> 32 if options[0] == "l" else both >> amount


def _bit_field(value: Any, first: Any, length: Any) -> Any:
    bits = 8 * value.itemsize
    at_the_top = _shift("shl", value, bits - np.minimum(first + length, bits))
    return _shift("shr", at_the_top, bits - np.minimum(length, bits - first))


def _fused(rounding: str, a: Any, b: Any, c: Any) -> Any:
    exact = a.astype(float) * b + c
    nearest = exact.astype(a.dtype)
    if rounding == "rn":
        return nearest
    goal = {"rm": -np.inf, "rp": np.inf, "rz": 0}[rounding]
    is_past = abs(nearest) > abs(exact) if rounding == "rz" else (exact - nearest) * goal > 0
    return np.where(is_past, np.nextafter(nearest, a.dtype.type(goal)), nearest)
