"""`Game`: the contract between a game and everything that plays, trains, judges or draws it."""

import functools
from typing import Any, cast

from rktbtl_jax.core.aids import TrainingAids
from rktbtl_jax.core.appearance import Appearance
from rktbtl_jax.core.fairness import Fairness
from rktbtl_jax.core.state import State
from rktbtl_jax.util.errors import InputError, InputTypeError


class Game(Appearance[State], TrainingAids[State], Fairness[State]):
    """A frozen pytree whose fields are a game's parameters and whose methods are its rules.

    A game must give seven things:

        rules                 an id, such as "sumo-v1"
        teams                 each seat's team, such as (0, 0, 1, 1)
        buttons               a label for each bit of an action
        reset(key)            the state in which a match starts
        step(state, actions)  the state after one tick
        has_won(state, team)  whether that team has won
        observe(state, seat)  what that seat sees, as named numbers

    Methods take one match, and `seat` and `team` are Python ints. All else has a default, and
    belongs to one of these parts: `Rules`, `Spaces`, `TrainingAids`, `Appearance`, `Fairness`
    and `SpeedHints`. Write `rk.Game[MyState]` to give the state its type.
    """

    def __init_subclass__(cls, name: str = "", batched: bool = False) -> None:
        """With `batched`, the methods also take whole batches, and so need no `vmap`."""
        super().__init_subclass__()
        cls.name, cls.is_batched = name or f"{cls.__module__}:{cls.__qualname__}", batched


def same_game(name: str, other: str) -> bool:
    """Return whether two names are of the same game.

    A user's game is known by its class, since its module can be imported under many names.
    """
    return name.rpartition(":")[2] == other.rpartition(":")[2]


def is_variant_of(game: Game | type[Game], name: str) -> bool:
    """Return whether this is the game of that name, or a subclass of it."""
    classes = (game if isinstance(game, type) else type(game)).__mro__
    return any(same_game(vars(each).get("name", ""), name) for each in classes)


def params_or_defaults(game: type[Game], params: Any, batch: tuple[int, ...] = ()) -> Any:
    """Return the game's defaults for None, or else `params`, which must suit such a batch."""
    if params is None:
        return _defaults(cast(Any, game))
    if not isinstance(params, Game):
        found = params.__name__ + " itself" if isinstance(params, type) else type(params).__name__
        raise InputTypeError(f"params must be a Params, not {found} (any rk.Game will do)")
    if params.shape not in {(), batch}:
        matches = f"the matches have shape {batch}" if batch else "there is one match; use jax.vmap"
        raise InputError(f"params has shape {params.shape}, but {matches}")
    return params


@functools.cache
def _defaults(game: Any) -> Game:
    """Return a game's default parameters. They are shared, so no caller may get to donate them."""
    return game()
