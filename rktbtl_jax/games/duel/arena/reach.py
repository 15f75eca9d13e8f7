"""Whether an arena can be played: a flood fill of one half, with a word of bits for each row."""

from collections.abc import Iterable

import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.games.duel.arena.scene import Piece
from rktbtl_jax.games.duel.arena.space import clearance, pad_piece
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.geometry import chord
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.fusion import short_scan

_COLUMNS, _ROWS = 32, 48
# Down, up and down again. A route that turns back more often counts as none.
_SWEEPS = (True, False, True)
_ALL = np.uint32(2**32 - 1)


def is_playable(pieces: Iterable[Piece], params: Physics) -> Array:
    """Return whether a rocket gets from the right start to the centre and to the right pad.

    The mirror image of that route then leads on to the left pad. Hazards count as in the way.
    """
    cell = Vec(params.arena_half_width / _COLUMNS, params.arena_height / _ROWS)
    heights, room = jnp.arange(_ROWS) * cell.y, clearance(params)
    free = _up_to((params.arena_half_width - room) / cell.x)
    free = jnp.where((heights >= room) & (heights <= params.arena_height - room), free, 0)
    for piece in (*pieces, pad_piece(1, params)):
        # So that the way between two free neighbours is free too.
        radius = jnp.hypot(piece.radius + room, jnp.maximum(cell.x, cell.y) / 2)
        inside = chord(Vec.of(0, heights), Vec.of(1, 0), piece.line, radius)
        blocked = _up_to(inside.high / cell.x) & ~_up_to(inside.low / cell.x)
        free &= jnp.where(piece.stands, ~blocked, _ALL)

    def at(x: Array, y: Array) -> Array:
        bit = _up_to(x / cell.x + 0.5) & ~_up_to(x / cell.x - 0.5)
        return jnp.where(jnp.arange(_ROWS) == jnp.round(y / cell.y), bit, 0)

    reached = at(params.pad_x, params.start_y)
    for is_downward in _SWEEPS:
        _, reached = short_scan(_flood_a_row, jnp.uint32(0), (reached, free), reverse=is_downward)
    over_the_pad = at(params.pad_x, params.deck_y + 1.5 * room + cell.y)
    return (reached & 1).any() & (reached & over_the_pad).any()


def _up_to(column: Array) -> Array:
    """Return the bits of the columns that are no further right than this."""
    count = jnp.clip(jnp.floor(column) + 1, 0, _COLUMNS).astype(jnp.uint32)
    return jnp.where(count > 0, _ALL >> (_COLUMNS - count), 0)


def _flood_a_row(neighbour: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
    """Flood a row from the one before, and then along its free cells, doubling the stride."""
    reached = (row[0] | neighbour) & row[1]
    for shift in (jnp.left_shift, jnp.right_shift):
        free = row[1]
        for stride in (1, 2, 4, 8, 16):
            reached |= free & shift(reached, stride)
            free &= shift(free, stride)
    return reached, reached
