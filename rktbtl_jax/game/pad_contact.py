"""Stage 3 of a tick: hull meets pad."""

import jax.numpy as jnp

from rktbtl_jax.game.bodies import Flyer, crushed, hull_shape, killed, nearer_pad, pad_shape
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import Death
from rktbtl_jax.physics.contact import bounce, closing_speed, find_contact
from rktbtl_jax.physics.vector import Vec


def hull_meets_pad(flyer: Flyer, params: Params) -> Flyer:
    rocket, body = flyer
    pad = nearer_pad(body, params)
    way_out = Vec.of(0, jnp.where(body.position.y < pad.position.y, -1, 1))
    contact = find_contact(
        body, hull_shape(params), pad, pad_shape(params), params.parallel_angle, way_out
    )
    speed = closing_speed(body, pad, contact)
    body, _ = bounce(body, pad, contact, params.restitution)
    return Flyer(killed(rocket, crushed(contact.lowest_a, speed, params), Death.PAD), body)
