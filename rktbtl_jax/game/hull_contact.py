"""Stage 2 of a tick: hull meets hull."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.bodies import Flyer, crushed, hull_shape, killed
from rktbtl_jax.game.bounds import held_by_the_wall
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import Death
from rktbtl_jax.physics.contact import bounce, closing_speed, find_contact
from rktbtl_jax.physics.fusion import one_loop
from rktbtl_jax.physics.vector import Vec


@one_loop
def hull_meets_hull(
    a: Flyer, b: Flyer, wrecks: Sequence[Array], params: Params
) -> tuple[list[Flyer], Array]:
    """Both rockets, and their closing speed. `wrecks` says which began the tick dead."""
    hull = hull_shape(params)
    # Sideways is the one way out that stays the same when the match is mirrored and seats swap.
    way_out = Vec.of(jnp.where(a.body.position.x > b.body.position.x, 1, -1), 0)
    contact = find_contact(a.body, hull, b.body, hull, params.parallel_angle, way_out)
    body_a, body_b = (
        held_by_the_wall(flyer.body, is_wreck & (contact.overlap >= 0), params)
        for flyer, is_wreck in zip((a, b), wrecks, strict=True)
    )
    speed = closing_speed(body_a, body_b, contact)
    body_a, body_b = bounce(body_a, body_b, contact, params.restitution)
    return [
        Flyer(killed(a.rocket, crushed(contact.lowest_a, speed, params), Death.RAM), body_a),
        Flyer(killed(b.rocket, crushed(contact.lowest_b, speed, params), Death.RAM), body_b),
    ], speed
