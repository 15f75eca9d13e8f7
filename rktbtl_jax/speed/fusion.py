"""All that the compiler has to be told. Nothing here changes a result.

`one_loop`, `spread` and `as_rows` are primitives, so each platform gets its own form of them when
a program is lowered.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from rktbtl_jax.speed.compiling import is_short_job
from rktbtl_jax.util.trees import Tree

Stage = TypeVar("Stage", bound=Callable[..., Any])
_Axes = Sequence[int | None]
_RESULTS_OF_A_LOOP = 12
_UNROLLED = 16

# What each primitive means, in plain JAX.
MEANINGS: dict[Primitive, Callable[..., Sequence[Array]]] = {}


def one_loop(stage: Stage) -> Stage:
    """Have an elementwise function work out its results, 15 at most, in one loop over the batch."""

    @functools.wraps(stage)
    def fused(*arguments: Any) -> Any:
        given = {id(leaf) for leaf in jax.tree.leaves(arguments)}
        results = stage(*arguments)
        new = {id(leaf): leaf for leaf in jax.tree.leaves(results) if id(leaf) not in given}
        stored = dict(zip(new, _together_p.bind(*new.values()) if new else (), strict=True))
        return jax.tree.map(lambda leaf: stored.get(id(leaf), leaf), results)

    return cast(Stage, fused)


def stored(values: Tree) -> Tree:
    """Work these out once and keep them, in as few loops as their shapes and their number allow.

    Otherwise XLA repeats cheap arithmetic wherever its result is read, even once for each pair.
    """
    leaves, structure = jax.tree.flatten(values)
    shapes = {index: jnp.shape(leaf) for index, leaf in enumerate(leaves) if not _is_a_key(leaf)}
    for shape in dict.fromkeys(shapes.values()):
        alike = [index for index in shapes if shapes[index] == shape]
        for first in range(0, len(alike), _RESULTS_OF_A_LOOP):
            some = alike[first : first + _RESULTS_OF_A_LOOP]
            for index, leaf in zip(some, _together_p.bind(*(leaves[i] for i in some)), strict=True):
                leaves[index] = leaf
    return jax.tree.unflatten(structure, leaves)


def spread(shared: Tree, over: Array) -> Tree:
    """Broadcast every leaf of `shared` to the shape of the integers `over`."""
    leaves, structure = jax.tree.flatten(shared)
    return jax.tree.unflatten(structure, _spread_p.bind(over, *leaves))


def as_rows(columns: Sequence[Array]) -> Array:
    """Stack arrays of one shape along a new last axis."""
    return _rows_p.bind(*columns)[0]


def joined_up(parts: Sequence[Array]) -> Array:
    """Concatenate along the first axis."""
    return _joined_p.bind(*parts)[0]


def in_turn(step: Callable[[Tree, Any], Tree], start: Tree, items: Sequence[Any]) -> Tree:
    """Return `functools.reduce` over like pytrees: spelt out, or for a short job, as a loop."""
    if not is_short_job() or len(items) < 2:
        return functools.reduce(step, items, start)
    stack = jax.tree.map(lambda *leaves: jnp.stack(jnp.broadcast_arrays(*leaves)), *items)
    like = jax.eval_shape(step, start, jax.tree.map(lambda leaf: leaf[0], stack))
    start = jax.tree.map(lambda a, b: jnp.broadcast_to(a, b.shape).astype(b.dtype), start, like)
    return lax.scan(lambda carry, item: (step(carry, item), None), start, stack)[0]


def short_scan(
    step: Callable[[Any, Any], Any], start: Any, items: Any, reverse: bool = False
) -> Any:
    """Return `lax.scan` of a small step.

    On a GPU, where each pass is a launch, one does many steps.
    """
    scan = functools.partial(lax.scan, step, start, items, reverse=reverse)
    if is_short_job():
        return scan()
    return lax.platform_dependent(cpu=scan, default=functools.partial(scan, unroll=_UNROLLED))


def fold(combine: Callable[[Array, Array], Array], values: Array, axis: int = 0) -> Array:
    """Reduce a short axis slice by slice, so that the loop over a later axis vectorises."""
    return functools.reduce(combine, jnp.unstack(values, axis=axis))


def broadcast_like(value: Array, other: Array) -> Array:
    """A single number takes the shape and the sharding of `other`. An array has them already."""
    return value if value.shape else lax.full_like(other, value, value.dtype)


def _is_a_key(value: Any) -> bool:
    return jnp.issubdtype(jax.typeof(value).dtype, jax.dtypes.prng_key)


def _together_on_a_cpu(*values: Array) -> list[Array]:
    """XLA builds a loop for each output, and repeats in it all the arithmetic that leads there.

    The exception is a reduction of several arrays at once. So each value is put second in a pair,
    and all are reduced by "keep the second". XLA fuses the work into that loop, and LLVM drops the
    pairs.
    """
    batch = max((value.shape for value in values), key=len, default=())
    chosen = {index: value for index, value in enumerate(values) if value.shape == batch}
    zeros = {index: jnp.zeros((), value.dtype) for index, value in chosen.items()}
    padding = [(0, 0, 0)] * len(batch) + [(1, 0, 0)]
    pairs = {index: lax.pad(chosen[index][..., None], zeros[index], padding) for index in chosen}
    # XLA would take seconds to fold a reduction of constants.
    starts = zeros | lax.optimization_barrier(dict(itertools.islice(zeros.items(), 1)))
    kept = lax.reduce(pairs, starts, lambda _, second: second, [len(batch)])
    return [kept.get(index, value) for index, value in enumerate(values)]


def _spread_on_a_gpu(over: Array, *values: Array) -> list[Array]:
    """XLA launches kernels for the sums on shared numbers, and lets one take only 96 arrays.

    So the numbers are packed into one array, and chosen by a condition that XLA cannot see to be
    true. Every thread then does those sums for itself, and a tick is one kernel.
    """
    numbers = [value for value in values if not value.shape]
    packed = iter(lax.optimization_barrier(jnp.stack(numbers)) if numbers else ())
    always = over | 1 != 0
    return [jnp.where(always, value if value.shape else next(packed), 0) for value in values]


def _rows_on_a_cpu(*columns: Array) -> list[Array]:
    """Transpose in tiles: whole columns would push each other out of the cache."""
    size, columns = columns[0].size, stored(columns)
    tile = math.gcd(size, 16) if isinstance(size, int) else 1  # `jax.export` may leave it open
    tiles = jnp.stack([column.reshape(-1, tile) for column in columns], axis=1)
    return [tiles.swapaxes(1, 2).reshape(*columns[0].shape, len(columns))]


def _joined_on_a_cpu(*parts: Array) -> list[Array]:
    """XLA would work all parts out in the one loop that joins them, which does not vectorise."""
    whole, first = jnp.zeros_like(jnp.concatenate(parts)), 0
    for part in parts:
        whole = lax.dynamic_update_slice_in_dim(whole, part, first, 0)
        first += len(part)
    return [whole]


def _together_unless_zero(values: Sequence[Any]) -> list[Any]:
    stored = iter(_together_p.bind(*(value for value in values if type(value) is not ad.Zero)))
    return [value if type(value) is ad.Zero else next(stored) for value in values]


def _together_batched(values: Sequence[Array], axes: _Axes) -> tuple[Any, _Axes]:
    return _together_p.bind(*values), axes


def _spread_batched(values: Sequence[Array], axes: _Axes) -> tuple[Any, _Axes]:
    batched = jax.vmap(jnp.broadcast_arrays, tuple(axes))(*values)
    # Single numbers stay single.
    shared = [new if old.shape else old for old, new in zip(values[1:], batched[1:], strict=True)]
    return _spread_p.bind(batched[0], *shared), [0] * len(shared)


def _rows_batched(columns: Sequence[Array], axes: _Axes) -> tuple[Any, _Axes]:
    return _rows_p.bind(*jax.vmap(jnp.broadcast_arrays, tuple(axes))(*columns)), [0]


def _joined_batched(parts: Sequence[Array], axes: _Axes) -> tuple[Any, _Axes]:
    return [jax.vmap(lambda *each: jnp.concatenate(each), tuple(axes))(*parts)], [0]


def _hint(
    name: str, meaning: Callable[..., Any], batched: Any, **by_platform: Callable[..., Any]
) -> Primitive:
    """Return a primitive for the linear function `meaning`, with other forms on some platforms."""

    def with_tangents(values: Any, tangents: Any) -> tuple[Any, Any]:
        return hint.bind(*values), meaning(*map(ad.instantiate_zeros, tangents))

    hint = Primitive(name)
    hint.multiple_results = True
    hint.def_impl(meaning)
    hint.def_abstract_eval(lambda *types: jax.make_jaxpr(meaning)(*types).out_avals)
    batching.primitive_batchers[hint] = batched
    ad.primitive_jvps[hint] = with_tangents
    for platform, form in [(None, meaning), *by_platform.items()]:
        mlir.register_lowering(hint, mlir.lower_fun(form), platform=platform)
    MEANINGS[hint] = meaning
    return hint


_together_p = _hint("together", lambda *values: values, _together_batched, cpu=_together_on_a_cpu)
# Derivatives are worked out in the same loops as the values.
ad.primitive_jvps[_together_p] = lambda values, tangents: (
    _together_p.bind(*values),
    _together_unless_zero(tangents),
)
ad.primitive_transposes[_together_p] = lambda cotangents, *_: _together_unless_zero(cotangents)
_spread_p = _hint(
    "spread",
    lambda over, *values: [broadcast_like(value, over) for value in values],
    _spread_batched,
    cuda=_spread_on_a_gpu,
)
_rows_p = _hint(
    "rows", lambda *columns: [jnp.stack(columns, -1)], _rows_batched, cpu=_rows_on_a_cpu
)
_joined_p = _hint(
    "joined", lambda *parts: [jnp.concatenate(parts)], _joined_batched, cpu=_joined_on_a_cpu
)


class _Zero:
    def __mul__(self, _: Any) -> "_Zero":
        return self

    def __add__(self, other: Any) -> Any:
        return other

    def __sub__(self, other: Any) -> Any:
        return -other

    def __neg__(self) -> "_Zero":
        return self

    __abs__ = __neg__
    __rmul__ = __truediv__ = __pow__ = __mul__
    __radd__ = __rsub__ = __add__


# Drops out of sums and products while tracing. A compiler must keep 0 * x, in case x is infinite.
ZERO = cast(Array, _Zero())
