"""One tick of the game."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rktbtl_jax.errors import InputError, InputTypeError
from rktbtl_jax.game.arena.jars import Taker
from rktbtl_jax.game.arena.stages import arena_acts
from rktbtl_jax.game.batch import chosen
from rktbtl_jax.game.bodies import Flyer
from rktbtl_jax.game.craft.stages import craft_fly
from rktbtl_jax.game.first_touch import stop_at_first_touch
from rktbtl_jax.game.hull_contact import hull_meets_hull
from rktbtl_jax.game.move import move
from rktbtl_jax.game.omission import played_with, unless_omitted
from rktbtl_jax.game.outcome import decide_outcome
from rktbtl_jax.game.params import Params, params_for
from rktbtl_jax.game.parts import check_parts
from rktbtl_jax.game.solid_contact import hulls_meet_solids
from rktbtl_jax.game.state import SEATS, Action, State
from rktbtl_jax.physics.fusion import one_loop, spread
from rktbtl_jax.physics.promotion import usual_promotion
from rktbtl_jax.physics.vector import select

Actions = ArrayLike | Sequence[ArrayLike]


def step(state: State, actions: Actions, params: Params | None = None) -> State:
    """Advance a match by one tick. A match that has ended stays as it is.

    `actions` is int[2], by seat: bit 0 lights the rocket's real left booster and bit 1 its right.
    On a craft, bit i lights thruster i.
    """
    batch = jnp.shape(state.tick)
    actions = check_actions(actions, (*batch, len(SEATS)))
    return unless_omitted(_step(state, actions, params_for(batch, params)), state, params)


@jax.jit
def _step(state: State, actions: Array, params: Params) -> State:
    return play_tick(state, [actions[..., seat] for seat in SEATS], params)


@jax.jit
@usual_promotion()
def play_tick(state: State, actions: Sequence[Array], params: Params) -> State:
    """`step` without its checks, and with one array of actions for each seat."""
    check_parts(state, params)
    params = params if state.craft else spread(params, state.tick)
    state = played_with(state, params)
    after = (craft_fly if state.craft else _rockets_fly)(state, actions, params)
    a, b = (one_loop(select)(state.playing, after.rockets[s], state.rockets[s]) for s in SEATS)
    tick = state.tick + state.playing
    return state.replace(
        rockets=(a, b),
        tick=tick,
        outcome=jnp.where(state.playing, decide_outcome(a, b, tick, params), state.outcome),
        arena=chosen(state.playing, after.arena, state.arena),
        craft=after.craft,
    )


def _rockets_fly(state: State, actions: Sequence[Array], params: Params) -> State:
    """All of a tick but its outcome."""
    scene, actions = state.arena, [each & Action.BOTH.value for each in actions]
    before = [Flyer.of(rocket, params) for rocket in state.rockets]
    flyers = [move(before[seat], actions[seat], seat, scene, params) for seat in SEATS]
    flyers, dropped = stop_at_first_touch(before, flyers, scene, params)
    wrecks = [~rocket.alive for rocket in state.rockets]
    flyers, closing = hull_meets_hull(flyers[0], flyers[1], wrecks, dropped.by_hulls > 0, params)
    flyers, hits = hulls_meet_solids(flyers, dropped.by_solids, closing, scene, params)
    if scene:
        takers = [Taker.of_a_rocket(flyer.body, params) for flyer in flyers]
        flyers, scene = arena_acts(flyers, hits, takers, scene, state.tick + 1, params)
    return state.replace(rockets=tuple(flyer.to_rocket() for flyer in flyers), arena=scene)


def check_actions(actions: Actions, shape: tuple[int, ...], name: str = "actions") -> Array:
    """`actions` as int32, if they are integers of this shape."""
    try:
        array = jnp.asarray(actions)
    except (TypeError, ValueError):
        raise InputTypeError(f"{name} must be integers of shape {shape}, not {actions!r}") from None
    if not jnp.issubdtype(array.dtype, np.integer):
        raise InputTypeError(f"{name} must be integers (bit masks), not {array.dtype}")
    if array.shape != shape:
        raise InputError(f"{name} must have shape {shape}, not {array.shape}")
    return array.astype(jnp.int32)
