"""A trained network as a pilot."""

import functools
from dataclasses import dataclass, field

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.game import Game
from rktbtl_jax.core.omission import unless_omitted
from rktbtl_jax.core.serialising import serialisable
from rktbtl_jax.core.state import GameState
from rktbtl_jax.errors import InputError
from rktbtl_jax.pilots.categorical import Categorical
from rktbtl_jax.pilots.network import Weights, evaluate
from rktbtl_jax.pilots.pilot import check_plays, when_due
from rktbtl_jax.promotion import usual_promotion
from rktbtl_jax.registry import params_for
from rktbtl_jax.speed.fusion import as_rows
from rktbtl_jax.worlds import World


@dataclass(frozen=True, kw_only=True)
class Description:
    """All of a policy but its weights."""

    network: nn.Module
    fields: tuple[str, ...]
    period: int
    samples: bool  # draws its action from the logits, rather than taking the likeliest
    control: str  # one of the game's
    choices: int
    # That of its training or, in a stack, of each member's. It picks the default for a rollout.
    worlds: tuple[World, ...] = field(hash=False, repr=False)
    rules: str = field(compare=False)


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
    def game(self) -> str:
        return self.description.worlds[0].game

    @property
    def params(self) -> Game:
        """The game that it was trained in, with the parameters of its training."""
        self.check_one_world()
        return self.description.worlds[0].params()

    def check_one_world(self) -> None:
        if len(self.description.worlds) > 1:
            raise InputError(
                "this policy comes from a stack of policies from several worlds, "
                "and so has no world of its own: use the one that was stacked"
            )

    def __call__(
        self, key: Array, state: GameState, seat: int, params: Game | None = None
    ) -> Array:
        return unless_omitted(self._act(key, state, seat, params_for((), params)), state, params)

    @usual_promotion()
    def _act(self, key: Array, state: GameState, seat: int, params: Game) -> Array:
        check_plays(self, params, "this policy")
        usual = params.control(self.description.control)
        if not (control := usual.with_choices(self.description.choices)):
            raise InputError(
                f"this policy chooses among {self.description.choices} actions, "
                f"and {params.name} now has {usual.choices}"
            )
        fields = params.read(state, seat, self.description.fields)
        logits, _ = evaluate(self.description.network, self.weights, as_rows(fields))
        if self.description.samples:
            choice = Categorical.of(logits).sample(jax.random.uniform(key, dtype=jnp.float32))
        else:
            choice = jnp.argmax(logits)
        action = control.action(choice.astype(jnp.int32), state, seat)
        return when_due(action, self.period, state, seat)
