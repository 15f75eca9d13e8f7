"""The obstacles that a vehicle might touch."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.arena.scene import Piece, Scene
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import target_side
from rktbtl_jax.physics.body import Body, CapsuleShape, fixed


class Near(NamedTuple):
    """A piece that a hull might reach."""

    label: Array  # int32: its obstacle's number from 1, with the sign of its side
    piece: Piece


def within_reach(scene: Scene, x: Array, seat: int, params: Physics) -> list[Near]:
    """Return the pieces that a hull might reach.

    What is drawn keeps clear of the centre, so only the copies on the side of `x` count.

    A layout need not. Of its two copies the seat's own comes first, so that ties are mirrored too.
    """
    laid_out = _laid_out(params)
    both = [jnp.int32(way * target_side(seat)) for way in (1, -1)]
    return [
        Near(side * (index + 1), obstacle.piece(side))
        for index, obstacle in enumerate(scene.obstacles)
        for side in (both if index < laid_out else [jnp.where(x < 0, -1, 1)])
    ]


def across_the_centre(scene: Scene, x: Array, params: Physics) -> list[Piece]:
    """Return the copies that `within_reach` leaves out.

    The transient on the centre line has none.
    """
    paired = scene.obstacles[:-1] if scene.transients else scene.obstacles
    return [each.piece(jnp.where(x < 0, 1, -1)) for each in paired[_laid_out(params) :]]


def nearer_copies(scene: Scene, x: Array, params: Physics) -> list[Piece]:
    """Return the copies of the obstacles that may be nearest to `x`.

    A drawn obstacle gives the copy on that side, unless it is gone. A layout's gives both.

    Whatever stands nearest to a point at `x` is among them. Any transients come last.
    """
    pieces: list[Piece] = []
    for index, obstacle in enumerate(scene.obstacles):
        is_left = jnp.where(x < 0, obstacle.left > 0, obstacle.right <= 0)
        sides = (1, -1) if index < _laid_out(params) else [jnp.where(is_left, jnp.float32(-1), 1)]
        pieces += map(obstacle.piece, sides)
    return pieces


def folded(scene: Scene, params: Physics) -> list[Piece]:
    """Return all the pieces that may be nearest to a point that is mirrored into the right half."""
    return [
        obstacle.piece(side)._replace(integrity=jnp.maximum(obstacle.right, obstacle.left))
        for index, obstacle in enumerate(scene.obstacles)
        for side in ((1, -1) if index < _laid_out(params) else (1,))
    ]


def _laid_out(params: Physics) -> int:
    terrain = params.arena.terrain if params.arena else None
    return len(terrain.obstacles.layout) if terrain else 0


def as_body(piece: Piece) -> tuple[Body, CapsuleShape]:
    line = piece.line
    return fixed(line.origin, line.axis), CapsuleShape(line.low, line.high, piece.radius)
