"""Flying to a pad from anywhere, and standing on it."""

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.pilots.course import Cockpit, Course
from rktbtl_jax.games.duel.pilots.flying import Handling, velocity_toward
from rktbtl_jax.games.duel.rocket import Action, Rocket
from rktbtl_jax.physics.body import up_axis
from rktbtl_jax.physics.vector import TINY, Vec, clamp

# Touch down at this share of the speed that would destroy the rocket.
_TOUCHDOWN = 0.2
# Metres of height for each metre by which it could miss.
_FUNNEL_SLOPE = 2.0
# Cruise at least this many body heights above the decks.
_CRUISE = 3.0
# Among obstacles, it makes for a point this many body heights over its spot, and goes no higher.
_GATE = 1.0
# A rocket that stands with less tilt than this rights itself on its legs.
_STANDING_TILT = 0.3


def land(side: Array | int, cockpit: Cockpit) -> Course:
    """Return the course that lands on the left (-1) or the right (+1) pad, and stays there."""
    rocket, opponent, handling, params, scene = cockpit
    pad_x = side * params.pad_x
    room = (
        params.pad_width / 2 - handling.frame.half_stance
    )  # for the centre, with both feet on deck
    spot = _clear_spot(pad_x, room, rocket, opponent, handling, params)

    # The approach is a funnel: the further it could now miss the spot, the higher it stays.
    miss = abs(spot - rocket.x) + abs(rocket.vx) * handling.lag - 2 * handling.frame.half_stance
    cruise = jnp.maximum(rocket.y - handling.frame.standing_y, _CRUISE * handling.frame.size)
    if scene and scene.obstacles:
        cruise = _GATE * handling.frame.size
    height = jnp.clip(_FUNNEL_SLOPE * miss, 0, cruise)
    wanted = velocity_toward(Vec(spot, handling.frame.standing_y + height), rocket, handling)
    touchdown = jnp.minimum(_TOUCHDOWN * params.explode_speed, handling.vertical * handling.lag)
    wanted = Vec(wanted.x, wanted.y - jnp.where(miss <= 0, touchdown, 0))
    wanted = around_the_pads(wanted, rocket, handling, params)
    # The room over a pad is always clear of obstacles, and the funnel takes over there.
    gate = Vec(spot, handling.frame.standing_y + _GATE * handling.frame.size)
    has_arrived = (
        (abs(rocket.x - pad_x) < params.pad_width / 2)
        & (rocket.y > params.deck_y)
        & (rocket.y < gate.y + handling.frame.size)
    )

    lowest_foot = (
        rocket.y - handling.frame.standing_y - abs(rocket.theta) * handling.frame.half_stance
    )
    slide = rocket.vx * abs(rocket.vx) / (2 * params.friction * handling.gravity + TINY)
    standing = (
        (lowest_foot < handling.boost * params.dt**2)
        & (rocket.y > params.deck_y)
        & (rocket.feet_under == 0)
        & (abs(rocket.theta) < _STANDING_TILT)
        & (abs(rocket.x + slide - pad_x) < room)
    )
    return Course(wanted, gate, ~has_arrived).unless(standing, Action.OFF.value)


def fly_to(goal: Vec, cockpit: Cockpit) -> Course:
    """Return the course that flies to a place and hovers there."""
    rocket, _, handling, params, _ = cockpit
    wanted = around_the_pads(velocity_toward(goal, rocket, handling), rocket, handling, params)
    return Course.toward(goal, wanted, cockpit)


def around_the_pads(wanted: Vec, rocket: Rocket, handling: Handling, params: Physics) -> Vec:
    """Return `wanted`, unless the rocket is below deck level: then out from under a pad, and up."""
    side = jnp.sign(rocket.x)
    clearance = params.pad_width / 2 + handling.frame.size
    inner_edge, outer_edge = params.pad_x - clearance, params.pad_x + clearance
    # Behind a pad the way up is by the wall, if there is room.
    behind = (abs(rocket.x) > params.pad_x + params.pad_width / 2) & (
        outer_edge + handling.frame.size < params.arena_half_width
    )
    lane = jnp.where(behind, outer_edge, jnp.minimum(abs(rocket.x), inner_edge))
    covered = abs(abs(rocket.x) - params.pad_x) < params.pad_width / 2 + handling.frame.size / 2
    goal_y = jnp.where(covered, params.pad_y / 2, params.deck_y + _CRUISE * handling.frame.size)
    detour = velocity_toward(Vec(side * lane, goal_y), rocket, handling)
    below = rocket.y < params.deck_y
    return Vec(jnp.where(below, detour.x, wanted.x), jnp.where(below, detour.y, wanted.y))


def _clear_spot(
    pad_x: Array, room: Array, rocket: Rocket, opponent: Rocket, handling: Handling, params: Physics
) -> Array:
    """Return the middle of the pad or, with the opponent or its wreck on it, the roomier side."""
    lean = up_axis(opponent.theta).x
    middle = opponent.x + lean * (0.5 - params.com) * handling.frame.size - pad_x
    reach = abs(lean) * handling.frame.size / 2 + 2 * params.hull_radius
    in_the_way = (
        (abs(middle) < params.pad_width / 2 + reach)
        & (opponent.y > params.pad_y)
        & (opponent.y < params.deck_y + _CRUISE * handling.frame.size)
    )
    # Of two sides that are nearly as roomy, keep to the one that the rocket is on.
    way = jnp.sign(clamp(rocket.x - pad_x - middle, params.hull_radius) - middle)
    halfway = (middle + way * reach + way * room) / 2
    return pad_x + jnp.where(in_the_way, clamp(halfway, room), 0)
