"""Training matches, with what is drawn for each at its start and lasts until its end."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

import rktbtl_jax as rk
from rktbtl_jax.core.game import StartMix
from rktbtl_jax.physics.vector import Vec
from training.config.hyperparameters import Hyperparameters

# A truce begins within this long. Half of them hold from the start.
_MAX_SECONDS_TO_A_TRUCE = 10.0
# Scattered starts and skipped landings fade over this last share of a run.
_SCATTERED_FADE = 0.2


class Episodes(NamedTuple):
    state: Any
    physics: dict[str, Array]  # the randomised parameters alone
    truce_tick: Array  # float32: from then on, a rival is shown a match with nobody to fight
    memory: Any = ()  # `EnvState.memory`
    network_memory: Any = ()  # [agents, and then the rivals' seats], if it is recurrent

    def params(self, shared: rk.Game) -> rk.Game:
        """The others stay single numbers, which cost less."""
        return shared.with_unchecked(**self.physics)


def aid_left(hp: Hyperparameters, progress: Array) -> Array:
    """The share of the shaping and the easy starts that has not yet faded."""
    return jnp.maximum(1 - progress / hp.fade, 0)


def variety_left(progress: Array) -> Array:
    """The same for scattered starts and skipped landings."""
    return jnp.clip((1 - progress) / _SCATTERED_FADE, 0, 1)


def feints(uniforms: Array, hp: Hyperparameters) -> Vec:
    """From [3, matches]: how far off each rival is shown itself, from -1 to 1."""
    return Vec(*jnp.where(uniforms[0] < hp.feint_share, 2 * uniforms[1:] - 1, 0))


def _drawn(dtype: type, low: float, high: float, share: Array) -> Array:
    """Uniform from `low` to `high`, among the whole numbers if the parameter is one."""
    if jnp.issubdtype(dtype, jnp.floating):
        return low + share * (high - low)
    return jnp.minimum(jnp.floor(low + share * (high - low + 1)), high).astype(dtype)


def start_episodes(keys: Array, hp: Hyperparameters, progress: Array) -> Episodes:
    easy = hp.easy_starts * aid_left(hp, progress)
    mix = StartMix(easy, hp.scattered_starts * variety_left(progress), hp.wild_share, hp.solo)
    specs = hp.physics.all_specs()

    def start(key: Array) -> Episodes:
        start_key, own_key = jax.random.split(key)
        true_key, aid_key = jax.random.split(start_key)
        truce, delay, *shares = jax.random.uniform(own_key, (2 + len(hp.randomise),), jnp.float32)
        ranges = zip(sorted(hp.randomise.items()), shares, strict=True)
        physics = {name: _drawn(specs[name].dtype, *ends, share) for (name, ends), share in ranges}
        game = hp.physics.with_unchecked(**physics)
        true = game.started(game.reset_solo(true_key) if hp.solo else game.reset(true_key))
        state = game.started(game.training_start(aid_key, true, mix))
        tick = state.tick + (2 * delay - 1) * _MAX_SECONDS_TO_A_TRUCE / game.dt
        return Episodes(state, physics, jnp.where(truce < hp.truce_share, tick, jnp.inf))

    return jax.vmap(start)(keys)
