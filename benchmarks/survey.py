"""Many checks and timings in one process, which compiles for all of them at once.

It prints a line of JSON for each as it finishes, so that nothing is lost if it is stopped.
"""

import concurrent.futures
import functools
import json
import pkgutil
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax

import rktbtl_jax as rk
from benchmarks.agreement import agreement
from benchmarks.cases import CASES
from benchmarks.timing import compiled_for, timed
from rktbtl_jax.runtime.cores import count_cores

_SHARE_FOR_COMPILING = 0.75


class Survey(NamedTuple):
    checks: Sequence[tuple[str, int]]  # the arguments of `agreement`
    timings: Sequence[tuple[str, int]]  # a case, and a batch
    seconds: float


def _tell(about: dict[str, Any], find: Callable[[], dict[str, Any]]) -> None:
    try:
        found = find()
    except (rk.InputError, jax.errors.JaxRuntimeError) as error:
        is_too_old_or_small = isinstance(error, rk.InputError) or "RESOURCE_EXHAUSTED" in str(error)
        found = {"left_out" if is_too_old_or_small else "error": str(error).partition("\n")[0]}
    print(json.dumps(about | found), flush=True)


def _check(world: str, matches: int) -> None:
    _tell({"world": world}, lambda: {"agreement": agreement(world, matches)})


def _prepare(case: str, batch: int) -> Any:
    work = pkgutil.resolve_name(f"benchmarks.{CASES[case].maker}")(batch)
    return work, *compiled_for(work)


def _time(prepared: concurrent.futures.Future[Any]) -> dict[str, Any]:
    work, compiled, compile_seconds = prepared.result()
    _, per_second, peak = timed(compiled, work)
    return {"per_second": per_second, "compile_seconds": compile_seconds, "peak_bytes": peak}


def carry_out(survey: Survey) -> None:
    rk.speed_up()
    jax.config.update("jax_enable_compilation_cache", False)
    with concurrent.futures.ThreadPoolExecutor(count_cores()) as threads:
        checks = [threads.submit(_check, *each) for each in survey.checks]
        programs = [threads.submit(_prepare, *each) for each in survey.timings]
        # Timing waits for all compiling, which would disturb it, unless time is running out.
        concurrent.futures.wait([*checks, *programs], _SHARE_FOR_COMPILING * survey.seconds)
        each = sorted(zip(survey.timings, programs, strict=True), key=lambda p: not p[1].done())
        for (case, batch), program in each:
            _tell({"case": case, "batch": batch}, functools.partial(_time, program))
        for check in checks:
            check.result()


if __name__ == "__main__":
    carry_out(Survey(*json.loads(sys.argv[1])))
