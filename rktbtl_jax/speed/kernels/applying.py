"""Doing one scalar's operation on traced values, in plain JAX or in a GPU's thread."""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.speed.kernels import mosaic
from rktbtl_jax.speed.kernels.graph import BOOL, FLOAT, Scalar
from rktbtl_jax.speed.kernels.operations import IN_MLIR, IN_PALLAS

_SHIFTS = lax.shift_left_p, lax.shift_right_logical_p, lax.shift_right_arithmetic_p


def in_jax(scalar: Scalar, *values: Any) -> Array:
    operation = scalar.operation
    if operation in (lax.convert_element_type_p, lax.bitcast_convert_type_p):
        return IN_PALLAS[operation](*values, scalar.dtype)
    function = IN_PALLAS.get(operation) or getattr(lax, operation.name)
    return function(*values, **dict(scalar.detail))


def on_a_gpu(scalar: Scalar, *values: Any) -> Array:
    """Do what `in_jax` does, with JAX's meaning restored where Mosaic GPU has another or none."""
    operation, dtype, last = scalar.operation, scalar.dtype, scalar.inputs[-1]
    if operation in IN_MLIR:
        return mosaic.math_function(IN_MLIR[operation], *(jnp.asarray(v, dtype) for v in values))
    if operation is lax.convert_element_type_p and BOOL in (dtype, last.dtype):
        if dtype == BOOL:
            return lax.ne(values[0], last.dtype.type(0))
        return lax.select(values[0], dtype.type(1), dtype.type(0))
    if operation is lax.bitcast_convert_type_p:
        return from_bits(values[0], dtype)
    if operation in (lax.div_p, lax.rem_p) and dtype != FLOAT:
        # LLVM leaves a division by 0 undefined.
        is_zero = lax.eq(values[1], dtype.type(0))
        result = in_jax(scalar, values[0], lax.select(is_zero, dtype.type(1), values[1]))
        return lax.select(is_zero, ~dtype.type(0) if operation is lax.div_p else values[0], result)
    if operation in _SHIFTS and not (last.is_constant and 0 <= last.detail < 32):
        is_whole = lax.ne(values[1] & ~dtype.type(31), dtype.type(0))
        if operation is lax.shift_right_arithmetic_p:
            return in_jax(scalar, values[0], lax.select(is_whole, dtype.type(31), values[1]))
        return lax.select(is_whole, dtype.type(0), in_jax(scalar, *values))
    return in_jax(scalar, *values)


def from_bits(bits: Array, dtype: Any) -> Array:
    if dtype == BOOL:
        return bits != 0
    # Between integers, Mosaic GPU's bit cast would keep the old signedness.
    cast = lax.bitcast_convert_type if FLOAT in (bits.dtype, dtype) else lax.convert_element_type
    return cast(bits, dtype)
