"""What one GPU thread does by itself, in Pallas's Mosaic GPU back end.

Pallas takes a scalar to be the same in all 128 threads of a block. Here each thread has scalars of
its own, which is sound because the threads share no memory and never wait for each other.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental import pallas as pl
from jax.experimental.mosaic import gpu as mgpu
from jax.experimental.pallas import mosaic_gpu as plgpu
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import arith, math, memref

THREADS = 128
_SCALAR = plgpu.Layout.WG_SPLAT(())
_OPTIONS = plgpu.CompilerParams(
    # The other choice infers a layout for every operation, which takes many minutes here.
    lowering_semantics=plgpu.LoweringSemantics.Lane,
    unsafe_no_auto_barriers=True,
)


def launch(
    body: Callable[..., None],
    matches: int,
    read: Sequence[Array],
    updated: Sequence[Array],
    fresh: Sequence[jax.ShapeDtypeStruct],
) -> list[Array]:
    """Run `body(match, *refs)` in a thread for each match, and give `updated` and `fresh`."""

    def play_matches(*refs: Any) -> None:
        match = lax.axis_index("block") * THREADS + _built(mgpu.thread_idx, jnp.int32)
        lax.cond(match < matches, lambda: body(match, *refs), lambda: None)

    mesh = plgpu.Mesh(grid=(-(-matches // THREADS),), grid_names=("block",))
    kernel = pl.kernel(play_matches, out_type=tuple(fresh), mesh=mesh, compiler_params=_OPTIONS)
    refs = list(map(jax.new_ref, updated))
    made = kernel(*read, *refs)
    return [*map(jax.freeze, refs), *made]


def math_function(name: str, *values: Array) -> Array:
    return _built(getattr(math, name), values[0].dtype, *values)


def store(ref: Any, row: Array, column: int, values: Sequence[Array]) -> None:
    """Write neighbouring elements, which LLVM joins into one store, from every thread."""

    @plgpu.inline_mgpu(arg_types=(plgpu.RefType(), *[_SCALAR] * (1 + len(values))))
    def write(_: Any, ref: Any, *given: Any) -> None:
        row, *scalars = (each.registers.item() for each in given)
        index = ir.IndexType.get()
        for at, scalar in enumerate(scalars, column):
            memref.store(scalar, ref, [arith.index_cast(index, row), mgpu.c(at, index)])

    write(ref, row, *values)


def _built(build: Callable[..., Any], dtype: Any, *values: Array) -> Array:
    """Return the scalar that an MLIR operation gives."""
    return _builder(build, jnp.dtype(dtype), len(values))(*values)


@functools.cache
def _builder(build: Callable[..., Any], dtype: Any, count: int) -> Any:
    is_signed = None if dtype.kind == "f" else dtype.kind == "i"

    def built(_: Any, *given: Any) -> Any:
        result = build(*(each.registers.item() for each in given))
        return mgpu.FragmentedArray.splat(result, (), is_signed=is_signed)

    result = plgpu.ShapeDtypeStruct((), dtype, layout=_SCALAR)
    return plgpu.inline_mgpu(arg_types=(_SCALAR,) * count, return_type=result)(built)
