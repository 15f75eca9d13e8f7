"""The fixed pilots of a batch: which matches and seats each one flies, tick by tick."""

import dataclasses
import functools
import itertools
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.core.batch import check_index, sliced
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import State
from rktbtl_jax.pilots.memory import first_memory
from rktbtl_jax.pilots.pilot import Pilot, ask, can_fly
from rktbtl_jax.sim.stepping import play_tick
from rktbtl_jax.speed.fusion import joined_up
from rktbtl_jax.speed.kernel_choice import in_a_kernel
from rktbtl_jax.speed.tiles import in_tiles
from rktbtl_jax.util.trees import STATIC


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Opponents:
    """Pilots that share out the last matches of a batch, in blocks.

    Their memory is a tuple by block of lists by seat. Block 0 holds the matches without a pilot.
    A `frozen` pilot flies its seats in every match, and its memory follows those of the blocks.
    """

    pilots: tuple[Pilot, ...]
    matches: int = dataclasses.field(metadata=STATIC)
    own_matches: int = dataclasses.field(metadata=STATIC)  # the first ones, which have no pilot
    seats: tuple[int, ...] | None = dataclasses.field(metadata=STATIC)  # the caller's, elsewhere
    frozen: Pilot | None = None

    @property
    def blocks(self) -> list[slice]:
        """The matches without a pilot, and then those of each pilot."""
        count, shared = len(self.pilots), self.matches - self.own_matches
        edges = [self.own_matches + shared * index // max(count, 1) for index in range(count + 1)]
        return [slice(*pair) for pair in itertools.pairwise([0, *edges])]

    @property
    def rows(self) -> list[slice]:
        """Where each block lies in the arrays. A kernel's one match may be of any block."""
        return [slice(0, 1) if in_a_kernel() else block for block in self.blocks]

    @property
    def memory_rows(self) -> list[slice]:
        """The rows of the matches that each entry of the memory is for."""
        return self.rows + [slice(0, self.rows[-1].stop)] * (self.frozen is not None)

    def part(self, parts: int) -> Self:
        """Return one of `parts` equal shares of every block."""
        matches, own = self.matches // parts, self.own_matches // parts
        return dataclasses.replace(self, matches=matches, own_matches=own)

    def flown_seats(self, params: Game) -> list[int]:
        """Return the seats that a pilot flies in its matches."""
        own = [check_index("seat", s, len(params.teams)) for s in self.seats or params.seats_of(0)]
        return [seat for seat in params.seats if seat not in {*own, *self.frozen_seats(params)}]

    def frozen_seats(self, params: Game) -> list[int]:
        frozen = self.frozen
        return [] if frozen is None else [s for s in params.seats if can_fly(frozen, s, params)]

    def callers_seats(self, params: Game, places: Array) -> Array:
        """Return bool[n, seats]: the seats that no pilot flies, in the matches at these places."""
        flown = self.flown_seats(params)
        return jnp.stack([(places < self.own_matches) | (s not in flown) for s in params.seats], -1)

    def first_memory(self, params: Game) -> tuple[Any, ...]:
        def of_a_block(pilot: Pilot | None, flown: list[int], rows: slice) -> list[Any]:
            own, count = sliced(params, rows), rows.stop - rows.start
            return [first_memory(pilot if s in flown else None, own, count) for s in params.seats]

        seats = [self.flown_seats(params)] * len(self.rows) + [self.frozen_seats(params)]
        return tuple(map(of_a_block, (None, *self.pilots, self.frozen), seats, self.memory_rows))

    def play(
        self,
        ticks: int,
        params: Game,
        matches: State,
        memory: Any,
        held: list[Array],
        keys: Array,
        places: Any,
    ) -> tuple[State, Any]:
        """Play some ticks, in which the caller's seats hold their actions and the pilots decide."""
        if not self.pilots and self.frozen is None:
            return in_tiles(functools.partial(_held_for, ticks), matches, (held, params)), memory
        flown, blocks = self.flown_seats(params), len(self.blocks)

        def tick(carry: tuple[State, Any], _: Any) -> tuple[Any, None]:
            matches, memory, of_frozen = carry[0], carry[1][:blocks], carry[1][blocks:]

            def answer(index: int) -> tuple[list[Array], list[Any]]:
                rows, kept = self.rows[index], [list(each) for each in memory]
                if not index:
                    return [held[seat][rows] for seat in flown], kept
                own_keys, states, own_params = sliced((keys, matches, params), rows)
                pilot, own = self.pilots[index - 1], [kept[index][seat] for seat in flown]
                decisions = ask(pilot, own_keys, states, flown, own_params, own)
                for seat, decision in zip(flown, decisions, strict=True):
                    kept[index][seat] = decision.memory
                return [decision.action for decision in decisions], kept

            answers, memory = self._by_block(answer, places)
            actions = dict(enumerate(held)) | dict(zip(flown, answers, strict=True))
            for kept in of_frozen:
                own, kept = self._ask_frozen(keys, matches, params, kept)
                actions, memory = actions | own, [*memory, kept]
            return (play_tick(matches, list(actions.values()), params), tuple(memory)), None

        return lax.scan(tick, (matches, memory), length=ticks)[0]

    def _ask_frozen(
        self, keys: Array, matches: State, params: Game, memory: list[Any]
    ) -> tuple[dict[int, Array], list[Any]]:
        """Return the frozen pilot's actions by seat, and every seat's memory."""
        assert self.frozen is not None
        seats = self.frozen_seats(params)
        decisions = ask(self.frozen, keys, matches, seats, params, [memory[s] for s in seats])
        asked = dict(zip(seats, decisions, strict=True))
        kept = [asked[seat].memory if seat in asked else own for seat, own in enumerate(memory)]
        return {seat: decision.action for seat, decision in asked.items()}, kept

    def _by_block(self, answer: Any, places: Any) -> tuple[list[Array], list[Any]]:
        """Return each seat's actions in all blocks, and the blocks' memories.

        `answer(block)` gives that block's actions by seat, and all memories with its own updated.
        """
        answers = [functools.partial(answer, index) for index in range(len(self.blocks))]
        if in_a_kernel():
            block = sum((places[0] >= each.start).astype(jnp.int32) for each in self.blocks[1:])
            return lax.switch(block, answers)
        actions, memories = zip(*(each() for each in answers), strict=True)
        by_seat = list(map(joined_up, zip(*actions, strict=True)))
        return by_seat, [kept[index] for index, kept in enumerate(memories)]


def _held_for(ticks: int, matches: State, inputs: tuple[list[Array], Game]) -> State:
    return lax.scan(lambda m, _: (play_tick(m, *inputs), None), matches, length=ticks)[0]
