"""The learning-curve picture."""

import io
from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

_OUTCOMES = {"wins": "#0072b2", "losses": "#d55e00", "no_winner": "#8c8c8c"}
_DETAILS = {
    "training_wins": "Episodes won in training",
    "entropy": "Entropy (nats)",
    "kl": "KL of an update",
    "explained_variance": "Explained variance",
}


def draw_curves(rows: Sequence[Mapping[str, float]], opponent: str) -> bytes:
    """A PNG of the results against `opponent`, above PPO's vital signs."""
    figure = Figure(figsize=(11, 6.5), layout="constrained")
    panels = figure.subplot_mosaic(
        [["score"] * len(_DETAILS), list(_DETAILS)], height_ratios=[2, 1]
    )
    steps = [row["steps"] for row in rows]

    score = panels["score"]
    for name, colour in _OUTCOMES.items():
        label = name.replace("_", " ")
        score.plot(steps, [row[name] for row in rows], ".-", color=colour, label=label)
    score.set_title(f"Against {opponent}, from the true start", parse_math=False, loc="left")
    score.set_ylim(-0.03, 1.03)
    score.yaxis.set_major_formatter(PercentFormatter(1))
    score.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)

    for name, title in _DETAILS.items():
        panels[name].plot(steps, [row[name] for row in rows], ".-", color="#333333", markersize=3)
        panels[name].set_title(title, fontsize="medium", loc="left")
    for panel in panels.values():
        panel.set(xlabel="agent decisions", xlim=(0, None))
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)

    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
