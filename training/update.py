"""PPO's clipped loss, and the gradient steps on one batch."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from rktbtl_jax.pilots.network import Weights, evaluate
from training.experience import chosen
from training.settings import Settings

Metrics = dict[str, Array]


class Batch(NamedTuple):
    """[agents, horizon]"""

    observation: Array
    action: Array
    log_chance: Array
    advantage: Array
    target: Array  # for the value
    active: Array


class Model(NamedTuple):
    weights: Weights
    optimiser_state: optax.OptState


def optimiser(settings: Settings, remaining: Array | float = 1.0) -> optax.GradientTransformation:
    return optax.chain(
        optax.clip_by_global_norm(settings.max_grad_norm),
        optax.adam(remaining * settings.learning_rate, eps=1e-5),
    )


def masked_mean(values: Array, mask: Array) -> Array:
    return jnp.sum(values, where=mask) / jnp.maximum(mask.sum(), 1)


def masked_variance(values: Array, mask: Array) -> Array:
    return masked_mean((values - masked_mean(values, mask)) ** 2, mask)


def ppo_loss(
    weights: Weights, batch: Batch, settings: Settings, remaining: Array
) -> tuple[Array, Metrics]:
    """The loss over the decisions of living rockets alone."""
    batch = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), batch)
    logits, value = evaluate(settings.hidden, weights, batch.observation)
    log_chances = jax.nn.log_softmax(logits)
    log_ratio = chosen(log_chances, batch.action) - batch.log_chance
    ratio = jnp.exp(log_ratio)
    clipped = jnp.clip(ratio, 1 - settings.clip, 1 + settings.clip)
    terms = {
        "policy_loss": -jnp.minimum(ratio * batch.advantage, clipped * batch.advantage),
        "value_loss": (value - batch.target) ** 2,
        "entropy": -jnp.sum(jnp.exp(log_chances) * log_chances, axis=-1),
        "kl": ratio - 1 - log_ratio,
        "clip_fraction": (ratio != clipped).astype(jnp.float32),
    }
    means = {name: masked_mean(term, batch.active) for name, term in terms.items()}
    loss = means["policy_loss"] + settings.value_weight * means["value_loss"]
    return loss - remaining * settings.entropy_weight * means["entropy"], means


def improve(
    key: Array, model: Model, batch: Batch, settings: Settings, remaining: Array
) -> tuple[Model, Metrics]:
    """All epochs on one batch. `remaining` is the share of the run that is still to come."""
    centred = batch.advantage - masked_mean(batch.advantage, batch.active)
    batch = batch._replace(
        advantage=centred * lax.rsqrt(masked_mean(centred**2, batch.active) + 1e-8)
    )

    def descend(model: Model, agents: Array) -> tuple[Model, Metrics]:
        minibatch = jax.tree.map(lambda leaf: leaf[agents], batch)
        gradient, metrics = jax.grad(ppo_loss, has_aux=True)(
            model.weights, minibatch, settings, remaining
        )
        change, state = optimiser(settings, remaining).update(gradient, model.optimiser_state)
        return Model(optax.apply_updates(model.weights, change), state), metrics

    # Whole agents are shuffled, not single decisions: shuffling is a sort, and this one is short.
    agents = len(batch.action)
    size = agents // settings.minibatches
    orders = jax.vmap(
        lambda key: jax.random.permutation(key, agents)[: size * settings.minibatches]
    )(jax.random.split(key, settings.epochs))
    model, metrics = lax.scan(descend, model, orders.reshape(-1, size))
    return model, jax.tree.map(jnp.mean, metrics)
