"""Progress on the screen: a live bar on a terminal, and plain lines anywhere else."""

import datetime
import itertools
import math
import os
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import jax
import numpy as np
from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from rktbtl_jax.cli.common import console_for_tables
from rktbtl_jax.judging.shares import CONFIDENCE
from rktbtl_jax.pilots.loading import name_of
from rktbtl_jax.worlds.tables import in_brackets
from training.records.columns import (
    OUTCOMES,
    RETURN,
    SUITE_SCORE,
    by_role,
    is_a_share,
    roles_in,
    shown,
)
from training.records.run_folder import PROGRESS_PAGE
from training.running.run import Run


class Display:
    def __init__(self, run: Run, out: Path | None, quiet: bool) -> None:
        self._run, self._out, self._total = run, out, run.total_steps
        self._page = out and os.path.normpath(out / run.top / PROGRESS_PAGE)
        self._console = Console(quiet=quiet, markup=False, highlight=False, soft_wrap=True)
        self._live = Live(console=self._console, auto_refresh=False)
        self._is_live = self._console.is_interactive and not quiet
        self.is_in_a_notebook = self._console.is_jupyter and not quiet  # where LiveView reports
        self.steps, self.score = 0, ""
        self._first: tuple[int, float] | None = None
        self._drawn = -math.inf
        self.speed = math.nan  # steps a second, from the end of the first call, which compiles

    def __enter__(self) -> Self:
        settings, kind = self._run.settings, jax.devices()[0].device_kind
        devices = f"{self._run.mesh.size} of {jax.device_count()} devices ({kind})"
        against = _opponents_in_words(self._run)
        runs = f"{settings.runs} runs of " * settings.is_sweep
        self._console.print(
            f"Preset {settings.preset} on {devices}: "
            f"{runs}{self._total:,} steps, seed {settings.seed}, {against}"
            f"{in_brackets(settings.params)}."
        )
        if (matches := sum(side.matches for side in self._run.sides)) != settings.matches:
            self._console.print(f"It plays {matches:,} matches, which the devices share equally.")
        for number, own in enumerate(settings.other_worlds, 2):
            self._console.print(f"World {number}: {own.params.name}{in_brackets(own.params)}.")
        if self._out:
            self._console.print(f"Writing to {self._out}")
            self._console.print(f"From the first report, {self._page} shows how it goes.")
        if not self._is_live:
            self._console.print("Compiling...")
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def resume(self, steps: int) -> None:
        self.steps = steps
        self._console.print(f"Resuming after {steps:,} steps.")

    def warn(self, message: str) -> None:
        """Even when quiet."""
        print(message, file=sys.stderr)

    def advance(self, steps: int) -> None:
        self.steps, now = steps, time.perf_counter()
        if self._first is None:
            self._first = steps, now
        else:
            self.speed = (steps - self._first[0]) / (now - self._first[1])
        if self._is_live and now - self._drawn > 0.2:
            self._draw()

    def report(self, results: Sequence[Mapping[str, float]]) -> None:
        """Show the mean of the runs' results."""
        mean = {name: np.mean([own[name] for own in results]) for name in results[0]}
        figures = [f"{name.replace('_', ' ')} {mean[name]:.0%}" for name in OUTCOMES]
        if (unfinished := 1 - sum(mean[name] for name in OUTCOMES)) > 1e-9:
            figures.append(f"unfinished {unfinished:.0%}")
        figures.append(f"mean return {mean[RETURN]:.3g}")
        if (roles := roles_in(mean))[1:]:
            figures += [f"wins as {role} {mean[by_role('wins', role)]:.0%}" for role in roles]
        if SUITE_SCORE in mean:
            figures.append(f"score on {self._run.settings.suite} {100 * mean[SUITE_SCORE]:.1f}")
        label = "mean " * (len(results) > 1) + self._run.reporter.label
        self.score = f"{label}: {', '.join(figures)}"
        if self._is_live:
            self._draw()
        elif not self.is_in_a_notebook:
            self._console.print(f"{self.pace()} | {self.score}")

    def _draw(self) -> None:
        bar = ProgressBar(self._total, self.steps, width=min(self._console.width, 72))
        self._live.start()
        self._live.update(
            Group(bar, Text(), Text(self.pace()), Text(self.score or "no result yet")), refresh=True
        )
        self._drawn = time.perf_counter()

    def pace(self, is_running: bool = True) -> str:
        done = f"{self.steps / self._total:4.0%} | {self.steps:,} steps"
        if math.isnan(self.speed) or not is_running:
            return done
        left = datetime.timedelta(seconds=round((self._total - self.steps) / self.speed))
        return f"{done} | {self.speed:,.0f} steps/s | {left} left"


def _opponents_in_words(run: Run) -> str:
    settings, sides = run.settings, [side for side in run.sides if side.other_seats]
    if settings.solo or not sides:
        return run.reporter.label
    sizes = np.max([(*side.block_sizes[:2], sum(side.block_sizes[2:])) for side in sides], axis=0)
    names = [["itself"], ["its past"], list(map(name_of, settings.opponents))]
    rivals = dict.fromkeys(itertools.chain(*itertools.compress(names, sizes)))
    return f"against {', '.join(rivals)}"


def print_results(results: Mapping[str, np.ndarray]) -> None:
    """Print a sweep's table: the means over seeds, with their intervals."""
    names = list(results)
    labels, figures = (
        names[: names.index("diverged") + 1],
        [n for n in names if f"{n}_low" in results],
    )
    # Too many columns would not fit a screen, and results.csv has them all.
    figures = [n for n in figures if n in {"wins", RETURN, SUITE_SCORE} or n.startswith("wins_")]
    titles = [name.replace("_", " ") + " %" * is_a_share(name) for name in figures]
    table = Table(
        *(Column(title, overflow="fold") for title in labels + titles), box=None, pad_edge=False
    )

    def cell(name: str, row: int) -> str:
        scale, style = (100, ".1f") if is_a_share(name) else (1, ".3g")
        mean, low, high = (scale * results[name + end][row] for end in ("", "_low", "_high"))
        return f"{mean:{style}}" + f" ({low:{style}} to {high:{style}})" * (not math.isnan(low))

    for row in range(len(results["seeds"])):
        table.add_row(*(shown(results[n][row]) for n in labels), *(cell(n, row) for n in figures))
    console = console_for_tables()
    console.print(table)
    if results["seeds"].max() > 1:
        console.print(f"These are means over seeds, with Student's {CONFIDENCE:.0%} intervals.")
    else:
        console.print("One seed gives no interval: add --seeds 3 or more.")
