"""Games by name. This is the one table of those that are bundled."""

import functools
import re
import sys
from collections.abc import Mapping
from typing import Any, cast

from rktbtl_jax.core.declarations import check_declarations, check_traceable
from rktbtl_jax.core.game import Game, params_or_defaults, same_game
from rktbtl_jax.games.duel.game import Params
from rktbtl_jax.games.duel.params import RULES
from rktbtl_jax.games.soccer.game import Soccer
from rktbtl_jax.util.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.util.importing import MODULE_AND_FUNCTION, blaming, import_named

GAMES: Mapping[str, type[Game]] = {game.name: game for game in (Params, Soccer)}
DEFAULT_GAME: type[Game] = Params
DEFAULT_RULES = RULES
GameSource = str | type[Game]


def make(game: GameSource = DEFAULT_GAME.name, /, **parameters: Any) -> Any:
    """Return a bundled game or "module:Class", with these parameters."""
    return load_game(game)(**parameters)


def load_game(source: GameSource) -> type[Game]:
    if isinstance(source, str) and source in GAMES:
        return GAMES[source]
    if isinstance(source, str) and not MODULE_AND_FUNCTION.fullmatch(source):
        raise InputError(
            f"{unknown_name('game', source, GAMES)} (or give your own as module:Class)"
        )
    found = import_named(source) if isinstance(source, str) else source
    if not (isinstance(found, type) and issubclass(found, Game)):
        raise InputTypeError(f"a game is a name or a subclass of rk.Game, unlike {source!r:.80}")
    return found if found in GAMES.values() else _checked(cast(Any, found))


def game_in_a_file(name: str, given: type[Game] | None = None) -> type[Game]:
    """Return the game that a policy or a replay names.

    Such a file never makes us import anything.
    """
    if given and same_game(given.name, name):
        return given
    if name in GAMES:
        return GAMES[name]
    module, _, attribute = name.partition(":")
    loaded = getattr(sys.modules.get(module), "__dict__", {}).get(attribute)
    if isinstance(loaded, type) and issubclass(loaded, Game):
        return loaded
    name = name.replace("__main__:", "YOUR_SCRIPT:")
    raise InputError(
        f"it is of the game {name}, and no file makes us import code: "
        f"give --game {name}, or in Python first call rk.make({name!r})"
    )


def checked_game_name(name: str) -> str:
    """Return a game's name from a file, if it is safe to print as a flag to copy."""
    if not re.fullmatch(r"[\w.<>-]{1,200}(:[\w.<>]{1,200})?", name):
        raise InputError("it has no valid 'game'")
    return name


def params_for(batch: tuple[int, ...], params: Game | None) -> Game:
    """Return the default game for None, or else `params`, which must suit a batch of this shape."""
    return params_or_defaults(DEFAULT_GAME, params, batch)


@functools.cache
def _checked(game: type[Game]) -> type[Game]:
    with blaming(f"cannot make {game.name}", game.name):
        params = game()
    check_declarations(params)
    check_traceable(params)
    return game
