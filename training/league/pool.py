"""The league: past snapshots of the network and exploiters of it, and the choice among them."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.pilots.network import Weights

_TENURE = 24  # rounds that a rival stays, on average: several matches long
_MEMORY = 400  # rounds over which a result is forgotten
_LEAST_PRIORITY = 0.03  # so that a beaten member is still met now and then
_ONE_IN = 4  # of the rivals is one of the newest exploiters, once there are that many


class Pool(NamedTuple):
    """Places for the snapshots, and then for the exploiters.

    Snapshot i is the network at the end of the run's i-th part. All places exist from the start,
    so the pool grows without a change of shape.
    """

    members: Weights  # [size, ...]
    filled: Array  # bool[size]
    played: Array  # float32[size]: recent matches against each
    won: Array  # float32[size]: those of them that the learner lost to it
    rivals: Array  # int32[rivals]: the members now in play

    @classmethod
    def of(cls, weights: Weights, size: int, rivals: int) -> Self:
        members = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (size, *leaf.shape)), weights)
        nothing = jnp.zeros(size, jnp.float32)
        return cls(members, jnp.arange(size) == 0, nothing, nothing, jnp.zeros(rivals, jnp.int32))

    def rival_weights(self) -> Weights:
        return jax.tree.map(lambda leaf: leaf[self.rivals], self.members)

    def holding(self, weights: Weights, place: Array | int) -> Self:
        members = jax.tree.map(lambda old, new: old.at[place].set(new), self.members, weights)
        return self._replace(members=members, filled=self.filled.at[place].set(True))

    def priorities(self) -> Array:
        """High for those that win, and for those that have not been met lately."""
        return jnp.where(self.filled, (self.won + 1) / (self.played + 1) + _LEAST_PRIORITY, 0)

    def after_a_round(self, key: Array, played: Array, won: Array, snapshots: int) -> Self:
        """Take in each rival's results, and perhaps draw other rivals."""
        kept, shape = 1 - 1 / _MEMORY, self.rivals.shape
        pool = self._replace(
            played=(kept * self.played).at[self.rivals].add(played),
            won=(kept * self.won).at[self.rivals].add(won),
        )
        leave_key, draw_key = jax.random.split(key)
        drawn = jax.random.choice(draw_key, len(self.filled), shape, p=pool.priorities())
        rivals = jnp.where(jax.random.bernoulli(leave_key, 1 / _TENURE, shape), drawn, self.rivals)
        exploiters = self.filled[snapshots:].sum()
        age, turn = jnp.divmod(jnp.arange(len(rivals)), _ONE_IN)
        is_pinned = (turn == 1) & (age < exploiters)
        rivals = jnp.where(is_pinned, snapshots + exploiters - 1 - age, rivals)
        return pool._replace(rivals=rivals.astype(jnp.int32))
