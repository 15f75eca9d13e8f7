"""MAPPO's central critic. Its weights learn beside the policy's, and are no part of a pilot."""

from collections.abc import Collection
from typing import Any, Self

import flax.linen as nn
import jax.numpy as jnp
from jax import Array, ShapeDtypeStruct

import rktbtl_jax as rk
from rktbtl_jax.pilots.network import (
    HEAD_KERNEL,
    ActorCritic,
    Output,
    Weights,
    evaluate,
    initial_weights,
)
from rktbtl_jax.util.settings import setting
from training.algorithm import Metrics
from training.variants.variant import VARIANTS, Variant, with_extra

CRITIC = "central_critic"  # the name of its weights, among the policy's layers


class CentralCritic(Variant, title=VARIANTS):
    """Takes the advantages from a second network, which reads the whole team's observations."""

    central_critic: bool = setting(False, "MAPPO: the critic sees the whole team's observations.")

    critic: nn.Module
    critic_inputs: int

    @classmethod
    def completed(cls, settings: Any, asked: Collection[str], network: nn.Module | None) -> Any:
        if settings.central_critic and (fault := _fault(settings)):
            raise rk.InputError(f"central_critic {fault}")
        return super().completed(settings, asked, network)

    def prepared(self, settings: Any, league: rk.League, network: nn.Module) -> Self:
        own = super().prepared(settings, league, network)
        return own.replace(
            critic=ActorCritic(settings.hidden, 0),
            critic_inputs=_largest_team(settings.params) * len(settings.fields),
            output_layers=own.output_layers | {f"{CRITIC}.{HEAD_KERNEL}"},
        )

    def init(self, key: Array, weights: Weights) -> Any:
        if self.central_critic:
            inputs = ShapeDtypeStruct((self.critic_inputs,), jnp.float32)
            weights = {**weights, CRITIC: initial_weights(key, self.critic, inputs)}
        return super().init(key, weights)

    def policy_weights(self, model: Any) -> Weights:
        weights = super().policy_weights(model)
        return {name: layer for name, layer in weights.items() if name != CRITIC}

    def values(
        self, model: Any, league: rk.League, trajectory: Any, after: rk.LeagueState
    ) -> tuple[Array, Array]:
        if not self.central_critic:
            return super().values(model, league, trajectory, after)
        during, last = map(league.with_mates, (trajectory.observation, after.observation))
        return self._value(model.weights, during), self._value(model.weights, last)

    def batch(self, model: Any, league: rk.League, *others: Any) -> Any:
        batch = super().batch(model, league, *others)
        if not self.central_critic:
            return batch
        return with_extra(batch, team_observation=league.with_mates(batch.observation))

    def loss(
        self, weights: Weights, output: Output, batch: Any, progress: Array
    ) -> tuple[Array, Metrics]:
        # The policy's own value still learns too, so that a pilot can tell it.
        total, sums = super().loss(weights, output, batch, progress)
        if not self.central_critic:
            return total, sums
        value = self._value(weights, batch.extras["team_observation"])
        error = batch.total((value - batch.target) ** 2, batch.active)
        return total + self.value_weight * error, sums | {"value_loss": sums["value_loss"] + error}

    def _value(self, weights: Weights, team_observation: Array) -> Array:
        return evaluate(self.critic, weights[CRITIC], team_observation).value


def _largest_team(params: rk.Game) -> int:
    return max(map(params.teams.count, params.teams))


def _fault(settings: Any) -> str:
    params = settings.params
    if _largest_team(params) == 1:
        teams = (
            "team_size is 1" if "team_size" in params.specs else f"the game {params.name} has none"
        )
        return f"needs a team of several seats, and {teams}"
    if settings.pixels:
        return "and pixels cannot go together: the critic reads fields"
    if settings.worlds:
        return "and worlds cannot go together: its inputs are one team's"
    return ""
