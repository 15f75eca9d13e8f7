"""The learning-curve pictures."""

import io
import itertools
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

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
_TITLE_WIDTH = 75  # characters, which leaves room for the legend
_MOST_IN_A_LEGEND = 20


def draw_curves(rows: Rows, metrics: Sequence[str], eval_label: str) -> bytes:
    """Return a PNG of the reports' results, above some of the algorithm's `metrics`."""
    details = _details(metrics)
    figure, panels = _panels(f"Results {eval_label}, from the true start", details)
    steps = [row["steps"] for row in rows]
    roles = [by_role("wins", role) for role in roles_in(rows[0])]
    lines: Any = (
        zip(roles, itertools.cycle(colormaps["tab10"](range(10))))
        if roles[1:]
        else _OUTCOMES.items()
    )
    for name, colour in lines:
        label = name.replace("_", " ")
        panels["wins"].plot(steps, [row[name] for row in rows], ".-", color=colour, label=label)
    panels["wins"].legend(
        frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0
    )
    for name in details:
        panels[name].plot(steps, [row[name] for row in rows], ".-", color="#333333", markersize=3)
    return _png(figure)


def draw_sweep(rows: Rows, varied: Sequence[str], metrics: Sequence[str], eval_label: str) -> bytes:
    """Return a PNG with a line for each combination's mean over seeds, within its interval."""
    has_seeds = len({row["seed"] for row in rows}) > 1
    over = f"means over seeds, with {CONFIDENCE:.0%} intervals" if has_seeds else "one seed each"
    title = f"Wins {eval_label}: {over}"
    figure, panels = _panels(title, _details(metrics))
    for name, panel in panels.items():
        points = by_point(rows, varied, name)
        shades = colormaps["turbo"](np.linspace(0.05, 0.95, len(points)))
        colours: Any = colormaps["tab10"](range(len(points))) if len(points) <= 10 else shades
        for (point, (steps, mean, _, low, high)), colour in zip(
            points.items(), colours, strict=True
        ):
            label = ", ".join(f"{n} {shown(v)}" for n, v in zip(varied, point, strict=True))
            panel.plot(
                steps, mean, ".-", color=colour, markersize=3, label=label.replace("$", r"\$")
            )
            panel.fill_between(steps, low, high, color=colour, alpha=0.18, lw=0)
    if varied and len(points) <= _MOST_IN_A_LEGEND:
        figure.legend(handles=list(panels["wins"].lines), frameon=False, loc="outside right upper")
    return _png(figure)


def _details(metrics: Sequence[str]) -> dict[str, str]:
    """Return the small panels' titles, by metric: any of the usual ones, and then the others."""
    names = [n for n in _DETAILS if n in {RETURN, *metrics}] + [
        n for n in metrics if n not in _DETAILS
    ]
    return {name: _DETAILS.get(name, name) for name in names[: len(_DETAILS)]}


def _panels(title: str, details: dict[str, str]) -> tuple[Figure, dict[str, Any]]:
    figure = Figure(figsize=(11, 6.5), layout="constrained")
    mosaic: Any = [["wins"] * len(details), list(details)] if details else [["wins"]]
    panels = figure.subplot_mosaic(mosaic, height_ratios=[2, 1][: len(mosaic)])
    panels["wins"].set_title(textwrap.fill(title, _TITLE_WIDTH), parse_math=False, loc="left")
    panels["wins"].set_ylim(-0.03, 1.03)
    panels["wins"].yaxis.set_major_formatter(PercentFormatter(1))
    for name, subtitle in details.items():
        panels[name].set_title(subtitle, parse_math=False, fontsize="medium", loc="left")
    return figure, panels


def _png(figure: Figure) -> bytes:
    for panel in figure.axes:
        panel.set(xlabel="agent decisions", xlim=(0, None))
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
