"""What a run's learning curves show, for the picture and for the live view alike."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from rktbtl_jax.judging.shares import CONFIDENCE
from training.records.columns import RETURN, Rows, by_role, roles_in, shown
from training.records.summary import by_point

_OUTCOMES = {"wins": "#0072b2", "losses": "#d55e00", "no_winner": "#8c8c8c"}
_DETAILS = {
    RETURN: "Mean return",
    "training_wins": "Wins in training",
    "entropy": "Entropy (nats)",
    "kl": "KL of an update",
    "explained_variance": "Explained variance",
}
_MOST_IN_A_LEGEND = 20


class Curve(NamedTuple):
    label: str  # empty if the legend leaves it out
    colour: str
    steps: Sequence[int]
    values: Any
    interval: tuple[Any, Any] | None = None


class Panel(NamedTuple):
    title: str
    curves: list[Curve]


class Chart(NamedTuple):
    results: Panel  # shares of the matches
    details: list[Panel]


def chart_of_a_run(rows: Rows, metrics: Sequence[str], eval_label: str) -> Chart:
    """Return the reports' results, and some of the algorithm's `metrics`."""

    def curve(name: str, colour: str) -> Curve:
        steps, values = ([row[column] for row in rows] for column in ("steps", name))
        return Curve(name.replace("_", " "), colour, steps, values)

    roles = [by_role("wins", role) for role in roles_in(rows[0])]
    lines = dict(zip(roles, _colours(len(roles)), strict=True)) if roles[1:] else _OUTCOMES
    title = f"Results {eval_label}, from the true start"
    return Chart(
        Panel(title, list(itertools.starmap(curve, lines.items()))),
        [Panel(words, [curve(name, "#333333")]) for name, words in _details(metrics).items()],
    )


def chart_of_a_sweep(
    rows: Rows, varied: Sequence[str], metrics: Sequence[str], eval_label: str
) -> Chart:
    """Return a curve for each combination's mean over seeds, within its interval."""

    def panel(name: str, title: str) -> Panel:
        points, curves = by_point(rows, varied, name), []
        for (point, own), colour in zip(points.items(), _colours(len(points)), strict=True):
            label = ", ".join(f"{n} {shown(v)}" for n, v in zip(varied, point, strict=True))
            label *= len(points) <= _MOST_IN_A_LEGEND
            curves.append(Curve(label, colour, own.steps, own.mean, (own.low, own.high)))
        return Panel(title, curves)

    has_seeds = len({row["seed"] for row in rows}) > 1
    over = f"means over seeds, with {CONFIDENCE:.0%} intervals" if has_seeds else "one seed each"
    details = list(itertools.starmap(panel, _details(metrics).items()))
    return Chart(panel("wins", f"Wins {eval_label}: {over}"), details)


def _details(metrics: Sequence[str]) -> dict[str, str]:
    """Return the small panels' titles, by metric: any of the usual ones, and then the others."""
    usual = [name for name in _DETAILS if name in {RETURN, *metrics}]
    names = usual + [name for name in metrics if name not in _DETAILS]
    return {name: _DETAILS.get(name, name) for name in names[: len(_DETAILS)]}


def _colours(count: int) -> list[str]:
    distinct, shades = colormaps["tab10"], colormaps["turbo"](np.linspace(0.05, 0.95, count))
    return list(map(to_hex, distinct(range(count)) if count <= distinct.N else shades))
