"""One world of a league: its matches' first state, their decisions, and the end of a round."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.batch import chosen, repeated, sliced
from rktbtl_jax.league.chance import Seeds, Stream, keys_for, uniforms_for
from rktbtl_jax.league.conditions import Conditions
from rktbtl_jax.league.decision import Report, decide
from rktbtl_jax.league.episodes import start_episodes
from rktbtl_jax.league.lineup import Lineup
from rktbtl_jax.league.observing import with_observations
from rktbtl_jax.league.rewards import teams_alive
from rktbtl_jax.league.state import Clock, Results, Step, WorldState
from rktbtl_jax.pilots.memory import split_memory
from rktbtl_jax.util.trees import STATIC

Act = Callable[..., Any]  # see `League`


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class LeagueWorld:
    """All that stays the same in one world, played from one side, over a run."""

    lineup: Lineup
    conditions: Conditions
    blank_memory: Any  # of one seat that `act` flies
    act: Act = dataclasses.field(metadata=STATIC)

    def at(self, clock: Clock) -> "LeagueWorld":
        """Return the world at that point of its schedule."""
        return dataclasses.replace(self, conditions=self.conditions.at(clock.progress))

    def reset(self, seeds: Seeds, clock: Clock) -> WorldState:
        lineup, conditions = self.lineup, self.conditions
        episodes = start_episodes(seeds, clock.decisions, conditions, clock.progress)
        nothing = jnp.zeros(lineup.rivals * lineup.matches_per_rival, jnp.int32)
        state = WorldState(
            episodes=episodes,
            seeds=seeds,
            pilot_memory=lineup.stepper.first_memory(episodes.params(conditions.params)),
            is_skipped=jnp.zeros(lineup.matches, bool),
            results=Results(nothing, nothing, nothing),
            observation=(),
            memory=repeated(self.blank_memory, (lineup.agents,)),
            has_invalid_reward=jnp.zeros(lineup.agents, bool),
            rival_observation=(),
            rival_memory=repeated(self.blank_memory, (lineup.rival_seats,)),
        )
        return self.observed(state, clock)

    def observed(self, state: WorldState, clock: Clock) -> WorldState:
        return with_observations(state, self.lineup, self.conditions, clock)

    def agent_keys(self, state: WorldState, clock: Clock) -> Array:
        return self.lineup.for_agents(functools.partial(_keys_of_a_seat, state, clock))

    def step(
        self, state: WorldState, rival_weights: Any, clock: Clock, actions: Array, memory: Any
    ) -> tuple[WorldState, Step]:
        """`clock` already counts this decision."""
        lineup = self.lineup
        of_rivals, rival_memory = self._ask_rivals(state, rival_weights, clock, actions)
        state, report = decide(
            state, lineup, self.conditions, clock, lineup.by_seat(actions, of_rivals)
        )
        reward, done, active, alive, won = lineup.for_agents(
            lambda seat: [each[seat] for each in report[:5]]
        )
        restarted = lineup.for_agents(lambda _: report.restarted)
        state = state._replace(
            results=self._counted(state.results, report),
            memory=self._forgetting(memory, restarted),
            has_invalid_reward=state.has_invalid_reward | ~jnp.isfinite(reward),
            rival_memory=rival_memory,
        )
        state = self.observed(self._with_rivals_forgetting(state, report.restarted), clock)
        return state, Step(state.observation, reward, done, active, alive, won, restarted)

    def skipping_landings(self, state: WorldState, clock: Clock) -> WorldState:
        """Mark some of the matches in which only one team is left, for the next decision to end.

        That decision is not active, so the one before is bootstrapped, and this adds no bias.
        """
        params = state.episodes.params(self.conditions.params)
        is_decided = sum(teams_alive(params, state.episodes.state)) < 2
        uniform = next(uniforms_for(state.seeds, clock.rounds, Stream.SKIP))
        chance = self.conditions.skip_chance_at(clock.progress)
        return state._replace(is_skipped=is_decided & (uniform < chance))

    def results_by_rival(self, state: WorldState, is_exploiter: Array) -> Array:
        """Return float32[2, rivals]: the matches played, and those that the learner lost.

        A skipped landing counts as played. Left out, it would make every rival look strong.
        """
        skipped = state.is_skipped[self.lineup.rival_matches]
        counts = jnp.stack(state.results._replace(played=state.results.played + skipped))
        played, outlived, not_won = counts.reshape(3, self.lineup.rivals, -1).sum(-1, jnp.float32)
        # An exploiter has found a flaw even if both die of it.
        return jnp.stack([played, jnp.where(is_exploiter, not_won, outlived)])

    def with_new_rivals(self, state: WorldState, is_new: Array) -> WorldState:
        """Begin a round. A rival that takes over a match cannot read the memory of the last."""
        forgets = jnp.tile(
            is_new.repeat(self.lineup.matches_per_rival), len(self.lineup.other_seats)
        )
        return state._replace(
            results=jax.tree.map(jnp.zeros_like, state.results),
            rival_memory=self._forgetting(state.rival_memory, forgets),
        )

    def _ask_rivals(
        self, state: WorldState, weights: Any, clock: Clock, like: Array
    ) -> tuple[Any, Any]:
        """Return the rivals' actions for each of the other seats, and their next memory."""
        lineup, seats = self.lineup, len(self.lineup.other_seats)
        if not lineup.rivals:
            return [like[:0]] * seats, state.rival_memory
        keys = lineup.for_rivals(functools.partial(_keys_of_a_seat, state, clock))
        rows = keys, state.rival_observation, state.rival_memory
        shape = seats, lineup.rivals, lineup.matches_per_rival

        def by_rival(rows: Array) -> Array:
            rows = rows.reshape(*shape, *rows.shape[1:]).swapaxes(0, 1)
            return rows.reshape(lineup.rivals, -1, *rows.shape[3:])

        def by_seat(rows: Array) -> Array:
            rows = rows.reshape(lineup.rivals, seats, -1, *rows.shape[2:]).swapaxes(0, 1)
            return rows.reshape(-1, *rows.shape[3:])

        # Each seat has its own key, so that its draw is the same on any number of devices.
        act = jax.vmap(jax.vmap(self._act_alone, (None, 0, 0, 0)))
        actions, memory = jax.tree.map(by_seat, act(weights, *jax.tree.map(by_rival, rows)))
        return jnp.split(actions, seats), memory

    def _act_alone(self, weights: Any, key: Array, observation: Array, memory: Any) -> Any:
        """Call `act` for a batch of one seat, and check what it gives."""
        observation, memory = jax.tree.map(lambda leaf: leaf[None], (observation, memory))
        if jax.tree.leaves(memory):
            result = self.act(weights, key, observation, memory)
            actions, memory = split_memory(result, memory, "an act with a memory")
        else:
            actions = self.act(weights, key, observation)
        control = self.conditions.params.control(self.lineup.stepper.control)
        actions = control.as_choices(actions, (1,), "the actions that act gives for one row")
        return jax.tree.map(lambda leaf: leaf[0], (actions, memory))

    def _counted(self, results: Results, report: Report) -> Results:
        seat = self.lineup.own_seats[0]
        done, won, outlived = sliced(
            (report.done[seat], report.won[seat], report.outlived), self.lineup.rival_matches
        )
        return Results(*map(jnp.add, results, (done, done & outlived, done & ~won)))

    def _with_rivals_forgetting(self, state: WorldState, restarted: Array) -> WorldState:
        if not self.lineup.rivals:
            return state
        forgets = self.lineup.for_rivals(lambda _: restarted)
        return state._replace(rival_memory=self._forgetting(state.rival_memory, forgets))

    def _forgetting(self, memory: Any, forgets: Array) -> Any:
        return chosen(forgets, repeated(self.blank_memory, forgets.shape), memory)


def _keys_of_a_seat(state: WorldState, clock: Clock, seat: int) -> Array:
    return keys_for(state.seeds, clock.decisions, Stream.SEAT_0 + seat)
