"""A duel in words: what to do next, why it ended so, and what happened. These take NumPy arrays."""

from collections.abc import Iterator

import numpy as np

from rktbtl_jax.core.look import rises
from rktbtl_jax.core.marks import COLOUR_NAMES
from rktbtl_jax.core.state import StateOnHost
from rktbtl_jax.core.widgets import GAIN, HARM, Event
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import SEATS, target_side

_AT_REST = 0.5  # m/s
_ROUNDING = 0.01  # a replay file rounds the fuel by less
_LANDED = "\u25bc"
_SETTLED = 10  # ticks on the target that count as a landing, and not as a bounce


def advice(state: StateOnHost, seat: int, params: Physics) -> str:
    own, other = state.rockets[seat], state.rockets[1 - seat]
    if own.stable_ticks:
        return (
            "Wreck the other one first, or the landing does not count."
            if other.alive
            else "Stay still."
        )
    if own.fuel <= 0:
        return "You are out of fuel."
    if other.alive:
        return _how_to_fight(state, seat, params)
    where = "This pad is the wrong one. " * _is_on_the_wrong_pad(state, seat, params)
    return f"{where}Land on the {COLOUR_NAMES[seat]} pad, at the {('right', 'left')[seat]}."


def _how_to_fight(state: StateOnHost, seat: int, params: Physics) -> str:
    ram = (
        "Destroy the other one's core." if state.craft else "Hit the other one with your gold nose."
    )
    if not params.missiles:
        return ram
    own = state.arena.weapons[seat]
    attack = "Aim your nose above the other one, and fire." if own.magazine >= 1 else None
    shield = " Your shield is empty." * bool(own.energy < params.missiles.shield_cost)
    return (attack or f"You have no missiles. {ram}") + shield


def remark(state: StateOnHost, seat: int, params: Physics) -> str:
    own, other = state.rockets[seat], state.rockets[1 - seat]
    if state.won_by_team(seat):
        return "landed"
    if other.alive:
        return "landed without a kill" if own.stable_ticks else ""
    if own.stable_ticks:
        return "landed too late"
    if _is_on_the_wrong_pad(state, seat, params):
        return "stood on the wrong pad"
    return "ran out of fuel" if own.fuel <= 0 else "did not land"


def events(states: StateOnHost) -> Iterator[Event]:
    """Yield all of a match's events but the deaths."""
    scene = states.arena
    for seat in SEATS:
        rocket = states.rockets[seat]
        happens = {"landed": (rocket.stable_ticks >= _SETTLED) | states.won_by_team(seat)}
        happens["ran out of fuel"] = (rocket.fuel <= 0) & rocket.alive
        if scene and scene.supply:
            happens["took a fuel jar"] = np.diff(rocket.fuel, prepend=np.nan) > _ROUNDING
            happens["took a boost jar"] = scene.boost_left[seat]
        if scene and scene.supply and scene.weapons:
            happens["took a surge jar"] = scene.weapons[seat].magazine
            happens["took an overdrive jar"] = scene.weapons[seat].energy
        if scene and scene.health:
            # A hazard zone takes a little on every tick, and only the first is marked.
            is_hurt = np.diff(scene.health[seat], prepend=np.nan) < 0
            by_itself = is_hurt & _has_burst(states, seat) & ~_has_burst(states, 1 - seat)
            happens["was damaged"] = is_hurt & rocket.alive & ~by_itself
            happens["was caught by its own missile"] = by_itself
        if states.craft:
            gone = np.bitwise_count(states.craft[seat].attached[0] & ~states.craft[seat].attached)
            happens["lost modules"] = gone * rocket.alive
        for phrase, values in happens.items():
            symbol = _LANDED if phrase == "landed" else GAIN if "jar" in phrase else HARM
            yield from (Event(at, seat, phrase, symbol) for at in rises(values))


def _has_burst(states: StateOnHost, seat: int) -> np.ndarray:
    """Return whether one of the seat's missiles burst in the tick that led to each state."""
    slots = states.arena.missiles[seat] if states.arena.missiles else ()
    return np.any([~each.flies & (each.ends == states.tick) for each in slots], axis=0)


def _is_on_the_wrong_pad(state: StateOnHost, seat: int, params: Physics) -> bool:
    own = state.rockets[seat]
    is_over_it = abs(own.x + target_side(seat) * params.pad_x) <= params.pad_width / 2
    is_low = (
        0
        < own.y - params.deck_y
        < (state.craft[seat].reach if state.craft else params.height) + params.leg_length
    )
    return bool(is_over_it and is_low and np.hypot(own.vx, own.vy) < _AT_REST)
