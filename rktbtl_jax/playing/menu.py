"""What the game offers. A page chooses by number, and so can name no file or module."""

from collections.abc import Sequence
from typing import NamedTuple

from rktbtl_jax.core.game import Game
from rktbtl_jax.pilots.home_world import check_all_play
from rktbtl_jax.pilots.loading import load_bundled, load_pilot, name_of
from rktbtl_jax.pilots.pilot import Pilot
from rktbtl_jax.playing.live_match import Opponent, compile_for

_PLAYER = "player"


class Menu(NamedTuple):
    opponents: Sequence[Opponent]  # a new tab begins against the first
    params: Game


def menu_of(own: Sequence[str], params: Game) -> Menu:
    """A user's own pilots are tried out now, so that a fault in one stops the command."""
    loaded = [(source, load_pilot(source, game=params)) for source in own]
    check_all_play(loaded, params)
    first = [_flown_by(name_of(source), pilot) for source, pilot in loaded]
    names = [name for name in params.look.opponents if name not in own]
    opponents = first + [_flown_by(name, load_bundled(name, params)) for name in names]
    if params.has_solo:
        opponents.append(Opponent(params.look.solo_label, (_PLAYER, ""), is_solo=True))
    if params.teams == (0, 1) and all(len(key.codes) > 1 for key in params.look.keypad.keys):
        opponents.append(Opponent("a friend, on this keyboard", ("blue", "red")))
    for opponent in first or opponents[:1]:
        compile_for(opponent, params)
    return Menu(opponents, params)


def _flown_by(name: str, pilot: Pilot) -> Opponent:
    return Opponent(name, (_PLAYER, name), pilot)
