"""The one definition of an episode: how a decision is played, what it pays, and when it ends."""

import dataclasses
import functools
import operator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.batch import chosen
from rktbtl_jax.core.engine import as_actions, each_match
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState, State
from rktbtl_jax.pilots.observation_spec import ObservationSpec
from rktbtl_jax.sim.opponents import Opponents
from rktbtl_jax.sim.paying import Reward
from rktbtl_jax.sim.stepping import observation_fields
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.util.trees import STATIC


class Decided(NamedTuple):
    """What one decision meant for the episodes of n matches."""

    active: Array  # bool[n, seats]: the decision was part of an episode
    done: Array  # bool[n, seats]: that episode has ended
    goes_on: Array  # bool[n]: the match is not yet to be replaced


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Stepper:
    """Plays decisions in a batch, for `Env`, `League` and the adapters. It restarts no match.

    A `memory` here holds the opponents' memory and, after that, any delayed actions. `keys` has a
    key for each match, and `places` each match's index, which a kernel cannot otherwise tell.
    """

    opponents: Opponents
    period: int = dataclasses.field(metadata=STATIC)
    fields: tuple[str, ...] | None = dataclasses.field(metadata=STATIC)
    reward: Reward = dataclasses.field(metadata=STATIC)
    control: str | None = dataclasses.field(metadata=STATIC)
    spec: ObservationSpec = dataclasses.field(metadata=STATIC)

    def fields_for(self, params: Game | None) -> tuple[str, ...]:
        """Return the fields that were asked for, or else the game's. A picture has none."""
        return () if self.spec.pixels else self.fields or observation_fields(params)

    def observe(self, params: Game, matches: GameState, keys: Any = None) -> Array:
        """Return every seat's observation, as [n, seats, fields]. Only noise needs the keys."""
        return self.spec.observe(params, matches, params.seats, self.fields_for(params), keys)

    @usual_promotion()
    def in_episode(self, params: Game, matches: GameState) -> Array:
        """Return bool[n, seats]: whether each seat's episode goes on."""
        return jnp.stack([self.reward.lasts(matches, seat, params) for seat in params.seats], -1)

    @usual_promotion()
    def first_memory(self, params: Game) -> tuple[Any, ...]:
        """Return the memory of new matches."""
        of_pilots, count = self.opponents.first_memory(params), self.opponents.rows[-1].stop
        queues = [self.spec.first_queue(params, (count,)) for _ in params.seats]
        return (*of_pilots, queues) if self.spec.delay else of_pilots

    def memory_or_first(self, params: Game, memory: Any) -> Any:
        """A state without memory may have been built by hand, or for other opponents."""
        return memory if jax.tree.leaves(memory) else self.first_memory(params)

    def forgetting(self, params: Game, memory: Any, goes_on: Array) -> Any:
        """Return the memory, made new for each match that does not go on."""
        rows = self.opponents.memory_rows + [slice(None)] * bool(self.spec.delay)
        blocks = zip(rows, memory, self.first_memory(params), strict=True)
        return tuple(chosen(goes_on[own], old, new) for own, old, new in blocks)

    @usual_promotion()
    def advance(
        self,
        params: Game,
        before: State,
        memory: Any,
        actions: Array,
        keys: Array,
        places: Array | None = None,
    ) -> tuple[State, Any, Array]:
        """Hold the [n, seats] actions for one period. Return the matches, memory and rewards."""

        def real(params: Game, match: State, choices: list[Array]) -> list[Array]:
            actions = [params.control(self.control).action(choices[s], match, s) for s in seats]
            return [as_actions(params, action, match.tick.shape) for action in actions]

        seats, memory = params.seats, self.memory_or_first(params, memory)
        held = each_match(params, real, before, [actions[:, seat] for seat in seats])
        held, waiting = self._delayed(held, memory)
        of_pilots = memory[: len(self.opponents.memory_rows)]
        after, memory = self.opponents.play(
            self.period, params, before, of_pilots, held, keys, places
        )
        reward = jnp.stack([self.reward.paid(before, after, seat, params) for seat in seats], -1)
        reward = params.control(self.control).nan_if_invalid(actions, reward)
        return after, (*memory, *waiting), reward

    def judge(
        self, params: Game, before: State, after: State, learners: Any, places: Array
    ) -> Decided:
        """Return which episodes and matches ended between two states.

        With `learners`, bool[n, seats], a match ends as soon as the episodes of those seats have.
        """
        lasts = self.in_episode(params, after)
        if learners is None:
            learners, goes_on = self.opponents.callers_seats(params, places), after.playing
        else:
            by_seat = (lasts[:, seat] & learners[:, seat] for seat in params.seats)
            goes_on = functools.reduce(operator.or_, by_seat)
        active = self.in_episode(params, before) & learners
        return Decided(active, active & ~lasts, goes_on)

    def _delayed(self, held: list[Array], memory: Any) -> tuple[list[Array], list[Any]]:
        """Return the actions that are due, and the entry of the memory that holds the others."""
        if not self.spec.delay:
            return held, []
        each = list(map(jax.vmap(self.spec.delayed), memory[-1], held))
        return [action for action, _ in each], [[queue for _, queue in each]]
