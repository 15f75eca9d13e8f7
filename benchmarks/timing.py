"""Timing one case, in a process of its own: JAX takes its flags and threads only as it starts."""

import json
import os
import pkgutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax

import rktbtl_jax as rk
from benchmarks.cases import CASES, Work
from rktbtl_jax.runtime.cores import count_cores

_ROUNDS, _ROUND_SECONDS = 5, 0.2
_ENOUGH_SECONDS = 3.0  # of timing, after which no further round begins


class Measurement(NamedTuple):
    case: str
    cores: int
    batch: int
    per_second: float
    compile_seconds: float | None = None  # tracing included
    peak_bytes: int | None = None  # over all devices, from XLA's plan of its buffers


class Job(NamedTuple):
    case: str
    one_core: bool
    batches: Sequence[int]
    longest_call: float  # seconds; the sweep ends before a batch that would take longer


def measure(job: Job) -> list[Measurement]:
    """Raises `CalledProcessError` if the case fails."""
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer.json")
        command = [sys.executable, "-m", "benchmarks.timing", json.dumps(job), str(answer)]
        subprocess.run(command, check=True, capture_output=True, text=True)
        return [Measurement(*row) for row in json.loads(answer.read_bytes())]


def find_devices() -> tuple[str, str, int]:
    """Their platform, kind and number."""
    return jax.default_backend(), jax.devices()[0].device_kind, jax.device_count()


def _sweep(job: Job) -> Iterator[Measurement]:
    case = CASES[job.case]
    if job.one_core:
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    if case.ours:
        rk.speed_up()
    jax.config.update("jax_enable_compilation_cache", False)
    make = pkgutil.resolve_name(f"benchmarks.{case.maker}")
    if case.scalar:
        yield Measurement(job.case, 1, 1, max(make() for _ in range(_ROUNDS)))
        return

    seconds_for_each = 0.0
    for asked in job.batches:
        batch = round(asked / case.multiple) * case.multiple if asked > case.multiple else asked
        if batch * seconds_for_each > job.longest_call:
            return
        try:
            compiled, compile_seconds = compiled_for(work := make(batch))
            seconds, per_second, peak = timed(compiled, work)
            del work  # or it would hold its memory while the next is made
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            return
        seconds_for_each = seconds / batch
        yield Measurement(job.case, count_cores(), batch, per_second, compile_seconds, peak)


def compiled_for(work: Work) -> tuple[Any, float]:
    """With the seconds that it took."""
    began = time.perf_counter()
    return jax.jit(work.run).lower(work.state).compile(), time.perf_counter() - began


def timed(compiled: Any, work: Work) -> tuple[float, float, int]:
    """Seconds for a call and steps a second, in the best round; and peak bytes."""
    plan = compiled.memory_analysis()
    peak = plan.argument_size_in_bytes + plan.output_size_in_bytes + plan.temp_size_in_bytes
    devices = max(sharding.num_devices for sharding in jax.tree.leaves(compiled.output_shardings))

    state, spent = work.state, 0.0
    for _ in range(work.untimed_calls):
        state = jax.block_until_ready(compiled(state)[0])
    rounds: list[tuple[float, float]] = []
    # The first round also warms up, and so is rarely the best.
    while len(rounds) < 2 or (len(rounds) < _ROUNDS and spent < _ENOUGH_SECONDS):
        began, counts = time.perf_counter(), []
        while (seconds := time.perf_counter() - began) < _ROUND_SECONDS:
            after, count, _ = jax.block_until_ready(compiled(state))
            state = state if after is None else after
            counts.append(count)
        rounds.append((sum(map(int, counts)) / seconds, seconds / len(counts)))
        spent += seconds
    per_second, seconds = max(rounds)
    return seconds, per_second, peak * devices


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(list(_sweep(Job(*json.loads(sys.argv[1]))))))
