"""One match, played a tick at a time and recorded as it goes."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.core.engine import started
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState
from rktbtl_jax.pilots.memory import first_memory
from rktbtl_jax.pilots.pilot import Pilot, ask_one
from rktbtl_jax.replays.recording import MAX_TICKS, Numbers, Recording, checked_names
from rktbtl_jax.sim.stepping import play_tick
from rktbtl_jax.speed.packing import packed
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.watching.animation import Animator


class Opponent(NamedTuple):
    """A choice of who plays the seats after the first."""

    label: str
    names: tuple[str, str]
    pilot: Pilot | None = None
    is_solo: bool = False
    group: str = ""
    note: str = ""  # on how it plays

    @property
    def people(self) -> int:
        return 1 if self.pilot or self.is_solo else 2

    def goal_in(self, params: Game, seat: int = 0) -> str:
        return params.look.solo_goal if self.is_solo else params.look.for_seat(seat).goal


class LiveMatch:
    now: Any  # the present state, in NumPy

    def __init__(
        self, opponent: Opponent, seed: int, map_seed: int, params: Game, physics: Numbers
    ) -> None:
        self.opponent, self.names = opponent, checked_names(opponent.names, params)
        self._seed = seed
        self._rows: list[np.ndarray] = []
        self._physics: list[Numbers] = []
        self._first_params, self.seconds = params, 0.0
        self._memory = [first_memory(opponent.pilot, params)] * len(params.teams)
        self._arrive(first_state(seed, map_seed, params, opponent.is_solo), physics)

    def tick(self, keys: Sequence[int], params: Game, physics: Numbers) -> None:
        """Play one tick. `physics` is `params` as plain numbers, which the caller has at hand."""
        actions = _pressed(np.array(keys, np.int32), self.state, params)
        if pilot := self.opponent.pilot:
            actions[1:], self._memory[1:] = _ask(
                pilot, self._seed, self.state, params, self._memory
            )
        self._arrive(play_tick(self.state, actions, params), physics)
        self.seconds += float(params.dt)

    def working_keys(self, params: Game) -> list[int]:
        """Return, for each person, a mask of the keys that still do something."""
        return [int(working_keys(self.state, params, seat)) for seat in range(self.opponent.people)]

    def recording(self) -> Recording:
        physics, params = self._physics.copy(), self._first_params  # the match may go on meanwhile
        states = self._packed.on_the_host(np.stack(self._rows[: len(physics)]))
        pilots = [None, *[self.opponent.pilot] * len(params.teams[1:])]
        return Recording(states, params, physics, self.names, params.rules).flown_by(pilots)

    def _arrive(self, state: GameState, physics: Numbers) -> None:
        self.state, self._packed = state, packed(state)
        row = np.asarray(self._packed.words)
        self.now = jax.tree.map(lambda leaf: leaf[()], self._packed.on_the_host(row))
        if len(self._rows) <= MAX_TICKS:
            self._rows.append(row)
            self._physics.append(physics)


def compile_for(opponent: Opponent, params: Game) -> None:
    """Compile the tick against this opponent now, rather than as a match begins."""
    match = LiveMatch(opponent, 0, 0, params, physics := params.to_dict())
    match.tick((0, 0), params, physics)
    match.working_keys(params)
    params.look.figures(match.state)
    Animator(match.names).scene(match.now, jax.device_get(params))


@functools.partial(jax.jit, static_argnames="is_solo")
@usual_promotion()
def first_state(seed: Any, map_seed: Any, params: Game, is_solo: bool) -> Any:
    key, _ = jax.random.split(jax.random.key(seed))
    state = started(params, params.reset_solo(key) if is_solo else params.reset(key))
    return params.on_map(state, jax.random.key(map_seed))


def pilots_keys(seed: Any, state: GameState, params: Game) -> Array:
    """Return a random key for each seat's pilot, on this tick."""
    _, key = jax.random.split(jax.random.key(seed))
    return jax.random.split(jax.random.fold_in(key, state.tick), len(params.teams))


@jax.jit
@usual_promotion()
def _pressed(keys: Array, state: GameState, params: Game) -> list[Array]:
    """A person has seat 0, and a friend seat 1."""
    masks = [*keys, *[0 * keys[0]] * len(params.teams)]
    return [params.look.keypad.action(masks[seat], state, seat) for seat in params.seats]


@functools.partial(jax.jit, static_argnames="seat")
@usual_promotion()
def working_keys(state: GameState, params: Game, seat: int) -> Array:
    """Return a mask of the keys that still do something in that seat."""
    keypad = params.look.for_seat(seat).keypad
    bits = jnp.array([key.bit for key in keypad.keys], jnp.int32)
    return jnp.where(
        jax.vmap(lambda bit: keypad.action(bit, state, seat))(bits) != 0, bits, 0
    ).sum()


@jax.jit
@usual_promotion()
def _ask(
    pilot: Pilot, seed: int, state: GameState, params: Game, memory: list[Any]
) -> tuple[list[Array], list[Any]]:
    """Ask the pilot for the action of every seat but the first."""
    keys = pilots_keys(seed, state, params)
    answers = [ask_one(pilot, keys[s], state, s, params, memory[s]) for s in params.seats[1:]]
    return [each.action for each in answers], [each.memory for each in answers]
