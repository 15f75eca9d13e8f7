"""The learning curves as HTML. A picture by matplotlib would cost too much at every report."""

import html
from typing import Any

import numpy as np
from matplotlib.ticker import EngFormatter, MaxNLocator

from training.records.chart import Chart, Curve, Panel

_MOST_POINTS = 300  # of a curve


def sketch(chart: Chart, total_steps: int) -> str:
    """Return the results above the details. It has no script or style sheet, for a notebook."""
    keys = "".join(
        f'<span style="color:{curve.colour};margin-right:14px">'
        f"\u25cf&nbsp;{html.escape(curve.label)}</span> "
        for curve in chart.results.curves
        if curve.label
    )
    details = "".join(_panel(panel, total_steps, is_main=False) for panel in chart.details)
    return (
        f"{_panel(chart.results, total_steps, is_main=True)}<div>{keys}</div>"
        '<div style="display:grid;grid-template-columns:repeat(auto-fill,minmax(140px,1fr))">'
        f"{details}</div>"
    )


def _panel(panel: Panel, total_steps: int, is_main: bool) -> str:
    """The plot stretches to any width, and its text keeps its size."""
    values = np.concatenate([curve.values for curve in panel.curves])
    known = values[np.isfinite(values)]
    limits = (0, 1) if is_main or not known.size else (known.min(), known.max())
    ticks = MaxNLocator(4 if is_main else 3, steps=[1, 2, 2.5, 5, 10]).tick_values(*limits)

    def height_of(value: Any) -> Any:
        return 100 * (ticks[-1] - value) / (ticks[-1] - ticks[0])

    def points(curve: Curve, values: Any) -> list[str]:
        found = np.c_[100 * np.divide(curve.steps, total_steps), height_of(np.asarray(values))]
        found = found[np.isfinite(found[:, 1])][:: -1 - len(found) // _MOST_POINTS][::-1]
        # The last is given twice, so that a lone point shows as a dot.
        return [f"{x:.2f},{y:.2f}" for x, y in [*found, *found[-1:]]]

    def drawn(curve: Curve) -> str:
        low, high = (points(curve, each) for each in curve.interval or [curve.values] * 2)
        return (
            f'<polygon points="{" ".join(low + high[::-1])}" fill="{curve.colour}" opacity=".18"/>'
            f'<polyline points="{" ".join(points(curve, curve.values))}" stroke="{curve.colour}" '
            'fill="none" stroke-width="2" stroke-linecap="round" stroke-linejoin="round" '
            'vector-effect="non-scaling-stroke"/>'
        )

    levels = "".join(
        f'<line x2="100%" y1="{y:.2f}%" y2="{y:.2f}%" stroke="#ddd"/><text x="-4" y="{y:.2f}%" '
        f'dy="4" text-anchor="end">{tick:{".0%" if is_main else ".4g"}}</text>'
        for tick, y in zip(ticks, height_of(ticks), strict=True)
    )
    end = EngFormatter(sep="")(float(f"{total_steps:.3g}")) + " decisions" * is_main
    return (
        f'<div style="margin-top:10px;overflow-wrap:anywhere">{html.escape(panel.title)}'
        f'<div style="padding:10px 10px 16px 44px"><svg role="img" width="100%" '
        f'aria-label="{html.escape(panel.title)}" font-size="11" fill="#555" '
        f'style="display:block;overflow:visible;height:{200 if is_main else 80}px">{levels}'
        f'<text y="100%" dy="14">0</text><text x="100%" y="100%" dy="14" text-anchor="end">{end}'
        '</text><svg viewBox="0 0 100 100" preserveAspectRatio="none" style="overflow:visible">'
        f"{''.join(map(drawn, panel.curves))}</svg></svg></div></div>"
    )
