"""Past snapshots of the network, and the choice of rivals among them."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.pilots.network import Weights

_TENURE = 24  # rounds that a rival stays, on average: several matches long
_MEMORY = 400  # rounds over which a result is forgotten
_LEAST_PRIORITY = 0.03  # so that a beaten snapshot is still met now and then


class Pool(NamedTuple):
    """Snapshot i is the network at the end of the run's i-th part.

    All places exist from the start, so the pool grows without a change of shape.
    """

    snapshots: Weights  # [size, ...]
    played: Array  # float32[size]: recent matches against each
    beaten: Array  # float32[size]: those of them that the learner won
    rivals: Array  # int32[rivals]: the snapshots now in play

    @classmethod
    def of(cls, weights: Weights, size: int, rivals: int) -> Self:
        snapshots = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (size, *leaf.shape)), weights)
        nothing = jnp.zeros(size, jnp.float32)
        return cls(snapshots, nothing, nothing, jnp.zeros(rivals, jnp.int32))

    def rival_weights(self) -> Weights:
        return jax.tree.map(lambda leaf: leaf[self.rivals], self.snapshots)

    def priorities(self, newest: Array) -> Array:
        """High for those that the learner fails to beat, or has not met lately."""
        unbeaten = 1 - self.beaten / (self.played + 1)
        return jnp.where(jnp.arange(len(unbeaten)) <= newest, unbeaten**2 + _LEAST_PRIORITY, 0)

    def after_a_round(
        self, key: Array, weights: Weights, played: Array, beaten: Array, progress: Array
    ) -> Self:
        """Take in the newest weights and each rival's results, and perhaps draw other rivals."""
        size, kept = len(self.played), 1 - 1 / _MEMORY
        newest = jnp.minimum(progress * size, size - 1).astype(jnp.int32)
        pool = self._replace(
            snapshots=jax.tree.map(
                lambda old, new: old.at[newest].set(new), self.snapshots, weights
            ),
            played=(kept * self.played).at[self.rivals].add(played),
            beaten=(kept * self.beaten).at[self.rivals].add(beaten),
        )
        leave_key, draw_key = jax.random.split(key)
        leaves = jax.random.bernoulli(leave_key, 1 / _TENURE, self.rivals.shape)
        drawn = jax.random.choice(draw_key, size, self.rivals.shape, p=pool.priorities(newest))
        return pool._replace(rivals=jnp.where(leaves, drawn.astype(jnp.int32), self.rivals))
