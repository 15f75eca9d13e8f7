"""What a pilot can tell of its surroundings. A feature that is off reads as if it were absent."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.arena.air import wind_at
from rktbtl_jax.game.arena.scene import Piece, Scene
from rktbtl_jax.game.arena.space import FAR, pad_piece
from rktbtl_jax.game.params import Params
from rktbtl_jax.physics.fusion import one_loop
from rktbtl_jax.physics.geometry import chord
from rktbtl_jax.physics.vector import Vec, select

RANGE = 10.0  # metres that a range finder reaches
HALF_NEAR = 2.0  # metres
_DIAGONAL = 0.5**0.5
# Each line of sight, with the names of its two ways.
SIGHTS = {
    ("right", "left"): (1.0, 0.0),
    ("up", "down"): (0.0, 1.0),
    ("up_right", "down_left"): (_DIAGONAL, _DIAGONAL),
    ("up_left", "down_right"): (-_DIAGONAL, _DIAGONAL),
}


class Nearest(NamedTuple):
    """All are 0 if there is none."""

    offset: Vec  # to its centreline
    nearness: Array  # 1 at its surface or inside
    trait: Array  # an obstacle's integrity, or whether a jar boosts


class _Candidate(NamedTuple):
    gap: Array
    offset: Vec
    trait: Array


class Senses:
    """From one position, in that seat's mirror. Each is worked out once, and only if asked for."""

    def __init__(self, position: Vec, scene: Scene | None, params: Params) -> None:
        self._position, self._params = position, params
        self.scene = scene or Scene((jnp.uint32(0), jnp.uint32(0)))

    @functools.cached_property
    def ranges(self) -> Mapping[str, Array]:
        pieces = [*self.scene.pieces(), *(pad_piece(side, self._params) for side in (1, -1))]
        ranges: dict[str, Array] = {}
        for names, way in SIGHTS.items():
            both = _both_ways(self._position, way, pieces, self._params)
            ranges.update(zip(names, both, strict=True))
        return ranges

    @functools.cached_property
    def solid(self) -> Nearest:
        return _nearest([self._seen(piece, piece.is_solid) for piece in self.scene.pieces()])

    @functools.cached_property
    def transient(self) -> Nearest:
        pieces = self.scene.pieces()[2 * len(self.scene.terrain) :]
        return _nearest([self._seen(piece, piece.stands) for piece in pieces])

    @functools.cached_property
    def hazard(self) -> Nearest:
        pieces = self.scene.terrain_pieces()
        return _nearest([self._seen(piece, piece.is_hazard) for piece in pieces])

    @functools.cached_property
    def jar(self) -> Nearest:
        candidates = []
        for jar in self.scene.supply.jars if self.scene.supply else ():
            for side, is_there in ((1, jar.right), (-1, jar.left)):
                offset = Vec(side * jar.x, jar.y) - self._position
                gap = jnp.where(is_there, offset.length() - jar.radius, FAR)
                candidates.append(_Candidate(gap, offset, jar.boosts.astype(jnp.float32)))
        return _nearest(candidates)

    @functools.cached_property
    def wind(self) -> Vec:
        air = self._params.air
        return (
            wind_at(self._position.x, self.scene.wind, air)
            if air and self.scene.wind
            else Vec.of(0, 0)
        )

    def _seen(self, piece: Piece, counts: Array) -> _Candidate:
        offset = piece.line.offset_of(self._position) * -1
        return _Candidate(
            jnp.where(counts, offset.length() - piece.radius, FAR), offset, piece.integrity
        )


def nearness_at(distance: Array) -> Array:
    return 1 / (1 + distance / HALF_NEAR)


@one_loop
def _nearest(candidates: Sequence[_Candidate]) -> Nearest:
    best = _Candidate(jnp.float32(FAR), Vec.of(0, 0), jnp.float32(0))
    for each in candidates:
        best = select(each.gap < best.gap, each, best)
    nearness = jnp.where(best.gap < FAR, nearness_at(jnp.maximum(best.gap, 0)), 0)
    return Nearest(best.offset, nearness, best.trait)


@one_loop
def _both_ways(
    origin: Vec, way: tuple[float, float], pieces: Sequence[Piece], params: Params
) -> tuple[Array, Array]:
    ahead = behind = jnp.float32(RANGE)
    bounds = (
        (-params.arena_half_width, params.arena_half_width),
        (jnp.float32(0), params.arena_height),
    )
    for place, step, walls in zip((origin.x, origin.y), way, bounds, strict=True):
        if step:
            back, front = ((wall - place) / step for wall in walls[:: 1 if step > 0 else -1])
            ahead, behind = jnp.minimum(ahead, front), jnp.minimum(behind, -back)
    for piece in pieces:
        low, high = chord(origin, Vec.of(*way), piece.line, piece.radius)
        ahead = jnp.where(piece.is_solid & (high > 0), jnp.minimum(ahead, low), ahead)
        behind = jnp.where(piece.is_solid & (low < 0), jnp.minimum(behind, -high), behind)
    return jnp.maximum(ahead, 0), jnp.maximum(behind, 0)
