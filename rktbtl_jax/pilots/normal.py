"""The distribution over a throttle's levels."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.core.chance import normals_from

MIDDLE = 0.5  # the mean of a network whose outputs are 0
LOW_LOG_STD, HIGH_LOG_STD = -3.0, -0.5
START = 2.0  # added to an output before the sigmoid, for a first deviation of 0.45
_LOG_ROOT_TAU = math.log(math.tau) / 2


class Normal(NamedTuple):
    """An independent normal distribution for each level of a throttle.

    The game clips a sample, so full thrust is easy to reach.
    """

    mean: Array
    log_std: Array

    @staticmethod
    def of(logits: Array) -> "Normal":
        """Return the distribution of a network's outputs: the means, and then the deviations."""
        mean, spread = jnp.split(logits, 2, axis=-1)
        share = jax.nn.sigmoid(spread + START)
        return Normal(mean + MIDDLE, LOW_LOG_STD + share * (HIGH_LOG_STD - LOW_LOG_STD))

    def sample(self, uniform: Array) -> Array:
        """Draw the levels.

        One uniform number seeds all the levels, so this takes the noise of a `Categorical`.
        """
        seed = lax.bitcast_convert_type(uniform, jnp.uint32)
        normals = normals_from((seed, jnp.uint32(0)), 0)
        noise = jnp.stack([next(normals) for _ in range(self.mean.shape[-1])], -1)
        return self.mean + jnp.exp(self.log_std) * noise

    def likeliest(self) -> Array:
        return self.mean

    def log_prob(self, action: Array) -> Array:
        score = (action - self.mean) * jnp.exp(-self.log_std)
        return -jnp.sum(score**2 / 2 + self.log_std + _LOG_ROOT_TAU, -1)

    def entropy(self) -> Array:
        return jnp.sum(self.log_std + 0.5 + _LOG_ROOT_TAU, -1)

    def kl_divergence(self, other: "Normal") -> Array:
        log_ratio = self.log_std - other.log_std
        gap = (self.mean - other.mean) * jnp.exp(-other.log_std)
        return jnp.sum((jnp.exp(2 * log_ratio) + gap**2 - 1) / 2 - log_ratio, -1)
