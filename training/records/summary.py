"""A sweep's runs, gathered over their seeds."""

import collections
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from training.records.logs import Rows

OUTCOMES = ("wins", "losses", "no_winner")

Point = tuple[float, ...]


def by_point(rows: Rows, varied: Sequence[str], column: str) -> dict[Point, np.ndarray]:
    """Return a column's values as [reports, seeds], for each combination of the varied settings."""
    values: dict[Point, dict[int, list[float]]] = collections.defaultdict(dict)
    for row in rows:
        point = tuple(row[name] for name in varied)
        values[point].setdefault(row["steps"], []).append(row[column])
    return {point: np.array(list(reports.values())) for point, reports in values.items()}


def spread(values: np.ndarray) -> Any:
    """The sample standard deviation over seeds, which one seed does not have."""
    return values.std(-1, ddof=1) if values.shape[-1] > 1 else values[..., 0] * math.nan


def summarise(rows: Rows, varied: Sequence[str]) -> list[dict[str, Any]]:
    """Return a row for each combination, as of the last report."""
    table = {}
    marked = [{**row, "diverged": _has_diverged(row)} for row in rows]
    for point, diverged in by_point(marked, varied, "diverged").items():
        counts = {"seeds": diverged.shape[1], "diverged": int(diverged[-1].sum())}
        table[point] = dict(zip(varied, point, strict=True)) | counts
    for name in OUTCOMES:
        for point, values in by_point(rows, varied, name).items():
            table[point] |= {
                name: float(values[-1].mean()),
                f"{name}_sd": float(spread(values[-1])),
            }
    return list(table.values())


def _has_diverged(row: Mapping[str, Any]) -> bool:
    """Return whether a row has NaN in any column but the speed, which starts out as NaN."""
    return any(math.isnan(value) for name, value in row.items() if name != "steps_per_second")
