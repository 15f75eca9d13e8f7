"""Painting frames into arrays, with matplotlib's rasteriser and no display."""

import functools
import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

from rktbtl_jax.core.batch import check_count
from rktbtl_jax.core.marks import (
    BACKDROP,
    HEIGHT,
    LONGEST_LIFE,
    WIDTH,
    Frame,
    Label,
    Mark,
    Shape,
    Shapes,
)
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.watching.sky import sky

_MIN_WIDTH, _MAX_WIDTH = 64, 4096
_FONT = FontProperties(family="DejaVu Sans", weight="bold")  # matplotlib brings it along

_Outlines = list[tuple[Path, tuple[float, ...]]]


class Painter:
    def __init__(self, width: int) -> None:
        if check_count("width", width, _MAX_WIDTH) < _MIN_WIDTH:
            raise InputError(f"width must be at least {_MIN_WIDTH} pixels, not {width}")
        # An even height, which video needs. It leaves out at most a row of the border.
        self.width, self.height = width, 2 * round(width * HEIGHT / WIDTH / 2)
        self._zoom = self.width / WIDTH, self.height / HEIGHT
        self._agg: Any = RendererAgg(self.width, self.height, dpi=72)
        self._pen = self._agg.new_gc()
        self._pen.set_linewidth(0)
        self._pen.set_snap(False)
        self._shapes: Shapes = {}
        self._outlines: dict[str, _Outlines] = {}
        self._backdrop: Shape = []
        self._painted_backdrop: Any = None

    def paint(self, frames: Sequence[Frame], index: int) -> np.ndarray:
        """Return one frame as uint8[height, width, 3]."""
        frame = frames[index]
        if frame.shapes is not self._shapes:
            self._shapes = frame.shapes
            self._outlines = {name: _outlines(shape) for name, shape in frame.shapes.items()}
        if (backdrop := frame.shapes.get(BACKDROP) or sky()) is not self._backdrop:
            self._fill(_outlines(backdrop), Mark(""))
            self._backdrop = backdrop
            self._painted_backdrop = self._agg.copy_from_bbox(self._agg.bbox)
        self._agg.restore_region(self._painted_backdrop)
        for born in range(max(index - LONGEST_LIFE, 0), index + 1):
            for mark, life, dx, dy, growth in frames[born].sparks:
                if (left := 1 - (index - born) / life) > 0:
                    gone = 1 - left**2
                    shape, x, y, angle, width, height = mark
                    size = width * (1 + growth * gone), height * (1 + growth * gone)
                    now = Mark(shape, x + dx * gone, y + dy * gone, angle, *size)
                    self._fill(self._outlines[shape], now, left)
        for mark in frame.marks:
            self._fill(self._outlines[mark.shape], mark)
        for label in frame.labels:
            self._write(label)
        return np.asarray(self._agg.buffer_rgba())[..., :3].copy()

    def _fill(self, outlines: _Outlines, mark: Mark, opacity: float = 1) -> None:
        (_, x, y, angle, width, height), (across, up) = mark, self._zoom
        sin, cos = math.sin(angle), math.cos(angle)
        first = across * cos * width, up * sin * width
        second = -across * sin * height, up * cos * height
        transform = Affine2D.from_values(*first, *second, across * x, up * y)
        for path, (*rgb, alpha) in outlines:
            self._agg.draw_path(self._pen, path, transform, (*rgb, alpha * opacity))

    def _write(self, label: Label) -> None:
        path, length = _lettering(label.text)
        if length:
            size = min(label.size, label.room / length)
            mark = Mark("", label.x - label.anchor * length * size, label.y, 0, size, size)
            self._fill([(path, to_rgba(label.colour))], mark)


def _outlines(shape: Shape) -> _Outlines:
    return [(Path([*points, points[0]], closed=True), to_rgba(colour)) for colour, points in shape]


@functools.lru_cache(maxsize=1024)
def _lettering(text: str) -> tuple[Path, float]:
    """Return the outline of a text at a size of 1, and its length."""
    with warnings.catch_warnings(action="ignore"):  # a letter that the font lacks is drawn as a box
        points, codes = text_to_path.get_text_path(_FONT, text, ismath=False)
    points = np.reshape(points, (-1, 2)) / text_to_path.FONT_SCALE
    return Path(points, codes), points[:, 0].max(initial=0)
