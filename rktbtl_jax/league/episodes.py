"""Training matches, with what is drawn for each at its start and lasts until its end."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.engine import started
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState
from rktbtl_jax.league.chance import Seeds, Stream, keys_for, uniforms_for
from rktbtl_jax.league.conditions import Conditions
from rktbtl_jax.util.promotion import usual_promotion

# A truce begins within this long. Half of them hold from the start.
_MAX_SECONDS_TO_A_TRUCE = 10.0


class Episodes(NamedTuple):
    """The matches under way in one world."""

    state: GameState
    drawn: dict[str, Array]  # the randomised parameters
    truce_tick: Array  # float32: from then on, a rival is shown a match with nobody to fight

    def params(self, shared: Game) -> Game:
        """Return each match's parameters. Those that are not randomised stay single numbers."""
        return shared.with_unchecked(**self.drawn)


@usual_promotion()
def start_episodes(
    seeds: Seeds, occasion: Array, conditions: Conditions, progress: Array
) -> Episodes:
    """Return a new match for each seed. Every `occasion` gives other matches."""
    mix, specs = conditions.start_mix_at(progress), conditions.params.all_specs()

    def start(own: Seeds) -> Episodes:
        uniforms = uniforms_for(own, occasion, Stream.EPISODE)
        has_truce, delay = next(uniforms) < conditions.truce_share, 2 * next(uniforms) - 1
        ranges = sorted(conditions.randomise.items())
        drawn = {name: _between(specs[name].dtype, *ends, next(uniforms)) for name, ends in ranges}
        params = conditions.params.with_unchecked(**drawn)
        reset = params.reset_solo if conditions.solo else params.reset
        true = started(params, reset(keys_for(own, occasion, Stream.TRUE_START)))
        aided = params.training_start(keys_for(own, occasion, Stream.AIDED_START), true, mix)
        state = started(params, aided)
        truce_tick = state.tick + delay * _MAX_SECONDS_TO_A_TRUCE / params.dt
        return Episodes(state, drawn, jnp.where(has_truce, truce_tick, jnp.inf))

    return jax.vmap(start)(seeds)


def _between(dtype: type, low: float, high: float, share: Array) -> Array:
    """Return the value that far from `low` to `high`, or a whole one for a whole parameter."""
    if jnp.issubdtype(dtype, jnp.floating):
        return low + share * (high - low)
    return jnp.minimum(jnp.floor(low + share * (high - low + 1)), high).astype(dtype)
