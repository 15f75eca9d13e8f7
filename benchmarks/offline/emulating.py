"""Running our programs on the CPU, with each kernel compiled for an H100 and then emulated."""

import contextlib
import functools
import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple
from unittest import mock

import jax
import numpy as np
from jax import Array
from jax.experimental.mosaic.gpu import utils as mosaic_utils
from jax.experimental.pallas import mosaic_gpu as plgpu
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import llvm

from benchmarks.offline.compiling import compiled, device, shapes_on
from benchmarks.offline.emulator import Activity, emulate
from rktbtl_jax.speed.kernel_choice import Kernels, choosing
from rktbtl_jax.speed.kernels import launching, mosaic

_UNWRITTEN = 0xA5  # fills each byte of a result beforehand, so that a missing store shows


class Emulated(NamedTuple):
    ptx: str
    launches: list[Activity]


@contextlib.contextmanager
def emulated_gpu() -> Iterator[list[Emulated]]:
    """What is compiled inside runs its kernels in the emulator. Gives the list of those kernels."""
    kernels: list[Emulated] = []
    run_program, launch = launching.run_program, mosaic.launch

    def as_on_a_gpu(*arguments: Any, **options: Any) -> Any:
        options["on_a_gpu"] = True
        return run_program(*arguments, **options)

    with (
        choosing(Kernels.ALWAYS),
        mock.patch.object(launching, "run_program", as_on_a_gpu),
        mock.patch.object(mosaic, "launch", functools.partial(_launch, launch, kernels)),
    ):
        yield kernels


def _launch(
    launch: Callable[..., Any],
    kernels: list[Emulated],
    body: Callable[..., None],
    matches: int,
    read: Sequence[Array],
    updated: Sequence[Array],
    fresh: Sequence[Any],
) -> list[Array]:
    def annotated(match: Array, *refs: Any) -> None:
        _mention(*refs)
        body(match, *refs)

    given = shapes_on(device(), [*read, *updated])
    # To Pallas, mentioning a buffer is writing to it.
    program = jax.jit(lambda given: launch(annotated, matches, [], given, fresh)).lower(given)
    kernels.append(emulated := Emulated(compiled(program).kernels[0], []))

    names = _mentioned_parameters(emulated.ptx)

    def run(*arrays: Any) -> list[Any]:
        blanks = [np.full(each.size * each.dtype.itemsize, _UNWRITTEN, np.uint8) for each in fresh]
        blanks = [b.view(f.dtype).reshape(f.shape) for b, f in zip(blanks, fresh, strict=True)]
        buffers = dict(zip(names, [*map(np.asarray, arrays), *blanks], strict=True))
        buffers, activity = emulate(emulated.ptx, matches, buffers)
        emulated.launches.append(activity)
        return list(buffers.values())[len(read) :]

    kinds = [jax.ShapeDtypeStruct(each.shape, each.dtype) for each in (*updated, *fresh)]
    return jax.pure_callback(run, kinds, *read, *updated)


def _mention(*refs: Any) -> None:
    """Name each buffer in a comment, since a kernel's parameters come in another order.

    The serial number keeps any cache from knowing the kernel, whose PTX we would then not see.
    """
    serial = uuid.uuid4().int

    @plgpu.inline_mgpu(arg_types=(plgpu.RefType(),) * len(refs))
    def mention(_: Any, *buffers: Any) -> None:
        for pointer in map(mosaic_utils.memref_ptr, buffers):
            void, comment = ir.Type.parse("!llvm.void"), f"// kernel {serial}, buffer $0"
            llvm.inline_asm(void, [pointer], comment, "l", has_side_effects=True)

    mention(*refs)


def _mentioned_parameters(ptx: str) -> list[str]:
    loaded = dict(re.findall(r"ld\.param\S*\s+(%\w+), \[(\w+)\]", ptx))
    return [loaded[register] for register in re.findall(r"// kernel \d+, buffer (%\w+)", ptx)]
