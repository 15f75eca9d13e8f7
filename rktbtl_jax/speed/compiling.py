"""Shortening the wait for XLA: less effort for a short job, and compiling ahead of need."""

import contextlib
import enum
import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax

from rktbtl_jax.util.trees import is_traced


class Effort(enum.IntEnum):
    """How hard the compiler works.

    The first two are LLVM's levels of optimisation, and with them loops are not spelt out.
    """

    NONE = 0  # compiles in under half the time, and runs 3 to 20 times as slowly
    LITTLE = 1
    MOST = 2  # leaves XLA's loops as they are: a fifth quicker, and craft run 5 to 10 % slower
    FULL = 3


# No more than these take less time to play than to compile for.
FEW_MATCHES, FEW_TICKS = 256, 7200

# What each of the big programs is called on the screen, by the name of its function.
TITLES: dict[str, str] = {}

_EFFORT = jax.make_user_context(Effort.FULL)  # JAX keeps apart what is traced under each value
_ONLY_COMPILES = threading.local()
# XLA's older code generator is much the quicker, but later releases have dropped it.
_OLDER_EMITTERS: Any = {"xla_cpu_use_fusion_emitters": False}
# Their cost grows faster than the number of arrays that a loop carries.
_LOOP_PASSES = (
    "simplify-while-loops",
    "while-loop-invariant-code-motion",
    "while-loop-constant-sinking",
)


class _CompiledError(Exception):
    """Ends a job whose program is all that was wanted."""


class _Program:
    def __init__(
        self, function: Callable[..., Any], static_argnames: Any, fixed_effort: Effort | None
    ) -> None:
        @functools.cache
        def jitted(effort: Effort) -> Any:
            options = _options(effort)
            return jax.jit(function, static_argnames=static_argnames, compiler_options=options)

        self._jitted, self._fixed_effort = jitted, fixed_effort
        self.trace, self.lower = jitted(Effort.FULL).trace, jitted(Effort.FULL).lower

    def __call__(self, *arguments: Any) -> Any:
        if self._fixed_effort is None:
            return self._call(*arguments)
        with with_effort(self._fixed_effort):
            return self._call(*arguments)

    def _call(self, *arguments: Any) -> Any:
        # JAX takes options only for an outermost program.
        chosen = self._jitted(Effort.FULL if is_traced(arguments) else _EFFORT.value)
        if getattr(_ONLY_COMPILES, "value", False):
            chosen.lower(*arguments).compile()
            raise _CompiledError
        return chosen(*arguments)


def big_program(
    title: str, static_argnames: Any = (), effort: Effort | None = None
) -> Callable[[Callable[..., Any]], _Program]:
    """Return `jax.jit` for a function that `with_effort` and `compiling_ahead` apply to.

    A program that runs only once can fix its own `effort`.
    """

    def decorate(function: Callable[..., Any]) -> _Program:
        TITLES[function.__name__] = title
        return _Program(function, static_argnames, effort)

    return decorate


def with_effort(effort: Effort) -> contextlib.AbstractContextManager[Any]:
    """Set the compiler's effort, for a job too short to repay it in full. Only a CPU heeds this."""
    return _EFFORT(effort if jax.default_backend() == "cpu" else Effort.FULL)


def is_short_job() -> bool:
    return _EFFORT.value < Effort.MOST


@contextlib.contextmanager
def compiling_ahead(jobs: Iterable[Callable[[], object]]) -> Iterator[Callable[[], None]]:
    """While the body runs, another thread compiles the first big program of each job.

    It does not run them. Any error is dropped, since the job itself will raise it again. This
    gives a function that waits for the thread.
    """

    def compile_for(job: Callable[[], object], effort: Effort) -> None:
        _ONLY_COMPILES.value = True
        with with_effort(effort):
            job()

    with ThreadPoolExecutor(1) as thread:
        for job in jobs:
            thread.submit(compile_for, job, _EFFORT.value)
        try:
            yield thread.shutdown
        except BaseException:
            thread.shutdown(cancel_futures=True)
            raise


def _options(effort: Effort) -> dict[str, Any] | None:
    if effort == Effort.FULL:
        return None
    options: dict[str, Any] = {"xla_disable_hlo_passes": ",".join(_LOOP_PASSES)}
    if effort == Effort.MOST:
        return options
    options |= {
        "xla_backend_optimization_level": int(effort),
        "xla_llvm_disable_expensive_passes": True,
    }
    return options | _OLDER_EMITTERS if _has_older_emitters() else options


@functools.cache
def _has_older_emitters() -> bool:
    try:
        jax.jit(lambda: None).lower().compile(_OLDER_EMITTERS)
    except jax.errors.JaxRuntimeError:
        return False
    return True
