"""Trying out a user's pilots and rewards before they are compiled, while errors can be raised."""

from collections.abc import Mapping, Sequence

import jax
import numpy as np
from jax import Array

from rktbtl_jax.core.engine import blank_state
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState
from rktbtl_jax.pilots.memory import first_memory
from rktbtl_jax.pilots.pilot import Pilot, Script, ask_one, can_fly, members_of
from rktbtl_jax.pilots.scripted import SCRIPTED
from rktbtl_jax.runtime.devices import on_every_host
from rktbtl_jax.sim.paying import REWARDS, Reward
from rktbtl_jax.util.trees import is_traced
from rktbtl_jax.worlds.registry import DEFAULT_GAME
from rktbtl_jax.worlds.tables import describe


def try_own_code(
    pilots: Sequence[Pilot],
    reward: Reward | None,
    params: Game | None,
    always: bool = False,
    ranges: Mapping[str, Sequence[float]] = {},
) -> None:
    """Trace each once. That also refuses one that leaves `params` out of a call.

    Once compiled, such a function would fly on NaN, and its score would look like any other.
    With the defaults nothing can be left out, so there it is tried only if `always` is set.
    `ranges` holds the other values that any of the parameters will take.
    """
    scripts = [pilot for pilot in pilots if any(map(_is_a_users_script, members_of(pilot)))]
    pay = reward if reward and reward.pay not in REWARDS.values() else None
    if not (scripts or pay) or not isinstance(params, Game) or is_traced(params):
        return
    params = on_every_host(params)
    if drawn := {n: [min(v), max(v)] for n, v in ranges.items() if n in params.all_specs()}:
        params = on_every_host(params.as_stored(**vars(params) | drawn))
    is_default = np.bool_(type(params) is DEFAULT_GAME and not describe(params))
    if is_default and not always:
        return

    def trial(key: Array, state: GameState, one: Game) -> None:
        state = state.replace(has_default_params=is_default)
        for seat in one.seats:
            for script in (each for each in scripts if can_fly(each, seat, one)):
                ask_one(script, key, state, seat, one, first_memory(script, one))
            if pay:
                pay.amount(seat, state, state, one)

    one = jax.tree.map(lambda leaf: leaf.ravel()[0], params)
    jax.eval_shape(trial, jax.random.key(0), blank_state(one), one)


def _is_a_users_script(pilot: Pilot) -> bool:
    return isinstance(pilot, Script) and pilot not in SCRIPTED.values()
