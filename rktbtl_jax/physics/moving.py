"""`move`: one tick of any number of discs and capsules, among fixed ones and inside a box."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.physics.body import Body, lying_fixed
from rktbtl_jax.physics.contact import Change, Contact, bounce, split_among
from rktbtl_jax.physics.pairs import (
    LEAST_SHARE,
    SUM,
    Group,
    combined,
    grouped,
    over_others,
    ungrouped,
)
from rktbtl_jax.physics.shapes import Box, Capsule, Side, Solid
from rktbtl_jax.physics.touching import Move, contact_of, free_share, safe_share
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.fusion import ZERO, stored
from rktbtl_jax.util.errors import InputTypeError
from rktbtl_jax.util.promotion import usual_promotion

# Overlaps, as shares of the smaller radius of two bodies.
_SLOP = 0.005  # so much is left alone, so that a resting contact lasts
_BITE, _DEEPEST = 0.25, 0.75  # the most that one tick adds, and the most that ticks add up to
_DEEP = 0.6  # a body that is in this far only backs out, or else it could jam
_WEDGED = 0.3  # one that is in this far, and touches something fixed, loses speed
_KEPT_IF_WEDGED = 0.5  # in each tick. Or else gravity would speed it up without end.


class _Contacts(NamedTuple):
    """Sums over a body's contacts. The first three are the outer products of their normals."""

    xx: Array
    xy: Array
    yy: Array
    fixed: Array
    wedged: Array
    deep: Array

    @staticmethod
    def of(a: Solid, b: Any, order: Any, is_fixed: bool = False) -> "_Contacts":
        normal, overlap, *_ = contact_of(a, b, order)
        radius = a.radius if is_fixed else _smaller_radius(a, b)
        touches, wedged, deep = (
            (overlap >= share * radius).astype(jnp.float32) for share in (0, _WEDGED, _DEEP)
        )
        none = jnp.zeros_like(touches)
        counts = touches if is_fixed else none, wedged, deep
        if isinstance(a, Capsule):  # its spin couples all its contacts, so each counts in full
            return _Contacts(touches, none, touches, *counts)
        x, y = none + normal.x * touches, none + normal.y * touches
        return _Contacts(x * x, x * y, y * y, *counts)

    @property
    def in_one_direction(self) -> Array:
        """The most that push along one line, and at least 1. The two of a corner count as one."""
        spread = Vec((self.xx - self.yy) / 2, self.xy).length()
        return jnp.maximum((self.xx + self.yy) / 2 + spread, 1)  # the larger eigenvalue


class _Touching(NamedTuple):
    solid: Any
    contacts: Array  # among how many its mass is split
    deep: Array  # how many it is deep in

    @property
    def part(self) -> Body:
        return split_among(self.solid.body, self.contacts)


@usual_promotion()
def move(
    bodies: Sequence[Solid],
    dt: Any,
    *,
    fixed: Sequence[Solid] = (),
    box: Box | None = None,
    restitution: Any = 1.0,
) -> tuple[Any, ...]:
    """Return the bodies one tick later. Those that touch bounce, and then all fly on.

    A body that meets another stops there, slightly inside it, and bounces on the next tick. So
    nothing passes through anything, and `touch` finds each hit with the speed that it came at.
    All contacts come from one snapshot, so the order of the bodies does not matter.
    """
    bodies, fixed = _as_arrays("bodies", bodies), _as_arrays("fixed", fixed)
    numbers = jax.tree.leaves((bodies, fixed, dt, box, restitution))
    batch = jnp.broadcast_shapes(*{jnp.shape(number) for number in numbers})
    groups, solids = grouped(bodies, batch), grouped(fixed, batch, first=len(bodies))
    solids += grouped([] if box is None else box.sides, batch, first=len(bodies) + len(fixed))
    moves = _planned(groups, solids, dt, restitution)
    moves = _stopped_at_first_touch(moves, solids)
    return tuple(ungrouped([Group(places, stored(each.end())) for places, each in moves]))


def _as_arrays(name: str, given: Sequence[Solid]) -> list[Solid]:
    if not isinstance(given, list | tuple) or not all(isinstance(each, Solid) for each in given):
        raise InputTypeError(f"{name} must be a list of discs and capsules, not {given!r:.80}")
    return jax.tree.map(lambda number: jnp.asarray(number, jnp.float32), list(given))


