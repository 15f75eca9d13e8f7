"""`params` left out means the default game, which only a state that was made in it may meet."""

import jax

from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.trees import Tree, nan_where


def unless_omitted(result: Tree, state: GameState, params: Game | None) -> Tree:
    """Return `result`, if `params` was given or the defaults suit `state`.

    Otherwise it raises. Traced values cannot do that, so there floats are NaN and integers -1.
    """
    suits = state.has_default_params
    if params is not None or suits is None:
        return result
    if isinstance(suits, jax.core.Tracer):
        return nan_where(~suits, result)
    with jax.ensure_compile_time_eval():
        if not suits.all():
            raise InputError(
                "this state was made with other parameters than the defaults: pass them as params"
            )
    return result
