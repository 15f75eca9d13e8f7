"""Projectiles: what a point meets on its way, and when a shot can meet a moving target."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.physics.cluster import Flight
from rktbtl_jax.physics.geometry import Segment, chord_end
from rktbtl_jax.physics.vector import TINY, Vec
from rktbtl_jax.speed.fusion import short_scan
from rktbtl_jax.util.trees import select

MISS = 2.0  # in place of a share of a path, from 0 to 1
_HALVINGS = 24  # as many as a float32 has digits


def share_until(flight: Flight, core: Segment, radius: Array) -> Array:
    """Return the share of a straight path before a capsule, 0 from inside it, or `MISS`."""
    travel = flight.shift.length()
    way = select(travel > 2 * TINY, flight.shift * (1 / travel), Vec.of(0, 1))
    entry = chord_end(flight.start, way, core, radius, -1)
    is_inside = core.offset_of(flight.start).squared_length() <= radius**2
    # By rounding, a start just outside can have its entry just behind it.
    meets = (entry > -radius * 1e-3) & (entry <= travel)
    return jnp.where(is_inside, 0, jnp.where(meets, jnp.clip(entry, 0, travel) / travel, MISS))


def share_until_past(start: Array, shift: Array, limit: Array | float) -> Array:
    """The same, for a coordinate that is stopped where it ends up beyond `limit`."""
    share = jnp.clip(limit - start, 0, jnp.maximum(shift, 0)) / jnp.maximum(shift, TINY)
    return jnp.where(start + shift > limit, share, MISS)


def meeting_times(
    offset: Vec, drift: Vec, gravity: Array, speed: Array, barrel: Array, latest: Array
) -> tuple[Array, Array]:
    """Return the seconds that the low and the high shot take, or 0 for one that does not exist.

    The target is at `offset`, and moves at `drift`. Seen by an observer who falls freely, the shots
    in all directions form a circle of radius `barrel + speed * t`, and the target accelerates
    upward. The low shot is where the target first enters the circle, and the high one where it
    last leaves. Both are roots of a quartic.
    """

    def outside(t: Array) -> Array:
        return lead(offset, drift, gravity, t).squared_length() - (barrel + speed * t) ** 2

    def slope(t: Array) -> Array:
        rate = Vec(drift.x, drift.y + gravity * t)
        return lead(offset, drift, gravity, t).dot(rate) - speed * (barrel + speed * t)

    # The slope turns at the roots of a quadratic. Between them it has one root at most, and
    # between its roots, so has the quartic.
    constant = drift.squared_length() + gravity * offset.y - speed**2
    spread = jnp.sqrt(jnp.maximum(drift.y**2 - constant / 1.5, TINY))
    bends = [(way * spread - drift.y) / jnp.maximum(gravity, TINY) for way in (-1, 1)]
    edges = _within(jnp.stack(bends), latest)
    edges = _within(_halved(slope, edges), latest)
    roots, is_outside = _halved(outside, edges), outside(edges) > 0
    enters, leaves = is_outside[:-1] & ~is_outside[1:], ~is_outside[:-1] & is_outside[1:]
    low = jnp.where(enters.any(0), jnp.where(enters, roots, latest).min(0), 0)
    return low, jnp.where(leaves, roots, 0).max(0)


def lead(offset: Vec, drift: Vec, gravity: Array, seconds: Array) -> Vec:
    """Return the point to aim at, for a shot that takes this long."""
    later = offset + drift * seconds
    return Vec(later.x, later.y + gravity * seconds**2 / 2)


def _within(times: Array, latest: Array) -> Array:
    """Return the times, with 0 before them and `latest` after, along the first axis."""
    last = jnp.broadcast_to(latest, times.shape[1:])[None]
    return jnp.concatenate([0 * last, jnp.clip(times, 0, latest), last])


def _halved(function: Callable[[Array], Array], edges: Array) -> Array:
    """Bisect for a root between each two edges. Where there is none, return the later edge."""
    began_above = function(edges[:-1]) > 0

    def halve(span: tuple[Array, Array], _: Array) -> tuple[tuple[Array, Array], None]:
        middle = (span[0] + span[1]) / 2
        is_later = (function(middle) > 0) == began_above
        return select(is_later, (middle, span[1]), (span[0], middle)), None

    return short_scan(halve, (edges[:-1], edges[1:]), jnp.arange(_HALVINGS))[0][1]
