"""Pictures of a batch, of one match's numbers and of a design. Each is a matplotlib figure."""

import io
import textwrap
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.transforms import Affine2D

from rktbtl_jax.game.arena.scene import Kind, Scene
from rktbtl_jax.game.craft.design import PUSHES, Module
from rktbtl_jax.game.craft.fleet import Fleet
from rktbtl_jax.game.params import Params, params_for
from rktbtl_jax.game.start import reset
from rktbtl_jax.game.state import SEATS, Death, target_side
from rktbtl_jax.replays.recording import UNNAMED, Recording, checked_names, fate
from rktbtl_jax.rollouts import Results, recorded
from rktbtl_jax.watching.art import INK
from rktbtl_jax.watching.craft_art import look_of, module_shapes
from rktbtl_jax.watching.marks import capsule
from rktbtl_jax.worlds import describe, in_brackets

_SEAT_COLOURS = ("#0b84b5", "#d6405c")  # the game's, dark enough for paper
_CAUSES = {
    Death.RAM: ("#d55e00", "X"),
    Death.GROUND: ("#8c6d31", "v"),
    Death.WALL: ("#0072b2", "D"),
    Death.CEILING: ("#56b4e9", "^"),
    Death.PAD: ("#cc79a7", "s"),
    Death.FEET: ("#009e73", "o"),
    Death.OBSTACLE: ("#333333", "P"),
    Death.HAZARD: ("#8a9a00", "*"),
}
_TITLE_WIDTH = 100  # characters
_MOST_FLIGHTS, _MOST_ARENAS = 2000, 200
_TERRAIN_COLOURS = {Kind.DEBRIS: "#b08968", Kind.HAZARD: "#c9dd55"}


class _Picture(Figure):
    """Shows in a notebook without pyplot, which would keep every figure alive."""

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png")
        return file.getvalue()


def flights(results: Results, names: Sequence[str] = UNNAMED) -> Figure:
    """Each rocket's path for as long as it flew, in up to 2,000 matches of a recorded rollout."""
    states, params = jax.tree.map(lambda leaf: np.asarray(leaf)[:_MOST_FLIGHTS], recorded(results))
    count, figure = len(states.tick), _Picture((7, 7), layout="constrained")
    panel = _arena(figure.subplots(), params, states.arena)
    keys = []
    for seat, name in _named(names):
        rocket, colour = states.rockets[seat], _SEAT_COLOURS[seat]
        ends = states.flying(seat).sum(1) + 1
        paths = [
            np.c_[x[:end], y[:end]] for x, y, end in zip(rocket.x, rocket.y, ends, strict=True)
        ]
        panel.add_collection(LineCollection(paths, colors=colour, lw=0.8, alpha=count**-0.42))
        label = f"{name}: wins {states.won_by(seat)[:, -1].mean():.0%}"
        keys.append(Line2D([], [], color=colour, label=label))
    _legend(figure, keys)
    title = f"{count:,} matches of {results.rules}{in_brackets(params)}"
    panel.set_title(title, loc="left", wrap=True)
    return figure


def deaths(results: Results, names: Sequence[str] = UNNAMED) -> Figure:
    """Where each seat's rockets died, and of what, in a recorded rollout."""
    states, params = jax.device_get(recorded(results))
    seats, count = _named(names), len(states.tick)
    figure = _Picture((5.6 * len(seats), 6.2), layout="constrained")
    for (seat, name), panel in zip(
        seats, figure.subplots(1, len(seats), squeeze=False)[0], strict=True
    ):
        _arena(panel, params, states.arena)
        rocket = states.rockets[seat]
        moment = np.arange(count), np.argmax(~rocket.alive, axis=1)
        # One that was dead from the start did not die in this match.
        cause = np.where(rocket.alive[:, 0], rocket.death[:, -1], Death.NONE)
        for death, (colour, marker) in _CAUSES.items():
            if (these := cause == death).any():
                x, y = rocket.x[moment][these], rocket.y[moment][these]
                label = f"{fate(death)}: {these.sum():,}"
                panel.scatter(
                    x, y, 22, colour, marker=marker, alpha=0.6, lw=0, label=label, zorder=3
                )
        if cause.any():
            panel.legend(
                loc="upper center",
                bbox_to_anchor=(0.5, -0.1),
                ncols=3,
                frameon=False,
                columnspacing=0.6,
                handletextpad=0,
            )
        title = f"{name} died in {np.count_nonzero(cause):,} of {count:,} matches"
        panel.set_title(title, loc="left", parse_math=False)
    if differences := describe(params):
        figure.suptitle(f"In a world with {differences}", wrap=True)
    return figure


