"""The engine's side of the contract: calling a game's rules, and keeping the clock and outcome."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, ShapeDtypeStruct

from rktbtl_jax.core.batch import check_actions, params_axes, refuse_non_masks
from rktbtl_jax.core.rules import Rules
from rktbtl_jax.core.state import GameState, Outcome, State, win_code
from rktbtl_jax.core.throttle import as_levels, check_levels, released_if_nan
from rktbtl_jax.util.errors import InputError, InputTypeError
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.util.trees import Tree, as_arrays, first_change_of_type


def each_match(params: Rules, function: Callable[..., Any], state: GameState, *more: Any) -> Any:
    """Return `function(params, state, *more)`, for one match or for each of a batch."""
    if params.is_batched or not jnp.ndim(state.tick):
        return function(params, state, *more)
    return jax.vmap(
        lambda own, *others: each_match(own, function, *others),
        (params_axes(params), *[0] * (1 + len(more))),
    )(params, state, *more)


def started(params: Rules, state: State) -> State:
    """Return what a `reset` gave, as arrays and with the engine's own fields filled in."""
    if not isinstance(state, GameState):
        raise InputTypeError(f"a start must be an rk.GameState, not a {type(state).__name__}")
    if not state.actions:
        nothing = action_for_step(params, jnp.zeros_like(state.tick, jnp.int32), 0)
        state = state.after_actions([nothing] * len(params.teams))
    if params.teams != tuple(params.seats):
        state = state.replace(seat_teams=params.teams)
    state = as_arrays(state)
    if (are_defaults := params.are_defaults) is None:
        return state
    so_far = state.has_default_params
    so_far = jnp.ones_like(state.tick, bool) if so_far is None else so_far
    return state.replace(has_default_params=are_defaults & so_far)


def advance(params: Rules, state: State, actions: Sequence[Array]) -> State:
    """Play `step`, then count the tick and decide the outcome. An ended match stays as it is."""
    if state.has_default_params is not None:
        still_holds = params.spread_over(state.tick).are_defaults | ~state.playing
        state = state.replace(has_default_params=state.has_default_params & still_holds)
    actions = [action_for_step(params, each, seat) for seat, each in enumerate(actions)]
    after = as_arrays(params.step(state, actions if params.is_batched else jnp.stack(actions)))
    if change := first_change_of_type(state, after):
        raise InputError(f"step must keep the shapes and dtypes of a state, but turns {change}")
    params = params.spread_over(state.tick)
    after = after.after_actions(actions).replace(tick=state.tick, outcome=state.outcome)
    after = params.unless_ended(after, state).replace(tick=state.tick + state.playing)
    return after.replace(outcome=jnp.where(state.playing, _outcome(params, after), state.outcome))


def _outcome(params: Rules, state: GameState) -> Array:
    ends = jnp.logical_or(params.is_over(state), state.tick >= params.tick_limit)
    outcome = jnp.where(ends, Outcome.NO_WINNER.value, Outcome.PLAYING.value)
    won = [params.has_won(state, team) for team in range(params.team_count)]
    for team, wins in enumerate(won):
        code: Any = win_code(team)
        if team:
            is_tied = functools.reduce(jnp.logical_or, won[:team])
            code = jnp.where(is_tied, Outcome.NO_WINNER.value, code)
        outcome = jnp.where(wins, code, outcome)
    return outcome.astype(jnp.int32)


def action_for_step(params: Rules, action: Array, seat: int) -> Array:
    """Return a seat's action as `step` gets it: only its own buttons, or levels from 0 to 1."""
    mask = params.button_mask_of(params.role_of(seat))
    if not params.has_throttle:
        return action & mask
    levels = released_if_nan(as_levels(action, params.button_bits))
    if mask == params.button_mask:
        return levels
    return levels * np.array([mask >> bit & 1 for bit in params.button_bits], np.float32)


def as_actions(params: Rules, actions: Any, shape: tuple[int, ...], name: str = "actions") -> Array:
    """Return checked masks of this shape or, with a throttle, levels. Masks then become levels."""
    refuse_non_masks(actions)
    if not params.has_throttle:
        return check_actions(actions, shape, name)
    try:
        given = check_actions(actions, shape, name)
    except InputError:
        given = check_levels(actions, (*shape, len(params.button_bits)), name)
    return as_levels(given, params.button_bits)


def no_action(params: Rules, batch: tuple[int, ...] = ()) -> Array:
    """Return one seat's action with no button down."""
    return as_actions(params, jnp.zeros(batch, jnp.int32), batch)


def phrase_of(params: Rules, death: int) -> str:
    """Return the words that follow the name of a player who was put out with this code."""
    return next((cause.phrase for code, cause in params.causes.items() if death == code), "is out")


def once_for_each_shape(function: Callable[[Any], Tree]) -> Callable[[Rules], Tree]:
    """Cache a function of the parameters that reads only their class, counts and dtypes."""

    @functools.lru_cache(maxsize=64)
    @usual_promotion()
    def of_types(structure: Any, types: tuple[Any, ...]) -> Tree:
        return function(jax.tree.unflatten(structure, types))

    @functools.wraps(function)
    def cached(params: Rules) -> Tree:
        leaves, structure = jax.tree.flatten(params)
        return of_types(structure, tuple(ShapeDtypeStruct((), jnp.result_type(a)) for a in leaves))

    return cached


@once_for_each_shape
def blank_state(params: Rules) -> Any:
    """Return the shapes and dtypes of one match's state."""
    return jax.eval_shape(lambda own: started(own, own.reset(jax.random.key(0))), params)
