"""Frames as a GIF or an MP4."""

import io
import itertools
from collections.abc import Sequence

import numpy as np
from PIL import Image

from rktbtl_jax.core.marks import Frame
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.extras import from_extra
from rktbtl_jax.util.files import SIGNATURE
from rktbtl_jax.watching.painter import Painter

_GIF_RATE, _MP4_RATE = 30, 60  # pictures a second
_MAX_GIF_PIXELS = 2_200_000_000  # all are in memory at once
_MAX_MP4_SECONDS = 3700
_PALETTE_SAMPLES, _PALETTE_WIDTH = 8, 400
_FIRE_AT_ITS_BEST = 8  # frames after an explosion begins


def gif(frames: Sequence[Frame], seconds: np.ndarray, width: int) -> bytes:
    painter, shown = Painter(width), _shown(seconds, _GIF_RATE)
    if len(shown) > (most := _MAX_GIF_PIXELS // (painter.width * painter.height)):
        raise InputError(
            f"a GIF of this width holds at most {most // _GIF_RATE} s, not {seconds[-1]:.0f}: "
            "make it narrower, or write an MP4 or a page"
        )
    palette = _palette(frames)
    first, *rest = (
        Image.fromarray(painter.paint(frames, i)).quantize(
            palette=palette, dither=Image.Dither.NONE
        )
        for i in shown
    )
    # A GIF counts in hundredths of a second.
    ends = (10 * round(100 * count / _GIF_RATE) for count in range(len(shown) + 1))
    durations = [end - start for start, end in itertools.pairwise(ends)]
    file = io.BytesIO()
    first.save(
        file,
        "gif",
        save_all=True,
        append_images=rest,
        duration=durations,
        loop=0,
        comment=SIGNATURE,
    )
    return file.getvalue()


def _palette(frames: Sequence[Frame]) -> Image.Image:
    """Return one palette for all pictures, so that what stands still is stored only once."""
    painter, last = Painter(_PALETTE_WIDTH), len(frames) - 1
    fire = max(range(last + 1), key=lambda index: len(frames[index].sparks)) + _FIRE_AT_ITS_BEST
    samples = [*np.linspace(0, last, _PALETTE_SAMPLES, dtype=int), min(fire, last)]
    return palette_for(Image.fromarray(np.vstack([painter.paint(frames, i) for i in samples])))


def palette_for(sheet: Image.Image) -> Image.Image:
    # One method serves the sky's many pixels, and the other a flame's few.
    methods = Image.Quantize.MEDIANCUT, Image.Quantize.MAXCOVERAGE
    palette = Image.new("P", (1, 1))
    palette.putpalette([v for m in methods for v in sheet.quantize(127, m).getpalette() or []])
    return palette


def mp4(frames: Sequence[Frame], seconds: np.ndarray, width: int) -> bytes:
    with from_extra("video", "an MP4"):
        import av
    if seconds[-1] > _MAX_MP4_SECONDS:
        raise InputError(f"an MP4 holds at most {_MAX_MP4_SECONDS:,} s, not {seconds[-1]:,.0f}")
    if isinstance(width, int) and width % 2:
        raise InputError(f"an MP4's width must be even, unlike {width}")
    painter, file = Painter(width), io.BytesIO()
    with av.open(file, "w", format="mp4") as video:
        video.metadata["comment"] = SIGNATURE
        stream = video.add_stream("libx264", _MP4_RATE, options={"crf": "20", "preset": "veryfast"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = painter.width, painter.height, "yuv420p"
        for index in _shown(seconds, _MP4_RATE):
            video.mux(
                stream.encode(av.VideoFrame.from_ndarray(painter.paint(frames, index), "rgb24"))
            )
        video.mux(stream.encode())
    return file.getvalue()


def _shown(seconds: np.ndarray, rate: int) -> list[int]:
    """Return the frame nearest in time to each picture."""
    times = np.arange(round(seconds[-1] * rate) + 1) / rate
    return np.interp(times, seconds, np.arange(len(seconds))).round().astype(int).tolist()
