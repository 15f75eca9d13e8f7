"""Compiling for an H100 on any machine. It needs the `h100` extra."""

import functools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import jax
from jax.experimental import topologies

# The H100 SXM5's public figures, as XLA's GpuTargetConfigProto.
_H100 = """
gpu_device_info {
  cuda_compute_capability { major: %d minor: %d }
  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
  registers_per_core_limit: 65536  registers_per_block_limit: 65536
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472  l2_cache_size: 52428800
  device_memory_size: 85899345920  memory_bandwidth: 3350000000000
}
platform_name: "CUDA"
device_description_str: "NVIDIA H100 80GB HBM3"
"""


class Compiled(NamedTuple):
    hlo: str
    kernels: list[str]  # the PTX of our own


@functools.cache
def device(capability: tuple[int, int] = (9, 0)) -> Any:
    """An H100 that is not there. It can claim another compute capability."""
    target = _H100 % capability
    return topologies.get_topology_desc(
        "h100", "cuda", target_config=target, topology="1x1x1"
    ).devices[0]


def lowered(function: Callable[..., Any], *arguments: Any, target: Any = None) -> Any:
    """Traced and lowered as on a machine whose first device is `target`, by default an H100."""
    target = target or device()
    sharding = jax.sharding.make_single_device_sharding(target)
    shapes = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), arguments
    )
    jax.clear_caches()  # JAX would give back what it has traced for the CPU
    with mock.patch("rktbtl_jax.speed.kernel_choice.first_device", return_value=target):
        return jax.jit(function).lower(*shapes)


def compiled(program: Any) -> Compiled:
    """Mosaic compiles a kernel once in a process, so one that it has seen before is not listed."""
    with tempfile.TemporaryDirectory() as folder:
        with mock.patch.dict(os.environ, MOSAIC_GPU_DUMP_PTX="1", MOSAIC_GPU_DUMP_TO=folder):
            hlo = program.compile({"xla_gpu_autotune_level": 0}).as_text()
        return Compiled(hlo, [path.read_text() for path in sorted(Path(folder).glob("*.ptx"))])
