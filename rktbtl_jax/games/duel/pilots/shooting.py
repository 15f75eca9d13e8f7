"""Picking a shot that is clear, flying to where there is one, and shielding against the other's."""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.games.duel.aiming import Shot, aim, nose_of
from rktbtl_jax.games.duel.arena.chance import ticks_in
from rktbtl_jax.games.duel.arena.missiles import can_fire
from rktbtl_jax.games.duel.arena.observation import nearness_at
from rktbtl_jax.games.duel.arena.scene import Kind
from rktbtl_jax.games.duel.arena.space import pieces_and_pads
from rktbtl_jax.games.duel.fields.missiles import threat_to
from rktbtl_jax.games.duel.pilots.attitude import turn_to
from rktbtl_jax.games.duel.pilots.avoiding import passes_within
from rktbtl_jax.games.duel.pilots.course import Cockpit, Course
from rktbtl_jax.games.duel.pilots.landing import fly_to
from rktbtl_jax.games.duel.pilots.ramming import ram
from rktbtl_jax.games.duel.rocket import Action, target_side
from rktbtl_jax.games.duel.state import State
from rktbtl_jax.physics.body import up_axis
from rktbtl_jax.physics.vector import TINY, Vec
from rktbtl_jax.util.trees import select

# Found by a search for wins against `lander` in `armed`.
_STAND_OFF, _PATROL, _OVER_THE_DECKS = 5.4, 1.4, 1.3  # body heights
_PATROL_TIME = 8.0  # seconds, to and fro
_WAITS, _GIVES_UP = 0.6, 0.45  # shares of the tank: it waits down to one, and rams below the other
_SETTLING_HEIGHT, _SETTLING_SPEED = 3.2, 3.0  # body heights over a pad, and m/s
_LOW_TILT, _LOB_TILT = 0.9, 0.35  # radians: the most that it leans for a shot
_LONGEST_LEAD = 1.5  # seconds of flight, for a shot at a target that is flying
_CALM = 4.0  # m/s: any faster, it does not stop steering to aim
_TOLERANCE = 0.4  # metres by which a shot may be off
_SAFE = 2.5  # rings: it fires at nothing nearer
_SURE = 0.5  # the share of a missile's damage that it counts on
_ASIDE = np.array([0, 0.55, -0.55, 1.1, -1.1, 1.6, -1.6], np.float32)  # rings from a parked target
_CHORDS, _GAP = 6, 0.08  # of an arc that is checked for obstacles, and metres to spare
_READY = 0.5  # seconds before it has reloaded, from which it aims
_SHIELD_RINGS, _SHIELD_WARNING = 1.5, 0.25  # rings, and seconds


def shoot(state: State, seat: int, cockpit: Cockpit) -> tuple[Course, Array]:
    """Lean into any shot that is clear, and ram if none comes. Also gives whether to fire now."""
    rocket, opponent, handling, params, scene = cockpit
    assert scene
    missiles, position = params.missiles, Vec(rocket.x, rocket.y)
    shot, distance = _best_shot(state, seat, cockpit), Vec(opponent.x, opponent.y) - position
    has_a_shot = shot.exists & opponent.alive & (distance.length() > _SAFE * missiles.ring)
    miss = abs(shot.angle - rocket.theta) * missiles.speed * shot.seconds

    stays = has_a_shot & _is_settling(cockpit)
    course = fly_to(select(stays, position, _station(state.tick, seat, cockpit)), cockpit)
    soon = state.tick + ticks_in(jnp.float32(_READY), params)
    aims = has_a_shot & can_fire(scene.weapons[seat], scene.missiles[seat], soon)
    aims &= (Vec(rocket.vx, rocket.vy).length() < _CALM) & ~jnp.asarray(course.weaves)
    turn = turn_to(shot.angle, rocket, params, authority=handling.frame.authority)
    lifts = (turn == Action.OFF.value) & (rocket.vy < course.wanted.y)
    course = course.unless(aims, jnp.where(lifts, Action.BOTH.value, turn))

    is_late = (rocket.fuel < _GIVES_UP * handling.frame.capacity) & ~has_a_shot
    rams = is_late | (scene.weapons[seat].magazine < 1)
    return select(rams, ram(cockpit), course), has_a_shot & (miss < _TOLERANCE)


def is_doomed(seat: int, cockpit: Cockpit) -> Array:
    """Return whether this seat's missiles in the air will finish an opponent that has settled."""
    scene = cockpit.scene
    assert scene
    coming = sum(missile.flies * missile.damage for missile in scene.missiles[seat])
    return _is_settling(cockpit) & (_SURE * coming >= scene.health[1 - seat])


