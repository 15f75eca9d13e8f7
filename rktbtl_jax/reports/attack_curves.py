"""The picture of attackers' wins over their steps."""

import io

from matplotlib.figure import Figure

from rktbtl_jax.benchmarking.best_responses import worst_of
from rktbtl_jax.benchmarking.scoring import Benchmark
from rktbtl_jax.util.files import SIGNED

_COLOURS = {"from_scratch": "tab:blue", "from_own_weights": "tab:orange"}


def draw_attack_curves(result: Benchmark, file_format: str) -> bytes:
    """Draw a line for each attacker, in the colour of its kind. The worst one's is thick."""
    figure = Figure((7, 4), layout="constrained")
    panel, worst = figure.subplots(), worst_of(result.attackers)
    who = result.runs[0][0] if len(result.runs) == 1 else f"{len(result.runs)} runs"
    panel.set_title(f"Best responses to {who}, on {result.suite}", loc="left", parse_math=False)
    panel.axhline(50, color="grey", linewidth=0.8, linestyle=":")
    lines = {}
    for attacker in result.attackers:
        (line,) = panel.plot(
            [steps / 1e6 for steps in attacker.curve],
            [100 * wins for wins in attacker.curve.values()],
            color=_COLOURS[attacker.kind],
            linewidth=3 if attacker is worst else 1,
        )
        lines["the worst" if attacker is worst else attacker.kind.replace("_", " ")] = line
    panel.set(xlabel="the attacker's steps, millions", ylabel="its wins, %", ylim=(-2, 102))
    panel.set_xlim(left=0)
    panel.spines[["top", "right"]].set_visible(False)
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=3, frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format=file_format, dpi=110, metadata=SIGNED)
    return picture.getvalue()
