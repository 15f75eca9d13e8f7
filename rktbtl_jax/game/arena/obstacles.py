"""What obstacles do to a hull, and a hull to debris."""

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.arena.features import Terrain
from rktbtl_jax.game.arena.scene import Kind, Obstacle, Piece, Scene
from rktbtl_jax.game.arena.space import FAR, gap_to
from rktbtl_jax.game.bodies import Flyer, crushed, hull_shape, killed
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import Death
from rktbtl_jax.physics.body import Body, Capsule, fixed
from rktbtl_jax.physics.contact import bounce, closing_speed, find_contact
from rktbtl_jax.physics.fusion import one_loop
from rktbtl_jax.physics.geometry import closest_points
from rktbtl_jax.physics.vector import select

_NO_PIECE = -1


def as_body(piece: Piece) -> tuple[Body, Capsule]:
    line = piece.line
    return fixed(line.origin, line.axis), Capsule(line.low, line.high, piece.radius)


def hull_meets_obstacles(
    flyer: Flyer, side: int, scene: Scene, params: Params
) -> tuple[Flyer, list[Array]]:
    """Contact with the solid that it is deepest in; any other is the deepest on a later tick.

    Also gives the closing speed on each piece of terrain, or 0. Ties go by the seat's `side`.
    """
    pieces = scene.pieces(side)
    best = jnp.float32(FAR), jnp.int32(_NO_PIECE), pieces[0]
    for first in range(0, len(pieces), 2):
        best = _deeper(best, first, pieces[first : first + 2], flyer.body, params)
    flyer, speed = _hit(flyer, best[2]._replace(integrity=best[1] != _NO_PIECE), params)
    order = [index ^ (side < 0) for index in range(2 * len(scene.terrain))]
    return flyer, [jnp.where(best[1] == index, speed, 0) for index in order]


@one_loop
def _deeper(
    best: tuple[Array, Array, Piece], first: int, pieces: list[Piece], body: Body, params: Params
) -> tuple[Array, Array, Piece]:
    """The gap, the index and the piece itself."""
    hull = hull_shape(params).centreline(body.position, body.up)
    for index, piece in enumerate(pieces, first):
        gap = closest_points(hull, piece.line).gap.length() - piece.radius
        best = select(piece.is_solid & (gap < best[0]), (gap, jnp.int32(index), piece), best)
    return best


@one_loop
def _hit(flyer: Flyer, piece: Piece, params: Params) -> tuple[Flyer, Array]:
    (rocket, body), (solid, shape) = flyer, as_body(piece)
    across = solid.up.left()
    way_out = across * jnp.where((body.position - solid.position).dot(across) < 0, -1, 1)
    contact = find_contact(body, hull_shape(params), solid, shape, params.parallel_angle, way_out)
    contact = contact._replace(overlap=jnp.where(piece.stands, contact.overlap, -1))
    speed = closing_speed(body, solid, contact)
    body, _ = bounce(body, solid, contact, params.restitution)
    rocket = killed(rocket, crushed(contact.lowest_a, speed, params), Death.OBSTACLE)
    return Flyer(rocket, body), speed


@one_loop
def dented(obstacle: Obstacle, speeds: list[list[Array]], terrain: Terrain) -> Obstacle:
    """`speeds` holds each rocket's closing speed on the right copy and on the left."""
    right, left = (
        sum(jnp.maximum(speed - terrain.dent_speed, 0) for speed in hits) / terrain.hit_points
        for hits in zip(*speeds, strict=True)
    )
    right, left = select(obstacle.x == 0, (right + left, right + left), (right, left))
    worn = jnp.maximum(obstacle.right - right, 0), jnp.maximum(obstacle.left - left, 0)
    right, left = select(obstacle.kind == Kind.DEBRIS.value, worn, (obstacle.right, obstacle.left))
    return obstacle._replace(right=right, left=left)


@one_loop
def worn_by_hazards(
    flyer: Flyer, health: Array, scene: Scene, terrain: Terrain, params: Params
) -> tuple[Flyer, Array]:
    """A living rocket loses health for as long as its centre of mass is inside any zone."""
    zones = [piece._replace(integrity=piece.is_hazard) for piece in scene.terrain_pieces()]
    is_inside = flyer.rocket.alive & (gap_to(zones, flyer.body.position) < 0)
    wear = params.dt / terrain.hazard_time
    # Less than half a tick's wear is left only by rounding.
    dies = is_inside & (health < 1.5 * wear)
    health = jnp.where(dies, 0, jnp.where(is_inside, health - wear, health))
    return flyer._replace(rocket=killed(flyer.rocket, dies, Death.HAZARD)), health
