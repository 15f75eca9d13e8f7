"""What a league carries from one decision to the next, and what it gives back for each."""

from typing import Any, NamedTuple

from jax import Array

from rktbtl_jax.core.batch import joined
from rktbtl_jax.league.chance import Seeds
from rktbtl_jax.league.episodes import Episodes
from rktbtl_jax.league.pool import Pool


class Step(NamedTuple):
    """What one decision led to. Every array has a row for each agent."""

    observation: Array  # to decide on next, and so of the new match wherever one has ended
    reward: Array  # float32, with the shaping that has not yet faded
    done: Array  # bool: its episode has ended, so no value carries over
    active: Array  # bool: this decision was part of an episode; learn from no other
    alive: Array  # bool: its action had an effect. A seat that is out is active while a mate lives.
    won: Array  # bool: its team has won
    restarted: Array  # bool: its match has given way to a new one, and its memory is blank


class Results(NamedTuple):
    """How the learner has fared since the last update, counted for each match against a rival."""

    played: Array
    outlived: Array  # its team was out while another was not, or another won
    not_won: Array


class WorldState(NamedTuple):
    """The matches of one world. Every array has a row for each match, agent or rival's seat."""

    episodes: Episodes
    seeds: Seeds
    pilot_memory: Any  # that of the fixed pilots, and any delayed actions
    is_skipped: Array  # bool: the match is to be cut short by the next decision
    results: Results
    observation: Any
    memory: Any
    has_invalid_reward: Array  # bool: the agent has been paid NaN or infinity
    rival_observation: Any
    rival_memory: Any


class Clock(NamedTuple):
    """How far a run has come."""

    decisions: Array  # uint32
    rounds: Array  # uint32
    progress: Array  # float32, from 0 to 1


class LeagueState(NamedTuple):
    """All that changes in a league. Its leaves are plain arrays, which any file can hold."""

    worlds: tuple[WorldState, ...]
    pools: tuple[Pool, ...]  # by world
    clock: Clock
    key: Array  # as uint32; it draws the rivals

    @property
    def observation(self) -> Array:
        """The observation that each agent is to decide on next."""
        return joined(world.observation for world in self.worlds)

    @property
    def memory(self) -> Any:
        """Each agent's memory for its next decision, or () in a league without any."""
        return joined(world.memory for world in self.worlds)
