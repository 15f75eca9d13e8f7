"""The keys of the duel."""

from jax import Array

from rktbtl_jax.core.buttons import Key, Keypad
from rktbtl_jax.games.duel.control import thrusters_for
from rktbtl_jax.games.duel.craft.intents import Intent
from rktbtl_jax.games.duel.params import Physics
from rktbtl_jax.games.duel.rocket import WEAPONS, Action
from rktbtl_jax.games.duel.state import State

_ROCKET = (
    Key("Left booster", Action.LEFT, ("KeyA", "ArrowLeft")),
    Key("Right booster", Action.RIGHT, ("KeyD", "ArrowRight"), hand=1),
)
_CRAFT = (
    Key("Turn left", Intent.TURN_LEFT, ("KeyA", "ArrowLeft")),
    Key("Turn right", Intent.TURN_RIGHT, ("KeyD", "ArrowRight")),
    Key("Strafe left", Intent.STRAFE_LEFT, ("KeyQ", "Comma")),
    Key("Strafe right", Intent.STRAFE_RIGHT, ("KeyE", "Period")),
    Key("Forward", Intent.FORWARD, ("KeyW", "ArrowUp"), hand=1),
    Key("Back", Intent.BACK, ("KeyS", "ArrowDown"), hand=1),
)
_FIRE = Key("Fire", Action.FIRE, ("KeyF", "KeyK"), hand=1)
_SHIELD = Key("Shield", Action.SHIELD, ("KeyG", "KeyL"), hand=1)


def keypad(params: Physics) -> Keypad:
    def by_intents(held: Array, state: State, seat: int) -> Array:
        return thrusters_for(held & ~WEAPONS, state, seat, params) | held & WEAPONS

    if params.craft:
        return Keypad(_CRAFT + (_FIRE, _SHIELD) * bool(params.missiles), by_intents)
    # Each thumb rests on a booster, with a weapon beside it.
    left, right = _ROCKET
    return Keypad((left, _SHIELD._replace(hand=0), _FIRE, right) if params.missiles else _ROCKET)
