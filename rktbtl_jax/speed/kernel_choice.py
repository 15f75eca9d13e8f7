"""Whether the code that is being traced may become a kernel, and whether it is inside one."""

import contextlib
import enum
import os
from typing import Any

import jax

LEAST_CAPABILITY = 9  # Hopper. On an older GPU, Mosaic's compiler aborts the process.


class Kernels(enum.Enum):
    AUTO = "wherever they run"
    ALWAYS = "in Pallas's interpreter if there is no NVIDIA GPU"
    NEVER = "the plain path"
    INSIDE = "this is one thread of a kernel"


_KERNELS = jax.make_user_context(Kernels.AUTO)  # JAX keeps apart what is traced under each value


def choice() -> Kernels:
    return _KERNELS.value


def choosing(kernels: Kernels) -> contextlib.AbstractContextManager[Any]:
    return _KERNELS(kernels)


def insisting(fused: bool) -> contextlib.AbstractContextManager[Any]:
    """Apply the `fused` option, which insists on kernels."""
    return choosing(Kernels.ALWAYS if fused and choice() is Kernels.AUTO else choice())


def in_a_kernel() -> bool:
    """Return whether the batch is one match, which can take a real branch by itself."""
    return choice() is Kernels.INSIDE


def wants_kernels() -> bool:
    if choice() is not Kernels.AUTO:
        return choice() is Kernels.ALWAYS
    if os.environ.get("RKTBTL_NO_KERNELS", "") not in ("", "0"):
        return False
    return runs_kernels(first_device())


def first_device() -> Any:
    """Return a guess, while tracing, at where a program will run. Lowering checks it."""
    return jax.local_devices()[0]


def runs_kernels(device: Any) -> bool:
    """Return whether a device gets kernels by default. Only Hopper's have been compiled for."""
    return major_capability(device) == LEAST_CAPABILITY


def major_capability(device: Any) -> int:
    """Return an NVIDIA GPU's major compute capability, and 0 for any other device."""
    major = str(getattr(device, "compute_capability", "")).partition(".")[0]
    return int(major) if major.isdigit() else 0
