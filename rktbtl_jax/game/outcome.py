"""Stage 4 of a tick: the outcome."""

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import Outcome, Rocket


def decide_outcome(a: Rocket, b: Rocket, tick: Array, params: Params) -> Array:
    """The `Outcome` after `tick` ticks. A win on the last tick counts."""

    def wins(rocket: Rocket, opponent: Rocket) -> Array:
        return rocket.alive & (rocket.stable_ticks >= params.landing_ticks) & ~opponent.alive

    over = ~(a.alive | b.alive) | (tick >= params.tick_limit)
    outcome = jnp.where(over, Outcome.NO_WINNER.value, Outcome.PLAYING.value)
    outcome = jnp.where(wins(a, b), Outcome.SEAT_0_WINS.value, outcome)
    return jnp.where(wins(b, a), Outcome.SEAT_1_WINS.value, outcome).astype(jnp.int32)
