"""`params` left out means the defaults, which only a state that was made with them may meet."""

import functools
import operator

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import State
from rktbtl_jax.physics.vector import Tree
from rktbtl_jax.trees import nan_where


def are_defaults(params: Params) -> Array:
    """bool, of the shape of `params`."""
    same = (getattr(params, name) == np.float32(s.default) for name, s in Params.specs.items())
    return functools.reduce(operator.and_, same) & (not (params.arena or params.craft))


def played_with(state: State, params: Params) -> State:
    """`state`, marked where it goes on with other parameters than the defaults."""
    if state.has_default_params is None:  # built by hand
        return state
    still = state.has_default_params & (are_defaults(params) | ~state.playing)
    return state.replace(has_default_params=still)


def started_with(state: State, params: Params) -> State:
    """The same for a start, which has the mark from then on even if it was built by hand."""
    if state.has_default_params is None:
        state = state.replace(has_default_params=jnp.ones_like(state.tick, bool))
    return played_with(state, params)


def unless_omitted(result: Tree, state: State, params: Params | None) -> Tree:
    """`result`, if `params` was given or the defaults suit `state`.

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
