"""The time from launching the default run to a policy that beats `lander`, which it never meets."""

import csv
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rktbtl_jax.pilots.loading import POLICY_FILE

SEEDS, OPPONENT, GOAL = (0, 1, 2), "lander", 0.9
_MATCHES = 2000
# By the run's own, smaller reports: a policy worth a full duel, and one that is sure to pass it.
_PROMISING, _SURE = 0.85, 0.97
_POLL_SECONDS = 0.05


class Learned(NamedTuple):
    """All but the seed are None if no policy of the run reached the goal."""

    seed: int
    seconds: float | None = None
    steps: int | None = None
    wins: float | None = None


def time_to_learn(seed: int) -> Learned:
    """Raises `CalledProcessError` if a command fails."""
    with tempfile.TemporaryDirectory() as scratch:
        # The duels wait for the end of the run, so as to take no time from it.
        for seconds, steps, policy in list(_promising_policies(seed, Path(scratch))):
            Path(scratch, POLICY_FILE).write_bytes(policy)
            duel = [
                "-m",
                "rktbtl_jax",
                "duel",
                scratch,
                OPPONENT,
                f"--matches={_MATCHES}",
                "--json",
            ]
            done = subprocess.run(
                [sys.executable, *duel], check=True, capture_output=True, text=True
            )
            if (wins := json.loads(done.stdout)["wins"]["value"]) >= GOAL:
                return Learned(seed, seconds, steps, wins)
    return Learned(seed)


def median_seconds(runs: Sequence[Learned]) -> float | None:
    median = statistics.median(math.inf if run.seconds is None else run.seconds for run in runs)
    return None if math.isinf(median) else median


def _promising_policies(seed: int, scratch: Path) -> Iterator[tuple[float, int, bytes]]:
    """Each with the seconds from launch at which it was on the disk, and its steps."""
    out, log = scratch / "run", scratch / "log"
    command = [sys.executable, "-m", "training.ppo", f"--seed={seed}", f"--out={out}"]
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
