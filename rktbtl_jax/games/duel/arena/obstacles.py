"""The obstacles that a vehicle might touch."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.arena.scene import Piece, Scene
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import target_side
from rktbtl_jax.physics.body import Body, Capsule, fixed


class Near(NamedTuple):
    """A piece that a hull might reach."""

    label: Array  # int32: its obstacle's number from 1, with the sign of its side
    piece: Piece


def within_reach(scene: Scene, x: Array, seat: int, params: Physics) -> list[Near]:
    """What is drawn keeps clear of the centre, so only the copies on the side of `x` count.

    A layout need not. Of its two copies the seat's own comes first, so that ties are mirrored too.
    """
    terrain = params.arena.terrain if params.arena else None
    laid_out = len(terrain.obstacles.layout) if terrain else 0
    both = [jnp.int32(way * target_side(seat)) for way in (1, -1)]
    return [
        Near(side * (index + 1), obstacle.piece(side))
        for index, obstacle in enumerate(scene.obstacles)
        for side in (both if index < laid_out else [jnp.where(x < 0, -1, 1)])
    ]


def as_body(piece: Piece) -> tuple[Body, Capsule]:
    line = piece.line
    return fixed(line.origin, line.axis), Capsule(line.low, line.high, piece.radius)
