"""A trained network as a pilot."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.control import Control
from rktbtl_jax.game.observation import read_fields
from rktbtl_jax.game.omission import unless_omitted
from rktbtl_jax.game.params import RULES, Params, params_for
from rktbtl_jax.game.state import State
from rktbtl_jax.physics.fusion import as_rows
from rktbtl_jax.physics.promotion import usual_promotion
from rktbtl_jax.pilots.network import Weights, evaluate
from rktbtl_jax.pilots.odds import Odds
from rktbtl_jax.pilots.pilot import when_due
from rktbtl_jax.serialising import serialisable


class World(NamedTuple):
    """As the tables of a settings file."""

    physics: Mapping[str, float]
    arena: Mapping[str, Any] | None = None
    craft: Mapping[str, Any] | None = None

    @property
    def params(self) -> Params:
        return Params.as_stored(**self.physics, arena=self.arena, craft=self.craft)


@dataclass(frozen=True, kw_only=True)
class Description:
    """All of a policy but its weights."""

    network: nn.Module
    fields: tuple[str, ...]
    period: int
    samples: bool  # draws its action from the logits, rather than taking the likeliest
    control: Control = Control.BOOSTERS
    # The world of its training. It picks the default for a rollout, so `jit` must compare it too.
    physics: Mapping[str, float] = field(hash=False, repr=False)
    arena: Mapping[str, Any] | None = field(default=None, hash=False, repr=False)
    craft: Mapping[str, Any] | None = field(default=None, hash=False, repr=False)
    other_worlds: tuple[World, ...] = field(default=(), hash=False, repr=False)  # in a stack
    rules: str = field(default=RULES, compare=False)

    @property
    def worlds(self) -> tuple[World, ...]:
        return World(self.physics, self.arena, self.craft), *self.other_worlds


@serialisable
@functools.partial(
    jax.tree_util.register_dataclass,
    data_fields=["weights"],
    meta_fields=["description"],
    drop_fields=["is_bundled"],
)
@dataclass(frozen=True, eq=False)
class Policy:
    """A callable pytree whose leaves are its weights."""

    weights: Weights = field(repr=False)
    description: Description
    # No part of the pytree: whatever is made from a bundled policy is the user's own.
    is_bundled: bool = field(default=False, repr=False)

    @property
    def period(self) -> int:
        return self.description.period

    @property
    def params(self) -> Params:
        """The physics, the arena and the craft that it was trained in."""
        self.check_one_world()
        return self.description.worlds[0].params

    def check_one_world(self) -> None:
        if self.description.other_worlds:
            raise InputError(
                "this policy comes from a stack of policies from several worlds, "
                "and so has no world of its own: use the one that was stacked"
            )

    def __call__(self, key: Array, state: State, seat: int, params: Params | None = None) -> Array:
        return unless_omitted(self._act(key, state, seat, params_for((), params)), state, params)

    @usual_promotion()
    def _act(self, key: Array, state: State, seat: int, params: Params) -> Array:
        fields = read_fields(state, seat, params, self.description.fields)
        logits, _ = evaluate(self.description.network, self.weights, as_rows(fields))
        if self.description.samples:
            choice = Odds.of(logits).pick(jax.random.uniform(key, dtype=jnp.float32))
        else:
            choice = jnp.argmax(logits)
        action = self.description.control.action(choice.astype(jnp.int32), state, seat, params)
        return when_due(action, self.period, state, seat)
