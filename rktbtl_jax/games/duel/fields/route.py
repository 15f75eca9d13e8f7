"""The obstacles that lie in a pilot's way, and how far it is round each."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.fields import Field
from rktbtl_jax.games.duel.arena.observation import nearness_at
from rktbtl_jax.games.duel.arena.scene import Piece
from rktbtl_jax.games.duel.arena.space import FAR
from rktbtl_jax.games.duel.fields.observation import Observation
from rktbtl_jax.physics.geometry import Segment, closest_points
from rktbtl_jax.physics.vector import Vec, clamp
from rktbtl_jax.speed.fusion import in_turn, one_loop
from rktbtl_jax.util.trees import select

_FORESIGHT = 1.0  # seconds
_URGENCY = 0.15  # a metre sooner along the path counts as much as passing this much nearer
_WIDE = 5.0  # metres


class Blockage(NamedTuple):
    """The obstacle that is most in the way of a straight path. All is 0 if there is none."""

    nearness: Array  # 1 if the path meets it
    imminence: Array
    left: Array  # of the path, to its edge on that side
    right: Array
    toward: Vec  # the unit vector from the rocket to it


class _Met(NamedTuple):
    slack: Array  # least for the one that is most in the way
    gap: Array  # from the path to its surface, where that is least
    along: Array  # the path, to there
    line: Segment
    radius: Array


@one_loop
def _blockage(start: Vec, way: Vec, pieces: list[Piece]) -> Blockage:
    heading = Vec(way.x, way.y - 1e-3).unit()  # a rocket at rest is about to fall
    path = Segment(start, heading, jnp.float32(0), way.length())

    def worse(worst: _Met, piece: Piece) -> _Met:
        closest = closest_points(path, piece.line)
        gap = jnp.maximum(closest.gap.length() - piece.radius, 0)
        slack = gap + _URGENCY * closest.on_a
        own = _Met(slack, gap, closest.on_a, piece.line, piece.radius)
        return select(piece.is_solid & (slack < worst.slack), own, worst)

    zero = jnp.float32(0)
    nowhere = Vec(zero, zero)
    none = _Met(jnp.float32(FAR), zero, zero, Segment(nowhere, nowhere, zero, zero), zero)
    slack, gap, along, line, radius = in_turn(worse, none, pieces)
    middle = heading.cross(line.origin - start)
    half = abs(heading.cross(line.axis)) * line.high + radius
    sides = clamp(half + middle, _WIDE), clamp(half - middle, _WIDE)
    found = Blockage(
        nearness_at(gap), nearness_at(along), *sides, line.offset_of(start).unit() * -1
    )
    return select(slack < FAR, found, Blockage(zero, zero, zero, zero, nowhere))


def _on_course(seen: Observation) -> Blockage:
    way = seen.me.velocity * _FORESIGHT
    return _blockage(seen.me.position, way, seen.surroundings.scene.pieces())


def _on_route(seen: Observation) -> Blockage:
    to_spot = seen.me.to_target + Vec(jnp.float32(0), seen.airframe.stance.below)
    way = select(seen.opponent.alive > 0, seen.opponent.position - seen.me.position, to_spot)
    return _blockage(seen.me.position, way, seen.surroundings.scene.pieces())


def _fields(name: str, sense: Callable[[Observation], Blockage]) -> dict[str, Field]:
    def field(scale: float, unit: str, meaning: str, read: Callable[[Blockage], Array]) -> Field:
        return Field(scale, unit, meaning, lambda seen: read(seen.of(sense)))

    def closing(seen: Observation) -> Array:
        return seen.of(sense).toward.dot(seen.me.velocity)

    def facing(seen: Observation) -> Array:
        return seen.of(sense).toward.dot(seen.me.up)

    return {
        f"{name}_nearness": field(
            0.5, "", "2 m / (2 m + its least gap to the path)", lambda b: b.nearness
        ),
        f"{name}_imminence": field(
            0.5, "", "2 m / (2 m + the way along the path to there)", lambda b: b.imminence
        ),
        f"{name}_left": field(
            2.5, "m", "how far it reaches to the left of the path; 5 m at most", lambda b: b.left
        ),
        f"{name}_right": field(2.5, "m", "the same, to the right", lambda b: b.right),
        f"{name}_x": field(1, "", "unit vector from the rocket to it: right", lambda b: b.toward.x),
        f"{name}_y": field(1, "", "unit vector to it: up", lambda b: b.toward.y),
        f"{name}_closing": Field(5, "m/s", "speed toward it", closing),
        f"{name}_facing": Field(1, "", "cosine of the angle from the nose to it", facing),
    }


ROUTE_TABLE = _fields("course", _on_course) | _fields("route", _on_route)
