"""The learning curves as a picture."""

import io
import textwrap

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from training.records.chart import Chart

_TITLE_WIDTH = 75  # characters, which leaves room for the legend
_LONGEST_SHORT_LEGEND = 28  # characters; a longer one stands beside the panels


def draw_curves(chart: Chart) -> bytes:
    """Return a PNG of the results, above the details."""
    figure, count = Figure(figsize=(11, 6.5), layout="constrained"), len(chart.details)
    grid = figure.add_gridspec(2, count, height_ratios=[2, 1])
    main = figure.add_subplot(grid[0, :], ylim=(-0.03, 1.03))
    main.yaxis.set_major_formatter(PercentFormatter(1))
    main.set_title(textwrap.fill(chart.results.title, _TITLE_WIDTH), parse_math=False, loc="left")
    for column, (title, _) in enumerate(chart.details):
        axes = figure.add_subplot(grid[1, column])
        axes.set_title(title, parse_math=False, fontsize="medium", loc="left")
    for axes, (_, curves) in zip(figure.axes, [chart.results, *chart.details], strict=True):
        for label, colour, steps, values, interval in curves:
            axes.plot(steps, values, ".-", c=colour, markersize=4, label=label.replace("$", r"\$"))
            if interval:
                axes.fill_between(steps, *interval, color=colour, alpha=0.18, lw=0)
        axes.set(xlabel="agent decisions", xlim=(0, None))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    labels = [curve.label for curve in chart.results.curves]
    is_short = len(labels) <= 3 and len("".join(labels)) <= _LONGEST_SHORT_LEGEND
    if all(labels) and is_short:
        main.legend(frameon=False, ncols=3, loc="lower right", bbox_to_anchor=(1, 1), borderpad=0)
    elif all(labels):
        figure.legend(handles=list(main.lines), frameon=False, loc="outside right upper")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
