"""The fused path: one GPU kernel in which each thread keeps a match in registers for many ticks."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu

from rktbtl_jax.speed.capability import on_a_recent_gpu
from rktbtl_jax.speed.elementwise import as_arithmetic

Match = TypeVar("Match")

_BLOCK = 128  # matches, one for each thread of a warpgroup
_TICKS_BETWEEN_CHECKS = 16  # of whether a block's matches have all ended


def repeat_in_kernel(
    tick: Callable[[Match, Any], Match],
    going: Callable[[Match], Array],
    matches: Match,
    inputs: Any,
    ticks: Array | int,
) -> Match:
    """Apply `tick(match, inputs)` to each of n matches `ticks` times, or until none is `going`.

    Both functions take one match, and `tick` leaves alone a match that is not going. A leaf of
    `inputs` is one number for all, or one for each match. Without an NVIDIA GPU, the kernel runs
    in Pallas's interpreter.
    """
    carried, structure = jax.tree.flatten(matches)
    leaves, both = jax.tree.flatten((matches, inputs))

    def flat_tick(*values: Array) -> list[Array]:
        return jax.tree.leaves(tick(*jax.tree.unflatten(both, values)))

    def flat_going(*values: Array) -> list[Array]:
        return [going(jax.tree.unflatten(structure, values))]

    types = [leaf.dtype for leaf in leaves]
    body = functools.partial(
        _run_block,
        jax.vmap(as_arithmetic(flat_tick, types)),
        jax.vmap(as_arithmetic(flat_going, types[: len(carried)])),
        types,
        [leaf.ndim == 0 for leaf in leaves],
    )
    count = len(carried[0])
    blocks = -(-count // _BLOCK)
    shared = jnp.stack([_to_bits(jnp.int32(ticks)), *(_to_bits(v) for v in leaves if not v.ndim)])
    own = [jnp.pad(_to_bits(v), (0, blocks * _BLOCK - count), "edge") for v in leaves if v.ndim]
    out = [jax.ShapeDtypeStruct((blocks * _BLOCK,), jnp.int32)] * len(carried)

    on_a_gpu = plgpu.kernel(
        lambda *refs: body(lax.axis_index("block"), *refs),
        out_type=out,
        grid=(blocks,),
        grid_names=("block",),
        # The other choice infers a layout for every operation, which takes many minutes here.
        compiler_params=plgpu.CompilerParams(lowering_semantics=plgpu.LoweringSemantics.Lane),
    )
    interpreted = pl.pallas_call(
        lambda *refs: body(pl.program_id(0), *refs), out, grid=(blocks,), interpret=True
    )
    results = lax.platform_dependent(
        shared,
        *own,
        cuda=lambda first, *rest: list(on_a_gpu(on_a_recent_gpu(first), *rest)),
        default=lambda *a: list(interpreted(*a)),
    )
    return jax.tree.unflatten(
        structure, [_from_bits(bits[:count], t) for bits, t in zip(results, types, strict=False)]
    )


def _run_block(
    tick: Callable[..., Sequence[Array]],
    going: Callable[..., Sequence[Array]],
    types: Sequence[Any],
    is_shared: Sequence[bool],
    block: Array,
    shared: Any,
    *refs: Any,
) -> None:
    here = pl.ds(block * _BLOCK, _BLOCK)
    arrays, numbers = iter(refs), iter(range(1, shared.shape[0]))
    loaded = [
        jnp.full(_BLOCK, shared[next(numbers)]) if one else next(arrays)[here] for one in is_shared
    ]
    outputs = list(arrays)
    ticks, inputs = shared[0], loaded[len(outputs) :]

    def values(bits: Sequence[Array]) -> list[Array]:
        return [_from_bits(each, dtype) for each, dtype in zip(bits, types, strict=False)]

    def one_tick(_: Array, match: list[Array]) -> list[Array]:
        return [_to_bits(value) for value in tick(*values([*match, *inputs]))]

    def some_ticks(carry: tuple[Array, list[Array]]) -> tuple[Array, list[Array]]:
        left, match = carry
        now = jnp.minimum(left, _TICKS_BETWEEN_CHECKS)
        match = lax.fori_loop(0, now, one_tick, match)
        return (left - now) * jnp.max(going(*values(match))[0].astype(jnp.int32)), match

    _, match = lax.while_loop(
        lambda carry: carry[0] > 0, some_ticks, (ticks, loaded[: len(outputs)])
    )
    for output, bits in zip(outputs, match, strict=True):
        output[here] = bits


def _to_bits(value: Array) -> Array:
    """Everything crosses into the kernel as int32, so that shared numbers fit in one array."""
    is_float = jnp.issubdtype(value.dtype, jnp.floating)
    return lax.bitcast_convert_type(value, jnp.int32) if is_float else value.astype(jnp.int32)


def _from_bits(bits: Array, dtype: Any) -> Array:
    return bits != 0 if dtype == jnp.bool_ else lax.bitcast_convert_type(bits, dtype)
