"""`python -m benchmarks.starting`: seconds from launch to exit, with nothing compiled before."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

from rktbtl_jax.util.errors import plain_errors

_DUEL, _SMOKE = "rktbtl_jax duel {} --matches=200", "training.ppo --preset=smoke"
COMMANDS = (
    "rktbtl_jax --help",
    _DUEL.format("champion lander"),
    _DUEL.format("ranger lander --arena=wild"),
    _DUEL.format("hunter lander --craft=wasp"),
    _SMOKE,
    f"{_SMOKE} --arena=wild",
    f"{_SMOKE} --craft=wasp",
)


def seconds_for(command: str, checkout: Path) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        fresh = {"JAX_COMPILATION_CACHE_DIR": f"{scratch}/cache", "PYTHONPATH": str(checkout)}
        words, began = [sys.executable, "-m", *command.split()], time.perf_counter()
        subprocess.run(words, cwd=scratch, env=os.environ | fresh, check=True, capture_output=True)
        return time.perf_counter() - began


def main(
    against: Annotated[
        Path | None,
        typer.Option(
            exists=True, file_okay=False, help="A checkout of another release, to time too."
        ),
    ] = None,
    repeats: Annotated[
        int, typer.Option(min=1, help="Each figure is the median of this many.")
    ] = 1,
) -> None:
    """Time the commands that are mostly waiting."""
    checkouts = [Path(__file__).parent.parent, *([against.resolve()] if against else [])]
    for command in COMMANDS:
        runs = [[seconds_for(command, each) for each in checkouts] for _ in range(repeats)]
        own, *other = map(statistics.median, zip(*runs, strict=True))
        comparison = "".join(f", {own / seconds:.2f} of {seconds:.1f} s" for seconds in other)
        print(f"python -m {command}: {own:.1f} s{comparison}", flush=True)


if __name__ == "__main__":
    with plain_errors():
        typer.run(main)
