"""What each craft turns toward the other, which decides what a hit will break."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.fields import Field
from rktbtl_jax.games.duel.airframe import Layout
from rktbtl_jax.games.duel.arena.observation import nearness_at
from rktbtl_jax.games.duel.fields.observation import Observation
from rktbtl_jax.physics.cluster import for_each, most, total
from rktbtl_jax.physics.vector import Vec

_BURIED = 3.0  # metres of cover; more, or no such module at all, reads as this
_LEVEL = 0.02  # metres; modules this nearly abreast are all foremost


class Front(NamedTuple):
    """One craft, as the other sees it coming. The last two fields are by kind of module."""

    ahead: Array
    cover: dict[str, Array]
    aside: dict[str, Array]


def _front(layout: Layout, up: Vec, toward: Vec) -> Front:
    way = Vec(toward.cross(up), toward.dot(up))  # in the craft's own frame
    along = layout.arms.seen_along(for_each(way))
    ahead, foremost = most(
        (
            jnp.where(layout.attached, along.x, -jnp.inf),
            {kind: jnp.where(is_it, along.x, -jnp.inf) for kind, is_it in layout.kinds.items()},
        )
    )
    leads = {
        kind: (is_it & (along.x > for_each(foremost[kind] - _LEVEL))).astype(jnp.float32)
        for kind, is_it in layout.kinds.items()
    }
    sums = total({kind: (each * along.y, each) for kind, each in leads.items()})
    return Front(
        ahead,
        {kind: jnp.minimum(ahead - own, _BURIED) for kind, own in foremost.items()},
        {kind: aside / jnp.maximum(count, 1) for kind, (aside, count) in sums.items()},
    )


def _fronts(seen: Observation) -> tuple[Front, Front]:
    bearing = (seen.opponent.position - seen.me.position).unit()
    return (
        _front(seen.airframe.layout, seen.me.up, bearing),
        _front(seen.opponents_airframe.layout, seen.opponent.up, bearing * -1),
    )


def _front_fields(prefix: str, index: int) -> dict[str, Field]:
    def front(seen: Observation) -> Front:
        return seen.of(_fronts)[index]

    def of_kind(kind: str) -> dict[str, Field]:
        cover = f"from its foremost module back to its foremost {kind}"
        return {
            f"{prefix}{kind}_cover": Field(1, "m", cover, lambda v: front(v).cover[kind]),
            f"{prefix}{kind}_aside": Field(1, "m", "to the left", lambda v: front(v).aside[kind]),
        }

    fields = {f"{prefix}front": Field(1, "m", "to its foremost module", lambda v: front(v).ahead)}
    for kind in ("armour", "core", "thruster", "leg"):
        fields |= of_kind(kind)
    return fields


def _front_nearness(seen: Observation) -> Array:
    between = (seen.opponent.position - seen.me.position).length() - 2 * seen.params.hull_radius
    return nearness_at(jnp.maximum(between - sum(each.ahead for each in seen.of(_fronts)), 0))


def _opponents(kind: str) -> Field:
    def count(seen: Observation) -> Array:
        return total(seen.opponents_airframe.layout.kinds[kind].astype(jnp.float32))

    return Field(4, "", f"{kind}s that are attached", count)


RAMMING_TABLE = {
    **_front_fields("", 0),
    **_front_fields("opponent_", 1),
    "front_nearness": Field(0.5, "", "2 m / (2 m + the gap between the fronts)", _front_nearness),
    "opponent_thrusters": _opponents("thruster"),
    "opponent_legs": _opponents("leg"),
    "opponent_mass": Field(3, "kg", "of what is attached", lambda v: v.opponents_airframe.mass),
}
