"""One match, played a tick at a time and recorded as it goes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.game.airframe import Airframe
from rktbtl_jax.game.control import thrusters_for
from rktbtl_jax.game.craft.structure import weighed
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.start import reset, reset_solo
from rktbtl_jax.game.state import SEATS, State
from rktbtl_jax.game.step import play_tick
from rktbtl_jax.physics.promotion import usual_promotion
from rktbtl_jax.pilots.pilot import Pilot, ask_one
from rktbtl_jax.replays.recording import MAX_TICKS, Physics, Recording, checked_names
from rktbtl_jax.speed.packing import packed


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
        self._game = params.rules, params.arena, params.craft
        start = _reset_solo if opponent.is_solo else _reset
        self._arrive(start(start_key, params, arena_key=jax.random.key(arena_seed)), physics)

    def tick(self, keys: Sequence[int], params: Params, physics: Physics) -> None:
        """`physics` is `params` as plain numbers, which the caller has at hand."""
        actions: list[Any] = [np.int32(mask) for mask in keys]
        if params.craft:
            actions = _intended(actions, self._state, params)
        if self.opponent.pilot:
            actions[1] = _ask(self.opponent.pilot, self._pilot_key, self._state, params)
        self._arrive(play_tick(self._state, actions, params), physics)

    def recording(self) -> Recording:
        physics = self._physics.copy()  # the match may go on meanwhile
        states = self._packed.on_the_host(np.stack(self._rows[: len(physics)]))
        return Recording(states, physics, self.names, *self._game)

    def feel(self, params: Params) -> tuple[float, float]:
        """The acceleration straight ahead, and the lesser angular one, of what seat 0 flies."""
        boost, authority = _feel(self._state, params)
        return float(boost), float(authority)

    def _arrive(self, state: State, physics: Physics) -> None:
        self._state, self._packed = state, packed(state)
        row = np.asarray(self._packed.words)
        self.now = jax.tree.map(np.ndarray.tolist, self._packed.on_the_host(row))
        if len(self._rows) <= MAX_TICKS:
            self._rows.append(row)
            self._physics.append(physics)


def compile_for(opponent: Opponent, params: Params) -> None:
    """Now, rather than in the first tick of a match."""
    match = LiveMatch(opponent, 0, 0, params, {})
    match.tick((0, 0), params, {})
    match.feel(params)


_reset, _reset_solo = jax.jit(reset), jax.jit(reset_solo)


@jax.jit
def _intended(intents: list[Array], state: State, params: Params) -> list[Array]:
    return [thrusters_for(intents[seat], state, seat, params) for seat in SEATS]


@jax.jit
@usual_promotion()
def _feel(state: State, params: Params) -> tuple[Array, Array]:
    frame = Airframe(weighed(state.craft[0], params) if state.craft else None, params)
    return frame.boost, jnp.minimum(*frame.authority)


@jax.jit
def _ask(pilot: Pilot, key: Array, state: State, params: Params) -> Array:
    return ask_one(pilot, jax.random.fold_in(key, state.tick), state, 1, params)
