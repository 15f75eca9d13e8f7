"""Progress on the screen: a live bar on a terminal, and plain lines anywhere else."""

import datetime
import itertools
import math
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
from rich.table import Table
from rich.text import Text

import rktbtl_jax as rk
from rktbtl_jax.pilots.loading import name_of
from rktbtl_jax.runtime.devices import is_first_host
from rktbtl_jax.worlds.tables import in_brackets
from training.records.summary import OUTCOMES
from training.running.run import Run


class Display:
    def __init__(self, run: Run, out: Path | None, quiet: bool) -> None:
        self._run, self._out, self._total = run, out, run.rounds * run.steps_per_round
        self._console = Console(quiet=quiet, markup=False, highlight=False, soft_wrap=True)
        self._live = Live(console=self._console, auto_refresh=False)
        self._is_live = self._console.is_interactive and not quiet
        self._steps, self._score = 0, "no result yet"
        self._first: tuple[int, float] | None = None
        self._drawn = -math.inf
        self.speed = math.nan  # steps a second, from the end of the first call, which compiles

    def __enter__(self) -> Self:
        settings, kind = self._run.settings, jax.devices()[0].device_kind
        lineup = self._run.league.worlds[0].lineup
        devices = f"{self._run.mesh.size} of {jax.device_count()} devices ({kind})"
        names = ["itself", "its past", *map(name_of, settings.opponents)]
        rivals = dict.fromkeys(itertools.compress(names, lineup.block_sizes))
        against = "alone" if settings.solo else f"against {', '.join(rivals)}"
        runs = f"{settings.runs} runs of " * settings.is_sweep
        self._console.print(
            f"Preset {settings.preset} on {devices}: "
            f"{runs}{self._total:,} steps, seed {settings.seed}, {against}"
            f"{in_brackets(settings.params)}."
        )
        if (matches := lineup.matches) != settings.matches:
            self._console.print(f"It plays {matches:,} matches, which the devices share equally.")
        for number, own in enumerate(settings.other_worlds, 2):
            self._console.print(f"World {number}: {own.params.name}{in_brackets(own.params)}.")
        if self._out:
            self._console.print(f"Writing to {self._out}")
        if not self._is_live:
            self._console.print("Compiling...")
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def resume(self, steps: int) -> None:
        self._console.print(f"Resuming after {steps:,} steps.")

    def warn(self, message: str) -> None:
        """Even when quiet."""
        print(message, file=sys.stderr)

    def advance(self, steps: int) -> None:
        self._steps, now = steps, time.perf_counter()
        if self._first is None:
            self._first = steps, now
        else:
            self.speed = (steps - self._first[0]) / (now - self._first[1])
        if self._is_live and now - self._drawn > 0.2:
            self._draw()

    def report(self, scores: Sequence[rk.Score]) -> None:
        wins, losses, no_winner = np.mean([score[:3] for score in scores], axis=0)
        self._score = (
            f"{'mean ' * (len(scores) > 1)}{self._run.settings.eval_label}: "
            f"wins {wins:.0%}, losses {losses:.0%}, no winner {no_winner:.0%}"
        )
        if unfinished := np.mean([score.unfinished for score in scores]):
            self._score += f", unfinished {unfinished:.0%}"
        if self._is_live:
            self._draw()
        else:
            self._console.print(f"{self._pace()} | {self._score}")

    def _draw(self) -> None:
        bar = ProgressBar(self._total, self._steps, width=min(self._console.width, 72))
        self._live.start()
        self._live.update(Group(bar, Text(), Text(self._pace()), Text(self._score)), refresh=True)
        self._drawn = time.perf_counter()

    def _pace(self) -> str:
        done = f"{self._steps / self._total:4.0%} | {self._steps:,} steps"
        if math.isnan(self.speed):
            return done
        left = datetime.timedelta(seconds=round((self._total - self._steps) / self.speed))
        return f"{done} | {self.speed:,.0f} steps/s | {left} left"


def print_results(results: Mapping[str, np.ndarray]) -> None:
    """A sweep's table: the mean and the standard deviation over seeds, in percent."""
    labels = [name for name in results if not name.startswith(OUTCOMES)]
    table = Table(*labels, *(f"{name.replace('_', ' ')} %" for name in OUTCOMES), box=None)
    for row in range(len(results["seeds"])):
        means, spreads = ([100 * results[o + end][row] for o in OUTCOMES] for end in ("", "_sd"))
        table.add_row(
            *(f"{results[name][row]:g}" for name in labels),
            *(
                f"{mean:.1f}" if math.isnan(sd) else f"{mean:.1f} +- {sd:.1f}"
                for mean, sd in zip(means, spreads, strict=True)
            ),
        )
    Console(quiet=not is_first_host(), highlight=False).print(table)
