"""Range finders, which see every solid."""

from collections.abc import Mapping, Sequence

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.fields import Field
from rktbtl_jax.games.duel.arena.scene import Piece
from rktbtl_jax.games.duel.arena.senses import Senses
from rktbtl_jax.games.duel.arena.space import pad_piece
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.geometry import chord
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.fusion import one_loop

RANGE = 10.0  # metres that a range finder reaches

_DIAGONAL = 0.5**0.5

# Each line of sight, with the names of its two ways.
SIGHTS = {
    ("right", "left"): (1.0, 0.0),
    ("up", "down"): (0.0, 1.0),
    ("up_right", "down_left"): (_DIAGONAL, _DIAGONAL),
    ("up_left", "down_right"): (-_DIAGONAL, _DIAGONAL),
}


def _ranges(senses: Senses) -> Mapping[str, Array]:
    pieces = [*senses.scene.pieces(), *(pad_piece(side, senses.params) for side in (1, -1))]
    ranges: dict[str, Array] = {}
    for names, way in SIGHTS.items():
        ranges.update(
            zip(names, _both_ways(senses.position, way, pieces, senses.params), strict=True)
        )
    return ranges


@one_loop
def _both_ways(
    origin: Vec, way: tuple[float, float], pieces: Sequence[Piece], params: Physics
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


def _field(name: str) -> Field:
    meaning = f"to a solid, a pad or the bounds, {name.replace('_', ' and ')}; {RANGE:g} m at most"
    return Field(RANGE, "m", meaning, lambda view: view.senses.of(_ranges)[name])


RANGE_FIELDS = {f"range_{name}": _field(name) for names in SIGHTS for name in names}
