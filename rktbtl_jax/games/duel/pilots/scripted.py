"""The bundled scripted pilots. Each flies the mirror image from the other seat."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.games.duel.arena.scene import Scene
from rktbtl_jax.games.duel.control import as_a_rocket
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.pilots.dodging import is_threatened, roam
from rktbtl_jax.games.duel.pilots.flying import Handling
from rktbtl_jax.games.duel.pilots.landing import land
from rktbtl_jax.games.duel.pilots.pouncing import is_in_reach, pounce
from rktbtl_jax.games.duel.pilots.ramming import ram
from rktbtl_jax.games.duel.rocket import Rocket, target_side
from rktbtl_jax.games.duel.state import State
from rktbtl_jax.promotion import usual_promotion

_RESERVE = 0.35  # of a tank: enough to cross the arena and land


class _Cockpit(NamedTuple):
    """The last four arguments of every manoeuvre."""

    rocket: Rocket
    opponent: Rocket
    handling: Handling
    params: Physics


def _pilot(plan: Callable[[_Cockpit, int, Scene | None], Array]) -> Callable[..., Array]:
    """A plan thinks in a rocket's actions. A craft takes those as intents."""

    @usual_promotion()
    def fly(key: Array, state: State, seat: int, params: Physics) -> Array:
        rocket, opponent = state.rockets[seat], state.rockets[1 - seat]
        cockpit = _Cockpit(rocket, opponent, Handling.of(state, seat, params), params)
        return as_a_rocket(plan(cockpit, target_side(seat), state.arena), state, seat, params)

    # Named as the module knows it, so that it can be pickled.
    fly.__name__ = fly.__qualname__ = plan.__name__.removeprefix("_")
    fly.__doc__ = plan.__doc__
    return fly


def _lander(cockpit: _Cockpit, target: int, scene: Scene | None) -> Array:
    """Flies to its target, lands and waits."""
    return land(target, scene, *cockpit)


def _camper(cockpit: _Cockpit, target: int, scene: Scene | None) -> Array:
    """Holds its own pad, which is the other's target, and goes to win once the other is dead."""
    return land(jnp.where(cockpit.opponent.alive, -target, target), scene, *cockpit)


def _hunter(cockpit: _Cockpit, target: int, scene: Scene | None) -> Array:
    """Rams until the other is dead, then lands."""
    return jnp.where(cockpit.opponent.alive, ram(*cockpit), _lander(cockpit, target, scene))


def _dodger(cockpit: _Cockpit, target: int, scene: Scene | None) -> Array:
    """Keeps its distance while it has fuel to spare, then parks and hops out of harm's way."""
    rocket, opponent, handling, _ = cockpit
    spare = rocket.fuel / handling.frame.capacity - _RESERVE
    roams = (opponent.alive & (spare > _RESERVE)) | (is_threatened(*cockpit) & (spare > 0))
    nearest = jnp.where(target * rocket.x < 0, -1, 1) * target
    landing = land(jnp.where(opponent.alive, nearest, target), scene, *cockpit)
    return jnp.where(roams, roam(*cockpit), landing)


def _ambusher(cockpit: _Cockpit, target: int, scene: Scene | None) -> Array:
    """Lies in wait on the other's target, and springs at it nose first when it comes near."""
    has_fuel = cockpit.rocket.fuel > _RESERVE * cockpit.handling.frame.capacity
    springs = is_in_reach(*cockpit) & has_fuel
    return jnp.where(springs, pounce(*cockpit), _camper(cockpit, target, scene))


lander, camper, hunter = map(_pilot, (_lander, _camper, _hunter))
dodger, ambusher = map(_pilot, (_dodger, _ambusher))
PILOTS = {fly.__name__: fly for fly in (lander, camper, hunter, dodger, ambusher)}
