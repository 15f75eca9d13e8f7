"""Rigid clusters of equal blocks, which collide as discs. The blocks lie along a last axis."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.physics.body import Body
from rktbtl_jax.physics.contact import Contact
from rktbtl_jax.physics.geometry import Segment, chord_end
from rktbtl_jax.physics.vector import TINY, Vec
from rktbtl_jax.speed.compiling import is_short_job
from rktbtl_jax.speed.fusion import in_turn, one_loop
from rktbtl_jax.util.trees import Tree

Other = TypeVar("Other")

# What is already too near may close by the rest of its distance, so that nothing ever locks.
_STILL_CLOSER = 0.9
_BITS = 10


class Bulk(NamedTuple):
    mass: Array
    inertia: Array  # about the centre
    centre: Vec  # of mass, in the cluster's own frame


class Flight(NamedTuple):
    """Each disc's straight path over one tick."""

    start: Vec
    shift: Vec


class Press(NamedTuple):
    """How things bear on each disc. All are 0 where nothing touches."""

    push: Vec  # the way out of each thing, times the depth in it, summed
    effort: Array  # those depths, summed
    depth: Array  # the greatest of them

    def plus(self, other: "Press") -> "Press":
        depth = jnp.maximum(self.depth, other.depth)
        return Press(self.push + other.push, self.effort + other.effort, depth)


def for_each(tree: Tree) -> Tree:
    """Return a cluster's numbers with a new last axis, to broadcast against its blocks' numbers."""
    return jax.tree.map(lambda leaf: leaf[..., None], tree)


def gathered(sums: Tree, greatest: Other) -> tuple[Tree, Other]:
    """Sum each leaf of one tree over the blocks, and take the maximum of each leaf of another."""

    if is_short_job():
        return jax.tree.map(lambda a: a.sum(-1), sums), jax.tree.map(lambda a: a.max(-1), greatest)

    # Spelt out, this vectorises over the batch. A reduction does not.
    def over_all(combine: Callable[[Array, Array], Array], tree: Any) -> Any:
        return jax.tree.map(lambda a: functools.reduce(combine, jnp.unstack(a, axis=-1)), tree)

    sums, greatest = one_loop(lambda: (sums, greatest))()
    return one_loop(lambda: (over_all(jnp.add, sums), over_all(jnp.maximum, greatest)))()


def total(tree: Tree) -> Tree:
    return gathered(tree, None)[0]


def total_where(counts: Sequence[Array], values: Array) -> Array:
    """Return the sum over the blocks that count, with an array of flags for each of the first
    blocks.

    Values that stay the same from tick to tick are then sorted by block only once.
    """
    each = (jnp.where(flag, values[..., block], 0) for block, flag in enumerate(counts))
    return functools.reduce(jnp.add, each)


def small_totals_where(counts: Sequence[Array], numbers: Sequence[Array]) -> list[Array]:
    """Return `total_where` for up to three arrays of whole numbers, whose sums are from -511 to
    511.

    All are added at once, in the bits of one word.
    """
    shifts, half = range(0, _BITS * len(numbers), _BITS), 1 << _BITS - 1
    parts = (each.astype(jnp.int32) << at for each, at in zip(numbers, shifts, strict=True))
    packed = one_loop(total_where)(counts, functools.reduce(jnp.add, parts))
    packed += sum(half << at for at in shifts)
    return [((packed >> at & 2 * half - 1) - half).astype(jnp.float32) for at in shifts]


def most(tree: Tree) -> Tree:
    return gathered(None, tree)[1]


def bulk_of(masses: Array, places: Vec, side: Array) -> Bulk:
    """Return the mass, centre and inertia of solid squares with this side, at these places."""
    mass, first, second = total((masses, places * masses, places.squared_length() * masses))
    centre = first * (1 / mass)
    return Bulk(mass, second + mass * (side**2 / 6 - centre.squared_length()), centre)


def recentred(body: Body, old: Bulk, new: Bulk) -> Body:
    """Return what remains of a body about its new centre of mass. No point of it moves."""
    offset = body.offset(new.centre - old.centre)
    return body.shifted(offset)._replace(
        velocity=body.velocity_at(offset),
        inverse_mass=1 / new.mass,
        inverse_inertia=1 / new.inertia,
    )


def inverse_time_of_impact(flight: Flight, core: Segment, distance: Array) -> Array:
    """1 / t, where t is the time in ticks at which each disc comes this near to `core`.

    Unlike t, this is finite for a disc at rest. A value up to 1 means no impact in this tick.
    """
    travel = flight.shift.length()
    distance = jnp.minimum(distance, _STILL_CLOSER * core.offset_of(flight.start).length())
    entry = chord_end(flight.start, flight.shift * (1 / travel), core, distance, -1)
    return jnp.where(entry > TINY, travel / jnp.maximum(entry, TINY), 0)


def inverse_time_to_discs(flight: Flight, others: Flight, distance: Array) -> Array:
    """Return `inverse_time_of_impact` for each disc and the first of `others` that it nears."""

    def sooner(greatest: Array, other: Flight) -> Array:
        apart, shift = other.start - flight.start, flight.shift - other.shift
        squared, approach = apart.squared_length(), apart.dot(shift)
        slack = jnp.maximum(squared - distance**2, (1 - _STILL_CLOSER**2) * squared + TINY)
        spare = approach**2 - slack * shift.squared_length()
        inverse_time = (approach + jnp.sqrt(jnp.maximum(spare, TINY**2))) / slack
        return jnp.maximum(greatest, jnp.where(spare > 0, inverse_time, 0))

    return in_turn(sooner, jnp.float32(0), _one_by_one(others))


def pressed(away: Vec, reach: Array, velocity: Vec, hard_speed: Array) -> tuple[Press, Array]:
    """Return how something presses on each disc, and whether it closes faster than `hard_speed`.

    It lies `away` behind the disc, and touches it within `reach`.
    """
    distance = away.length()
    depth = jnp.maximum(reach - distance, 0)
    is_hard = (depth > 0) & (-away.dot(velocity) >= hard_speed * distance)
    return Press(away * (depth / distance), depth, depth), is_hard


def pressed_by_discs(
    places: Vec, others: Vec, diameter: Array, velocity: Vec, hard_speed: Array
) -> tuple[Press, Array]:
    """Return how other discs press on each, and a bit for each of them that it hits hard."""

    def one_more(so_far: tuple[Press, Array], other: tuple[int, Vec]) -> tuple[Press, Array]:
        press, is_hard = pressed(places - other[1], diameter, velocity, hard_speed)
        return so_far[0].plus(press), so_far[1] | jnp.where(is_hard, 1 << other[0], 0)

    zero = jnp.float32(0)
    start = Press(Vec(zero, zero), zero, zero), jnp.int32(0)
    return in_turn(one_more, start, list(enumerate(_one_by_one(others))))


def as_one_contact(press: Press, turn: Array, to_the_other: Vec) -> Contact:
    """Merge the summed presses and torques into one contact, so a flat hit favours neither end."""
    strength = press.push.length()
    normal, lever = press.push * (1 / strength), turn / strength
    # Pushes that oppose each other leave less to be gained by a shift.
    overlap = jnp.where(press.depth > 0, press.depth * strength / (press.effort + TINY), -1)
    return Contact(normal, overlap, lever, lever - to_the_other.cross(normal), lever, lever)


def _one_by_one(tree: Tree) -> list[Tree]:
    count = jax.tree.leaves(tree)[0].shape[-1]
    return [jax.tree.map(lambda leaf, i=i: leaf[..., i : i + 1], tree) for i in range(count)]
