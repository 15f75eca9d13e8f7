"""Many pilots as one pytree, so that all their pairings share one compiled program."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState
from rktbtl_jax.pilots.home_world import with_the_worlds_of, without_worlds
from rktbtl_jax.pilots.loading import PilotSource, load_pilot
from rktbtl_jax.pilots.memory import first_memory
from rktbtl_jax.pilots.pilot import Decision, Pilot, ask, ask_one, can_fly
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.trees import stacked


def stack_pilots(sources: Sequence[PilotSource]) -> Any:
    """Policies of one shape as a single one, whose every leaf has a new first axis."""
    if isinstance(sources, str) or not sources:
        raise InputError(f"stack_pilots takes a list of pilots, not {sources!r}")
    members = [load_pilot(source) for source in sources]
    pilots = without_worlds(members)
    for index, pilot in enumerate(pilots):
        if not jax.tree.leaves(pilot) or _kind(pilot) != _kind(pilots[0]):
            raise InputError(
                f"pilot {index} cannot be stacked: each needs weights, and the first one's layers, "
                "fields, period and sampling. rk.tournament takes any mix"
            )
    return with_the_worlds_of(members, stacked(pilots))


def member(stack: Any, index: Array | int) -> Pilot:
    return jax.tree.map(lambda leaf: leaf[index], stack)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Roster:
    """A pilot that flies as one of several. Which one is traced."""

    stacks: tuple[Any, ...]  # one for each kind of pilot
    kind: Array
    place: Array  # in that kind's stack

    @classmethod
    def for_each(cls, pilots: Sequence[Pilot]) -> list[Self]:
        kinds: dict[Any, list[Pilot]] = {}
        choices = []
        for pilot in pilots:
            alike = kinds.setdefault(_kind(pilot), [])
            choices.append((list(kinds).index(_kind(pilot)), len(alike)))
            alike.append(pilot)
        stacks = tuple(_stack(alike) for alike in kinds.values())
        return [
            cls(stacks, *jax.device_put((np.int32(kind), np.int32(place))))
            for kind, place in choices
        ]

    def init_memory(self, params: Game) -> list[Any]:
        return [first_memory(member(stack, self.place), params) for stack in self.stacks]

    def __call__(self, key: Array, state: GameState, seat: int, params: Game, memory: Any) -> Any:
        def asking(pilot: Pilot, memories: list[Any]) -> list[Decision]:
            return [ask_one(pilot, key, state, seat, params, *memories)]

        return self._chosen(asking, [seat], params, [memory])[0][:2]

    def ask_batch(
        self,
        keys: Array,
        states: GameState,
        seats: Sequence[int],
        params: Game,
        memories: Sequence[Any],
        with_choices: bool,
    ) -> list[Decision]:
        """Ask the chosen pilot for a whole batch, so that it is still asked only when it is due."""
        return self._chosen(
            lambda pilot, own: ask(pilot, keys, states, seats, params, own), seats, params, memories
        )

    def _chosen(
        self, asking: Any, seats: Sequence[int], params: Game, memories: Sequence[list[Any]]
    ) -> list[Decision]:
        """Return the decisions of the chosen pilot. `memories` are by seat, and then by kind.

        The caller sees to it that the chosen one can fly these seats. Other kinds need not.
        """

        def branch(kind: int) -> list[Decision]:
            pilot = member(self.stacks[kind], self.place)
            decisions = asking(pilot, [memory[kind] for memory in memories])
            # The kinds' choices differ in shape, so they are left out.
            return [
                own._replace(memory=[*memory[:kind], own.memory, *memory[kind + 1 :]], choice=())
                for own, memory in zip(decisions, memories, strict=True)
            ]

        kinds = range(len(self.stacks))
        able = [k for k in kinds if all(can_fly(self.stacks[k], seat, params) for seat in seats)]
        branches = {kind: functools.partial(branch, kind) for kind in able}
        return lax.switch(self.kind, [branches.get(kind, branches[able[0]]) for kind in kinds])


_stack = jax.jit(stacked)  # one small program, and not one for each shape


def _kind(pilot: Pilot) -> Any:
    leaves, structure = jax.tree.flatten(pilot)
    return structure, tuple((jnp.shape(leaf), jnp.result_type(leaf)) for leaf in leaves)
