"""`reset`, `step` and `observe`, for any game. `params` left out means the default duel."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.core.batch import Actions, params_axes
from rktbtl_jax.core.engine import advance, as_actions, each_match, started
from rktbtl_jax.core.fields import check_fields
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.omission import unless_omitted
from rktbtl_jax.core.rules import Start
from rktbtl_jax.core.state import GameState, State
from rktbtl_jax.pilots.observation_spec import ObservationSpec
from rktbtl_jax.speed.kernel_choice import in_a_kernel
from rktbtl_jax.speed.kernels.per_match import per_match
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.worlds.registry import params_for


def reset(key: Array, params: Game | None = None, *, arena_key: Array | None = None) -> Any:
    """Start a match. The key decides its map too, unless `arena_key` does, as for a rematch."""
    return _reset(key, params_for((), params), arena_key)


def solo_start(key: Array, params: Game) -> Any:
    return params.reset_solo(key)


def step(state: State, actions: Actions, params: Game | None = None) -> State:
    """Advance a match, or a batch, by one tick. A match that has ended stays as it is.

    `actions` is int[seats]: for each seat, bit i holds button i down. With a throttle it is
    float[seats, buttons], from 0 to 1.
    """
    resolved = params_for(batch := jnp.shape(state.tick), params)
    if isinstance(state.tick, int):  # built by hand
        state = started(resolved, state)
    if params is None:
        resolved.check_state(state)
    actions = as_actions(resolved, actions, (*batch, len(resolved.teams)))
    return unless_omitted(_step(state, actions, resolved), state, params)


def observe(
    state: GameState, params: Game | None = None, fields: Sequence[str] | None = None
) -> Array:
    """Return each seat's own view as float32[seats, fields], clipped to +-OBSERVATION_LIMIT."""
    resolved = params_for(jnp.shape(state.tick), params)
    fields = resolved.default_fields if fields is None else check_fields(fields)
    return unless_omitted(_observe(state, resolved, fields), state, params)


def observation_fields(params: Game | None = None) -> tuple[str, ...]:
    """Return the fields that `observe` gives when none are asked for."""
    return (params or params_for((), None)).default_fields


@usual_promotion()
def start_each(start: Start, keys: Array, params: Game) -> Any:
    def one(key: Array, params: Game) -> Any:
        return started(params, start(key, params))

    each = jax.vmap(one, (0, params_axes(params)))
    return per_match(keys.shape[:1], each, keys, params)


@jax.jit
@usual_promotion()
def play_tick(state: State, actions: Sequence[Array], params: Game) -> State:
    """Do what `step` does, without its checks and with one array of actions for each seat."""
    params.check_state(state)
    given = state, list(actions), params
    name = f"a tick of {params.name}"
    return per_match(jnp.shape(state.tick), _advanced, *given, updates=True, essential=name)


def _advanced(state: State, actions: list[Array], params: Game) -> State:
    play = functools.partial(each_match, params, advance, state, actions)
    # Behind a branch, a kernel need not keep the old state in case the match has ended.
    return lax.cond(state.playing.any(), play, lambda: state) if in_a_kernel() else play()


@jax.jit
@usual_promotion()
def _reset(key: Array, params: Game, arena_key: Array | None) -> Any:
    state = started(params, params.reset(key))
    return state if arena_key is None else params.on_map(state, arena_key)


@jax.jit
def _step(state: State, actions: Array, params: Game) -> State:
    return play_tick(state, jnp.unstack(actions, axis=jnp.ndim(state.tick)), params)


@functools.partial(jax.jit, static_argnums=2)
def _observe(state: GameState, params: Game, fields: tuple[str, ...]) -> Array:
    return ObservationSpec().observe(params, state, params.seats, fields, None)
