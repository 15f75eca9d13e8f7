"""A `Task` that keeps its own matches and speaks NumPy, as Gymnasium and PettingZoo expect."""

import functools
from typing import Any, NamedTuple, cast

import jax
import numpy as np
from jax import Array

from rktbtl_jax.adapters.task import Agent, Observation, Task, TaskState
from rktbtl_jax.core.batch import broadcast, chosen, key_from
from rktbtl_jax.core.buttons import Control
from rktbtl_jax.core.engine import each_match, started
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState
from rktbtl_jax.sim.env import Env
from rktbtl_jax.speed.packing import Packed, packed, unpacked
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.watching.replay import render


class _Episodes(NamedTuple):
    matches: TaskState
    keys: Array  # uint32[n, 2]: each gives its episode's start and its opponent's chance


class Restart(NamedTuple):
    mask: np.ndarray  # bool[n]
    keys: np.ndarray  # uint32[n, 2]: for the next episode of each match


class Stepped(NamedTuple):
    reward: np.ndarray  # [n, seats]
    seen: Any  # an `Observation` of NumPy arrays, after any restart
    final: Any  # the same before it, if episodes restart as they end


class About(NamedTuple):
    observation: np.ndarray  # a blank one
    control: Control  # without its functions, so that it can be pickled
    decisions_a_second: int
    agents: tuple[Agent, ...]
    title: str


class LiveTask:
    """A `Task` that holds its own matches, and takes and gives NumPy arrays.

    Each episode has its own key, so a match plays alike in a batch of any size.
    """

    def __init__(self, task: Task, episodes: _Episodes | None = None) -> None:
        self._task, self._parts = task, (task.seats, task.env, packed(task.params))
        self._is_continuous = task.control.is_continuous
        self._episodes = None if episodes is None else packed(episodes)

    def about(self) -> About:
        task, dt = self._task, np.mean(self._task.params.dt).item()
        control = task.control._replace(action=cast(Any, None), other_forms=())
        rate = max(round(1 / (dt * task.env.period)), 1)
        blank = np.zeros(task.observation.shape, task.observation.dtype)
        return About(blank, control, rate, task.agents, task.title)

    def episodes(self) -> _Episodes | None:
        """Return all that changes from step to step, in NumPy."""
        kept = self._episodes
        return None if kept is None else kept.on_the_host(np.array(kept.words))

    def matches(self) -> GameState:
        return unpacked(self._begun()).matches.state

    def match(self, index: int) -> GameState:
        return _one_of(self.matches(), index)

    def look(self) -> Any:
        """Return an `Observation` of NumPy arrays."""
        return _on_host(_look(self._task, unpacked(self._begun()).matches))

    def reset(self, keys: np.ndarray, staged: Any = None, mask: np.ndarray | None = None) -> Any:
        """Restart all matches, or those of `mask`, from uint32[n, 2] keys or a `staged` state."""
        fresh = _begin(self._task, keys)
        if staged is not None:
            fresh = fresh._replace(matches=fresh.matches._replace(state=self._as_batch(staged)))
        if mask is not None:
            fresh = _replaced(unpacked(self._begun()), fresh, mask)
        self._episodes = packed(fresh)
        return self.look()

    def step(self, actions: Any, restart: Restart | None = None, at_end: bool = False) -> Stepped:
        """Play one decision in one compiled call.

        Then the matches of `restart` begin anew and, with `at_end`, so do those that have ended.
        """
        levels = (-1,) * self._is_continuous
        actions = np.reshape(actions, (self._task.env.matches, len(self._task.seats), *levels))
        self._episodes, *results = _step(*self._parts, self._begun(), actions, restart, at_end)
        return Stepped(*_on_host(results))

    def render(self, index: int) -> np.ndarray:
        return render(*_one_of((self.matches(), self._task.params), index))

    def close(self) -> None:
        """Do nothing. Only this object's stand-in in a forked process holds anything open."""

    def _begun(self) -> Packed[_Episodes]:
        if self._episodes is None:
            raise InputError("there is no match yet: call reset first")
        return self._episodes

    def _as_batch(self, state: GameState) -> GameState:
        shape = (self._task.env.matches,)
        if not isinstance(state, GameState) or np.shape(state.tick) not in {(), shape}:
            raise InputError(f"the option state must be an rk.State of shape () or {shape}")
        params = self._task.params
        state = started(params, state) if isinstance(state.tick, int) else state
        params.check_state(state)
        return each_match(params, started, broadcast(state, shape))


def episode_key(generator: np.random.Generator) -> np.ndarray:
    """Return a key as uint32[2]: the bits of one random float, which is the quickest to draw."""
    return generator.random(1).view(np.uint32)


def _one_of(batch: Any, index: int) -> Any:
    return jax.tree.map(lambda leaf: np.asarray(leaf)[index] if leaf.ndim else leaf, batch)


def _on_host(results: Any) -> Any:
    """Return NumPy copies of the results, since callers keep them and write to them."""
    return jax.tree.map(np.array, results)


@jax.jit
def _begin(task: Task, keys: Array) -> _Episodes:
    # Hashed, since a pilot's chance and an arena's take a key's bits as they are.
    keys = jax.vmap(jax.random.fold_in, (0, None))(key_from(keys), 2**31)
    return _Episodes(task.reset(keys), jax.random.key_data(keys))


@jax.jit
def _replaced(old: _Episodes, fresh: _Episodes, mask: Array) -> _Episodes:
    return chosen(mask, fresh, old)


_look = jax.jit(Task.look)


@functools.partial(jax.jit, static_argnames=("seats", "at_end"))
def _step(
    seats: tuple[int, ...],
    env: Env,
    params: Packed[Game],
    kept: Packed[_Episodes],
    actions: Array,
    restart: Restart | None,
    at_end: bool,
) -> tuple[Packed[_Episodes], Array, Observation, Observation | None]:
    task, episodes = Task(env, unpacked(params), seats), unpacked(kept)
    matches, reward = task.step(key_from(episodes.keys), episodes.matches, actions)
    episodes = episodes._replace(matches=matches)
    final = task.look(matches) if at_end else None
    if restart is not None:
        mask = restart.mask if final is None else restart.mask | final.terminated.all(axis=1)
        episodes = _replaced(episodes, _begin(task, restart.keys), mask)
    return packed(episodes), reward, task.look(episodes.matches), final
