"""Trying out a user's pilots and rewards before they are compiled, while errors can be raised."""

from collections.abc import Sequence

import jax
import numpy as np
from jax import Array

from rktbtl_jax.game.omission import are_defaults
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.start import reset
from rktbtl_jax.pilots.pilot import Pilot, Script, ask_one
from rktbtl_jax.pilots.scripted import SCRIPTED
from rktbtl_jax.rewards import REWARDS, Reward
from rktbtl_jax.speed.devices import on_every_host
from rktbtl_jax.trees import is_traced


def check_params_are_passed_on(
    pilots: Sequence[Pilot], reward: Reward | None, params: Params | None
) -> None:
    """Refuse a function that leaves `params` out of a call, unless they are the defaults.

    Once compiled, it would fly on NaN, and its score would look like any other.
    """
    scripts = [p for p in pilots if isinstance(p, Script) and p not in SCRIPTED.values()]
    pays = [reward.pay] if reward and reward.pay not in REWARDS.values() else []
    # With an arena or craft, tracing finds the omission by itself.
    if not (scripts or pays) or not isinstance(params, Params) or params.arena or params.craft:
        return
    if is_traced(params) or np.all(are_defaults(on_every_host(params))):
        return

    def trial(key: Array) -> None:
        one = jax.tree.map(lambda leaf: leaf.ravel()[0], params)
        state = reset(key, one).replace(has_default_params=np.False_)
        for script in scripts:
            ask_one(script, key, state, 0, one)
        for pay in pays:
            pay(state, state, 0, one)

    jax.eval_shape(trial, jax.random.key(0))
