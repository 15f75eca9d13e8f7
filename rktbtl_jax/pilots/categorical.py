"""The distribution over a network's actions."""

import functools
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.speed.fusion import one_loop


class Categorical(NamedTuple):
    """A softmax with an array for each action, since a short last axis does not vectorise."""

    probs: list[Array]
    log_probs: list[Array]

    @staticmethod
    def of(logits: Array) -> "Categorical":
        by_action = one_loop(lambda rows: jnp.unstack(rows, axis=-1))(logits)
        highest = lax.stop_gradient(functools.reduce(jnp.maximum, by_action))
        weights = [jnp.exp(logit - highest) for logit in by_action]
        total = functools.reduce(jnp.add, weights)
        share, log_total = 1 / total, jnp.log(total)
        log_probs = [logit - highest - log_total for logit in by_action]
        return Categorical([weight * share for weight in weights], log_probs)

    def sample(self, uniform: Array) -> Array:
        """Return the action on which a uniform number from 0 to 1 falls."""
        action = jnp.zeros(uniform.shape, jnp.int32)
        for prob in self.probs[:-1]:
            uniform -= prob
            action += uniform >= 0
        return action

    def likeliest(self) -> Array:
        return jnp.argmax(jnp.stack(self.log_probs), 0).astype(jnp.int32)

    def log_prob(self, action: Array) -> Array:
        chosen = [jnp.where(action == index, log, 0) for index, log in enumerate(self.log_probs)]
        return functools.reduce(jnp.add, chosen)

    def entropy(self) -> Array:
        return -functools.reduce(jnp.add, map(jnp.multiply, self.probs, self.log_probs))

    def kl_divergence(self, other: "Categorical") -> Array:
        log_ratios = map(jnp.subtract, self.log_probs, other.log_probs)
        return functools.reduce(jnp.add, map(jnp.multiply, self.probs, log_ratios))
