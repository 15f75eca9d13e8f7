"""A trained network as a pilot."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.game.control import Control
from rktbtl_jax.game.observation import read_fields
from rktbtl_jax.game.params import RULES, Params, params_for
from rktbtl_jax.game.state import State
from rktbtl_jax.physics.fusion import as_rows
from rktbtl_jax.pilots.network import Weights, evaluate
from rktbtl_jax.pilots.odds import Odds
from rktbtl_jax.pilots.pilot import when_due


@dataclass(frozen=True, kw_only=True)
class Description:
    """All of a policy but its weights."""

    network: nn.Module
    fields: tuple[str, ...]
    period: int
    samples: bool  # draws its action from the logits, rather than taking the likeliest
    control: Control = Control.BOOSTERS
    # A record of its training. Policies that differ only here share compiled code and stack.
    physics: Mapping[str, float] = field(compare=False, repr=False)
    arena: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)
    craft: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)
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
        """The physics, the arena and the craft that it was trained in."""
        about = self.description
        return Params(**about.physics, arena=about.arena, craft=about.craft)

    def __call__(self, key: Array, state: State, seat: int, params: Params | None = None) -> Array:
        params = params_for((), params)
        fields = read_fields(state, seat, params, self.description.fields)
        logits, _ = evaluate(self.description.network, self.weights, as_rows(fields))
        if self.description.samples:
            choice = Odds.of(logits).pick(jax.random.uniform(key, dtype=jnp.float32))
        else:
            choice = jnp.argmax(logits)
        action = self.description.control.action(choice.astype(jnp.int32), state, seat, params)
        return when_due(action, self.period, state, seat)
