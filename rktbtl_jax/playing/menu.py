"""What the game offers. A page chooses by number, and so can name no file or module."""

from collections.abc import Sequence
from typing import NamedTuple

from rktbtl_jax.game.params import Params
from rktbtl_jax.pilots.loading import BUNDLED, load_bundled, load_pilot, name_of
from rktbtl_jax.pilots.pilot import Pilot
from rktbtl_jax.playing.live_match import Opponent, compile_for

_PLAYER = "player"
_FOR_CRAFT = "hunter", "mechanic", "lander", "camper", "dodger", "ambusher", "idle", "random"


class Menu(NamedTuple):
    opponents: Sequence[Opponent]  # a new tab begins against the first
    params: Params


def menu_of(own: Sequence[str], params: Params) -> Menu:
    """A user's own pilots are tried out now, so that a fault in one stops the command."""
    first = [_flown_by(name_of(source), load_pilot(source)) for source in own]
    names = _FOR_CRAFT if params.craft else [name for name in BUNDLED if name != "mechanic"]
    bundled = [_flown_by(name, load_bundled(name)) for name in names if name not in own]
    people = [
        Opponent("nobody: just land", (_PLAYER, ""), is_solo=True),
        Opponent("a friend, on this keyboard", ("blue", "red")),
    ]
    opponents = first + bundled + people
    for opponent in first or opponents[:1]:
        compile_for(opponent, params)
    return Menu(opponents, params)


def _flown_by(name: str, pilot: Pilot) -> Opponent:
    return Opponent(name, (_PLAYER, name), pilot)
