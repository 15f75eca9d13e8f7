"""The duel in matplotlib: its map, and a design."""

from typing import Any

import jax
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.transforms import Affine2D

from rktbtl_jax.core.figure import Picture
from rktbtl_jax.core.game import params_or_defaults
from rktbtl_jax.core.look import paper_colour
from rktbtl_jax.core.marks import INK, capsule
from rktbtl_jax.games.duel.arena.scene import Kind, Scene
from rktbtl_jax.games.duel.craft.design import PUSHES, Module
from rktbtl_jax.games.duel.craft.fleet import Fleet
from rktbtl_jax.games.duel.look.craft_art import look_of, module_shapes
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import SEATS, target_side
from rktbtl_jax.games.duel.start import duel_start

_TERRAIN_COLOURS = {Kind.DEBRIS: "#b08968", Kind.HAZARD: "#c9dd55"}
_MOST_ARENAS = 200


def design(source: Any, params: Physics | None = None) -> Figure:
    """Return a design as the game draws it, with its centre of mass and each thruster's bit."""
    params = params_or_defaults(Physics, params)
    params = params.replace(craft=(params.craft or Fleet()).replace(designs=source))
    crafts, size = duel_start(jax.random.key(0), params).craft, 2 * float(params.hull_radius)
    assert crafts
    figure, shapes = Picture((5, 4.5), layout="constrained"), module_shapes()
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


def draw_map(panel: Any, params: Physics, scenes: Scene | None) -> None:
    """Draw the arena, as large as the largest of these, with the first match's pads."""
    half, height = float(params.arena_half_width.max()), float(params.arena_height.max())
    first = jax.tree.map(lambda leaf: leaf[0], params)
    for seat in SEATS:
        corner = target_side(seat) * first.pad_x - first.pad_width / 2, first.pad_y
        size = first.pad_width, first.pad_thickness
        panel.add_patch(Rectangle(corner, *size, color=paper_colour(seat), lw=0, zorder=2))
    if scenes:
        _terrain(panel, scenes)
    panel.add_patch(Rectangle((-half, 0), 2 * half, height, fill=False, color="#555555"))
    margin = 0.02 * max(2 * half, height)
    panel.set(xlim=(-half - margin, half + margin), ylim=(-margin, height + margin), aspect=1)
    panel.set(xlabel="x (m)", ylabel="y (m)")
    panel.spines[:].set_visible(False)


def _terrain(panel: Any, scenes: Scene) -> None:
    """Draw the obstacles as the matches began. Different arenas are overlaid, each fainter."""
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
