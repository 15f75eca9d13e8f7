"""Refusing a GPU that is too old for the fused kernel, whose compiler would abort the process."""

from typing import Any

from jax import Array
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir

from rktbtl_jax.errors import InputError

_LEAST_MAJOR = 9  # Hopper


def on_a_recent_gpu(value: Array) -> Array:
    """`value` itself. Only lowering knows the GPU that a program is for, so the check is there."""
    return _checked_p.bind(value)


def _lowered(context: Any, value: Any) -> list[Any]:
    backend = context.module_context.backend  # None in `jax.export`
    for device in backend.devices() if backend else ():
        capability = getattr(device, "compute_capability", None)
        if capability and int(capability.partition(".")[0]) < _LEAST_MAJOR:
            raise InputError(
                f"fused needs an NVIDIA GPU of compute capability {_LEAST_MAJOR}.0 or more, such "
                f"as an H100, and the {device.device_kind} has {capability}: leave fused off"
            )
    return [value]


_checked_p = Primitive("on_a_recent_gpu")
_checked_p.def_impl(lambda value: value)
_checked_p.def_abstract_eval(lambda value: value)
batching.defvectorized(_checked_p)
mlir.register_lowering(_checked_p, _lowered)