def telemetry(replay: Recording) -> Figure:
    """One match's numbers over time. A rocket's lines end with its death."""
    figure, seconds = _Picture((10, 9), layout="constrained"), replay.seconds
    titles = (
        "x (m)",
        "y (m)",
        "speed (m/s)",
        "tilt (deg)",
        "spin (rad/s)",
        "fuel",
        "landing (ticks)",
    )
    *panels, boosters = figure.subplots(len(titles) + 1, sharex=True)
    keys, rows = [], list[str]()
    for seat, name in _named(replay.names):
        r, colour = replay.states.rockets[seat], _SEAT_COLOURS[seat]
        lived = slice(int(r.alive.sum()) + 1)
        tilt = np.degrees(np.unwrap(r.theta))
        curves = r.x, r.y, np.hypot(r.vx, r.vy), tilt, r.omega, r.fuel, r.stable_ticks
        for panel, title, curve in zip(panels, titles, curves, strict=True):
            panel.plot(seconds[lived], curve[lived], color=colour, lw=1.2)
            panel.set_ylabel(title)
            if not r.alive[-1]:
                panel.plot(seconds[lived][-1], curve[lived][-1], "X", color=colour)
        count = (
            replay.states.craft[seat].parts.thrusters[0].item().bit_count()
            if replay.states.craft
            else 2
        )
        for bit in range(count):
            # A state holds the action that led to it.
            lit = (r.action[1:] >> bit & 1 > 0) & r.alive[:-1] & (r.fuel[:-1] > 0)
            if replay.states.craft:
                lit &= replay.states.craft[seat].has[:-1, bit]
            bars, row = np.c_[seconds[:-1], np.diff(seconds)][lit], (len(rows) - 0.4, 0.8)
            boosters.broken_barh(bars, row, color=colour, lw=0, antialiased=False)
            rows.append(str(bit) if replay.craft else ("left", "right")[bit])
        keys.append(Line2D([], [], color=colour, label=name))
    boosters.set_yticks(range(len(rows)), rows, fontsize="small" if len(rows) < 6 else 5)
    boosters.set(xlabel="seconds", ylabel="thrusters" if replay.craft else "boosters")
    boosters.set_ylim(len(rows) - 0.4, -0.6)
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    panels[0].set_title(textwrap.fill(repr(replay), _TITLE_WIDTH), loc="left", parse_math=False)
    figure.align_ylabels()
    _legend(figure, keys)
    return figure


def design(source: Any, params: Params | None = None) -> Figure:
    """A design as the game draws it, with its centre of mass and each thruster's bit."""
    params = params_for((), params)
    params = params.replace(craft=(params.craft or Fleet()).replace(designs=source))
    crafts, size = reset(jax.random.key(0), params).craft, 2 * float(params.hull_radius)
    assert crafts
    figure, shapes = _Picture((5, 4.5), layout="constrained"), module_shapes()
    panel = figure.subplots()
    for slot, (cell, kind) in crafts[0].modules.by_slot().items():
        name, angle = look_of(kind, 0)
        parts = [(name, Affine2D().rotate(angle).scale(size))]
        if kind is Module.LEG:
            parts.insert(0, ("strut", Affine2D().scale(size, float(params.leg_length))))
        for shape, pose in parts:
            for colour, points in shapes[shape]:
                outline = pose.transform(points) + size * np.array(cell)
                panel.fill(*outline.T, color=colour, lw=0)
        if kind in PUSHES:
            x, y = size * (np.array(cell) - 0.75 * np.array(PUSHES[kind]))
            panel.text(x, y, str(slot), color=INK, ha="center", va="center", zorder=4)
    centre = crafts[0].bulk.centre
    panel.plot(centre.x, centre.y, "P", color="#ff3b3b", mec="white", ms=11, label="centre of mass")
    panel.set(aspect=1, facecolor="#2c346a", xlabel="metres from the core")
    panel.margins(0.22)
    panel.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def _named(names: Sequence[str]) -> list[tuple[int, str]]:
    """A seat with an empty name is left out, as the solo task's wreck is."""
    return [(seat, name) for seat, name in enumerate(checked_names(names)) if name] or [(0, "")]


def _legend(figure: Figure, keys: list[Line2D]) -> None:
    blank = [" "] * len(keys)  # as it is made, a legend reads names that begin with _ or hold a $
    legend = figure.legend(keys, blank, loc="outside lower center", ncols=len(keys), frameon=False)
    for text, key in zip(legend.get_texts(), keys, strict=True):
        text.set(text=key.get_label(), parse_math=False)


def _arena(panel: Any, params: Params, scenes: Scene | None) -> Any:
    """As large as the largest, with the first match's pads."""
    half, height = float(params.arena_half_width.max()), float(params.arena_height.max())
    first = jax.tree.map(lambda leaf: float(leaf[0]), params)
    for seat in SEATS:
        corner = target_side(seat) * first.pad_x - first.pad_width / 2, first.pad_y
        size = first.pad_width, first.pad_thickness
        panel.add_patch(Rectangle(corner, *size, color=_SEAT_COLOURS[seat], lw=0, zorder=2))
    if scenes:
        _terrain(panel, scenes)
    panel.add_patch(Rectangle((-half, 0), 2 * half, height, fill=False, color="#555555"))
    margin = 0.02 * max(2 * half, height)
    panel.set(xlim=(-half - margin, half + margin), ylim=(-margin, height + margin), aspect=1)
    panel.set(xlabel="x (m)", ylabel="y (m)")
    panel.spines[:].set_visible(False)
    return panel


def _terrain(panel: Any, scenes: Scene) -> None:
    """As the matches began. Different arenas are overlaid, each the fainter."""
    rows = [
        np.stack(
            [
                leaf[:_MOST_ARENAS, 0]
                for leaf in (o.kind, o.x, o.y, o.axis.x, o.axis.y, o.half_length, o.radius)
            ],
            1,
        )
        for o in scenes.terrain
    ]
    distinct: Any = np.unique(np.concatenate(rows), axis=0) if rows else []
    for kind, x, y, across, up, half_length, radius in distinct:
        outline = np.array(capsule(half_length, radius)) @ [[across, up], [-up, across]] + (x, y)
        style = {
            "color": _TERRAIN_COLOURS.get(kind, "#777777"),
            "alpha": (len(rows) / len(distinct)) ** 0.7,
        }
        for side in (1, -1):
            panel.fill(side * outline[:, 0], outline[:, 1], lw=0, zorder=0, **style)
