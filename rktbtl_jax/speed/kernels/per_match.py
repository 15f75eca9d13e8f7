"""`per_match`: a function of a batch that becomes one kernel wherever it can."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jax.interpreters import partial_eval as pe

from rktbtl_jax.speed.kernel_choice import (
    LEAST_CAPABILITY,
    Kernels,
    choice,
    choosing,
    major_capability,
    runs_kernels,
    wants_kernels,
)
from rktbtl_jax.speed.kernels.graph import UnsupportedError
from rktbtl_jax.speed.platforms import is_sharded_by_type
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.util.trees import is_traced


def per_match(
    batch: tuple[int, ...],
    function: Callable[..., Any],
    *arguments: Any,
    shared: Any = (),
    updates: bool = False,
    essential: str = "",
) -> Any:
    """Return `function(*arguments)` for matches of shape `batch`, as one kernel on a GPU that can
    run it.

    `function` must treat each match by itself, and work for a batch of any size. Each array that
    it takes is a single number for all matches, or has a row for each. Each that it gives has a
    row for each. `shared` names those arguments that are for all matches, whatever their shape.
    With `updates`, the results begin with a new version of the first argument.

    If no kernel can hold it, it runs plainly, and any `per_match` inside it gets its own chance.
    But `fused=True` refuses a function that is `essential`, which is its name in the message.
    """
    # `jax.export` may leave the size open.
    if len(batch) != 1 or not isinstance(batch[0], int) or not batch[0] or not wants_kernels():
        return function(*arguments)
    leaves, structure = jax.tree.flatten(arguments)
    leaves = list(map(jnp.asarray, leaves))
    has_rows = {leaf.shape[:1] for leaf in leaves} - {()} == {batch}
    has_weights = any(map(jnp.ndim, jax.tree.leaves(shared)))
    if not has_rows or has_weights or any(map(is_sharded_by_type, leaves)):
        return function(*arguments)

    def flat(*values: Array) -> Any:
        with usual_promotion():
            return function(*jax.tree.unflatten(structure, values))

    with choosing(Kernels.INSIDE):
        one, results = jax.make_jaxpr(flat, return_shape=True)(*(_for(1, a) for a in leaves))
    if one.effects:
        _refuse_if_essential(essential, choice(), "it has side effects, such as printing")
    gives_rows = all(kind.shape[:1] == (1,) for kind in one.out_avals)
    if one.effects or is_traced(one.consts) or not gives_rows:
        return function(*arguments)
    updated = len(jax.tree.leaves(arguments[0])) if updates else 0
    if not _are_alike(one.in_avals[:updated], one.out_avals[:updated]):
        updated = 0
    job = _Job(lambda *values: jax.tree.leaves(flat(*values)), one, updated, choice(), essential)
    outputs = _per_match_p.bind(*leaves, job=job, wanted=tuple(range(len(one.out_avals))))
    return jax.tree.unflatten(jax.tree.structure(results), outputs)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _Job:
    function: Callable[..., Sequence[Array]]
    for_one_match: Any  # its jaxpr
    updated: int  # how many of the first results replace the first arguments
    kernels: Kernels
    essential: str

    def plain(self, wanted: Sequence[int], *values: Array, kernels: Kernels) -> list[Array]:
        with choosing(kernels):
            results = self.function(*values)
        return [results[number] for number in wanted]


def _refuse_if_essential(name: str, kernels: Kernels, reason: str) -> None:
    if name and kernels is Kernels.ALWAYS:
        raise InputError(f"fused=True cannot put {name} in a kernel, because {reason}") from None


def _for(matches: int, array: Any) -> jax.ShapeDtypeStruct:
    shape = (matches, *array.shape[1:]) if array.ndim else ()
    return jax.ShapeDtypeStruct(shape, array.dtype, weak_type=jax.typeof(array).weak_type)


def _are_alike(kinds: Sequence[Any], others: Sequence[Any]) -> bool:
    return [(kind.shape, kind.dtype) for kind in kinds] == [(k.shape, k.dtype) for k in others]


def _types(*given: Any, job: _Job, wanted: Sequence[int]) -> list[Any]:
    count = next(kind.shape[0] for kind in given if kind.ndim)
    kinds = [job.for_one_match.out_avals[number] for number in wanted]
    return [kind.update(shape=(count, *kind.shape[1:])) for kind in kinds]


@usual_promotion()
def _lowered(context: Any, *values: Any, job: _Job, wanted: Sequence[int], is_cuda: bool) -> Any:
    """Lower the function as a kernel, or plainly.

    Only lowering knows the devices that a program is for, so the choice is made here.
    """
    if _suits(context.module_context, job, is_cuda):
        form = _as_a_kernel(job, dict(zip(wanted, context.avals_out, strict=True)), is_cuda)
    else:
        form = functools.partial(job.plain, wanted, kernels=Kernels.NEVER)
    return mlir.lower_fun(form)(context, *values)


def _as_a_kernel(job: _Job, outputs: dict[int, Any], on_a_gpu: bool) -> Callable[..., Any]:
    """Return the kernel or, failing that, the function with any smaller kernels inside it."""
    # Pallas takes a second to import.
    from rktbtl_jax.speed.kernels.launching import run_program
    from rktbtl_jax.speed.kernels.program import Program

    try:
        program = Program(job.for_one_match, list(outputs))
    except UnsupportedError as reason:
        _refuse_if_essential(job.essential, job.kernels, str(reason))
        return functools.partial(job.plain, list(outputs), kernels=job.kernels)
    return functools.partial(
        run_program, program, outputs=outputs, updated=job.updated, on_a_gpu=on_a_gpu
    )


def _suits(module: Any, job: _Job, is_cuda: bool) -> bool:
    insists = job.kernels is Kernels.ALWAYS
    # XLA cannot share a kernel out. Inside `shard_map` each device has a batch of its own.
    if getattr(module.axis_context, "num_devices", 1) > 1:
        return False
    # `jax.export` has no back end, and its programs must run on any GPU.
    if not is_cuda or module.backend is None or module.backend.platform == "cpu":
        return insists
    devices = module.backend.devices()
    if not insists:
        return all(map(runs_kernels, devices))
    if major_capability(oldest := min(devices, key=major_capability)) < LEAST_CAPABILITY:
        raise InputError(
            f"fused=True needs an NVIDIA GPU of compute capability {LEAST_CAPABILITY}.0 or more, "
            f"such as an H100, and the {oldest.device_kind} has {oldest.compute_capability}: "
            "leave fused out"
        )
    return True


def _with_tangents(values: Any, tangents: Any, job: _Job, wanted: Sequence[int]) -> Any:
    plain = functools.partial(job.plain, wanted, kernels=Kernels.NEVER)
    return jax.jvp(plain, tuple(values), tuple(map(ad.instantiate_zeros, tangents)))


def _batched(values: Any, axes: Any, job: _Job, wanted: Sequence[int]) -> Any:
    """Several batches, such as those of a sweep, are one long batch to a kernel."""
    values = [v if a is None else jnp.moveaxis(v, a, 0) for v, a in zip(values, axes, strict=True)]
    shapes = [v.shape[a is not None :] for v, a in zip(values, axes, strict=True)]
    outer = next(len(value) for value, axis in zip(values, axes, strict=True) if axis is not None)
    inner = next(shape[0] for shape in shapes if shape)

    def merged(value: Array, shape: tuple[int, ...]) -> Array:
        if not value.ndim:
            return value
        rows = jnp.broadcast_to(value if shape else value[:, None], (outer, inner, *shape[1:]))
        return rows.reshape(outer * inner, *shape[1:])

    def split(rows: Array, shape: Any = (inner,)) -> Array:
        rows = rows.reshape(outer, inner, *rows.shape[1:]) if rows.ndim else rows
        return rows if shape or not rows.ndim else rows[:, 0]

    def function(*given: Array) -> list[Array]:
        each = jax.vmap(job.function, tuple(0 if value.ndim else None for value in given))
        return [merged(result, result.shape[1:]) for result in each(*map(split, given, shapes))]

    job_of_all = dataclasses.replace(job, function=function)
    results = _per_match_p.bind(*map(merged, values, shapes), job=job_of_all, wanted=wanted)
    return list(map(split, results)), [0] * len(wanted)


def _without_unused(used: list[bool], *others: Any) -> tuple[list[bool], Any]:
    """XLA cannot drop a kernel's results, such as a `final_observation` that nothing reads."""
    equation = others[-1]  # JAX 0.12 passes one more argument before it
    if not any(used):
        return [False] * len(equation.invars), None
    kept = [at for at, is_used in enumerate(used) if is_used]
    params = equation.params | {"wanted": tuple(equation.params["wanted"][at] for at in kept)}
    outputs = [equation.outvars[at] for at in kept]
    return [True] * len(equation.invars), equation.replace(params=params, outvars=outputs)


_per_match_p = Primitive("per_match")
_per_match_p.multiple_results = True
_per_match_p.def_impl(
    lambda *values, job, wanted: job.plain(wanted, *values, kernels=Kernels.NEVER)
)
_per_match_p.def_abstract_eval(_types)
ad.primitive_jvps[_per_match_p] = _with_tangents
batching.primitive_batchers[_per_match_p] = _batched
pe.dce_rules[_per_match_p] = _without_unused
mlir.register_lowering(_per_match_p, functools.partial(_lowered, is_cuda=False))
mlir.register_lowering(_per_match_p, functools.partial(_lowered, is_cuda=True), platform="cuda")
