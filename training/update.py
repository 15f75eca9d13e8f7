"""PPO's clipped loss, and the gradient steps on one batch."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax
from jax.flatten_util import ravel_pytree

from rktbtl_jax.game.control import Control
from rktbtl_jax.pilots.network import Weights, evaluate
from rktbtl_jax.pilots.odds import Odds
from rktbtl_jax.speed.devices import AXIS
from training.recipe import Recipe

Metrics = dict[str, Array]


class Batch(NamedTuple):
    """Decisions, along the first axis."""

    observation: Array
    action: Array
    log_chance: Array
    advantage: Array
    target: Array  # for the value
    alive: Array  # the policy learns from these
    active: Array  # and the value from these


class Model(NamedTuple):
    weights: Weights
    optimiser_state: optax.OptState


def optimiser(recipe: Recipe, remaining: Array | float = 1.0) -> optax.GradientTransformation:
    rate = remaining * recipe.learning_rate
    if recipe.optimiser == "adam":
        descent = optax.adam(rate, eps=1e-5)
    else:
        # This RMS gives its steps the size of Adam's, which it uses for the other weights.
        marks = functools.partial(_hidden_matrices, Control(recipe.control).choices())
        descent = optax.contrib.muon(
            rate, beta=0.9, consistent_rms=0.2, muon_weight_dimension_numbers=marks
        )
    return optax.chain(optax.clip_by_global_norm(recipe.max_grad_norm), descent)


def _hidden_matrices(choices: int, weights: Weights) -> Any:
    def mark(leaf: Array) -> Any:
        is_hidden = leaf.ndim == 2 and leaf.shape[1] > choices + 1
        return optax.contrib.MuonDimensionNumbers() if is_hidden else None

    return jax.tree.map(mark, weights)


def masked_mean(values: Array, mask: Array) -> Array:
    """Over all devices."""
    total, count = _summed((jnp.sum(values, where=mask, dtype=jnp.float32), _count(mask)))
    return total / jnp.maximum(count, 1)


def masked_variance(values: Array, mask: Array) -> Array:
    return masked_mean((values - masked_mean(values, mask)) ** 2, mask)


def ppo_loss(
    weights: Weights, batch: Batch, recipe: Recipe, remaining: Array
) -> tuple[Array, Metrics]:
    """The loss and its terms, each summed over the decisions that count for it."""
    logits, value = evaluate(recipe.network, weights, batch.observation)
    odds = Odds.of(logits)
    log_ratio = odds.log_chance(batch.action) - batch.log_chance
    ratio = jnp.exp(log_ratio)
    clipped = jnp.clip(ratio, 1 - recipe.clip, 1 + recipe.clip)
    terms = {
        "policy_loss": -jnp.minimum(ratio * batch.advantage, clipped * batch.advantage),
        "entropy": odds.entropy(),
        "kl": ratio - 1 - log_ratio,
        "clip_fraction": (ratio != clipped).astype(jnp.float32),
    }
    sums = {name: jnp.sum(term, where=batch.alive) for name, term in terms.items()}
    sums["value_loss"] = jnp.sum((value - batch.target) ** 2, where=batch.active)
    loss = sums["policy_loss"] + recipe.value_weight * sums["value_loss"]
    return loss - remaining * recipe.entropy_weight * sums["entropy"], sums


def shuffle(key: Array, runs: int, epochs: int) -> Array:
    """int32[epochs, runs]"""
    return jax.random.permutation(
        key, jnp.tile(jnp.arange(runs), (epochs, 1)), axis=1, independent=True
    )


def improve(
    order: Array, model: Model, batch: Batch, recipe: Recipe, remaining: Array
) -> tuple[Model, Metrics]:
    """All epochs on one device's batch. `remaining` is the share of the run that is still to come.

    `order` is from `shuffle`, and the batch divides evenly into its runs.
    """
    centred = batch.advantage - masked_mean(batch.advantage, batch.alive)
    batch = batch._replace(
        advantage=centred * lax.rsqrt(masked_mean(centred**2, batch.alive) + 1e-8)
    )
    in_runs = jax.tree.map(lambda leaf: leaf.reshape(order.shape[1], -1, *leaf.shape[1:]), batch)

    def descend(model: Model, runs: Array) -> tuple[Model, Metrics]:
        minibatch = jax.tree.map(lambda leaf: leaf[runs].reshape(-1, *leaf.shape[2:]), in_runs)
        own = jax.grad(ppo_loss, has_aux=True)(model.weights, minibatch, recipe, remaining)
        sums, count = _summed((own, _count(minibatch.alive)))
        gradient, metrics = jax.tree.map(lambda total: total / jnp.maximum(count, 1), sums)
        change, state = optimiser(recipe, remaining).update(
            gradient, model.optimiser_state, model.weights
        )
        return Model(optax.apply_updates(model.weights, change), state), metrics

    steps = recipe.epochs * recipe.minibatches
    model, metrics = lax.scan(descend, model, order.reshape(steps, -1))
    return model, jax.tree.map(jnp.mean, metrics)


def _count(mask: Array) -> Array:
    return mask.sum(dtype=jnp.float32)


def _summed(tree: Any) -> Any:
    """Each leaf's total over all devices, in one exchange."""
    flat, unravel = ravel_pytree(tree)
    return unravel(lax.psum(flat, AXIS))
