"""A user's plain `jit(scan(vmap(step)))`, beside a scalar C version of the original rules."""

import os
import platform
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Annotated

import jax
import typer
from jax import Array

import rktbtl_jax as rk
from rktbtl_jax.command import run

# From a start, random play lasts longer than this, so every timed tick is of a live match.
_TICKS = 50
_ROUNDS = 5


@jax.jit
def play(states: rk.State, actions: Array, params: rk.Params) -> rk.State:
    step = jax.vmap(rk.step, in_axes=(0, 0, None))
    return jax.lax.scan(lambda s, a: (step(s, a, params), None), states, actions)[0]


def plain_speed(matches: int) -> float:
    """Ticks a second, in the best of a few rounds of about two million ticks."""
    start_key, action_key = jax.random.split(jax.random.key(0))
    states = jax.vmap(rk.reset)(jax.random.split(start_key, matches))
    arguments = states, jax.random.randint(action_key, (_TICKS, matches, 2), 0, 4), rk.Params()
    ticks = int(play(*arguments).tick.sum())
    calls, seconds = max(1, 2_000_000 // ticks), []
    for _ in range(_ROUNDS):
        began = time.perf_counter()
        for _ in range(calls):
            jax.block_until_ready(play(*arguments))
        seconds.append(time.perf_counter() - began)
    return calls * ticks / min(seconds)


def baseline_speed() -> float:
    """Ticks a second of scalar_duel.c, built for this machine, in the best of a few rounds."""
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(__file__).with_name("scalar_duel.c"), Path(folder, "scalar_duel")
        subprocess.run(["cc", "-O3", "-march=native", source, "-lm", "-o", program], check=True)
        return max(float(subprocess.check_output([program]).split()[0]) for _ in range(_ROUNDS))


app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def main(
    matches: Annotated[int, typer.Option(min=1, max=2**20, help="The batch size.")] = 4096,
) -> None:
    """Measure ticks a second. For one core on Linux, run it under `taskset -c 0`."""
    cores = len(os.sched_getaffinity(0)) if platform.system() == "Linux" else os.cpu_count()
    device = jax.devices()[0].device_kind
    typer.echo(f"jax {jax.__version__} on {device}, {platform.machine()}, cores in use: {cores}")
    ours = plain_speed(matches)
    typer.echo(f"jit(scan(vmap(step))), {matches:,} matches: {ours / 1e6:.2f} million ticks/s")
    baseline = baseline_speed()
    typer.echo(f"scalar C, one core: {baseline / 1e6:.2f} million ticks/s")
    typer.echo(f"ratio: {ours / baseline:.2f}")


if __name__ == "__main__":
    run(app)
