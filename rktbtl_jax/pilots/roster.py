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
from rktbtl_jax.errors import InputError
from rktbtl_jax.pilots.home_world import with_the_worlds_of, without_worlds
from rktbtl_jax.pilots.loading import PilotSource, load_pilot
from rktbtl_jax.pilots.memory import first_memory
from rktbtl_jax.pilots.pilot import Decision, Pilot, ask, ask_one
from rktbtl_jax.trees import stacked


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

    def __call__(self, key: Array, state: Any, seat: int, params: Game, memory: Any) -> Any:
        return self._chosen(ask_one, (key, state, seat, params), memory)[:2]

    def ask_batch(self, keys: Array, states: Any, seat: int, params: Game, memory: Any) -> Decision:
        """Chosen for the whole batch, so that each pilot is still asked only when it is due."""
        return self._chosen(ask, (keys, states, seat, params), memory)

    def _chosen(self, asking: Any, arguments: Any, memory: list[Any]) -> Decision:
        def branch(kind: int) -> Decision:
            own = asking(member(self.stacks[kind], self.place), *arguments, memory[kind])
            # The kinds' choices differ in shape, so they are left out.
            return own._replace(memory=[*memory[:kind], own.memory, *memory[kind + 1 :]], choice=())

        return lax.switch(self.kind, [functools.partial(branch, k) for k in range(len(memory))])


_stack = jax.jit(stacked)  # one small program, and not one for each shape


def _kind(pilot: Pilot) -> Any:
    leaves, structure = jax.tree.flatten(pilot)
    return structure, tuple((jnp.shape(leaf), jnp.result_type(leaf)) for leaf in leaves)
