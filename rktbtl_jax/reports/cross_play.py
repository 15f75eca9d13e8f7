"""The cross-play picture."""

import io
import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from rktbtl_jax.core.game import Game
from rktbtl_jax.judging.duels import Duel
from rktbtl_jax.util.files import SIGNED
from rktbtl_jax.worlds.tables import in_brackets

_PANELS = {"wins": ("The row wins, %", "Blues"), "no_winner": ("Nobody wins, %", "Greys")}
_LONGEST_LABEL = 28
_LETTERS_AN_INCH = 11
_MOST_WITH_NUMBERS = 24


def draw_cross_play(
    names: Sequence[str], duels: Mapping[tuple[str, str], Duel], params: Game, file_format: str
) -> bytes:
    """Draw a row and a column for each name. A row's losses are its column's wins."""
    labels = [n if len(n) <= _LONGEST_LABEL else f"...{n[3 - _LONGEST_LABEL :]}" for n in names]
    side, margin = min(1.6 + 0.42 * len(names), 14), 0.075 * max(map(len, labels))
    played = (
        f"{next(iter(duels.values())).matches:,} matches of {params.rules}{in_brackets(params)}"
    )
    width = 2 * side + margin
    title = textwrap.wrap(f"{played} for each pair, from every side", int(_LETTERS_AN_INCH * width))
    figure = Figure((width, side + 0.7 * margin + 0.3 + 0.25 * len(title)), layout="constrained")
    figure.suptitle("\n".join(title))
    panels = figure.subplots(1, len(_PANELS), sharey=True)
    for panel, (outcome, (heading, colours)) in zip(panels, _PANELS.items(), strict=True):
        shares = np.array(
            [
                [getattr(duels[a, b], outcome).value if (a, b) in duels else np.nan for b in names]
                for a in names
            ]
        )
        panel.imshow(shares, cmap=colours, vmin=-0.05, vmax=1)
        panel.set_title(heading, loc="left", fontsize="medium")
        places = range(len(names))
        panel.set_xticks(places, labels, rotation=40, ha="right", parse_math=False)
        panel.set_yticks(places, labels, parse_math=False)
        panel.tick_params(length=0)
        panel.spines[:].set_visible(False)
        for (row, column), share in np.ndenumerate(shares):
            if len(names) <= _MOST_WITH_NUMBERS and not np.isnan(share):
                ink = "white" if share > 0.55 else "black"
                panel.text(column, row, f"{100 * share:.0f}", ha="center", va="center", color=ink)
    picture = io.BytesIO()
    figure.savefig(picture, format=file_format, dpi=110, metadata=SIGNED)
    return picture.getvalue()
