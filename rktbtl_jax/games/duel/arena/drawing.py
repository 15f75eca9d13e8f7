"""Drawing the obstacles of one half."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.core.chance import Uniforms, between
from rktbtl_jax.games.duel.arena.chance import Purpose, uniforms_for
from rktbtl_jax.games.duel.arena.placing import laid_out
from rktbtl_jax.games.duel.arena.reach import is_playable
from rktbtl_jax.games.duel.arena.scene import THINNEST, Kind, Obstacle, Piece, Scene, absent
from rktbtl_jax.games.duel.arena.space import centre_lane, clearance, reserved
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.geometry import squared_distance
from rktbtl_jax.physics.vector import TINY, Vec, direction
from rktbtl_jax.speed.fusion import in_turn, one_loop

TRIES = 8  # at a whole half; if all fail, it stays empty
_PLACES = 16  # drawn for each obstacle, which takes the first that is free
_UNIFORMS = 5  # for each of those places
_LOWEST = 0.12  # of the arena's height; hardly any flight goes lower
# For walls, pillars, debris and hazards: the least and most length, and then radius.
_SIZES = (3, 6, 0.35, 0.35), (3, 7, 0.2, 0.2), (0, 1, 0.55, 0.9), (0, 0, 1.4, 2.2)


def terrain_of(scene: Scene, terrain: Any, params: Physics) -> tuple[Obstacle, ...]:
    if terrain.obstacles.layout:
        return tuple(map(laid_out, terrain.obstacles.layout))
    # Drawn once, so that the kinds which are hard to place stay as common as they should be.
    kinds = _kinds(uniforms_for(Purpose.KINDS, scene, jnp.arange(terrain.obstacles.count)), terrain)

    def attempt(last: tuple[Any, Array, Array]) -> tuple[tuple[Obstacle, ...], Array, Array]:
        uniforms = uniforms_for(Purpose.PLACES, scene, last[2] * _PLACES + jnp.arange(_PLACES))

        def place_one(placed: tuple[Obstacle, ...], drawn: Any) -> tuple[Obstacle, ...]:
            """Add one obstacle to those that are drawn.

            The newest comes last, and pushes out an absent one.
            """
            kind, own = drawn
            others = [each.piece(1) for each in placed[1:]]
            places = one_loop(_places)(own, kind, others, terrain, params)
            return *placed[1:], _first_free(places)

        draws = [(kind, list(itertools.islice(uniforms, _UNIFORMS))) for kind in kinds]
        placed = in_turn(place_one, first[0], draws)
        pieces = [each.piece(1) for each in placed]
        is_good = jnp.stack([each.stands for each in pieces]).all() & is_playable(pieces, params)
        return placed, is_good, last[2] + 1

    first = (absent(),) * len(kinds), jnp.bool_(False), jnp.int32(0)
    drawn, is_good, _ = lax.while_loop(lambda last: ~last[1] & (last[2] < TRIES), attempt, first)
    return jax.tree.map(lambda a, b: jnp.where(is_good, a, b), drawn, first[0])


def overlaps(a: Piece, b: Piece) -> Array:
    return squared_distance(a.line, b.line) < (a.radius + b.radius) ** 2


def _kinds(uniforms: Uniforms, terrain: Any) -> Array:
    edges = jnp.cumsum(jnp.stack(terrain.weights))
    drawn = next(uniforms) * (edges[-1] + TINY)
    return Kind.WALL.value + (drawn[:, None] >= edges[:-1]).sum(-1, jnp.int32)


def _first_free(places: Obstacle) -> Obstacle:
    return jax.tree.map(lambda leaf: leaf[places.right.argmax()], places)


def _places(
    drawn: Sequence[Array], kind: Array, others: Sequence[Piece], terrain: Any, params: Physics
) -> Obstacle:
    """Try several places for an obstacle at once. Those that are not free get no integrity."""
    uniforms = iter(drawn)
    shortest, longest, thinnest, thickest = (
        jnp.float32(_SIZES)[kind - Kind.WALL.value] * terrain.size
    )
    half_length = between(uniforms, shortest, longest) / 2
    radius = jnp.maximum(between(uniforms, thinnest, thickest), THINNEST)
    slant = direction(between(uniforms, -math.pi / 2, math.pi / 2))
    is_upright = kind == Kind.PILLAR.value
    axis = Vec(jnp.where(is_upright, 0, slant.x), jnp.where(is_upright, 1, slant.y))
    extent = Vec(abs(axis.x), abs(axis.y)) * half_length + Vec(radius, radius)
    low = Vec(extent.x + centre_lane(params), jnp.maximum(extent.y, _LOWEST * params.arena_height))
    high = Vec(params.arena_half_width - clearance(params), params.arena_height) - extent
    x, y = between(uniforms, low.x, high.x), between(uniforms, low.y, high.y)

    places = Obstacle(jnp.full(_PLACES, kind), x, y, axis, half_length, radius, radius, radius)
    is_free = (low.x <= high.x) & (low.y <= high.y)
    for other in (*reserved(params), *others):
        is_free &= ~(other.stands & overlaps(places.piece(1), other))
    integrity = is_free.astype(jnp.float32)
    return places._replace(right=integrity, left=integrity)
