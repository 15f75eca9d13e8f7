"""What a game draws on for `rk.pixels`: shapes with soft edges, in JAX."""

from collections.abc import Mapping

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rktbtl_jax.core.canvas import checked_colour
from rktbtl_jax.physics.vector import Vec, direction
from rktbtl_jax.speed.fusion import stored

Colour = str | tuple[ArrayLike, ArrayLike, ArrayLike]  # "#rrggbb", or red, green and blue to 255
_DOT = 1e-8  # a squared length
_LEAST_REACH = 0.9  # in pixels


class Raster:
    """One seat's picture of one match. Each shape is painted over the earlier ones.

    An edge fades over one pixel, so the picture shows positions more finely than its grid.
    """

    x: Array  # [1, size]: where each column of pixels lies in the game's plane
    y: Array  # [size, 1]

    def __init__(self, size: int, sight: float | None = None) -> None:
        self._sight = sight
        steps = (np.arange(size, dtype=np.float32) + 0.5) * np.float32(2 / size) - 1
        self._size, self._right, self._up = size, steps[None, :], -steps[:, None]
        self.look_from(0.0, 0.0, 1.0)
        self.fill("#000000")

    def look_from(
        self, x: ArrayLike, y: ArrayLike, reach: ArrayLike, mirrored: bool = False
    ) -> None:
        """Centre the picture here. It shows `reach` to each side, unless a sight was given."""
        reach = jnp.asarray(self._sight or reach, jnp.float32)
        x, y, reach, self._pixel = _once(x, y, reach, 2 * reach / self._size)
        self.x = x + reach * (-self._right if mirrored else self._right)
        self.y = y + reach * self._up

    def fill(self, colour: Colour) -> None:
        self._planes = [jnp.broadcast_to(part, (self._size, self._size)) for part in _parts(colour)]

    def disc(
        self, colour: Colour, x: ArrayLike, y: ArrayLike, radius: ArrayLike, opacity: ArrayLike = 1
    ) -> None:
        x, y = _once(x, y)
        squared = (self.x - x) ** 2 + (self.y - y) ** 2
        self._paint(colour, self._round_cover(squared, radius, opacity))

    def line(
        self,
        colour: Colour,
        x0: ArrayLike,
        y0: ArrayLike,
        x1: ArrayLike,
        y1: ArrayLike,
        radius: ArrayLike,
        opacity: ArrayLike = 1,
    ) -> None:
        """Paint a line from one point to another, with round ends."""
        start, way = Vec.of(x0, y0), Vec.of(x1, y1) - Vec.of(x0, y0)
        # A line of no length is a disc, and any axis will do.
        axis, half = (
            Vec(way.x + (way.squared_length() < _DOT) * 1.0, way.y).unit(),
            way.length() / 2,
        )
        (along, across), (half,) = self._seen_from(start + way * 0.5, axis), _once(half)
        beyond = jnp.maximum(abs(along) - half, 0)
        self._paint(colour, self._round_cover(beyond**2 + across**2, radius, opacity))

    def box(
        self,
        colour: Colour,
        x: ArrayLike,
        y: ArrayLike,
        width: ArrayLike,
        height: ArrayLike,
        angle: ArrayLike | None = None,
        opacity: ArrayLike = 1,
    ) -> None:
        """Paint a rectangle that is centred on (x, y), and turned anticlockwise by `angle`."""
        x, y = _once(x, y)
        right, up = self.x - x, self.y - y
        if angle is not None:
            right, up = self._seen_from(Vec(x, y), direction(jnp.asarray(angle, jnp.float32)))
        across, up = _once(self._flat_cover(right, width, opacity), self._flat_cover(up, height, 1))
        self._paint(colour, across * up)

    def gauge(self, colour: Colour, row: int, share: ArrayLike) -> None:
        """Paint a bar from 0 to 1 across a row of pixels, counted from the top."""
        size, (share,) = self._size, _once(share)
        cover = jnp.clip(share * size - np.arange(size, dtype=np.float32), 0, 1)
        self._paint(
            colour, (np.arange(size) == row).astype(np.float32)[:, None] * stored(cover[None])
        )

    def picture(self) -> Array:
        """Return the finished picture, as uint8[size, size, 3]."""
        red, green, blue = (
            (jnp.clip(plane, 0, 255) + 0.5).astype(jnp.int32) for plane in self._planes
        )
        # As one word for each pixel, all three come out of one loop.
        word = stored(red | green << 8 | blue << 16)
        return (word[..., None] >> 8 * jnp.arange(3, dtype=jnp.int32)[None, None]).astype(jnp.uint8)

    def _seen_from(self, origin: Vec, axis: Vec) -> tuple[Array, Array]:
        """Return how far each pixel lies along the axis, and across it."""
        origin, axis = stored((origin, axis))
        x, y = self.x - origin.x, self.y - origin.y
        return x * axis.x + y * axis.y, y * axis.x - x * axis.y

    def _flat_cover(self, offset: Array, width: ArrayLike, opacity: ArrayLike) -> Array:
        """Return the share of each pixel that lies within a band this wide."""
        width, opacity = _once(width, opacity)
        slope, peak = opacity / self._pixel, opacity * jnp.minimum(width / self._pixel, 1)
        return _ramp(abs(offset), (width + self._pixel) / 2, slope, peak)

    def _round_cover(self, squared: Array, radius: ArrayLike, opacity: ArrayLike) -> Array:
        """Return about the share of each pixel within a radius, without taking square roots."""
        radius, opacity = _once(radius, opacity)
        # Even a point reaches the nearest pixel, but what is thinner than one is fainter.
        inner, outer = (
            jnp.maximum(radius - self._pixel / 2, 0),
            jnp.maximum(radius + self._pixel / 2, self._pixel * _LEAST_REACH),
        )
        peak = opacity * jnp.minimum(2 * radius / self._pixel, 1)
        return _ramp(squared, outer**2, peak / (outer**2 - inner**2), peak)

    def _paint(self, colour: Colour, cover: Array) -> None:
        parts = zip(self._planes, _parts(colour), strict=True)
        self._planes = [plane + cover * (part - plane) for plane, part in parts]


def colour_where(choices: Mapping[str, Array], otherwise: str) -> Colour:
    """Return the first colour whose condition holds."""
    parts = _parts(otherwise)
    for colour, condition in reversed(list(choices.items())):
        parts = [
            jnp.where(condition, new, old) for new, old in zip(_parts(colour), parts, strict=True)
        ]
    red, green, blue = parts
    return red, green, blue


def _ramp(distance: Array, end: Array, slope: Array, peak: Array) -> Array:
    """Return `peak` up close, and falling to 0 at `end`."""
    start, slope, peak = _once(end * slope, slope, peak)
    return jnp.maximum(jnp.minimum(start - distance * slope, peak), 0)


def _once(*numbers: ArrayLike) -> list[Array]:
    """Numbers, columns and rows are worked out before the loop over all pixels."""
    return stored([jnp.asarray(number, jnp.float32) for number in numbers])


def _parts(colour: Colour) -> list[Array]:
    parts = bytes.fromhex(checked_colour(colour)[1:7]) if isinstance(colour, str) else colour
    return [
        stored(part.astype(jnp.float32))
        if isinstance(part, Array)
        else jnp.asarray(part, jnp.float32)
        for part in parts
    ]
