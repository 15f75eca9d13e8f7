"""Stage 2 of a tick: hull meets hull."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.bodies import Dropped, Vehicle, crushed, hull_shape, killed
from rktbtl_jax.games.duel.bounds import pushes_on_a_wall
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import Death
from rktbtl_jax.physics.body import Body
from rktbtl_jax.physics.contact import Contact, bounce, closing_speed, find_contact
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.fusion import one_loop

# Hulls that overlap by this many ticks of their closing speed have pressed for more than one.
_PRESSING_TICKS = 1.02


def meet_each_other(
    before: Sequence[Vehicle], moved: Sequence[Vehicle], dropped: Dropped, params: Physics
) -> tuple[list[Vehicle], Array]:
    wrecks = [~vehicle.rocket.alive for vehicle in before]
    return _hull_meets_hull(moved[0], moved[1], wrecks, dropped.by_hulls > 0, params)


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
