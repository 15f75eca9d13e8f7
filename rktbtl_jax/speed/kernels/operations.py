"""The elementwise operations that a kernel can do, and how each is written in it."""

from collections.abc import Callable
from typing import Any

from jax import lax

# Pallas's Mosaic GPU back end has these in every release that we support.
IN_PALLAS: dict[Any, Callable[..., Any]] = {
    getattr(lax, f"{name}_p"): getattr(lax, name)
    for name in (
        *("add", "sub", "mul", "div", "rem", "neg", "abs", "max", "min", "select_n", "round"),
        *("eq", "ne", "lt", "le", "gt", "ge"),
        *("shift_left", "shift_right_logical", "shift_right_arithmetic", "clz"),
        *("exp", "exp2", "log", "rsqrt", "sin", "cos", "tanh", "atan2", "erf"),
    )
} | {
    lax.and_p: lax.bitwise_and,
    lax.or_p: lax.bitwise_or,
    lax.xor_p: lax.bitwise_xor,
    lax.not_p: lax.bitwise_not,
    lax.convert_element_type_p: lax.convert_element_type,
    lax.bitcast_convert_type_p: lax.bitcast_convert_type,
}
# It lacks these, so they are taken from MLIR's `math` dialect, where they have these names.
IN_MLIR: dict[Any, str] = {
    getattr(lax, f"{name}_p"): name
    for name in (
        *("sqrt", "cbrt", "floor", "ceil", "log1p", "expm1", "erfc"),
        *("tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"),
    )
} | {lax.pow_p: "powf", lax.population_count_p: "ctpop"}

ELEMENTWISE = frozenset({*IN_PALLAS, *IN_MLIR})
