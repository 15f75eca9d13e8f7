import gc
import os
import signal
from pathlib import Path

import jax
import pytest
from hypothesis import HealthCheck, settings
from jax.experimental.compilation_cache import compilation_cache

from rktbtl_jax.runtime.cache import keep_compiled_programs

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# Tracing makes millions of objects, and little garbage.
gc.set_threshold(100_000, 20, 100)
# Each operation would carry a traceback through the compiler, for profilers alone.
jax.config.update("jax_traceback_in_locations_limit", 0)

# Each worker, and each command that it starts, would take three quarters of a GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

# Small programs are kept too, since the other worker and every command would compile them again.
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

# Otherwise onnxruntime reports to its makers. It reads this as it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# A shell starts a background job with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def own_cache(pytestconfig):
    """All workers and commands share compiled programs, apart from the user's own."""
    os.environ["XDG_CACHE_HOME"] = str(pytestconfig.cache.mkdir("compiled"))
    keep_compiled_programs()
    compilation_cache.reset_cache()  # collecting the tests has already compiled without one


@pytest.fixture(scope="module", autouse=True)
def room_for_programs():
    """Compiled programs take memory maps, and XLA aborts at Linux's usual limit of 65,530."""
    maps = Path("/proc/self/maps")
    if maps.exists() and maps.read_bytes().count(b"\n") > 30_000:
        jax.clear_caches()
        gc.collect()


@pytest.fixture(scope="module")
def browser():
    from tests.browsers import chromium  # most runs need no Playwright

    with chromium() as launched:
        yield launched


@pytest.fixture
def full_precision():
    """For a test that compares the trainer's network, which a GPU runs with about 3 digits."""
    with jax.default_matmul_precision("highest"):
        yield


@pytest.fixture
def compilations():
    """A list that gains an entry for each program that XLA compiles."""
    events = []

    def listen(event, duration, **_):
        if event == "/jax/core/compile/backend_compile_duration":
            events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    jax.jit(lambda: 1.0)()
    assert events, "this JAX reports compilations under another name"
    events.clear()
    yield events
    jax.monitoring.unregister_event_duration_listener(listen)
