"""Primitives that a kernel lacks, written with those that it has."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.special import ndtri

from rktbtl_jax.speed.fusion import MEANINGS

# Threefry-2x32 with 20 rounds, from Salmon and others, "Parallel Random Numbers" (2011).
_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)
_KEY_PARITY = 0x1BD11BDA
_FRACTION = (1 << 23) - 1  # the bits of a float32 below its exponent


def _threefry(first_key: Array, second_key: Array, x: Array, y: Array) -> tuple[Array, Array]:
    keys = first_key, second_key, first_key ^ second_key ^ jnp.uint32(_KEY_PARITY)
    x, y = x + keys[0], y + keys[1]
    for group in range(1, 6):
        for bits in _ROTATIONS[(group - 1) % 2]:
            x += y
            y = x ^ (y << bits | y >> 32 - bits)
        x, y = x + keys[group % 3], y + keys[(group + 1) % 3] + group
    return x, y


def _counters(shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Return the high and the low words of each element's number."""
    low = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)
    return jnp.zeros_like(low), low


def _integer_pow(x: Array, y: int) -> Array:
    if y < 0:
        return 1 / _integer_pow(x, -y)
    if y < 2:
        return x if y else jnp.ones_like(x)
    squared = _integer_pow(x * x, y // 2)
    return squared * x if y % 2 else squared


def float_remainder(dividend: Array, divisor: Array) -> Array:
    """C's `fmod`, by long division. Every subtraction in it is exact."""
    size = abs(divisor)
    is_defined = jnp.isfinite(dividend) & (size >= jnp.finfo(size.dtype).tiny)

    def reduced(rest: Array) -> Array:
        multiple = (rest.view(jnp.int32) & ~_FRACTION | size.view(jnp.int32) & _FRACTION).view(
            size.dtype
        )
        less = rest - jnp.where(multiple > rest, multiple / 2, multiple)
        return jnp.where(rest >= size, less, rest)

    start = jnp.where(is_defined, abs(dividend), jnp.nan)
    rest = lax.while_loop(lambda rest: (rest >= size).any(), reduced, start)
    return jnp.where(dividend < 0, -rest, rest)


def _polynomial(x: Array, *coefficients: Array, **_: Any) -> Array:
    return functools.reduce(lambda total, each: total * x + each, reversed(coefficients))


def _sign(x: Array) -> Array:
    return jnp.where(x > 0, 1, jnp.where(x < 0, -jnp.ones_like(x), x))


def _in_total_order(compare: Callable[[Array, Array], Array], x: Array, y: Array) -> Array:
    """Compare as a sort does: NaN is equal to itself, and greater than any number."""
    has_nan = jnp.isnan(x) | jnp.isnan(y)
    return jnp.where(has_nan, compare(jnp.isnan(x), jnp.isnan(y)), compare(x, y))


def _unchanged(*values: Array, **_: Any) -> tuple[Array, ...]:
    return values


# By the primitive's name. Each takes the operands and the primitive's parameters.
STAND_INS: dict[str, Callable[..., Any]] = {
    "threefry2x32": _threefry,
    "iota_2x32_shape": _counters,
    "integer_pow": _integer_pow,
    "square": lambda x: x * x,
    "sign": _sign,
    "polynomial": _polynomial,
    "fmuladd": lambda a, b, c: a * b + c,
    "clamp": lambda least, x, most: lax.min(lax.max(x, least), most),
    "is_finite": lambda x: abs(x) < jnp.inf,
    "logistic": lambda x, **_: 1 / (1 + jnp.exp(-x)),
    "erf_inv": lambda x: _sign(x) * ndtri((1 - abs(x)) / 2) / -math.sqrt(2),
    "lt_to": functools.partial(_in_total_order, lax.lt),
    "le_to": functools.partial(_in_total_order, lax.le),
    "eq_to": functools.partial(_in_total_order, lax.eq),
    "add_any": lax.add,
    **dict.fromkeys(("copy", "stop_gradient", "optimization_barrier"), _unchanged),
    **dict.fromkeys(("device_put", "reshard", "sharding_constraint"), _unchanged),
    **{hint.name: meaning for hint, meaning in MEANINGS.items()},
}
