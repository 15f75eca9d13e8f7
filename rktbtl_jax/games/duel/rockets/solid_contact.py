"""Stage 3 of a tick: hull meets pad, and then obstacle."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.arena.feature import Hit
from rktbtl_jax.games.duel.arena.obstacles import Near, as_body, within_reach
from rktbtl_jax.games.duel.arena.scene import Piece, Scene
from rktbtl_jax.games.duel.arena.space import FAR
from rktbtl_jax.games.duel.bodies import Vehicle, crushed, hull_shape, killed, nearer_pad, pad_shape
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import SEATS, Death
from rktbtl_jax.physics.body import Body
from rktbtl_jax.physics.contact import bounce, closing_speed, find_contact
from rktbtl_jax.physics.geometry import closest_points
from rktbtl_jax.physics.sweep import slowed_if_wedged
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.fusion import in_turn, one_loop
from rktbtl_jax.util.trees import select


def meet_solids(
    vehicles: Sequence[Vehicle],
    dropped: Sequence[Array],
    hulls_closing: Sequence[Array],
    scene: Scene | None,
    params: Physics,
) -> tuple[list[Vehicle], list[Hit]]:
    """Bounce the rockets off the pads and the obstacles.

    `dropped` is the share of each move that those solids took back at first touch.
    """
    met = [_hull_meets_pad(vehicle, params) for vehicle in vehicles]
    vehicles = [vehicle for vehicle, _ in met]
    closing = [jnp.maximum(speed, hulls_closing[seat]) for seat, (_, speed) in enumerate(met)]
    vehicles, hits = _hulls_meet_obstacles(vehicles, scene, params) if scene else (vehicles, [])
    for seat, hit in enumerate(hits):
        closing[seat] = jnp.maximum(closing[seat], hit.speed)
    arm = jnp.maximum(params.com, 1 - params.com) * params.height
    least_hit = jnp.minimum(params.allowed_overlap, params.hull_radius) / params.dt
    return [
        Vehicle(rocket, slowed_if_wedged(body, arm, dropped[seat], closing[seat], least_hit))
        for seat, (rocket, body) in enumerate(vehicle[:2] for vehicle in vehicles)
    ], hits


def _hull_meets_pad(vehicle: Vehicle, params: Physics) -> tuple[Vehicle, Array]:
    """Return the rocket, and the speed at which it closed on the pad."""
    rocket, body = vehicle[:2]
    pad = nearer_pad(body, params)
    way_out = Vec.of(0, jnp.where(body.position.y < pad.position.y, -1, 1))
    contact = find_contact(
        body, hull_shape(params), pad, pad_shape(params), params.parallel_angle, way_out
    )
    speed = closing_speed(body, pad, contact)
    body, _ = bounce(body, pad, contact, params.restitution)
    return Vehicle(killed(rocket, crushed(contact.lowest_a, speed, params), Death.PAD), body), speed


def _hulls_meet_obstacles(
    vehicles: Sequence[Vehicle], scene: Scene, params: Physics
) -> tuple[list[Vehicle], list[Hit]]:
    """Bounce each hull off the obstacle that it is deepest in. Any other waits for a later tick."""
    vehicles, hits = list(vehicles), []
    for seat in SEATS if scene.obstacles else ():
        body = vehicles[seat].body
        deepest = _deepest(body, within_reach(scene, body.position.x, seat, params), params)
        vehicles[seat], speed = _bounce_off(vehicles[seat], deepest.piece, params)
        hits.append(Hit(deepest.label, speed))
    return vehicles, hits


@one_loop
def _deepest(body: Body, near: Sequence[Near], params: Physics) -> Near:
    hull = hull_shape(params).centreline(body.position, body.up)

    def deeper(best: tuple[Array, Near], each: Near) -> tuple[Array, Near]:
        gap = closest_points(hull, each.piece.line).gap.length() - each.piece.radius
        return select(each.piece.is_solid & (gap < best[0]), (gap, each), best)

    return in_turn(deeper, (jnp.float32(FAR), near[0]), near)[1]


@one_loop
def _bounce_off(vehicle: Vehicle, piece: Piece, params: Physics) -> tuple[Vehicle, Array]:
    (rocket, body), (solid, shape) = vehicle[:2], as_body(piece)
    across = solid.up.left()
    way_out = across * jnp.where((body.position - solid.position).dot(across) < 0, -1, 1)
    contact = find_contact(body, hull_shape(params), solid, shape, params.parallel_angle, way_out)
    contact = contact._replace(overlap=jnp.where(piece.is_solid, contact.overlap, -1))
    speed = closing_speed(body, solid, contact)
    body, _ = bounce(body, solid, contact, params.restitution)
    rocket = killed(rocket, crushed(contact.lowest_a, speed, params), Death.OBSTACLE)
    return Vehicle(rocket, body), speed
