"""What a pilot can tell of its surroundings. A feature that is off reads as if it were absent."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.fields import Field
from rktbtl_jax.games.duel.arena.obstacles import nearer_copies
from rktbtl_jax.games.duel.arena.scene import Piece, Scene
from rktbtl_jax.games.duel.arena.space import FAR
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import SEATS
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.fusion import one_loop
from rktbtl_jax.util.trees import select

HALF_NEAR = 2.0  # metres


class Nearest(NamedTuple):
    """The nearest thing of some kind. All its numbers are 0 if there is none."""

    offset: Vec  # to its centreline
    nearness: Array  # 1 at its surface or inside
    trait: Array  # an obstacle's integrity, or whether a jar boosts


class Candidate(NamedTuple):
    gap: Array
    offset: Vec
    trait: Array


class ArenaObservation:
    """What can be seen of the arena from one position, in that seat's mirror."""

    def __init__(self, position: Vec, scene: Scene | None, params: Physics) -> None:
        self.position, self.params = position, params
        self.scene = scene or Scene((jnp.uint32(0), jnp.uint32(0)))
        # `of(sense)` is `sense(self)`, worked out once however many fields read it.
        self.of = functools.cache(lambda sense: sense(self))

    @functools.cached_property
    def obstacles(self) -> list[Piece]:
        """The obstacles that may be the nearest. Any transients come last."""
        return nearer_copies(self.scene, self.position.x, self.params)

    def nearest_of(self, pieces: Sequence[Piece], counts: Callable[[Piece], Array]) -> Nearest:
        return nearest([_candidate(piece, counts(piece), self.position) for piece in pieces])


def _candidate(piece: Piece, counts: Array, position: Vec) -> Candidate:
    offset = piece.line.offset_of(position) * -1
    gap = jnp.where(counts, offset.length() - piece.radius, FAR)
    return Candidate(gap, offset, piece.integrity)


def nearest_fields(
    name: str,
    thing: str,
    sense: Callable[[ArenaObservation], Nearest],
    trait: str = "",
    meaning: str = "",
) -> dict[str, Field]:
    def of(seen: Any) -> Nearest:
        return seen.surroundings.of(sense)

    return {
        f"{name}_dx": Field(10, "m", f"right, to the nearest {thing}", lambda v: of(v).offset.x),
        f"{name}_dy": Field(10, "m", "up to it", lambda v: of(v).offset.y),
        f"{name}_nearness": Field(1, "", "2 m / (2 m + the gap to it)", lambda v: of(v).nearness),
        **({f"{name}_{trait}": Field(1, "", meaning, lambda v: of(v).trait)} if trait else {}),
    }


def seat_fields(name: str, scale: float, unit: str, meaning: str, usual: float) -> dict[str, Field]:
    """Return the fields of a number that each seat has. Without its feature, it is `usual`."""

    def field(index: int) -> Field:
        absent = [usual] * len(SEATS)
        return Field(
            scale, unit, meaning, lambda v: (getattr(v.surroundings.scene, name) or absent)[index]
        )

    return {name: field(0), f"opponent_{name}": field(1)}


def nearness_at(distance: Array) -> Array:
    return 1 / (1 + distance / HALF_NEAR)


@one_loop
def nearest(candidates: Sequence[Candidate]) -> Nearest:
    best = Candidate(jnp.float32(FAR), Vec.of(0, 0), jnp.float32(0))
    for each in candidates:
        best = select(each.gap < best.gap, each, best)
    nearness = jnp.where(best.gap < FAR, nearness_at(jnp.maximum(best.gap, 0)), 0)
    return Nearest(best.offset, nearness, best.trait)
