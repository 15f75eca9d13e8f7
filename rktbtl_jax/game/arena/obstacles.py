"""What obstacles do to a hull, and a hull to debris."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.arena.features import Terrain
from rktbtl_jax.game.arena.scene import Kind, Obstacle, Piece, Scene
from rktbtl_jax.game.arena.space import FAR, gap_to
from rktbtl_jax.game.bodies import Flyer, crushed, hull_shape, killed
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import SEATS, Death, target_side
from rktbtl_jax.physics.body import Body, Capsule, fixed
from rktbtl_jax.physics.contact import bounce, closing_speed, find_contact
from rktbtl_jax.physics.fusion import ZERO, one_loop
from rktbtl_jax.physics.geometry import closest_points
from rktbtl_jax.physics.vector import select


class Near(NamedTuple):
    """A piece that a hull might reach."""

    label: Array  # int32: its obstacle's number from 1, with the sign of its side
    piece: Piece


class Hit(NamedTuple):
    label: Array
    speed: Array  # of closing; not above 0 if they did not touch


def within_reach(scene: Scene, x: Array, seat: int, params: Params) -> list[Near]:
    """What is drawn keeps clear of the centre, so only the copies on the side of `x` count.

    A layout need not. Of its two copies the seat's own comes first, so that ties are mirrored too.
    """
    terrain = params.arena.terrain if params.arena else None
    laid_out = len(terrain.obstacles.layout) if terrain else 0
    both = [jnp.int32(way * target_side(seat)) for way in (1, -1)]
    return [
        Near(side * (index + 1), obstacle.piece(side))
        for index, obstacle in enumerate(scene.obstacles)
        for side in (both if index < laid_out else [jnp.where(x < 0, -1, 1)])
    ]


def as_body(piece: Piece) -> tuple[Body, Capsule]:
    line = piece.line
    return fixed(line.origin, line.axis), Capsule(line.low, line.high, piece.radius)


def hulls_meet_obstacles(
    flyers: Sequence[Flyer], scene: Scene, params: Params
) -> tuple[list[Flyer], list[Hit]]:
    """Each meets the solid that it is deepest in. Any other is the deepest on a later tick."""
    flyers, hits = list(flyers), []
    for seat in SEATS if scene.obstacles else ():
        body = flyers[seat].body
        deepest = _deepest(body, within_reach(scene, body.position.x, seat, params), params)
        flyers[seat], speed = _bounce_off(flyers[seat], deepest.piece, params)
        hits.append(Hit(deepest.label, speed))
    return flyers, hits


@one_loop
def _deepest(body: Body, near: Sequence[Near], params: Params) -> Near:
    hull = hull_shape(params).centreline(body.position, body.up)
    least, deepest = jnp.float32(FAR), near[0]
    for each in near:
        gap = closest_points(hull, each.piece.line).gap.length() - each.piece.radius
        least, deepest = select(each.piece.is_solid & (gap < least), (gap, each), (least, deepest))
    return deepest


@one_loop
def _bounce_off(flyer: Flyer, piece: Piece, params: Params) -> tuple[Flyer, Array]:
    (rocket, body), (solid, shape) = flyer, as_body(piece)
    across = solid.up.left()
    way_out = across * jnp.where((body.position - solid.position).dot(across) < 0, -1, 1)
    contact = find_contact(body, hull_shape(params), solid, shape, params.parallel_angle, way_out)
    contact = contact._replace(overlap=jnp.where(piece.is_solid, contact.overlap, -1))
    speed = closing_speed(body, solid, contact)
    body, _ = bounce(body, solid, contact, params.restitution)
    rocket = killed(rocket, crushed(contact.lowest_a, speed, params), Death.OBSTACLE)
    return Flyer(rocket, body), speed


@one_loop
def dented(obstacle: Obstacle, index: int, hits: Sequence[Hit], terrain: Terrain) -> Obstacle:
    def left_of(integrity: Array, side: int) -> Array:
        damage = ZERO
        for label, speed in hits:
            is_this = jnp.where(obstacle.x == 0, abs(label), side * label) == index + 1
            damage += jnp.where(is_this, jnp.maximum(speed - terrain.dent_speed, 0), 0)
        damage *= obstacle.kind == Kind.DEBRIS.value
        return jnp.maximum(integrity - damage / terrain.hit_points, 0)

    return obstacle._replace(right=left_of(obstacle.right, 1), left=left_of(obstacle.left, -1))


@one_loop
def worn_by_hazards(
    flyer: Flyer, health: Array, near: Sequence[Near], terrain: Terrain, params: Params
) -> tuple[Flyer, Array]:
    """A living rocket loses health for as long as its centre of mass is inside any zone."""
    zones = [piece._replace(integrity=piece.is_hazard) for _, piece in near]
    is_inside = flyer.rocket.alive & (gap_to(zones, flyer.body.position) < 0)
    wear = params.dt / terrain.hazard_time
    # Less than half a tick's wear is left only by rounding.
    dies = is_inside & (health < 1.5 * wear)
    health = jnp.where(dies, 0, jnp.where(is_inside, health - wear, health))
    return flyer._replace(rocket=killed(flyer.rocket, dies, Death.HAZARD)), health
