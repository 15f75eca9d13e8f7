"""A trained network as a pilot."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.observation import mirror_action, observe_seat
from rktbtl_jax.game.params import RULES, Params, params_for
from rktbtl_jax.game.state import State
from rktbtl_jax.pilots.network import Weights, evaluate
from rktbtl_jax.pilots.pilot import when_due


@dataclass(frozen=True, kw_only=True)
class Description:
    """All of a policy but its weights."""

    hidden: tuple[int, ...]
    fields: tuple[str, ...]
    period: int
    samples: bool  # draws its action from the logits, rather than taking the likeliest
    # A record of its training. Policies that differ only here share compiled code and stack.
    physics: Mapping[str, float] = field(compare=False, repr=False)
    rules: str = field(default=RULES, compare=False)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Policy:
    """A callable pytree whose leaves are its weights."""

    weights: Weights = field(repr=False)
    description: Description = field(metadata={"static": True})

    @property
    def period(self) -> int:
        return self.description.period

    @property
    def params(self) -> Params:
        """The physics that it was trained in."""
        return Params(**self.description.physics)

    def __call__(self, key: Array, state: State, seat: int, params: Params | None = None) -> Array:
        observation = observe_seat(state, seat, params_for((), params), self.description.fields)
        logits, _ = evaluate(self.description.hidden, self.weights, observation)
        choice = sample_action(key, logits) if self.description.samples else jnp.argmax(logits)
        action = mirror_action(choice.astype(jnp.int32), seat)
        return when_due(action, self.period, state, seat)


def sample_action(key: Array, logits: Array) -> Array:
    """Like `jax.random.categorical`, but from one random number instead of one for each action."""
    chances = jax.nn.softmax(logits)
    left = jax.random.uniform(key, logits.shape[:-1], jnp.float32)
    action = jnp.zeros(left.shape, jnp.int32)
    for index in range(logits.shape[-1] - 1):
        left -= chances[..., index]
        action += left >= 0
    return action
