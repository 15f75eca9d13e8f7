"""Settings for a whole process. Commands apply them; importing the package never does."""

import os
import platform

import jax

from rktbtl_jax.runtime.cache import keep_compiled_programs
from rktbtl_jax.runtime.cores import count_cores
from rktbtl_jax.util.errors import InputError

# NEON's vectors are short, so LLVM has to work on two at a time to keep a core busy.
_ARM_FLAG = "--xla_backend_extra_options=-force-vector-interleave=2"
_VISIBLE_GPUS = ("jax_cuda_visible_devices", "jax_rocm_visible_devices")


def speed_up() -> None:
    """Set JAX up as the commands do. Call it before anything is computed.

    Each core becomes a CPU device, loops are tuned on Arm, a GPU's memory is taken only as needed,
    and compiled programs are kept for the next run. What the user has already set stays as it is.
    """
    flags = os.environ.get("XLA_FLAGS", "")
    if jax.config.values["jax_num_cpu_devices"] < 0 and "host_platform_device_count" not in flags:
        try:
            jax.config.update("jax_num_cpu_devices", count_cores())
        except RuntimeError:
            raise InputError("speed_up must be called before JAX computes anything") from None
    if platform.machine() in {"aarch64", "arm64"} and "xla_backend_extra_options" not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} {_ARM_FLAG}".strip()
    # JAX would take three quarters of a GPU at once, and leave too little for a second command.
    if not any(name.endswith("CLIENT_MEM_FRACTION") for name in os.environ):
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if jax.config.values["jax_compilation_cache_dir"] is None:
        keep_compiled_programs()


def join_other_hosts() -> None:
    """Start `jax.distributed`, if the environment names a coordinator."""
    address = os.environ.pop("JAX_COORDINATOR_ADDRESS", "")
    if not address:
        return
    host, _, port = address.rpartition(":")
    if address != "auto" and not (host and port.isdecimal()):
        raise InputError(f"JAX_COORDINATOR_ADDRESS must be HOST:PORT or auto, not {address!r}")
    if "JAX_MTLS_CERT_FILE" in os.environ and "jax_mtls_cert_file" not in jax.config.values:
        raise InputError(
            f"JAX {jax.__version__} would ignore JAX_MTLS_CERT_FILE and connect without TLS: "
            "mutual TLS needs JAX 0.11.2 or newer"
        )
    visible = {name: jax.config.values[name] for name in _VISIBLE_GPUS}
    try:
        jax.distributed.initialize(
            None if address == "auto" else address,
            _whole_number("JAX_NUM_PROCESSES"),
            _whole_number("JAX_PROCESS_ID"),
            # JAX would listen on every interface, even for a run on one machine.
            coordinator_bind_address=address
            if host in {"localhost", "127.0.0.1", "[::1]"}
            else None,
        )
    except ValueError as error:
        raise InputError(
            f"cannot join the other hosts; check JAX_NUM_PROCESSES and JAX_PROCESS_ID: {error}"
        ) from None
    # Under Slurm or MPI, JAX gives each process one GPU, even if it has its host to itself.
    if _is_alone_on_its_host() and "JAX_LOCAL_DEVICE_IDS" not in os.environ:
        for name, devices in visible.items():
            jax.config.update(name, devices)


def _is_alone_on_its_host() -> bool:
    if processes := os.environ.get("OMPI_COMM_WORLD_LOCAL_SIZE"):
        return processes == "1"
    hosts = os.environ.get("SLURM_STEP_NUM_NODES") or os.environ.get("SLURM_JOB_NUM_NODES")
    return hosts is not None and hosts == os.environ.get("SLURM_NTASKS")


def _whole_number(variable: str) -> int | None:
    return int(os.environ[variable]) if variable in os.environ else None
