"""Stage 2 of a tick: hull meets hull."""

import itertools
from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.bodies import Dropped, Vehicle, crushed, hull_shape, killed
from rktbtl_jax.games.duel.bounds import pushes_on_a_wall
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import Death
from rktbtl_jax.physics.body import Body
from rktbtl_jax.physics.contact import (
    Change,
    Contact,
    bounce,
    closing_speed,
    find_contact,
    split_among,
)
from rktbtl_jax.physics.geometry import closest_points
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.fusion import one_loop

# Hulls that overlap by this many ticks of their closing speed have pressed for more than one.
_PRESSING_TICKS = 1.02


def meet_each_other(
    before: Sequence[Vehicle], moved: Sequence[Vehicle], dropped: Dropped, params: Physics
) -> tuple[list[Vehicle], list[Array]]:
    """Return the rockets after their hulls have met, and each one's highest closing speed."""

    def meet(vehicles: Sequence[Vehicle], a: int, b: int) -> tuple[list[Vehicle], Array]:
        wrecks, was_stopped = [~before[s].rocket.alive for s in (a, b)], dropped.by_hulls[a, b] > 0
        return _hull_meets_hull(vehicles[a], vehicles[b], wrecks, was_stopped, params)

    if len(moved) == 2:  # neither can have a second contact
        vehicles, speed = meet(moved, 0, 1)
        return vehicles, [speed, speed]

    # Every pair meets in one snapshot, so that no seat is favoured.
    contacts = _count_contacts([vehicle.body for vehicle in moved], params)
    parts = [
        Vehicle(v.rocket, split_among(v.body, n)) for v, n in zip(moved, contacts, strict=True)
    ]
    vehicles, closing = list(moved), [jnp.float32(-1)] * len(moved)
    for pair in dropped.by_hulls:
        met, speed = meet(parts, *pair)
        for seat, (rocket, body, *_) in zip(pair, met, strict=True):
            change = Change.between(moved[seat].body, body).shared_among(contacts[seat])
            so_far = vehicles[seat]
            rocket = killed(so_far.rocket, ~rocket.alive, Death.RAM)
            vehicles[seat] = Vehicle(rocket, change.applied_to(so_far.body))
            closing[seat] = jnp.maximum(closing[seat], speed)
    return vehicles, closing


@one_loop
def _count_contacts(bodies: Sequence[Body], params: Physics) -> list[Array]:
    """Return how many other hulls each one touches, but at least 1."""
    lines = [hull_shape(params).centreline(body.position, body.up) for body in bodies]
    counts = [jnp.float32(0)] * len(bodies)
    for a, b in itertools.combinations(range(len(bodies)), 2):
        touches = closest_points(lines[a], lines[b]).gap.length() <= 2 * params.hull_radius
        counts[a], counts[b] = counts[a] + touches, counts[b] + touches
    return [jnp.maximum(count, 1) for count in counts]


@one_loop
def _hull_meets_hull(
    a: Vehicle, b: Vehicle, wrecks: Sequence[Array], was_stopped: Array, params: Physics
) -> tuple[list[Vehicle], Array]:
    """Bounce and crush two hulls that touch.

    `wrecks` began the tick dead, and `was_stopped` says if first touch stopped the two.
    """
    hull = hull_shape(params)
    # Sideways is the one way out that stays the same when the match is mirrored and seats swap.
    way_out = Vec.of(jnp.where(a.body.position.x > b.body.position.x, 1, -1), 0)
    contact = find_contact(a.body, hull, b.body, hull, params.parallel_angle, way_out)
    speed = closing_speed(a.body, b.body, contact)
    bodies = bounce(a.body, b.body, contact, params.restitution)
    is_pinned = _is_pinned(a.body, b.body, wrecks, contact, was_stopped, params)
    body_a, body_b = (_stopped_by_the_wall(body, is_pinned) for body in bodies)
    return [
        Vehicle(killed(a.rocket, crushed(contact.lowest_a, speed, params), Death.RAM), body_a),
        Vehicle(killed(b.rocket, crushed(contact.lowest_b, speed, params), Death.RAM), body_b),
    ], speed


def _is_pinned(
    a: Body, b: Body, wrecks: Sequence[Array], contact: Contact, was_stopped: Array, params: Physics
) -> Array:
    """Return whether one presses on a wreck at a wall, and the wreck's speed into that hides it.

    No bounce would ever slow it. A mere brush is left as the original game has it.
    """

    def unused_vx(body: Body, is_wreck: Array) -> Array:
        is_held = is_wreck & pushes_on_a_wall(body.position.x, body.velocity.x, params)
        return jnp.where(is_held, body.velocity.x, 0)

    seen = closing_speed(a, b, contact)
    hidden = (unused_vx(a, wrecks[0]) - unused_vx(b, wrecks[1])) * contact.normal.x
    truly = seen + hidden
    has_lasted = contact.overlap > _PRESSING_TICKS * truly * params.dt
    return (contact.overlap >= 0) & (hidden > abs(seen)) & (was_stopped | has_lasted)


def _stopped_by_the_wall(body: Body, is_pinned: Array) -> Body:
    """Take away a pinned body's speed toward the wall, as if its nose had met that wall."""
    velocity = body.velocity
    stops = is_pinned & (body.position.x * velocity.x > 0)
    return body._replace(velocity=Vec(jnp.where(stops, 0, velocity.x), velocity.y))
