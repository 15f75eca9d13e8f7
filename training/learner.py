"""One round of PPO, rollout and update together, as one compiled program."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

import rktbtl_jax as rk
from rktbtl_jax.game.observation import MATCH_FIELDS
from rktbtl_jax.pilots.network import initial_weights
from rktbtl_jax.pilots.policy import Description
from training.experience import collect, estimate_advantages
from training.settings import Settings
from training.update import Batch, Metrics, Model, improve, masked_mean, masked_variance, optimiser


class Learner(NamedTuple):
    """All that changes during a run."""

    model: Model
    env_state: rk.EnvState
    key: Array


def make_env(settings: Settings) -> rk.Env:
    return rk.Env(
        settings.matches,
        period=settings.period,
        fields=MATCH_FIELDS,  # the physics fields never vary here, so nothing could be learned
        opponents=settings.opponents,
        opponent_share=settings.opponent_share,
    )


@jax.jit
def begin(key: Array, env: rk.Env, settings: Settings) -> Learner:
    key, weights_key, env_key = jax.random.split(key, 3)
    env_state, _ = env.reset(env_key, settings.physics)
    weights = initial_weights(weights_key, settings.hidden, len(env.fields))
    return Learner(Model(weights, optimiser(settings).init(weights)), env_state, key)


@jax.jit
def learn(
    learner: Learner, env: rk.Env, settings: Settings, progress: Array | float
) -> tuple[Learner, Metrics]:
    """Play one horizon and learn from it. `progress` runs from 0 to 1 over the run."""
    key, play_key, update_key = jax.random.split(learner.key, 3)
    aid = jnp.maximum(1 - progress / settings.fade, 0)
    env_state, seen, last_value = collect(
        play_key, learner.model.weights, env, learner.env_state, settings, aid
    )

    advantage = estimate_advantages(
        seen.reward, seen.value, seen.done, last_value, settings.discount, settings.gae_lambda
    )
    target = seen.value + advantage
    batch = Batch(seen.observation, seen.action, seen.log_chance, advantage, target, seen.active)
    batch = jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), batch)
    model, metrics = improve(update_key, learner.model, batch, settings, jnp.asarray(1 - progress))

    unexplained = masked_variance(advantage, seen.active)
    return Learner(model, env_state, key), metrics | {
        "explained_variance": 1 - unexplained / (masked_variance(target, seen.active) + 1e-12),
        "training_wins": masked_mean(seen.won, seen.done),
        "alive_share": seen.active.mean(),
    }


def policy_of(learner: Learner, env: rk.Env, settings: Settings) -> rk.Policy:
    description = Description(
        hidden=settings.hidden,
        fields=env.fields,
        period=env.period,
        samples=settings.samples,
        physics=settings.physics.to_dict(),
    )
    return rk.Policy(learner.model.weights, description)