def _planned(
    groups: Sequence[Group], solids: Sequence[Group], dt: Any, restitution: Any
) -> list[Group]:
    """Return each body after its bounces, with the move that it would make if it met nothing."""

    def with_contacts(group: Group) -> Group:
        each = over_others(_Contacts.of, SUM, group, groups)
        each += over_others(functools.partial(_Contacts.of, is_fixed=True), SUM, group, solids)
        none = _Contacts(*[jnp.zeros_like(group.value.mass)] * len(_Contacts._fields))
        found = combined(SUM, each, none)
        is_wedged = (found.fixed * found.wedged > 0) | (found.deep > 1)
        solid = group.value.scaled(jnp.where(is_wedged, _KEPT_IF_WEDGED, 1))
        return Group(group.places, _Touching(solid, found.in_one_direction, found.deep))

    def bounced(a: _Touching, other: Body, contact: Contact, radius: Array, share: float) -> Change:
        """Return what one contact does to a body, which backs out of `share` of the overlap."""
        after, _ = bounce(a.part, other, contact, restitution)
        way_out = share * jnp.maximum(contact.overlap - _SLOP * radius, 0)
        # Equal steps from its deep contacts alone lead out of a wedge, and into none of them.
        step = jnp.where(a.deep > 1, _BITE * a.solid.radius, way_out)
        way_out = jnp.where(contact.overlap >= _DEEP * radius, step, jnp.where(a.deep, 0, way_out))
        return Change.between(a.part, after)._replace(shift=Vec.of(0, 0) + contact.normal * way_out)

    def off_a_body(a: _Touching, b: _Touching, order: Any) -> Change:
        contact, radius = contact_of(a.solid, b.solid, order), _smaller_radius(a.solid, b.solid)
        # Each goes half the way, since a light body that had to go all of it could be trapped.
        return bounced(a, b.part, contact, radius, 0.5)

    def off_a_solid(a: _Touching, b: Solid | Side, order: Any) -> Change:
        contact, immovable = contact_of(a.solid, b, order), lying_fixed(Vec(ZERO, ZERO))
        return bounced(a, immovable, contact, a.solid.radius, 1)

    def plan(group: Group) -> Group:
        (solid, contacts, deep), none = group.value, jnp.float32(0)
        changes = over_others(off_a_body, SUM, group, counted)
        changes += over_others(off_a_solid, SUM, group, solids)
        change = combined(SUM, changes, Change(Vec(none, none), Vec(none, none), none))
        shift, gain, spin = change.shared_among(contacts)
        solid = solid.replace(velocity=solid.velocity + gain)
        seconds = jnp.where(deep, 0, dt)
        planned = Move(solid, shift + solid.velocity * seconds)
        if isinstance(solid, Capsule):
            solid = solid.replace(spin=solid.spin + spin)
            planned = Move(solid, planned.shift, solid.spin * seconds)
        return Group(group.places, stored(planned))

    counted = list(map(with_contacts, groups))
    return list(map(plan, counted))


def _smaller_radius(a: Solid, b: Solid) -> Array:
    return jnp.minimum(a.radius, b.radius)


def _stopped_at_first_touch(moves: Sequence[Group], solids: Sequence[Group]) -> list[Group]:
    def until_a_body(a: Move, b: Move, _: Any) -> Array:
        contact, radius = contact_of(a.start, b.start), _smaller_radius(a.start, b.start)
        backs_out = (contact.overlap >= _DEEP * radius) & (a.shift.dot(contact.normal) > 0)
        return jnp.where(backs_out, 1, free_share(a, b, _depth(a, b, radius)))

    def until_a_solid(a: Move, solid: Solid | Side, _: Any) -> Array:
        b = Move(solid, Vec(ZERO, ZERO))
        return free_share(a, b, _depth(a, b, a.start.radius))

    def shortened(move: Group, share: Array) -> Group:
        return Group(move.places, stored(move.value.shortened(share)))

    whole = jnp.float32(1)
    shares = [
        combined(
            LEAST_SHARE,
            over_others(until_a_body, LEAST_SHARE, own, moves)
            + over_others(until_a_solid, LEAST_SHARE, own, solids),
            whole,
        )
        for own in moves
    ]
    moves = list(map(shortened, moves, shares))
    # Those shares hold only if all bodies fly on. One that has stopped may be in a follower's way.
    least = (jnp.min(s, 0) if m.is_stack else s for m, s in zip(moves, shares, strict=True))
    has_any_stopped = functools.reduce(jnp.minimum, least, whole) < 1

    def behind_the_others(own: Group) -> Group:
        each = over_others(lambda a, b, _: safe_share(a, b), LEAST_SHARE, own, moves)
        return shortened(own, jnp.where(has_any_stopped, combined(LEAST_SHARE, each, whole), 1))

    return list(map(behind_the_others, moves))


def _depth(a: Move, b: Move, radius: Array) -> Array:
    """Return the overlap at which this tick's move stops."""
    so_far = jnp.maximum(contact_of(a.start, b.start).overlap, 0)
    return jnp.minimum(so_far + _BITE * radius, jnp.maximum(_DEEPEST * radius, so_far))
