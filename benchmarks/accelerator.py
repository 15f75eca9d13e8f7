"""`python -m benchmarks --accelerator`: all that we want to know of a GPU, in a fixed time.

Each job is a process of its own, so that one which crashes or overruns costs no other job.
"""

import csv
import enum
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.accelerator_report import Finding, faults, to_markdown
from benchmarks.cases import ENV_CASES, WORLDS
from benchmarks.learning import GOAL
from benchmarks.offline.predicting import BATCHES, MATCHES, ROUND_BATCHES
from benchmarks.survey import Survey
from rktbtl_jax.util.files import write_atomically
from training.records.run_folder import METRICS_FILE

_CHECKED, _TINY = 2048, 128
_CASES = "physics", *ENV_CASES, "plain", "real", "round"
_OWN_BATCHES = {"real": BATCHES[:2], "round": ROUND_BATCHES}
_FLAGSHIP = Path(__file__).parent / "policies" / "flagship.toml"
# The flags that train for each suite.
_SUITES = {
    "duel-1": (),
    "wild-1": ("--arena=wild",),
    "armed-1": ("--arena=armed",),
    "craft-1": ("--craft=bundled",),
    "soccer-1": ("--game=soccer",),
}
_TINY_RUN = "--steps=20000", f"--matches={_TINY}", "--eval-matches=16", "--reports=2"

# Gives the seconds that are left until this share of a part's time has passed.
_Clock = Callable[[float], float]


class Part(enum.StrEnum):
    SPEED = "speed"
    LEARNING = "learning"
    FLAGSHIP = "flagship"


def measure_accelerator(
    machine: Mapping[str, Any], out: Path, parts: Sequence[Part], seconds: float, tiny: bool
) -> list[str]:
    """Gives each part that many seconds, writes each finding as it comes, and gives the faults."""
    findings: list[Finding] = []
    for part in parts:
        for finding in _findings(part, machine["platform"] == "gpu", out, _clock(seconds), tiny):
            print(json.dumps(finding), flush=True)
            findings.append(finding)
            document = {"version": 2, "machine": machine, "findings": findings}
            write_atomically(out / "results.json", json.dumps(document, indent=1).encode())
            write_atomically(out / "results.md", to_markdown(machine, findings).encode())
    print("", to_markdown(machine, findings), f"The results are in {out}", sep="\n")
    return faults(findings)


def _clock(seconds: float) -> _Clock:
    began = time.monotonic()
    return lambda share: max(began + share * seconds - time.monotonic(), 0)


def _findings(part: Part, is_gpu: bool, out: Path, left: _Clock, tiny: bool) -> Iterator[Finding]:
    if part is Part.SPEED:
        # Only a GPU has two paths.
        for path, end in [("default", 0.55), ("plain", 1)] if is_gpu else [("default", 1)]:
            yield from _surveyed(_survey(left(end), tiny), path)
    elif part is Part.LEARNING:
        suites = list(_SUITES.items())[: 1 if tiny else None]
        for done, (suite, flags) in enumerate(suites):
            run, flags = out / suite, ("--preset=accelerator", *flags, *_TINY_RUN * tiny)
            yield _trained(run, left((done + 0.75) / len(suites)), flags)
            yield _scored(run, suite, left((done + 1) / len(suites)))
    elif not tiny:
        yield _trained(run := out / "flagship", left(0.75), [f"--settings={_FLAGSHIP}"])
        yield from (_scored(run, suite, left(1)) for suite in _SUITES if suite != "soccer-1")


def _survey(seconds: float, tiny: bool) -> Survey:
    if tiny:  # each world's own benchmark and check are tried elsewhere
        cases = [case for case in _CASES if ENV_CASES.get(case, "duel") == "duel"]
        return Survey([("duel", _TINY)], [(case, _TINY) for case in cases], seconds)
    timings = [(case, batch) for case in _CASES for batch in _OWN_BATCHES.get(case, BATCHES)]
    # The middle size first, so that every case has a figure if time runs out.
    timings.sort(key=lambda timing: timing[1] != MATCHES)
    return Survey([(world, _CHECKED) for world in WORLDS], timings, seconds)


def _surveyed(survey: Survey, path: str) -> Iterator[Finding]:
    """Yield a finding for each check and timing, even for one that was never reached."""
    missing: list[dict[str, Any]] = [{"world": world} for world, _ in survey.checks]
    missing += [{"case": case, "batch": batch} for case, batch in survey.timings]
    variables = {"RKTBTL_NO_KERNELS": "1" if path == "plain" else ""}
    lines = _lines_of(["benchmarks.survey", json.dumps(survey)], survey.seconds, **variables)
    reason: dict[str, Any] = {"left_out": "out of time"}
    try:
        for finding in (json.loads(line) for line in lines if line.startswith("{")):
            missing = [about for about in missing if not about.items() <= finding.items()]
            yield finding | {"path": path}
    except subprocess.CalledProcessError as error:
        reason = {"error": error.stderr}
    yield from (about | reason | {"path": path} for about in missing)


def _trained(folder: Path, seconds: float, flags: Sequence[str]) -> Finding:
    """Return a run's last report, and the time of the first in which it won enough."""
    about = {"run": folder.name}
    try:
        list(_lines_of(["training.ppo", f"--out={folder}", *flags], seconds))
    except subprocess.CalledProcessError as error:
        return about | {"error": error.stderr}
    file = folder / METRICS_FILE
    if not (rows := list(csv.DictReader(file.read_text().splitlines())) if file.exists() else []):
        return about | {"left_out": "out of time"}
    last = {
        name: float(rows[-1][name]) for name in ("steps", "seconds", "steps_per_second", "wins")
    }
    winning = (float(row["seconds"]) for row in rows if float(row["wins"]) >= GOAL)
    return about | last | {"seconds_to_goal": next(winning, None)}


def _scored(folder: Path, suite: str, seconds: float) -> Finding:
    about = {"run": folder.name, "suite": suite}
    if not (folder / METRICS_FILE).exists():
        return about | {"left_out": "out of time"}
    try:
        said = "".join(
            _lines_of(["rktbtl_jax", "bench", str(folder), f"--suite={suite}", "--json"], seconds)
        )
    except subprocess.CalledProcessError as error:
        return about | {"error": error.stderr}
    return about | (
        {"score": json.loads(said)["score"]["value"]} if said else {"left_out": "out of time"}
    )


def _lines_of(module: Sequence[str], seconds: float, **variables: str) -> Iterator[str]:
    """Yield what it prints within that time. Raises `CalledProcessError` if it fails before."""
    command, environment = [sys.executable, "-m", *module], os.environ | variables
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
