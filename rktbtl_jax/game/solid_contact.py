"""Stage 3 of a tick: hull meets pad, and then obstacle."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.arena.obstacles import Hit, hulls_meet_obstacles
from rktbtl_jax.game.arena.scene import Scene
from rktbtl_jax.game.bodies import Flyer, crushed, hull_shape, killed, nearer_pad, pad_shape
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import Death
from rktbtl_jax.physics.contact import bounce, closing_speed, find_contact
from rktbtl_jax.physics.sweep import slowed_if_wedged
from rktbtl_jax.physics.vector import Vec


def hulls_meet_solids(
    flyers: Sequence[Flyer],
    dropped: Sequence[Array],
    hulls_closing: Array,
    scene: Scene | None,
    params: Params,
) -> tuple[list[Flyer], list[Hit]]:
    """`dropped` is the share of each move that those solids took back at first touch."""
    met = [_hull_meets_pad(flyer, params) for flyer in flyers]
    flyers = [flyer for flyer, _ in met]
    closing = [jnp.maximum(speed, hulls_closing) for _, speed in met]
    flyers, hits = hulls_meet_obstacles(flyers, scene, params) if scene else (flyers, [])
    for seat, hit in enumerate(hits):
        closing[seat] = jnp.maximum(closing[seat], hit.speed)
    arm = jnp.maximum(params.com, 1 - params.com) * params.height
    least_hit = jnp.minimum(params.allowed_overlap, params.hull_radius) / params.dt
    return [
        Flyer(rocket, slowed_if_wedged(body, arm, dropped[seat], closing[seat], least_hit))
        for seat, (rocket, body) in enumerate(flyers)
    ], hits


def _hull_meets_pad(flyer: Flyer, params: Params) -> tuple[Flyer, Array]:
    """The rocket, and the speed at which it closed on the pad."""
    rocket, body = flyer
    pad = nearer_pad(body, params)
    way_out = Vec.of(0, jnp.where(body.position.y < pad.position.y, -1, 1))
    contact = find_contact(
        body, hull_shape(params), pad, pad_shape(params), params.parallel_angle, way_out
    )
    speed = closing_speed(body, pad, contact)
    body, _ = bounce(body, pad, contact, params.restitution)
    return Flyer(killed(rocket, crushed(contact.lowest_a, speed, params), Death.PAD), body), speed
