"""Range finders, which see every solid."""

import functools
from collections.abc import Mapping, Sequence
from typing import cast

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.fields import Field
from rktbtl_jax.games.duel.arena.observation import ArenaObservation
from rktbtl_jax.games.duel.arena.obstacles import across_the_centre, within_reach
from rktbtl_jax.games.duel.arena.scene import Piece
from rktbtl_jax.games.duel.arena.space import pad_piece
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.physics.geometry import chord_end
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.fusion import ZERO, in_turn, one_loop

RANGE = 10.0  # metres that a range finder reaches

_DIAGONAL = 0.5**0.5
_BothWays = tuple[Array, Array]

# Each line of sight, with the names of its two ways.
SIGHTS = {
    ("right", "left"): (1.0, 0.0),
    ("up", "down"): (0.0, 1.0),
    ("up_right", "down_left"): (_DIAGONAL, _DIAGONAL),
    ("up_left", "down_right"): (-_DIAGONAL, _DIAGONAL),
}
_WAYS = [Vec(*(cast(Array, part) or ZERO for part in way)) for way in SIGHTS.values()]


def _ranges(surroundings: ArenaObservation) -> Mapping[str, Array]:
    origin, scene, params = surroundings.position, surroundings.scene, surroundings.params
    ranges = [_to_the_bounds(origin, way, params) for way in SIGHTS.values()]
    is_inside = jnp.zeros_like(origin.x, bool)
    near = [piece for _, piece in within_reach(scene, origin.x, 0, params)]
    near += [pad_piece(side, params) for side in (1, -1)]
    ranges, is_inside = in_turn(functools.partial(_by_any, origin), (ranges, is_inside), near)
    across = across_the_centre(scene, origin.x, params)
    ranges = in_turn(functools.partial(_from_across, origin), ranges, across)
    return {
        name: jnp.where(is_inside, 0, jnp.maximum(metres, 0))
        for names, both in zip(SIGHTS, ranges, strict=True)
        for name, metres in zip(names, both, strict=True)
    }


def _to_the_bounds(origin: Vec, way: tuple[float, float], params: Physics) -> _BothWays:
    ahead = behind = jnp.float32(RANGE)
    bounds = (
        (-params.arena_half_width, params.arena_half_width),
        (jnp.float32(0), params.arena_height),
    )
    for place, step, walls in zip((origin.x, origin.y), way, bounds, strict=True):
        if step:
            back, front = ((wall - place) / step for wall in walls[:: 1 if step > 0 else -1])
            ahead, behind = jnp.minimum(ahead, front), jnp.minimum(behind, -back)
    return ahead, behind


@one_loop
@jax.jit
def _by_any(
    origin: Vec, found: tuple[Sequence[_BothWays], Array], piece: Piece
) -> tuple[list[_BothWays], Array]:
    """Shorten the rays that meet this piece.

    From outside a capsule, only a ray that points toward its nearest point can meet it.
    """
    (ranges, is_inside), away = found, piece.line.offset_of(origin)
    is_inside |= piece.is_solid & (away.squared_length() < piece.radius**2)
    each = zip(ranges, _WAYS, strict=True)
    return [
        _shortened(both, origin, way, away.dot(way) < 0, piece) for both, way in each
    ], is_inside


@one_loop
@jax.jit
def _from_across(origin: Vec, ranges: Sequence[_BothWays], piece: Piece) -> list[_BothWays]:
    """Shorten the rays that meet a piece of the other half. Only those toward the centre can."""
    is_left = origin.x < 0
    return [
        both if way.x is ZERO else _shortened(both, origin, way, is_left == (way.x > 0), piece)
        for both, way in zip(ranges, _WAYS, strict=True)
    ]


def _shortened(both: _BothWays, origin: Vec, way: Vec, is_ahead: Array, piece: Piece) -> _BothWays:
    (ahead, behind), radius = both, jnp.where(piece.is_solid, piece.radius, 0)
    at = chord_end(origin, way, piece.line, radius, jnp.where(is_ahead, jnp.float32(-1), 1))
    ahead = jnp.where(is_ahead, jnp.minimum(ahead, at), ahead)
    return ahead, jnp.where(is_ahead, behind, jnp.minimum(behind, -at))


def _field(name: str) -> Field:
    meaning = f"to a solid, a pad or the bounds, {name.replace('_', ' and ')}; {RANGE:g} m at most"
    return Field(RANGE, "m", meaning, lambda seen: seen.surroundings.of(_ranges)[name])


RANGE_FIELDS = {f"range_{name}": _field(name) for names in SIGHTS for name in names}
