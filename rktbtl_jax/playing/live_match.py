"""One match, played a tick at a time and recorded as it goes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from rktbtl_jax.game.params import Params
from rktbtl_jax.game.start import reset, reset_solo
from rktbtl_jax.game.state import State
from rktbtl_jax.game.step import play_tick
from rktbtl_jax.pilots.pilot import Pilot, ask_one
from rktbtl_jax.replays.recording import MAX_TICKS, Physics, Recording, checked_names


class Opponent(NamedTuple):
    """A choice of who is in seat 1."""

    label: str
    names: tuple[str, str]
    pilot: Pilot | None = None
    is_solo: bool = False

    @property
    def people(self) -> int:
        return 1 if self.pilot or self.is_solo else 2


class LiveMatch:
    now: Any  # the present State, with plain Python numbers

    def __init__(
        self, opponent: Opponent, seed: int, arena_seed: int, params: Params, physics: Physics
    ) -> None:
        self.opponent, self.names = opponent, checked_names(opponent.names)
        start_key, self._pilot_key = jax.random.split(jax.random.key(seed))
        self._rows: list[np.ndarray] = []
        self._physics: list[Physics] = []
        self._rules, self._arena = params.rules, params.arena
        start = _reset_solo if opponent.is_solo else _reset
        self._arrive(start(start_key, params, arena_key=jax.random.key(arena_seed)), physics)

    def tick(self, keys: Sequence[int], params: Params, physics: Physics) -> None:
        """`physics` is `params` as plain numbers, which the caller has at hand."""
        actions: list[Any] = [np.int32(mask) for mask in keys]
        if self.opponent.pilot:
            actions[1] = _ask(self.opponent.pilot, self._pilot_key, self._state, params)
        self._arrive(play_tick(self._state, actions, params), physics)

    def recording(self) -> Recording:
        leaves, structure = jax.tree.flatten(self._state)
        columns = zip(np.transpose(self._rows), leaves, strict=True)
        states = jax.tree.unflatten(structure, [c.astype(like.dtype) for c, like in columns])
        return Recording(states, self._physics.copy(), self.names, self._rules, self._arena)

    def _arrive(self, state: State, physics: Physics) -> None:
        self._state, self.now = state, jax.tree.map(lambda leaf: np.asarray(leaf).item(), state)
        if len(self._rows) <= MAX_TICKS:
            self._rows.append(np.array(jax.tree.leaves(self.now), float))
            self._physics.append(physics)


def compile_for(opponent: Opponent, params: Params) -> None:
    """Now, rather than in the first tick of a match."""
    LiveMatch(opponent, 0, 0, params, {}).tick((0, 0), params, {})


_reset, _reset_solo = jax.jit(reset), jax.jit(reset_solo)


@jax.jit
def _ask(pilot: Pilot, key: Array, state: State, params: Params) -> Array:
    return ask_one(pilot, jax.random.fold_in(key, state.tick), state, 1, params)
