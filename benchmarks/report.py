"""Measurements as tables, as JSON and as a picture."""

import io
import itertools
import json
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure
from rich.table import Column, Table

from benchmarks.cases import CASES
from benchmarks.learning import GOAL, OPPONENT, Learned, median_seconds
from benchmarks.timing import Measurement

VERSION = 1
_PEERS = {"craft": "pymunk-craft", "soccer": "vmas"}
_Rows = Sequence[Measurement]


def sweeps(rows: _Rows) -> dict[tuple[str, int], list[Measurement]]:
    """By case and cores."""
    return {key: list(group) for key, group in itertools.groupby(rows, lambda r: (r.case, r.cores))}


def full_table(rows: _Rows) -> Table:
    table = _table("cores", "batch", "million/s", "compile, s", "peak, MB")
    for row in rows:
        table.add_row(
            _title(row.case),
            str(row.cores),
            f"{row.batch:,}",
            f"{row.per_second / 1e6:.3g}",
            "" if row.compile_seconds is None else f"{row.compile_seconds:.1f}",
            "" if row.peak_bytes is None else f"{row.peak_bytes / 1e6:,.2f}",
        )
    return table


def summary_table(rows: _Rows) -> Table:
    """Each sweep's best, against the baseline, and the most that ten times the batch cost."""
    table = _table("cores", "at batch", "million/s", "of C", "10x: time", "10x: memory")
    baseline = next((row.per_second for row in rows if row.case == "baseline"), None)
    for sweep in sweeps(rows).values():
        best = max(sweep, key=lambda row: row.per_second)
        growths = [growth(*pair) for pair in itertools.pairwise(sweep)]
        table.add_row(
            _title(best.case),
            str(best.cores),
            f"{best.batch:,}",
            f"{best.per_second / 1e6:.3g}",
            f"{best.per_second / baseline:.3g}" if baseline else "",
            *(f"{max(each):.1f}" for each in zip(*growths, strict=True)),
        )
    return table


def against_peers(rows: _Rows) -> list[str]:
    peers = {row.case: row.per_second for row in rows}
    return [
        f"{CASES[case].title}, cores: {cores}: "
        f"{max(row.per_second for row in sweep) / peers[peer]:.1f} times "
        f"{CASES[peer].title}, on one core"
        for (case, cores), sweep in sweeps(rows).items()
        if (peer := _PEERS.get(case, "")) in peers
    ]


def learning_table(runs: Sequence[Learned]) -> Table:
    table = _times(f"wins against {OPPONENT}", {f"seed {run.seed}": run for run in runs})
    table.add_row("median", _shown(median_seconds(runs), ".0f"))
    return table


def landing_table(by_trainer: Mapping[str, Learned]) -> Table:
    return _times("landings alone", by_trainer)


def _times(goal: str, runs: Mapping[str, Learned]) -> Table:
    table = _table(f"seconds to {GOAL:.0%} {goal}", "steps", "wins")
    for name, run in runs.items():
        table.add_row(name, *map(_shown, (run.seconds, run.steps, run.wins), (".0f", ",", ".1%")))
    return table


def _shown(value: float | None, form: str) -> str:
    return "never" if value is None else format(value, form)


def growth(small: Measurement, large: Measurement) -> tuple[float, float]:
    """Return the factors by which time and memory grow, scaled to exactly ten times the batch."""
    memory = (large.peak_bytes or 0) / (small.peak_bytes or 1) * small.batch / large.batch
    return 10 * small.per_second / large.per_second, 10 * memory


def to_json(
    machine: Mapping[str, Any],
    rows: _Rows,
    learned: Sequence[Learned],
    landed: Mapping[str, Learned],
) -> bytes:
    measurements = [row._asdict() | {"unit": CASES[row.case].unit} for row in rows]
    document = {"version": VERSION, "machine": machine, "measurements": measurements}
    if learned:
        runs = [run._asdict() for run in learned]
        document["learning"] = {"median_seconds": median_seconds(learned), "runs": runs}
    if landed:
        document["landing"] = {trainer: run._asdict() for trainer, run in landed.items()}
    return json.dumps(document, indent=1).encode()


def draw(heading: str, rows: _Rows) -> bytes:
    """Return a PNG of speed against batch size, with a panel for each number of cores."""
    panels = sorted({row.cores for row in rows if not CASES[row.case].scalar}) or [1]
    figure = Figure((3.2 + 4.4 * len(panels), 4.8), dpi=110, layout="constrained")
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    lines = {}
    for axes, cores in zip(grid, panels, strict=True):
        for (name, its_cores), sweep in sweeps(rows).items():
            case, index = CASES[name], list(CASES).index(name)
            style: dict[str, Any] = {"color": f"C{index}", "linestyle": "--" if case.needs else "-"}
            if case.scalar:
                style |= {"linestyle": ":", "color": "gray" if case.needs else "black"}
                lines[name] = axes.axhline(sweep[0].per_second, **style)
            elif its_cores == cores:
                points = [row.batch for row in sweep], [row.per_second for row in sweep]
                (lines[name],) = axes.plot(*points, marker=".", **style)
        axes.set(xscale="log", yscale="log", xlabel="batch")
        axes.set_title(f"CPU cores: {cores}" if len(panels) > 1 else "")
        axes.grid(alpha=0.3)
    grid[0].set_ylabel("ticks, decisions or steps a second")
    figure.legend(lines.values(), map(_title, lines), loc="outside right center", frameon=False)
    figure.suptitle(heading)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()


def _title(case: str) -> str:
    return f"{CASES[case].title} ({CASES[case].unit})"


def _table(*numbers: str) -> Table:
    return Table("", *(Column(name, justify="right") for name in numbers), box=None)
