"""What a player can hold down."""

from typing import NamedTuple

from rktbtl_jax.game.craft.intents import Intent
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import Action


class Key(NamedTuple):
    label: str
    bit: int
    codes: tuple[str, str]  # by seat: places on the keyboard, so they work in any layout


class Keys(NamedTuple):
    all: tuple[Key, ...]
    advice: str
    hints: dict[int, str]  # by the number of people


_ROCKET = Keys(
    (
        Key("Left booster", Action.LEFT, ("KeyA", "ArrowLeft")),
        Key("Right booster", Action.RIGHT, ("KeyD", "ArrowRight")),
    ),
    "A gold nose is unbreakable; an engine is not. One booster turns you, and both lift.",
    {
        1: "A or \u2190 lights the left booster, D or \u2192 the right",
        2: "blue flies with A and D, red with \u2190 and \u2192",
    },
)
_CRAFT = Keys(
    (
        Key("Strafe left", Intent.STRAFE_LEFT, ("KeyQ", "Comma")),
        Key("Turn left", Intent.TURN_LEFT, ("KeyA", "ArrowLeft")),
        Key("Forward", Intent.FORWARD, ("KeyW", "ArrowUp")),
        Key("Back", Intent.BACK, ("KeyS", "ArrowDown")),
        Key("Turn right", Intent.TURN_RIGHT, ("KeyD", "ArrowRight")),
        Key("Strafe right", Intent.STRAFE_RIGHT, ("KeyE", "Period")),
    ),
    "Gold armour is unbreakable. Any other block is not, and the white one is the core.",
    {
        1: "W and S go forward and back, A and D turn, Q and E strafe",
        2: "blue flies with W A S D and Q E, red with the arrows, comma and full stop",
    },
)


def keys_for(params: Params) -> Keys:
    return _CRAFT if params.craft else _ROCKET