def is_under_fire(cockpit: Cockpit) -> Array:
    rocket, _, _, params, scene = cockpit
    assert scene
    threat = threat_to(Vec(rocket.x, rocket.y), Vec(rocket.vx, rocket.vy), scene)
    reach = _SHIELD_RINGS * params.missiles.ring
    is_soon = threat.offset.length() < reach + _SHIELD_WARNING * threat.velocity.length()
    return is_soon & (threat.nearness > nearness_at(reach))


def _is_settling(cockpit: Cockpit) -> Array:
    """Return whether the opponent stands on a pad, or will by the time that a lob comes down."""
    _, opponent, handling, params, _ = cockpit
    height = (opponent.y - params.deck_y) / handling.frame.size
    return (
        (abs(abs(opponent.x) - params.pad_x) < params.pad_width / 2)
        & (height > 0)
        & (height < _SETTLING_HEIGHT)
        & (Vec(opponent.vx, opponent.vy).length() < _SETTLING_SPEED)
    )


def _station(tick: Array, seat: int, cockpit: Cockpit) -> Vec:
    """Return where to shoot from: at first its start, and later low and beside the opponent.

    There it moves to and fro, in search of a clear arc.
    """
    rocket, opponent, handling, params, _ = cockpit
    inward = jnp.where(opponent.x * target_side(seat) > 0, -1, 1) * target_side(seat)
    apart = _STAND_OFF + _PATROL * jnp.sin(tick * params.dt * (math.tau / _PATROL_TIME))
    beside = Vec(inward * apart, jnp.float32(_OVER_THE_DECKS)) * handling.frame.size
    waits = ~_is_settling(cockpit) & (rocket.fuel > _WAITS * handling.frame.capacity)
    start = Vec(-target_side(seat) * params.pad_x, params.start_y)
    return select(waits, start, Vec(opponent.x, params.deck_y) + beside)


def _best_shot(state: State, seat: int, cockpit: Cockpit) -> Shot:
    """Return the low one if it can, or else a lob: at the opponent, or at the deck beside it."""
    _, opponent, handling, params, _ = cockpit
    is_settling, is_direct = _is_settling(cockpit), _ASIDE == 0
    x = opponent.x + target_side(seat) * params.missiles.ring * _ASIDE
    y = jnp.where(is_direct, handling.frame.standing_y, params.deck_y)
    spots = select(is_settling, opponent.replace(x=x, y=y, vx=0, vy=0), opponent)
    low, high = jax.vmap(functools.partial(aim, state, seat, params))(spots)

    is_low = low.exists & (abs(low.angle) < _LOW_TILT)
    is_low &= is_settling | (low.seconds < _LONGEST_LEAD)
    is_lob = high.exists & (abs(high.angle) < _LOB_TILT) & is_settling
    is_on_deck = abs(abs(x) - params.pad_x) < params.pad_width / 2 - _GAP
    shots = select(is_low, low, high)
    exists = (is_low | is_lob) & (is_direct | is_on_deck)
    exists &= _is_clear(shots, nose_of(state, seat, params), cockpit)
    return jax.tree.map(lambda each: each[exists.argmax()], shots._replace(exists=exists))


def _is_clear(shots: Shot, nose: Array, cockpit: Cockpit) -> Array:
    """Return whether each gets to within a ring of its target. Debris can be shot away."""
    rocket, _, _, params, scene = cockpit
    assert scene
    missiles, position, up = params.missiles, Vec(rocket.x, rocket.y), up_axis(shots.angle)
    velocity = missiles.carried(position, Vec(rocket.vx, rocket.vy), scene, params)
    seconds = jnp.maximum(shots.seconds - missiles.ring / (missiles.speed + TINY), 0)
    times = np.linspace(0, 1, _CHORDS + 1, dtype=np.float32)[:, None] * seconds
    at = position + up * nose + (velocity + up * missiles.speed) * times
    x, y = at.x, at.y - params.gravity * times**2 / 2
    solids = [
        piece._replace(integrity=piece.is_solid & (piece.kind != Kind.DEBRIS.value))
        for piece in pieces_and_pads(scene, params)
    ]
    chords = Vec(jnp.diff(x, axis=0), jnp.diff(y, axis=0))
    return ~passes_within(Vec(x[:-1], y[:-1]), chords, solids, _GAP).any(0)
