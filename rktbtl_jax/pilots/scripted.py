"""The scripted pilots that have names: the bundled ones, and those of a user's game."""

import contextlib
from collections.abc import Mapping

from rktbtl_jax.core.game import Game
from rktbtl_jax.pilots.basic import idle, random
from rktbtl_jax.pilots.pilot import Pilot, Script, as_pytree
from rktbtl_jax.util.errors import InputError, unknown_name
from rktbtl_jax.worlds.registry import GAMES, game_in_a_file

SCRIPTED: Mapping[str, Script] = {fly.__name__: Script(fly) for fly in (idle, random)} | {
    name: Script(fly, game.name) for game in GAMES.values() for name, fly in game.pilots.items()
}


def script_named(name: str, game: Game | type[Game] | None) -> Pilot:
    """Return the game's own pilot of this name, or else the bundled one."""
    own = game.pilots if game else {}
    if name in SCRIPTED and own.get(name, SCRIPTED[name].fly) is SCRIPTED[name].fly:
        return SCRIPTED[name]
    if not game or name not in own:
        raise InputError(unknown_name("scripted pilot", name[:80], [*own, *SCRIPTED]))
    return as_pytree(own[name], game.name)


def name_of_script(pilot: Pilot) -> tuple[str, str] | None:
    """Return the game and the name of a pilot that `script_named` can find."""
    if not isinstance(pilot, Script):
        return None
    named = {("", name): each.fly for name, each in SCRIPTED.items()}
    with contextlib.suppress(InputError):  # its source is no game
        game = game_in_a_file(pilot.source)
        named |= {(game.name, name): fly for name, fly in game.pilots.items()}
    return next((found for found, fly in named.items() if fly is pilot.fly), None)
