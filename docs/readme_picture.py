"""Draws the README's picture. From a checkout: `python docs/readme_picture.py`."""

import runpy
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import rktbtl_jax as rk
from rktbtl_jax.watching.videos import palette_for

DOCS = Path(__file__).parent
WIDTH, CAPTION, COLUMNS = 300, 30, 3  # of a tile, in pixels
SECONDS, RATE = 7, 12.5
BACKGROUND, INK = "#0c0f1f", "#e8ecff"


def clips() -> list[tuple[str, rk.Replay, float]]:
    """Each with its caption, and the second at which it begins."""
    sumo = runpy.run_path(str(DOCS / "examples" / "sumo.py"))["Sumo"]()
    return [
        ("the duel", rk.watch("ace", "hunter", 0), 1),
        ("arenas", rk.watch("ace", "ranger", 1, rk.Params(arena="wild")), 1),
        ("missiles", rk.watch("ace", "gunner", 0, rk.Params(arena="armed")), 1),
        ("craft", rk.watch("ace", "lander", 0, rk.Params(craft=("wasp", "barge"))), 1),
        ("soccer", rk.watch("united", "squad", 0), 1),
        ("your own game", rk.watch("random", "random", 0, sumo), 5),
    ]


def tile(caption: str, replay: rk.Replay, second: float) -> Image.Image:
    tick = min(int(np.searchsorted(replay.seconds, second)), replay.ticks)
    frame = Image.fromarray(replay.frame(tick, WIDTH))
    whole = Image.new("RGB", (WIDTH, frame.height + CAPTION), BACKGROUND)
    whole.paste(frame, (0, CAPTION))
    font = ImageFont.load_default(22)
    ImageDraw.Draw(whole).text((WIDTH / 2, CAPTION / 2), caption, INK, font, anchor="mm")
    return whole


def sheet(tiles: list[Image.Image]) -> Image.Image:
    rows = [np.hstack(tiles[first : first + COLUMNS]) for first in range(0, len(tiles), COLUMNS)]
    return Image.fromarray(np.vstack(rows))


if __name__ == "__main__":
    rk.speed_up()
    chosen, times = clips(), np.arange(0, SECONDS, 1 / RATE)
    sheets = [sheet([tile(name, r, start + t) for name, r, start in chosen]) for t in times]
    # With one palette for all, what stands still is stored only once.
    palette = palette_for(Image.fromarray(np.vstack(sheets[::8])))
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in sheets)
    first.save(DOCS / "worlds.gif", save_all=True, append_images=rest, duration=1000 / RATE, loop=0)
