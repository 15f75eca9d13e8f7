"""The time from launching a trainer to a policy that wins 90 % of its matches."""

import csv
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rktbtl_jax.util.run_files import POLICY_FILE

SEEDS, OPPONENT, GOAL = (0, 1, 2), "lander", 0.9
_MATCHES = 2000
# By the run's own, smaller reports: a policy worth a full duel, and one that is sure to pass it.
_PROMISING, _SURE = 0.85, 0.97
_POLL_SECONDS = 0.05
_SB3_EXAMPLE = Path(__file__).parent.parent / "docs" / "examples" / "sb3_landing.py"


class Learned(NamedTuple):
    """All but the seed are None if no policy of the run reached the goal."""

    seed: int
    seconds: float | None = None
    steps: int | None = None
    wins: float | None = None


def time_to_learn(seed: int, solo: bool = False) -> Learned:
    """Time the default run, against `lander` or alone. Raises `CalledProcessError` if it fails."""
    with tempfile.TemporaryDirectory() as scratch:
        # The duels wait for the end of the run, so as to take no time from it.
        for seconds, steps, policy in list(_promising_policies(seed, solo, Path(scratch))):
            Path(scratch, POLICY_FILE).write_bytes(policy)
            if (wins := _wins(scratch, None if solo else OPPONENT)) >= GOAL:
                return Learned(seed, seconds, steps, wins)
    return Learned(seed)


def time_for_sb3_to_land() -> Learned:
    """Time the example in the docs, which judges itself as it goes."""
    command, began, learned = [sys.executable, str(_SB3_EXAMPLE)], time.perf_counter(), Learned(0)
    pipe, said = subprocess.PIPE, []
    with subprocess.Popen(command, stdout=pipe, stderr=subprocess.STDOUT, text=True) as run:
        for line in run.stdout or []:
            said.append(line)
            report = re.match(r"after (\d+) steps it lands ([\d.]+)%", line)
            if report and (wins := float(report[2]) / 100) >= GOAL:
                learned = Learned(0, time.perf_counter() - began, int(report[1]), wins)
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, command, stderr="".join(said))
    return learned


def median_seconds(runs: Sequence[Learned]) -> float | None:
    median = statistics.median(math.inf if run.seconds is None else run.seconds for run in runs)
    return None if math.isinf(median) else median


def _wins(run: str, opponent: str | None) -> float:
    """By a command, so that this process holds none of the accelerator's memory."""
    trial = ["duel", run, opponent] if opponent else ["solo", run]
    command = [sys.executable, "-m", "rktbtl_jax", *trial, f"--matches={_MATCHES}"]
    said = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return float(re.findall(r"wins ([\d.]+)%", said)[0]) / 100


def _promising_policies(seed: int, solo: bool, scratch: Path) -> Iterator[tuple[float, int, bytes]]:
    """Each with the seconds from launch at which it was on the disk, and its steps."""
    out, log = scratch / "run", scratch / "log"
    command = [sys.executable, "-m", "training.ppo", f"--seed={seed}", f"--out={out}"]
    command += ["--solo"] * solo
    uncached = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(scratch / "cache")}
    began, seen, is_last_look = time.perf_counter(), 0, False
    with log.open("wb") as sink:
        run = subprocess.Popen(command, env=uncached, stdout=sink, stderr=sink)
    try:
        while not is_last_look:
            time.sleep(_POLL_SECONDS)
            is_last_look, metrics = run.poll() is not None, out / "metrics.csv"
            rows = (
                list(csv.DictReader(metrics.read_text().splitlines())) if metrics.exists() else []
            )
            if len(rows) > seen and (wins := float(rows[-1]["wins"])) >= _PROMISING:
                seconds = time.perf_counter() - began
                yield seconds, int(rows[-1]["steps"]), (out / POLICY_FILE).read_bytes()
                if wins >= _SURE:
                    return
            seen = len(rows)
        if run.returncode:
            raise subprocess.CalledProcessError(run.returncode, command, stderr=log.read_text())
    finally:
        run.kill()
        run.wait()
