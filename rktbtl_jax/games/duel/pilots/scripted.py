"""The bundled scripted pilots. Each flies the mirror image from the other seat."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.control import as_a_rocket
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.pilots.course import Cockpit, Course, follow
from rktbtl_jax.games.duel.pilots.dodging import is_threatened, roam
from rktbtl_jax.games.duel.pilots.fetching import best_jar
from rktbtl_jax.games.duel.pilots.flying import Handling
from rktbtl_jax.games.duel.pilots.landing import fly_to, land
from rktbtl_jax.games.duel.pilots.pouncing import is_in_reach, pounce
from rktbtl_jax.games.duel.pilots.ramming import ram
from rktbtl_jax.games.duel.pilots.shooting import is_doomed, is_under_fire, shoot
from rktbtl_jax.games.duel.rocket import Action, target_side
from rktbtl_jax.games.duel.state import State
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.util.trees import select

_RESERVE = 0.35  # of a tank: enough to cross the arena and land


def pilot_from(plan: Callable[[State, int, Cockpit], Array]) -> Callable[..., Array]:
    """A plan thinks in a rocket's actions. A craft takes those as intents."""

    @usual_promotion()
    def fly(key: Array, state: State, seat: int, params: Physics) -> Array:
        rocket, opponent = state.rockets[seat], state.rockets[1 - seat]
        cockpit = Cockpit(rocket, opponent, Handling.of(state, seat, params), params, state.arena)
        return as_a_rocket(plan(state, seat, cockpit), state, seat, params)

    # Named as the module knows it, so that it can be pickled.
    fly.__name__ = fly.__qualname__ = plan.__name__.removeprefix("_")
    fly.__module__, fly.__doc__ = plan.__module__, plan.__doc__
    return fly


def _lander(state: State, seat: int, cockpit: Cockpit) -> Array:
    """Flies to its target, lands and waits."""
    return follow(land(target_side(seat), cockpit), cockpit)


def _camper(state: State, seat: int, cockpit: Cockpit) -> Array:
    """Holds its own pad, which is the other's target, and goes to win once the other is dead."""
    return follow(_camp(seat, cockpit), cockpit)


def _camp(seat: int, cockpit: Cockpit) -> Course:
    return land(jnp.where(cockpit.opponent.alive, -1, 1) * target_side(seat), cockpit)


def _hunter(state: State, seat: int, cockpit: Cockpit) -> Array:
    """Rams until the other is dead, then lands."""
    landing = land(target_side(seat), cockpit)
    return follow(select(cockpit.opponent.alive, ram(cockpit), landing), cockpit)


def _dodger(state: State, seat: int, cockpit: Cockpit) -> Array:
    """Keeps its distance while it has fuel to spare, then parks and hops out of harm's way."""
    (rocket, opponent, handling), target = cockpit[:3], target_side(seat)
    spare = rocket.fuel / handling.frame.capacity - _RESERVE
    roams = (opponent.alive & (spare > _RESERVE)) | (is_threatened(cockpit) & (spare > 0))
    nearest = jnp.where(target * rocket.x < 0, -1, 1) * target
    landing = land(jnp.where(opponent.alive, nearest, target), cockpit)
    return follow(select(roams, roam(cockpit), landing), cockpit)


def _ambusher(state: State, seat: int, cockpit: Cockpit) -> Array:
    """Lies in wait on the other's target, and springs at it nose first when it comes near."""
    has_fuel = cockpit.rocket.fuel > _RESERVE * cockpit.handling.frame.capacity
    springs = is_in_reach(cockpit) & has_fuel
    return follow(_camp(seat, cockpit).unless(springs, pounce(cockpit)), cockpit)


def _gunner(state: State, seat: int, cockpit: Cockpit) -> Array:
    """Shoots, shields itself and fetches jars. Out of missiles it rams, and after a kill lands."""
    if not cockpit.params.missiles:
        return _hunter(state, seat, cockpit)
    course, fires = shoot(state, seat, cockpit)
    spot, is_worth_it = best_jar(seat, cockpit)
    course = select(is_worth_it, fly_to(spot, cockpit), course)
    fights = cockpit.opponent.alive & ~is_doomed(seat, cockpit)
    action = follow(select(fights, course, land(target_side(seat), cockpit)), cockpit)
    return action | fires * Action.FIRE.value | is_under_fire(cockpit) * Action.SHIELD.value


lander, camper, hunter = map(pilot_from, (_lander, _camper, _hunter))
dodger, ambusher, gunner = map(pilot_from, (_dodger, _ambusher, _gunner))
PILOTS = {fly.__name__: fly for fly in (lander, camper, hunter, dodger, ambusher, gunner)}
