"""A network together with its way of choosing actions, apart from any weights."""

import dataclasses
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.core.batch import chosen
from rktbtl_jax.core.chance import uniform_from
from rktbtl_jax.pilots.categorical import Categorical
from rktbtl_jax.pilots.network import Output, Weights, blank_memory, evaluate
from rktbtl_jax.pilots.normal import Normal


@dataclasses.dataclass(frozen=True)
class Actor:
    """Called as `act(weights, key, observation)`, it is what `League` takes to fly snapshots.

    A recurrent one takes its memory as well, and returns `(actions, memory)`.
    """

    network: nn.Module
    is_continuous: bool
    samples: bool  # draws its action, rather than taking the best one

    def __call__(self, weights: Weights, key: Array, observation: Array, *memory: Any) -> Any:
        logits, _, kept = self.evaluate(weights, observation, *memory)
        distribution, rows = self.distribution(logits), jnp.arange(len(observation))
        actions = (
            distribution.sample(uniform_from(key, rows))
            if self.samples
            else distribution.likeliest()
        )
        return (actions, kept) if memory else actions

    def init_memory(self) -> Any:
        """Return one seat's memory as an episode starts, or () if the network has none."""
        return blank_memory(self.network)

    def evaluate(self, weights: Weights, observation: Array, memory: Any = ()) -> Output:
        """Return the logits, the value and the next memory, for any batch of observations."""
        return evaluate(self.network, weights, observation, memory)

    def unroll(self, weights: Weights, observation: Array, memory: Any, restarted: Array) -> Output:
        """Return `evaluate` of [time, agents] observations, from the memory at the first of them.

        After a decision that `restarted` its match, the memory is blank again.
        """
        if not jax.tree.leaves(memory):
            return self.evaluate(weights, observation)
        blank = blank_memory(self.network, restarted.shape[1:])

        def step(memory: Any, now: Any) -> tuple[Any, Any]:
            logits, value, memory = self.evaluate(weights, now[0], memory)
            return chosen(now[1], blank, memory), (logits, value)

        memory, (logits, value) = lax.scan(step, memory, (observation, restarted))
        return Output(logits, value, memory)

    def distribution(self, logits: Array) -> Any:
        """Return the distribution over actions: a `Categorical` or, with a throttle, a `Normal`."""
        return (Normal if self.is_continuous else Categorical).of(logits)
