"""MAPPO's central critic. Its weights learn beside the policy's, and are no part of a pilot."""

import jax
from jax import Array

from rktbtl_jax.pilots.network import Weights, evaluate, initial_weights
from training.config.hyperparameters import CRITIC, Hyperparameters
from training.league.lineup import Lineup


def with_critic(key: Array, weights: Weights, hp: Hyperparameters, lineup: Lineup) -> Weights:
    if hp.critic is None:
        return weights
    seats = max(map(lineup.teams.count, lineup.teams))
    inputs = jax.ShapeDtypeStruct((seats * len(lineup.env.fields),), "float32")
    return {**weights, CRITIC: initial_weights(jax.random.fold_in(key, 1), hp.critic, inputs)}


def without_critic(weights: Weights) -> Weights:
    return {name: layer for name, layer in weights.items() if name != CRITIC}


def central_value(weights: Weights, team_observation: Array, hp: Hyperparameters) -> Array:
    assert hp.critic
    return evaluate(hp.critic, weights[CRITIC], team_observation).value
