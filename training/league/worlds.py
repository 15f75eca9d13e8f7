"""The league of each world, all as one environment, so that each minibatch holds some of each."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.batch import joined, sliced
from training.league.environment import League, Step, StepNoise
from training.league.episodes import Episodes

AllEpisodes = list[Episodes]  # by world


class JointNoise(NamedTuple):
    uniform: Array  # [horizon, the agents of all worlds]
    by_world: Sequence[StepNoise]


class Leagues:
    """Its agents are those of each world in turn."""

    def __init__(self, leagues: Sequence[League], agents: Sequence[int]) -> None:
        self._leagues = leagues
        edges = itertools.accumulate(agents, initial=0)
        self.blocks = [slice(*ends) for ends in itertools.pairwise(edges)]  # of the agents

    def noise(self, by_world: Sequence[StepNoise]) -> JointNoise:
        pairs = zip(by_world, self.blocks, strict=True)
        uniforms = [own.uniform[:, : block.stop - block.start] for own, block in pairs]
        return JointNoise(jnp.concatenate(uniforms, 1), by_world)

    def observe(self, episodes: AllEpisodes) -> Array:
        return joined(map(League.observe, self._leagues, episodes))

    def team_observation(self, observation: Array) -> Array:
        (league,) = self._leagues  # a central critic is refused with several worlds
        return league.team_observation(observation)

    def lesson(self, observation: Array) -> Array:
        """From [horizon, agents, fields]."""
        each = zip(self._leagues, self.blocks, strict=True)
        return jnp.concatenate([league.lesson(observation[:, block]) for league, block in each], 1)

    def memory(self, episodes: AllEpisodes) -> Any:
        return joined(map(League.memory, self._leagues, episodes))

    def step(
        self, episodes: AllEpisodes, action: Array, memory: Any, noise: JointNoise
    ) -> tuple[AllEpisodes, Step]:
        each = zip(self._leagues, episodes, self.blocks, noise.by_world, strict=True)
        results = [
            league.step(own, action[block], sliced(memory, block), own_noise)
            for league, own, block, own_noise in each
        ]
        return [after for after, _ in results], joined(step for _, step in results)
