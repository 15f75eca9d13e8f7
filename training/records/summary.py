"""A sweep's runs, gathered over their seeds."""

import collections
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rktbtl_jax.judging.shares import students_margin
from training.records.columns import Rows, is_a_share, results_in

Point = tuple[Any, ...]  # a value for each of the varied settings


class OverSeeds(NamedTuple):
    """One column of one combination. Each array has an entry for each report."""

    steps: list[int]
    mean: np.ndarray
    sd: np.ndarray  # this and the ends of the 95 % interval are NaN for a single seed
    low: np.ndarray
    high: np.ndarray


def by_point(rows: Rows, varied: Sequence[str], column: str) -> dict[Point, OverSeeds]:
    """Return a column's mean over seeds, for each combination of the varied settings."""
    values: dict[Point, dict[int, list[float]]] = collections.defaultdict(dict)
    for row in rows:
        point = tuple(row[name] for name in varied)
        values[point].setdefault(row["steps"], []).append(row[column])

    def over_seeds(reports: Mapping[int, list[float]]) -> OverSeeds:
        each = np.array(list(reports.values()), float)
        mean, seeds = each.mean(-1), each.shape[-1]
        sd = each.std(-1, ddof=1) if seeds > 1 else mean * math.nan
        half = students_margin(sd, seeds)
        limits = (0, 1) if results_in([column]) and is_a_share(column) else (-np.inf, np.inf)
        return OverSeeds(list(reports), mean, sd, *np.clip([mean - half, mean + half], *limits))

    return {point: over_seeds(reports) for point, reports in values.items()}


def summarise(rows: Rows, varied: Sequence[str], metrics: Sequence[str]) -> list[dict[str, Any]]:
    """Return a row for each combination, as of its last report.

    A run has diverged if all of the algorithm's `metrics` are NaN.
    """
    last = {row["run"]: row for row in rows}.values()
    table: dict[Point, dict[str, Any]] = {}
    for row in last:
        labels = {name: row[name] for name in varied}
        own = table.setdefault(tuple(labels.values()), labels | {"seeds": 0, "diverged": 0})
        own["seeds"] += 1
        own["diverged"] += bool(metrics) and all(math.isnan(row[name]) for name in metrics)
    for name in results_in(rows[-1]):
        for point, (_, *figures) in by_point(list(last), varied, name).items():
            ends = zip(("", "_sd", "_low", "_high"), figures, strict=True)
            table[point] |= {name + end: float(values[-1]) for end, values in ends}
    return list(table.values())
