"""`python -m benchmarks --accelerator`: all that we want to know of a GPU, in a fixed time.

Each part is a process of its own, so that one which crashes or overruns costs no other part.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.accelerator_report import Finding, faults, to_markdown
from benchmarks.cases import WORLDS
from benchmarks.survey import Survey
from rktbtl_jax.core.files import write_atomically
from training.records.run_folder import METRICS_FILE

# The shares of the time by which each part must have ended. Training takes what is left.
_PLAIN_ENDS, _FUSED_ENDS = 0.55, 0.72
_BATCHES, _CHECKED, _TINY = (4096, 65_536, 1_048_576), 2048, 128
_PLAIN = "physics", "env", "wild", "wasp", "soccer", "plain", "real", "round"
_FUSED = "fused", "fused-env", "fused-round"
_OWN_BATCHES = {"real": _BATCHES[:2], "round": (8192, 65_536), "fused-round": (8192, 65_536)}
_TINY_RUN = "--steps=20000", f"--matches={_TINY}", "--eval-matches=16", "--reports=2"


def measure_accelerator(
    machine: Mapping[str, Any], out: Path, seconds: float, tiny: bool
) -> list[str]:
    """Writes each finding to `out` as it comes, and gives the faults."""
    findings: list[Finding] = []
    for finding in _findings(machine["platform"], out, seconds, tiny):
        print(json.dumps(finding), flush=True)
        findings.append(finding)
        document = {"version": 1, "machine": machine, "findings": findings}
        write_atomically(out / "results.json", json.dumps(document, indent=1).encode())
        write_atomically(out / "results.md", to_markdown(machine, findings).encode())
    print("", to_markdown(machine, findings), f"The results are in {out}", sep="\n")
    return faults(findings)


def _findings(platform: str, out: Path, seconds: float, tiny: bool) -> Iterator[Finding]:
    began = time.monotonic()

    def left_until(share: float) -> float:
        return max(began + share * seconds - time.monotonic(), 0)

    def survey(worlds: Sequence[str], cases: Sequence[str], fused: bool, end: float) -> Survey:
        sizes = {case: [_TINY] if tiny else _OWN_BATCHES.get(case, _BATCHES) for case in cases}
        timings = [(case, batch) for case in cases for batch in sizes[case]]
        # The middle size first, so that every case has a figure if time runs out.
        timings.sort(key=lambda timing: timing[1] != _BATCHES[1])
        checks = [(world, _TINY if tiny else _CHECKED, fused) for world in worlds]
        return Survey(checks, timings, left_until(end))

    yield from _surveyed(survey(list(WORLDS), _PLAIN, False, _PLAIN_ENDS))
    if platform == "gpu" or tiny:  # elsewhere, the fused path runs in an interpreter
        yield from _surveyed(survey(["duel"], _FUSED, True, _FUSED_ENDS))
    yield _trained(out / "run", left_until(1), _TINY_RUN * tiny)


def _surveyed(survey: Survey) -> Iterator[Finding]:
    """A finding for each check and timing, even for one that was never reached."""
    missing = [{"world": world, "fused": fused} for world, _, fused in survey.checks]
    missing += [{"case": case, "batch": batch} for case, batch in survey.timings]
    lines = _lines_of(["benchmarks.survey", json.dumps(survey)], survey.seconds)
    reason: dict[str, Any] = {"left_out": "out of time"}
    try:
        for finding in (json.loads(line) for line in lines if line.startswith("{")):
            missing = [about for about in missing if not about.items() <= finding.items()]
            yield finding
    except subprocess.CalledProcessError as error:
        reason = {"error": error.stderr}
    yield from (about | reason for about in missing)


def _trained(folder: Path, seconds: float, flags: Sequence[str]) -> Finding:
    """The last report of a run of the `accelerator` preset."""
    about = {"preset": "accelerator"}
    try:
        list(
            _lines_of(["training.ppo", "--preset=accelerator", f"--out={folder}", *flags], seconds)
        )
    except subprocess.CalledProcessError as error:
        return about | {"error": error.stderr}
    file = folder / METRICS_FILE
    if not (rows := list(csv.DictReader(file.read_text().splitlines())) if file.exists() else []):
        return about | {"left_out": "out of time"}
    wanted = "steps", "seconds", "steps_per_second", "wins"
    return about | {name: float(rows[-1][name]) for name in wanted}


def _lines_of(module: Sequence[str], seconds: float) -> Iterator[str]:
    """What it prints within that time. Raises `CalledProcessError` if it fails before."""
    command, environment = [sys.executable, "-m", *module], dict(os.environ)
    if (chosen := environment.get("JAX_PLATFORMS")) and "cpu" not in chosen:
        environment["JAX_PLATFORMS"] += ",cpu"  # for the checks
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, text=True, env=environment
        ) as process,
    ):
        began, alarm = time.monotonic(), threading.Timer(seconds, process.kill)
        alarm.start()
        try:
            yield from process.stdout or ()
            process.wait()
        finally:
            alarm.cancel()
            process.kill()
        if process.returncode and time.monotonic() - began < seconds:
            errors.seek(0)
            last = errors.read().strip().rpartition("\n")[2] or f"exit status {process.returncode}"
            raise subprocess.CalledProcessError(process.returncode, command, stderr=last)
