"""Pictures of matrices with a row and a column for each pilot: as opponents, or as partners."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from rktbtl_jax.core.game import Game
from rktbtl_jax.judging.duels import Duel
from rktbtl_jax.judging.partners import CrossPlay
from rktbtl_jax.util.files import SIGNED
from rktbtl_jax.worlds.tables import in_brackets

_LONGEST_LABEL = 28
_LETTERS_AN_INCH = 11
_MOST_WITH_NUMBERS = 24


class _Panel(NamedTuple):
    heading: str
    colours: str
    values: np.ndarray
    style: str = ".0f"
    limits: tuple[float, float] = (0, 100)


def draw_cross_play(
    names: Sequence[str], duels: Mapping[tuple[str, str], Duel], params: Game, file_format: str
) -> bytes:
    """Draw pilots as opponents. A row's losses are its column's wins."""

    def percent(outcome: str) -> np.ndarray:
        shares = {pair: getattr(duel, outcome).value for pair, duel in duels.items()}
        return 100 * np.array([[shares.get((a, b), np.nan) for b in names] for a in names])

    panels = [
        _Panel("The row wins, %", "Blues", percent("wins")),
        _Panel("Nobody wins, %", "Greys", percent("no_winner")),
    ]
    played = _played(next(iter(duels.values())).matches, params)
    return _draw(names, panels, f"{played}, from every side", file_format)


def draw_partners(result: CrossPlay, params: Game, file_format: str) -> bytes:
    returns = result.mean_return
    style = ".2f" if abs(returns).max() < 10 else ".0f"
    panels = [
        _Panel("Mean return", "Greens", returns, style, (min(returns.min(), 0), returns.max())),
        _Panel("The two win, %", "Blues", 100 * result.wins),
    ]
    against = f", against {result.opponent}" * bool(result.opponent)
    title = f"The row and the column as partners: {_played(result.matches, params)}{against}"
    return _draw(result.names, panels, title, file_format)


def _played(matches: int, params: Game) -> str:
    return f"{matches:,} matches of {params.rules}{in_brackets(params)} for each pair"


def _draw(names: Sequence[str], panels: Sequence[_Panel], title: str, file_format: str) -> bytes:
    labels = [n if len(n) <= _LONGEST_LABEL else f"...{n[3 - _LONGEST_LABEL :]}" for n in names]
    side, margin = min(1.6 + 0.42 * len(names), 14), 0.075 * max(map(len, labels))
    width = 2 * side + margin
    lines = textwrap.wrap(title, int(_LETTERS_AN_INCH * width))
    figure = Figure((width, side + 0.7 * margin + 0.3 + 0.25 * len(lines)), layout="constrained")
    figure.suptitle("\n".join(lines), parse_math=False)
    for axes, panel in zip(figure.subplots(1, len(panels), sharey=True), panels, strict=True):
        low, high = panel.limits
        shades = (panel.values - low) / (high - low or 1)
        axes.imshow(shades, cmap=panel.colours, vmin=-0.05, vmax=1)
        axes.set_title(panel.heading, loc="left", fontsize="medium")
        places = range(len(names))
        axes.set_xticks(places, labels, rotation=40, ha="right", parse_math=False)
        axes.set_yticks(places, labels, parse_math=False)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        for (row, column), value in np.ndenumerate(panel.values):
            if len(names) <= _MOST_WITH_NUMBERS and not np.isnan(value):
                ink, text = (
                    "white" if shades[row, column] > 0.55 else "black",
                    f"{value:{panel.style}}",
                )
                axes.text(column, row, text, ha="center", va="center", color=ink)
    picture = io.BytesIO()
    figure.savefig(picture, format=file_format, dpi=110, metadata=SIGNED)
    return picture.getvalue()
