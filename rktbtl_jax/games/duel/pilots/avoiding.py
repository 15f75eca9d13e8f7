"""Finding a way among obstacles, from what is in sight."""

import math
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.games.duel.arena.scene import Piece, Scene
from rktbtl_jax.games.duel.arena.space import FAR, pieces_and_pads
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.pilots.flying import Handling, approach_speed
from rktbtl_jax.games.duel.rocket import Rocket
from rktbtl_jax.physics.geometry import Segment, chord, squared_distance
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.speed.fusion import one_loop, short_scan
from rktbtl_jax.util.trees import stacked

# From straight at the goal, by ever wider turns either way.
_TURNS = np.float32(math.pi) * np.array(
    [0, *((k / 12) ** 1.3 * way for k in range(1, 12) for way in (1, -1)), 1], np.float32
)
_CRUISE = 1.1  # times the crush speed: hardly any slip at this pace is deadly
_DETOUR = 0.25  # the cost of a metre flown, beside that of a metre still to go
_STEADINESS = 0.6  # seconds: a heading is worth the way that the rocket already makes along it
_LEAST_LEG = 2.0  # clearances; a heading with less room than this is a dead end
_BERTH, _SHOVE = 1.1, 2.0  # clearances, and the speed for each metre within them, in lags
_SQUEEZE = 0.7  # clearances: a rocket that is not turning passes this near
_FORESIGHT = 0.8  # seconds


def is_in_the_way(
    goal: Vec, wanted: Vec, rocket: Rocket, scene: Scene, handling: Handling
) -> Array:
    """Return whether an obstacle is on the way to `goal`, or ahead at the wanted or present
    velocity.
    """
    position, velocity = Vec(rocket.x, rocket.y), Vec(rocket.vx, rocket.vy)
    to_stop = handling.lag / 2 + velocity.length() / (4 * handling.sideways)
    ways = stacked([goal - position, wanted * _FORESIGHT, velocity * to_stop])
    return passes_within(position, ways, scene.pieces(), _SQUEEZE * handling.frame.reach).any(0)


def passes_within(start: Vec, way: Vec, pieces: Sequence[Piece], gap: Array | float) -> Array:
    """Return whether each straight path comes this near to a piece that stands."""
    path = Segment(start, way.unit(), jnp.float32(0), way.length())

    def one_more(is_near: Array, piece: Piece) -> tuple[Array, None]:
        meets = squared_distance(path, piece.line) < (piece.radius + gap) ** 2
        return is_near | piece.stands & meets, None

    return short_scan(one_more, jnp.zeros(way.x.shape, bool), stacked(pieces))[0]


def weave_toward(
    goal: Vec, rocket: Rocket, scene: Scene, handling: Handling, params: Physics
) -> Vec:
    """Return the velocity along whichever straight, free heading leads nearest to `goal`."""
    position, velocity = Vec(rocket.x, rocket.y), Vec(rocket.vx, rocket.vy)
    pieces = pieces_and_pads(scene, params)
    to_goal, room = goal - position, handling.frame.reach
    distance = to_goal.length()
    # Upward turns come first whichever way it flies, so that ties fall alike in both seats.
    turns = Vec(jnp.cos(_TURNS), jnp.sin(_TURNS) * jnp.where(to_goal.x < 0, -1, 1))
    headings = (to_goal * (1 / distance)).rotated(turns)

    free, _ = short_scan(
        lambda free, piece: (jnp.minimum(free, _until(piece, position, headings, room)), None),
        _inside_the_bounds(position, headings, 1.5 * room, params),
        stacked(pieces),
    )
    least = jnp.minimum(_LEAST_LEG * room, distance)
    leg = jnp.minimum(jnp.maximum(distance * turns.x, least), free)
    cost = (to_goal - headings * leg).length() + _DETOUR * leg + 4 * jnp.maximum(least - free, 0)
    best = jnp.argmin(cost - _STEADINESS * headings.dot(velocity))

    stop_within = jnp.minimum(distance, free[best] + 2 * room)
    speed = approach_speed(stop_within, handling.sideways, handling.lag)
    heading = Vec(headings.x[best], headings.y[best])
    wanted = heading * jnp.minimum(speed, _CRUISE * params.crush_speed)
    return _shoved(wanted, position + velocity * (handling.lag / 2), pieces, room, handling.lag)


def _inside_the_bounds(position: Vec, headings: Vec, margin: Array, params: Physics) -> Array:
    def until(place: Array, step: Array, low: Array, high: Array) -> Array:
        return jnp.maximum(jnp.where(step > 0, high - place, place - low), 0) / (abs(step) + 1e-6)

    wall, ceiling = params.arena_half_width - margin, params.arena_height - margin
    across = until(position.x, headings.x, -wall, wall)
    return jnp.minimum(across, until(position.y, headings.y, margin, ceiling))


def _until(piece: Piece, position: Vec, headings: Vec, room: Array) -> Array:
    # A rocket that is already too near must only get no nearer.
    radius = jnp.minimum(piece.radius + room, 0.98 * piece.line.offset_of(position).length())
    entry = chord(position, headings, piece.line, radius).low
    return jnp.where(piece.stands & (entry > 0), entry, FAR)


@one_loop
def _shoved(wanted: Vec, soon: Vec, pieces: list[Piece], room: Array, lag: Array) -> Vec:
    """A turn takes time, so it also backs away from whatever it is about to brush."""
    for piece in pieces:
        away = piece.line.offset_of(soon)
        depth = jnp.maximum(piece.radius + _BERTH * room - away.length(), 0) * piece.stands
        wanted += away * (_SHOVE * depth / (lag * away.length()))
    return wanted
