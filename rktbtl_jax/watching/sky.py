"""The backdrop of every game that draws none of its own."""

import functools
import random

from rktbtl_jax.core.marks import HEIGHT, WIDTH, Shape, box, disc, polygon

_DUSK = ((84, 62, 112), (44, 52, 106), (21, 27, 64))  # from the horizon up

_SKY_BANDS, _STARS = 36, 90


@functools.cache
def sky() -> Shape:
    chance, shape = random.Random(7), []
    for band in reversed(range(_SKY_BANDS)):
        below, share = divmod(2 * band / _SKY_BANDS, 1)
        pairs = zip(_DUSK[int(below)], _DUSK[int(below) + 1], strict=True)
        colour = "#" + bytes(round(a + (b - a) * share) for a, b in pairs).hex()
        shape.append(box(colour, 0, 0, WIDTH, HEIGHT * (band + 1) / _SKY_BANDS))
    for _ in range(_STARS):
        x, height = chance.uniform(0, WIDTH), chance.random() ** 0.6
        colour = f"#ffffff{round(20 + 130 * height * chance.random()):02x}"
        shape.append(disc(colour, x, HEIGHT * height, chance.uniform(1, 2.2), 6))
    for colour, height, peaks in (("#3f3566", 150, 11), ("#2e2953", 95, 15), ("#211f40", 45, 21)):
        ridge = [
            (WIDTH * peak / peaks, height * (chance.uniform(0.45, 0.75) + 0.3 * (peak % 2)))
            for peak in range(peaks + 1)
        ]
        shape.append(polygon(colour, [(0, 0), *ridge, (WIDTH, 0)]))
    return shape
