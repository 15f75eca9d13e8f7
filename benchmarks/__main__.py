"""`python -m benchmarks`: measure everything on the device that JAX finds."""

import contextlib
import datetime
import importlib.util
import multiprocessing
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import jax
import typer
from rich.console import Console

import rktbtl_jax as rk
from benchmarks import report
from benchmarks.accelerator import Part, measure_accelerator
from benchmarks.cases import CASES
from benchmarks.learning import SEEDS, Learned, time_for_sb3_to_land, time_to_learn
from benchmarks.timing import Job, Measurement, find_devices, measure
from rktbtl_jax.runtime.cores import count_cores
from rktbtl_jax.util.errors import plain_errors, unknown_name
from rktbtl_jax.util.files import local_path, write_atomically

_BATCHES = [10**power for power in range(7)]
_LEARNING, _LANDING = "learning", "landing"
_NAMES = [*CASES, _LEARNING, _LANDING]

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def main(
    cases: Annotated[
        list[str] | None, typer.Argument(help=f"Some of {', '.join(_NAMES)}.", show_default="all")
    ] = None,
    batch: Annotated[
        list[int], typer.Option(min=1, max=2**21, help="A batch size. Repeat it for more.")
    ] = _BATCHES,
    one_core: Annotated[bool, typer.Option(help="On a Linux CPU, also time one core.")] = True,
    training: Annotated[bool, typer.Option(help="Among all, time whole training runs.")] = True,
    longest_call: Annotated[
        float, typer.Option(min=0, help="End a sweep before a call would take more seconds.")
    ] = 30,
    accelerator: Annotated[
        bool,
        typer.Option("--accelerator", help="In place of the cases, check and time a GPU or TPU."),
    ] = False,
    minutes: Annotated[
        float, typer.Option(min=0, max=1440, help="The most that each part of --accelerator takes.")
    ] = 8,
    part: Annotated[
        list[Part] | None,
        typer.Option(help="A part of --accelerator. Repeat it for more.", show_default="all"),
    ] = None,
    tiny: Annotated[
        bool, typer.Option("--tiny", help="Only try --accelerator out, at a tiny size.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(help="A new folder for the results.", show_default="runs/benchmark-DATE-TIME"),
    ] = None,
) -> None:
    """Measure speed, compile time and memory, and write a table, JSON and a plot."""
    for name in cases or []:
        if name not in _NAMES:
            raise rk.InputError(unknown_name("case", name, _NAMES))
    if accelerator and (cases or batch != _BATCHES):
        raise rk.InputError("--accelerator chooses its own cases and batches: leave them out")
    if part and not accelerator:
        raise rk.InputError("--part names a part of --accelerator: give that too")
    out = local_path(out or f"runs/benchmark-{datetime.datetime.now():%Y%m%d-%H%M%S}")
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise rk.InputError(f"{out} is already in use: choose another folder")
    out.mkdir(parents=True, exist_ok=True)

    machine, console = _describe_machine(), Console(markup=False, highlight=False, width=110)
    heading = "{devices} x {device}, {processor}, jax {jax}".format(**machine)
    console.print(heading)
    if accelerator:
        faults = measure_accelerator(
            machine, out, list(dict.fromkeys(part or Part)), 60 * minutes, tiny
        )
        sys.exit(f"error: {'; '.join(faults)}" if faults else 0)
    rows: list[Measurement] = []
    learned: list[Learned] = []
    landed: dict[str, Learned] = {}
    failed = []

    @contextlib.contextmanager
    def attempt(name: str, title: str) -> Iterator[None]:
        console.print(f"{title}...")
        try:
            yield
        except subprocess.CalledProcessError as error:
            console.print("  failed:", *error.stderr.splitlines()[-1:] or [error.returncode])
            failed.append(name)
        write_atomically(out / "results.json", report.to_json(machine, rows, learned, landed))

    for name in dict.fromkeys(cases or (_NAMES if training else CASES)):
        if name == _LEARNING:
            for seed in SEEDS:
                with attempt(name, f"learning, seed {seed}"):
                    learned.append(time_to_learn(seed))
            continue
        if name == _LANDING:
            with attempt(name, "landing, by our trainer"):
                landed["training.ppo --solo"] = time_to_learn(0, solo=True)
            if not importlib.util.find_spec("stable_baselines3"):
                console.print('Stable-Baselines3: left out, as it needs pip install ".[trainers]"')
                continue
            with attempt(name, "landing, by Stable-Baselines3"):
                landed["Stable-Baselines3"] = time_for_sb3_to_land()
            continue
        if reason := _why_not(name, machine):
            console.print(f"{CASES[name].title}: left out, as it needs {reason}")
            continue
        for pinned in _pinnings(name, machine, one_core):
            with attempt(name, f"{CASES[name].title}{', one core' if pinned else ''}"):
                rows += measure(Job(name, pinned, sorted(set(batch)), longest_call))

    if rows or learned or landed:
        _write_up(out, heading, rows, learned, landed)
    if failed:
        sys.exit(f"error: these cases failed: {', '.join(dict.fromkeys(failed))}")


def _describe_machine() -> dict[str, Any]:
    # Asked in another process, so that this one holds none of the accelerator's memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as other:
        kind, device, count = other.submit(find_devices).result()
    return {
        "platform": kind,
        "device": device,
        "devices": count_cores() if kind == "cpu" else count,
        "processor": platform.machine(),
        "python": platform.python_version(),
        "jax": jax.__version__,
        "rules": rk.RULES,
    }


def _why_not(name: str, machine: dict[str, Any]) -> str | None:
    case = CASES[name]
    if case.needs and not importlib.util.find_spec(case.needs):
        return 'the peers: pip install -e ".[peers]"'
    if name == "baseline" and not shutil.which("cc"):
        return "a C compiler named cc"
    return "an NVIDIA GPU" if case.gpu_only and machine["platform"] != "gpu" else None


def _pinnings(name: str, machine: dict[str, Any], one_core: bool) -> list[bool]:
    """Return whether to pin each of a case's sweeps to one core.

    Only our own code spreads over more.
    """
    can_pin = (
        machine["platform"] == "cpu" and count_cores() > 1 and hasattr(os, "sched_setaffinity")
    )
    if not (one_core and can_pin):
        return [False]
    return [True, False] if CASES[name].ours else [True]


def _write_up(
    out: Path,
    heading: str,
    rows: Sequence[Measurement],
    learned: Sequence[Learned],
    landed: Mapping[str, Learned],
) -> None:
    console = Console(markup=False, highlight=False, width=110, record=True)
    console.print("", heading, sep="\n")
    if rows:
        console.print("", report.full_table(rows), "", report.summary_table(rows), sep="\n")
        console.print(*report.against_peers(rows), sep="\n")
        write_atomically(out / "results.png", report.draw(heading, rows))
    if learned:
        console.print("", report.learning_table(learned), sep="\n")
    if landed:
        console.print("", report.landing_table(landed), sep="\n")
    write_atomically(out / "results.txt", console.export_text().encode())
    typer.echo(f"\nThe results are in {out}")


if __name__ == "__main__":
    with plain_errors():
        app()
