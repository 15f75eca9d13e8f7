"""The pool: past snapshots of the learner and exploiters of it, and the choice among them."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.batch import repeated

_TENURE = 24  # rounds that a rival stays, on average: several matches long
_MEMORY = 400  # rounds over which a result is forgotten
_LEAST_PRIORITY = 0.03  # so that a beaten member is still met now and then
_ONE_IN = 4  # of the rivals is one of the newest exploiters, once there are that many


class Pool(NamedTuple):
    """Places for the snapshots, and then for the exploiters.

    Snapshot i holds the weights at the end of the run's i-th part. All places exist from the
    start, so the pool grows without a change of shape.
    """

    members: Any  # the weights, with a first axis of places
    filled: Array  # bool[places]
    played: Array  # float32[places]: recent matches against each
    won: Array  # float32[places]: those of them that the learner lost to it
    rivals: Array  # int32[rivals]: the places of the members now in play
    rival_weights: Any = ()  # theirs again, so that no decision has to gather them

    @classmethod
    def of(cls, weights: Any, size: int, rivals: int) -> Self:
        nothing, first = jnp.zeros(size, jnp.float32), jnp.zeros(rivals, jnp.int32)
        filled = jnp.arange(size, dtype=jnp.int32) == 0
        return cls(repeated(weights, (size,)), filled, nothing, nothing, first).fielding(first)

    def fielding(self, rivals: Array) -> Self:
        """Return the pool with the members at these places in play."""
        weights = jax.tree.map(lambda leaf: leaf[rivals], self.members)
        return self._replace(rivals=rivals, rival_weights=weights)

    def holding(self, weights: Any, place: Array | int) -> Self:
        """Return the pool with these weights in that place."""
        members = jax.tree.map(lambda old, new: old.at[place].set(new), self.members, weights)
        return self._replace(members=members, filled=self.filled.at[place].set(True))

    def priorities(self) -> Array:
        """Return each place's weight in the draw: high if it wins, or has not been met lately."""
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
        return pool.fielding(rivals.astype(jnp.int32))
