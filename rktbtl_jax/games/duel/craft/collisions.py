"""Stages 2 and 3 of a tick, for craft: they stop at first touch, bounce, and are struck."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.games.duel.arena.feature import Hit
from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.arena.space import gap_to_the_bounds
from rktbtl_jax.games.duel.bodies import Vehicle
from rktbtl_jax.games.duel.craft.design import SLOTS, Module
from rktbtl_jax.games.duel.craft.state import Craft
from rktbtl_jax.games.duel.craft.structure import module_size, offsets, places
from rktbtl_jax.games.duel.craft.surroundings import (
    allowed_depth,
    inverse_time_to_solids,
    is_near_a_solid,
    touch_of,
)
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import SEATS, Death
from rktbtl_jax.physics.body import Body, lying_fixed
from rktbtl_jax.physics.cluster import (
    Flight,
    Press,
    as_one_contact,
    for_each,
    gathered,
    inverse_time_to_discs,
    most,
    pressed_by_discs,
)
from rktbtl_jax.physics.contact import bounce, closing_speed
from rktbtl_jax.physics.sweep import Path, slowed_if_wedged, taken_back
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.fusion import one_loop
from rktbtl_jax.speed.sparing import where_needed
from rktbtl_jax.util.trees import Tree

# Of a tick. Over each, a module goes straight, which at 40 rad/s is off by 0.6 % of its arm.
_STRETCHES = 3
_RESTING = 2e-6  # metres by which the reach of a wreck on the floor may round into that
_NOWHERE = 1e5  # metres: where a slot without a module is put, on either side of everything


def collide(
    before: Sequence[Vehicle],
    moved: Sequence[Vehicle],
    scene: Scene | None,
    playing: Array,
    tick: Array,
    params: Physics,
) -> tuple[list[Vehicle], list[Hit]]:
    stopped = [_stop_at_solids(before[s].body, moved[s], s, scene, params) for s in SEATS]
    vehicles, closing = _meet_each_other(
        before, [vehicle for vehicle, _ in stopped], playing, params
    )
    met = [_meet_solids(vehicles[s], stopped[s][1], closing, s, scene, params) for s in SEATS]
    return [vehicle for vehicle, _ in met], [hit for _, hit in met]


def _stop_at_solids(
    start: Body, vehicle: Vehicle, seat: int, scene: Scene | None, params: Physics
) -> tuple[Vehicle, Array]:
    """Stop a craft at its first touch of a solid. Also return the share of its move taken back.

    This comes first, so that a craft which a solid has stopped is where the other one can hit it.
    """

    def inverse_time(
        start: Body, end: Body, craft: Craft, scene: Scene | None, params: Physics
    ) -> Array:
        flight = one_loop(_flight)(craft, start, end, params)
        each = inverse_time_to_solids(flight, seat, *for_each((scene, params)))
        return most(jnp.where(craft.has, each, 0))

    is_near = _may_be_stopped(start, vehicle.body, vehicle.craft, scene, params)
    given = start, vehicle.body, vehicle.craft, scene, params
    kept = 1 / jnp.maximum(where_needed(is_near, inverse_time, given, 0 * start.spin, chunk=64), 1)
    return vehicle._replace(body=_stopped(start, vehicle.body, kept)), 1 - kept


def _meet_each_other(
    before: Sequence[Vehicle], vehicles: Sequence[Vehicle], playing: Array, params: Physics
) -> tuple[list[Vehicle], Array]:
    starts = [vehicle.body for vehicle in before]
    ends, crafts = [vehicle.body for vehicle in vehicles], [vehicle.craft for vehicle in vehicles]
    first, last = (a.position - b.position for a, b in (starts, ends))
    is_near = playing & (
        first.length() - (last - first).length() < crafts[0].reach + crafts[1].reach
    )
    untouched = ends, [0 * vehicle.lit for vehicle in vehicles], 0 * ends[0].spin
    given = starts, ends, crafts, params
    bodies, slots, closing = where_needed(is_near, _meet, given, untouched)
    return [struck(vehicles[s], bodies[s], slots[s], Death.RAM.value) for s in SEATS], closing


def _meet_solids(
    vehicle: Vehicle,
    dropped: Array,
    craft_closing: Array,
    seat: int,
    scene: Scene | None,
    params: Physics,
) -> tuple[Vehicle, Hit]:
    """Bounce a craft off the solids, and break what they strike.

    `dropped` is the share of its move that was taken back at first touch.
    """
    is_near = _may_touch(vehicle.body.position, vehicle.craft, scene, params)
    nothing = 0 * vehicle.lit
    untouched = vehicle.body, nothing, nothing, Hit(nothing, 0 * vehicle.craft.reach)
    meet, given = functools.partial(_bounce_off, seat), (vehicle.body, vehicle.craft, scene, params)
    body, slots, cause, hit = where_needed(is_near, meet, given, untouched, chunk=64)
    closing, least_hit = jnp.maximum(hit.speed, craft_closing), allowed_depth(params) / params.dt
    body = slowed_if_wedged(body, vehicle.craft.reach, dropped, closing, least_hit)
    return struck(vehicle, body, slots, cause), hit


@one_loop
def _may_be_stopped(
    start: Body, end: Body, craft: Craft, scene: Scene | None, params: Physics
) -> Array:
    """Return whether a solid might stop this craft in this tick.

    The bounds stop only a module that moves by half the allowed depth.
    """
    travel = (end.position - start.position).length()
    reach, fastest = craft.reach + travel, travel + craft.reach * (end.up - start.up).length()
    is_near_a_bound = gap_to_the_bounds(start.position, params) < reach
    is_near_a_bound &= fastest > allowed_depth(params) / 2
    return is_near_a_bound | is_near_a_solid(start.position, reach, scene, params)


@one_loop
def _may_touch(position: Vec, craft: Craft, scene: Scene | None, params: Physics) -> Array:
    is_near_a_bound = gap_to_the_bounds(position, params) < craft.reach - _RESTING
    return is_near_a_bound | is_near_a_solid(position, craft.reach, scene, params)


def struck(vehicle: Vehicle, body: Body, slots: Array, cause: Array | int) -> Vehicle:
    """Return the craft with the modules in these slots destroyed, unless they are armour.

    `cause` is its `Death`, should the core be among them.
    """
    rocket, parts = vehicle.rocket, vehicle.craft.parts
    death = jnp.where(rocket.alive & (slots & parts.core != 0), cause, rocket.death)
    destroyed = vehicle.destroyed | slots & ~parts.armour
    return vehicle._replace(rocket=rocket.replace(death=death), body=body, destroyed=destroyed)


def _meet(
    starts: Sequence[Body], ends: Sequence[Body], crafts: Sequence[Craft], params: Physics
) -> tuple[list[Body], list[Array], Array]:
    """Bounce two craft off each other.

    Return both bodies, a mask of the slots that were struck on each, and their closing speed.
    """
    size, depth, hard = for_each((module_size(params), allowed_depth(params), params.crush_speed))

    def stretch(_: int, later: tuple[Array, Array]) -> tuple[Array, Array]:
        """Look for a touch in one stretch of the tick. They run backward, so the earliest stays."""
        left, kept = later

        @one_loop
        def flight(seat: int) -> Flight:
            path = Path.between(starts[seat], ends[seat])
            first, last = (
                taken_back(ends[seat], path, 1 - at / _STRETCHES) for at in (left - 1, left)
            )
            start, shift = _flight(crafts[seat], first, last, params)
            return Flight(_or_nowhere(crafts[seat], seat, start), shift)

        inverse_time = most(inverse_time_to_discs(flight(0), flight(1), size - depth))
        share = (left - 1 + 1 / jnp.maximum(inverse_time, 1)) / _STRETCHES
        return left - 1, jnp.where(inverse_time > 1, share, kept)

    whole = jnp.float32(_STRETCHES), jnp.ones_like(ends[0].spin)
    _, kept = lax.fori_loop(0, _STRETCHES, stretch, whole)
    bodies = a, b = [_stopped(starts[seat], ends[seat], kept) for seat in SEATS]

    at = one_loop(
        lambda: [_or_nowhere(crafts[s], s, places(crafts[s], bodies[s], params)) for s in SEATS]
    )()
    arm_a, arm_b = (at[0] - for_each(body.position) for body in bodies)
    velocity = for_each(a).velocity_at(arm_a) - for_each(b).velocity_at(arm_b)
    press, hits = one_loop(pressed_by_discs)(at[0], at[1], size, velocity, hard)
    press, turn, struck_a, _ = _as_a_whole(press, arm_a, hits != 0, None)
    struck_b = functools.reduce(jnp.bitwise_or, jnp.unstack(hits, axis=-1))
    contact = as_one_contact(press, turn, b.position - a.position)
    bounced = list(one_loop(bounce)(a, b, contact, params.restitution))
    return bounced, [struck_a, struck_b], closing_speed(a, b, contact)


def _bounce_off(
    seat: int, body: Body, craft: Craft, scene: Scene | None, params: Physics
) -> tuple[Body, Array, Array, Hit]:
    """Bounce a craft off the solids that it touches.

    Also return the mask of the slots that were struck, and the `Death` if the core is one.
    """
    arm, whole = offsets(craft, body, params), for_each(body)
    touch = touch_of(whole.position + arm, whole.velocity_at(arm), seat, *for_each((scene, params)))
    press, harm, label = jax.tree.map(lambda leaf: jnp.where(craft.has, leaf, 0), touch)
    greatest = jnp.where(craft.modules.are(Module.CORE), harm, 0), label, -label
    press, turn, slots, (cause, right, left) = _as_a_whole(press, arm, harm != 0, greatest)
    contact, ground = as_one_contact(press, turn, Vec.of(0, 0)), lying_fixed(body.position)
    hit = Hit(jnp.where(right > left, right, -left), closing_speed(body, ground, contact))
    return bounce(body, ground, contact, params.restitution)[0], slots, cause, hit


def _flight(craft: Craft, start: Body, end: Body, params: Physics) -> Flight:
    first = places(craft, start, params)
    return Flight(first, places(craft, end, params) - first)


@one_loop
def _stopped(start: Body, end: Body, kept: Array) -> Body:
    return taken_back(end, Path.between(start, end), 1 - kept)


def _as_a_whole(
    press: Press, arm: Vec, is_struck: Array, greatest: Tree
) -> tuple[Press, Array, Array, Tree]:
    """Sum the presses on all modules.

    Also return their torque, a mask of the struck slots, and the maxima of `greatest`.
    """
    sums = press.push, press.effort, arm.cross(press.push), jnp.where(is_struck, 1 << SLOTS, 0)
    (push, effort, turn, slots), (depth, greatest) = gathered(sums, (press.depth, greatest))
    return Press(push, effort, depth), turn, slots, greatest


def _or_nowhere(craft: Craft, seat: int, at: Vec) -> Vec:
    return Vec(at.x, jnp.where(craft.has, at.y, _NOWHERE * (1 - 2 * seat)))
