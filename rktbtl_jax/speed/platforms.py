"""One computation in two forms, of which only the one that a program needs is ever traced."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from rktbtl_jax.speed.kernel_choice import choice, choosing
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.util.trees import Tree

_Flat = Callable[..., Sequence[Array]]


def by_platform(
    *arguments: Any, cpu: Callable[..., Tree], plain: Callable[..., Tree], like: Any
) -> Tree:
    """Return `cpu(*arguments)` on a CPU, and `plain(*arguments)` elsewhere.

    Both give arrays as in `like`.

    `plain` also serves for derivatives, and for a batch that JAX shares out over devices. Unlike
    `lax.platform_dependent`, this traces a form only as it is lowered, so neither may close over a
    traced value.
    """
    leaves, structure = jax.tree.flatten(arguments)
    if any(map(is_sharded_by_type, leaves)):
        return plain(*arguments)
    places = {id(leaf): leaf for leaf in leaves}
    order = {key: place for place, key in enumerate(places)}
    sources, kernels = [order[id(leaf)] for leaf in leaves], choice()

    def flat(form: Callable[..., Tree]) -> _Flat:
        # An array that is given twice arrives as one object, by which a form can tell.
        @usual_promotion()
        def run(*values: Array) -> list[Array]:
            given = jax.tree.unflatten(structure, [values[i] for i in sources])
            with choosing(kernels):
                return jax.tree.leaves(form(*given))

        return run

    types = tuple((leaf.shape, leaf.dtype) for leaf in jax.tree.leaves(like))
    values = (each if isinstance(each, Array) else jnp.asarray(each) for each in places.values())
    results = _by_platform_p.bind(*values, cpu=flat(cpu), plain=flat(plain), types=types)
    return jax.tree.unflatten(jax.tree.structure(like), results)


def is_sharded_by_type(value: Any) -> bool:
    """Return whether a value is on an explicit mesh, or in a `shard_map` with its checks on."""
    kind: Any = jax.typeof(value)
    return any(kind.sharding.spec) or bool(kind.manual_axis_type.varying)


def _types(*given: Any, types: Any, **_: Any) -> list[Any]:
    """Return the types of the results, which have the mesh of the first argument."""

    def filled(first: Array) -> list[Array]:
        return [lax.full_like(first, 0, dtype, shape) for shape, dtype in distinct]

    distinct = list(dict.fromkeys(types))
    found = dict(zip(distinct, jax.make_jaxpr(filled)(given[0]).out_avals, strict=True))
    return [found[each] for each in types]


def _lowered(context: Any, *values: Any, cpu: _Flat, plain: _Flat, types: Any, is_cpu: bool) -> Any:
    # Inside `shard_map` there is no such count, and each device has a batch of its own.
    is_whole = getattr(context.module_context.axis_context, "num_devices", 1) == 1
    return mlir.lower_fun(cpu if is_cpu and is_whole else plain)(context, *values)


def _with_tangents(values: Any, tangents: Any, plain: _Flat, **_: Any) -> Any:
    """Differentiate the plain form, since a loop of unknown length cannot be run backward."""
    return jax.jvp(plain, tuple(values), tuple(map(ad.instantiate_zeros, tangents)))


def _batched(values: Any, axes: Any, cpu: _Flat, plain: _Flat, types: Any) -> Any:
    values = [v if a is None else jnp.moveaxis(v, a, 0) for v, a in zip(values, axes, strict=True)]
    axes = [None if axis is None else 0 for axis in axes]
    count = next(len(value) for value, axis in zip(values, axes, strict=True) if axis == 0)

    def one_by_one(*values: Array) -> Sequence[Array]:
        def one(index: Array) -> Sequence[Array]:
            return cpu(*(v if a is None else v[index] for v, a in zip(values, axes, strict=True)))

        return lax.map(one, jnp.arange(count))

    types = tuple(((count, *shape), dtype) for shape, dtype in types)
    plain = jax.vmap(plain, tuple(axes), axis_size=count)
    if any(map(is_sharded_by_type, values)):
        return plain(*values), [0] * len(types)
    return _by_platform_p.bind(*values, cpu=one_by_one, plain=plain, types=types), [0] * len(types)


_by_platform_p = Primitive("by_platform")
_by_platform_p.multiple_results = True
_by_platform_p.def_impl(lambda *values, plain, **_: plain(*values))
_by_platform_p.def_abstract_eval(_types)
ad.primitive_jvps[_by_platform_p] = _with_tangents
batching.primitive_batchers[_by_platform_p] = _batched
mlir.register_lowering(_by_platform_p, functools.partial(_lowered, is_cpu=False))
mlir.register_lowering(_by_platform_p, functools.partial(_lowered, is_cpu=True), platform="cpu")
