"""Pictures of a batch, and of one match's numbers. Each is a matplotlib figure."""

import itertools
import textwrap
from collections.abc import Sequence

import jax
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from rktbtl_jax.core.engine import each_match
from rktbtl_jax.core.figure import Picture
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.look import paper_colour
from rktbtl_jax.core.state import GameState
from rktbtl_jax.games.duel.look.figures import design
from rktbtl_jax.replays.recording import Recording, checked_names
from rktbtl_jax.sim.rollouts import Results, recorded
from rktbtl_jax.worlds.tables import describe, in_brackets

__all__ = ["deaths", "design", "flights", "telemetry"]

_CAUSE_COLOURS = ["#8c6d31", "#56b4e9", "#0072b2", "#009e73", "#cc79a7", "#d55e00"]
_CAUSE_COLOURS += ["#333333", "#8a9a00"]
_CAUSE_MARKERS = "v^DosXP*"
_TITLE_WIDTH = 100  # characters
_MOST_FLIGHTS = 2000


def flights(results: Results, names: Sequence[str] | None = None) -> Figure:
    """Plot each seat's path for as long as it played, in up to 2,000 recorded matches."""
    states, params = jax.tree.map(lambda leaf: np.asarray(leaf)[:_MOST_FLIGHTS], recorded(results))
    count, figure = len(states.tick), Picture((7, 7), layout="constrained")
    params.look.draw_map(panel := figure.subplots(), states)
    keys = []
    for team, name in _named(names, params):
        colour = paper_colour(team)
        for seat in params.seats_of(team):
            x, y, death = _track(states, params, seat)
            ends = ((death == 0) & states.playing).sum(1) + 1
            paths = [np.c_[a[:end], b[:end]] for a, b, end in zip(x, y, ends, strict=True)]
            panel.add_collection(LineCollection(paths, colors=colour, lw=0.8, alpha=count**-0.42))
        label = f"{name}: wins {states.won_by_team(team)[:, -1].mean():.0%}"
        keys.append(Line2D([], [], color=colour, label=label))
    panel.autoscale_view()
    _legend(figure, keys)
    title = f"{count:,} matches of {results.rules}{in_brackets(params)}"
    panel.set_title(title, loc="left", wrap=True)
    return figure


def deaths(results: Results, names: Sequence[str] | None = None) -> Figure:
    """Plot where each team's seats were put out, and by what, in a recorded rollout."""
    states, params = jax.device_get(recorded(results))
    teams, count = _named(names, params), len(states.tick)
    figure = Picture((5.6 * len(teams), 6.2), layout="constrained")
    panels = figure.subplots(1, len(teams), squeeze=False, sharex=True, sharey=True)[0]
    for (team, name), panel in zip(teams, panels, strict=True):
        params.look.draw_map(panel, states)
        x, y, death = np.concatenate([_track(states, params, s) for s in params.seats_of(team)], 1)
        moment = np.arange(len(death)), np.argmax(death != 0, axis=1)
        # One that was dead from the start did not die in this match.
        ends = np.where(death[:, 0] == 0, death[:, -1], 0)
        styles = itertools.cycle(zip(_CAUSE_COLOURS, _CAUSE_MARKERS, strict=True))
        for (code, cause), (colour, marker) in zip(params.causes.items(), styles, strict=False):
            if (these := ends == code).any():
                style = {"marker": marker, "alpha": 0.6, "lw": 0, "zorder": 3}
                label = f"{cause.phrase}: {these.sum():,}"
                panel.scatter(x[moment][these], y[moment][these], 22, colour, label=label, **style)
        if ends.any():
            spacing = {"columnspacing": 0.6, "handletextpad": 0, "frameon": False}
            panel.legend(loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=3, **spacing)
        died = ends.reshape(-1, count).any(0).sum()
        panel.set_title(
            f"{name} died in {died:,} of {count:,} matches", loc="left", parse_math=False
        )
    if differences := describe(params):
        figure.suptitle(f"In a world with {differences}", wrap=True)
    return figure


def telemetry(replay: Recording) -> Figure:
    """Plot one match's numbers over time. A seat's lines end when it is out."""
    figure, seconds = Picture((10, 9), layout="constrained"), replay.seconds
    states, params = replay.states, replay.params
    heights = [1] * len(params.look.curves(states, 0)) + [min(max(len(params.teams) / 3, 1), 6)]
    *panels, buttons = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    keys, rows = [], list[str]()
    for team, name in _named(replay.names, params):
        colour = paper_colour(team)
        for seat in params.seats_of(team):
            death = _track(states, params, seat)[2]
            lived, curves = slice(int(np.sum(death == 0)) + 1), params.look.curves(states, seat)
            for panel, (title, curve) in zip(panels, curves.items(), strict=True):
                panel.plot(seconds[lived], curve[lived], color=colour, lw=1.2)
                panel.set_ylabel(title)
                if death[-1]:
                    panel.plot(seconds[lived][-1], curve[lived][-1], "X", color=colour)
            for label, held in params.look.held(states, seat).items():
                bars, row = np.c_[seconds[:-1], np.diff(seconds)][held], (len(rows) - 0.4, 0.8)
                buttons.broken_barh(bars, row, color=colour, lw=0, antialiased=False)
                rows.append(label)
        keys.append(Line2D([], [], color=colour, label=name))
    buttons.set_yticks(range(len(rows)), rows, fontsize="small" if len(rows) < 6 else 5)
    buttons.set(xlabel="seconds", ylabel="buttons", ylim=(len(rows) - 0.4, -0.6))
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    panels[0].set_title(textwrap.fill(repr(replay), _TITLE_WIDTH), loc="left", parse_math=False)
    figure.align_ylabels()
    _legend(figure, keys)
    return figure


def _track(states: GameState, params: Game, seat: int) -> list[np.ndarray]:
    """x, y and the code of its death, in every state."""
    numbers = each_match(params, lambda g, s: (*g.position(s, seat), g.death(s, seat)), states)
    return [np.asarray(each) for each in numbers]


def _named(names: Sequence[str] | None, params: Game) -> list[tuple[int, str]]:
    """A team with an empty name is left out, as the opponent in a solo task is."""
    return [(t, name) for t, name in enumerate(checked_names(names, params)) if name] or [(0, "")]


def _legend(figure: Figure, keys: list[Line2D]) -> None:
    blank = [" "] * len(keys)  # as it is made, a legend reads names that begin with _ or hold a $
    legend = figure.legend(keys, blank, loc="outside lower center", ncols=len(keys), frameon=False)
    for text, key in zip(legend.get_texts(), keys, strict=True):
        text.set(text=key.get_label(), parse_math=False)
