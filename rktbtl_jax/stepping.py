"""`reset`, `step` and `observe`, for any game. `params` left out means the default duel."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.core.batch import Actions, params_axes
from rktbtl_jax.core.fields import check_fields
from rktbtl_jax.core.game import Game, Start
from rktbtl_jax.core.omission import unless_omitted
from rktbtl_jax.pilots.view import View
from rktbtl_jax.promotion import usual_promotion
from rktbtl_jax.registry import params_for
from rktbtl_jax.speed.kernel_choice import in_a_kernel
from rktbtl_jax.speed.kernels.per_match import per_match


def reset(key: Array, params: Game | None = None, *, arena_key: Array | None = None) -> Any:
    """Start a match. The key decides its map too, unless `arena_key` does, as for a rematch."""
    return _reset(key, params_for((), params), arena_key)


def solo_start(key: Array, params: Game) -> Any:
    return params.reset_solo(key)


def step(state: Any, actions: Actions, params: Game | None = None) -> Any:
    """Advance a match, or a batch, by one tick. A match that has ended stays as it is.

    `actions` is int[seats]: for each seat, bit i holds button i down. With a throttle it is
    float[seats, buttons], from 0 to 1.
    """
    game = params_for(batch := jnp.shape(state.tick), params)
    if isinstance(state.tick, int):  # built by hand
        state = game.started(state)
    if params is None:
        game.check_state(state)
    actions = game.as_actions(actions, (*batch, len(game.teams)))
    return unless_omitted(_step(state, actions, game), state, params)


def observe(state: Any, params: Game | None = None, fields: Sequence[str] | None = None) -> Array:
    """float32[seats, fields]: each seat's own view, clipped to +-OBSERVATION_LIMIT."""
    game = params_for(jnp.shape(state.tick), params)
    fields = game.default_fields if fields is None else check_fields(fields)
    return unless_omitted(_observe(state, game, fields), state, params)


def observation_fields(params: Game | None = None) -> tuple[str, ...]:
    """Those that are given when none are asked for."""
    return (params or params_for((), None)).default_fields


@usual_promotion()
def start_each(start: Start, keys: Array, params: Game) -> Any:
    def one(key: Array, params: Game) -> Any:
        return params.started(start(key, params))

    each = jax.vmap(one, (0, params_axes(params)))
    return per_match(keys.shape[:1], each, keys, params)


@jax.jit
@usual_promotion()
def play_tick(state: Any, actions: Sequence[Array], params: Game) -> Any:
    """`step` without its checks, and with one array of actions for each seat."""
    params.check_state(state)
    given = state, list(actions), params
    name = f"a tick of {params.name}"
    return per_match(jnp.shape(state.tick), _advanced, *given, updates=True, essential=name)


def _advanced(state: Any, actions: list[Array], params: Game) -> Any:
    advance = functools.partial(params.each_match, type(params).advance, state, actions)
    # Behind a branch, a kernel need not keep the old state in case the match has ended.
    return lax.cond(state.playing.any(), advance, lambda: state) if in_a_kernel() else advance()


@jax.jit
@usual_promotion()
def _reset(key: Array, params: Game, arena_key: Array | None) -> Any:
    state = params.started(params.reset(key))
    return state if arena_key is None else params.on_map(state, arena_key)


@jax.jit
def _step(state: Any, actions: Array, params: Game) -> Any:
    return play_tick(state, jnp.unstack(actions, axis=jnp.ndim(state.tick)), params)


@functools.partial(jax.jit, static_argnums=2)
def _observe(state: Any, params: Game, fields: tuple[str, ...]) -> Array:
    return View().observe(params, state, params.seats, fields, None)
