"""A `Task` that keeps its own matches and speaks NumPy, as Gymnasium and PettingZoo expect."""

import functools
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.adapters.task import Seen, Task
from rktbtl_jax.env import Env
from rktbtl_jax.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.game.arena.scene import key_from
from rktbtl_jax.game.batch import broadcast, restarted
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import State
from rktbtl_jax.speed.packing import Packed, packed, unpacked
from rktbtl_jax.watching.replay import render

RENDER_MODES = ["rgb_array"]


class _Episodes(NamedTuple):
    state: State
    keys: Array  # uint32[n, 2]: each gives its episode's start and its opponent's chance


class Stepped(NamedTuple):
    reward: np.ndarray  # [n, seats]
    seen: Any  # a `Seen` of NumPy arrays, after any restart
    final: Any  # the same before it, if episodes restart as they end


class LiveTask:
    """Each match has its own seed, so it plays alike in a batch of any size."""

    def __init__(self, task: Task, render_mode: str | None) -> None:
        if render_mode not in [None, *RENDER_MODES]:
            raise InputError(unknown_name("render mode", str(render_mode), RENDER_MODES))
        self.task, self._render_mode = task, render_mode
        self._parts = task.seats, task.env, packed(task.params)
        self._episodes: Packed[_Episodes] | None = None

    @property
    def decisions_a_second(self) -> int:
        return max(round(1 / (np.mean(self.task.params.dt).item() * self.task.env.period)), 1)

    @property
    def state(self) -> State:
        return self._now().state

    def match(self, index: int) -> State:
        return _one_of(self.state, index)

    def look(self) -> Any:
        """A `Seen` of NumPy arrays."""
        return _on_host(_look(self.task, self.state))

    def reset(
        self,
        seeds: Sequence[int | None],
        options: Mapping[str, Any] | None,
        mask: np.ndarray | None = None,
    ) -> Any:
        """Restart all matches, or those of `mask`. One without a seed goes on from its last."""
        if self._episodes is None and mask is None:
            keys = np.array([_key_of(seed) for seed in seeds])
        else:
            keys = np.array(self._now().keys)
            for index, seed in enumerate(seeds):
                if seed is not None and (mask is None or mask[index]):
                    keys[index] = _key_of(seed)
        fresh = _begin(self.task, keys)
        if (staged := (options or {}).get("state")) is not None:
            fresh = fresh._replace(state=self._as_batch(staged))
        self._episodes = packed(fresh if mask is None else _replaced(self._now(), fresh, mask))
        return self.look()

    def step(
        self, actions: Any, restart: np.ndarray | None = None, at_end: bool = False
    ) -> Stepped:
        """One compiled call. Then `restart`'s matches begin anew, and with `at_end` ended ones."""
        actions = np.reshape(actions, (self.task.env.matches, len(self.task.seats)))
        self._episodes, *results = _step(*self._parts, self._begun(), actions, restart, at_end)
        return Stepped(*_on_host(results))

    def checked(self, actions: Any, shape: tuple[int, ...]) -> np.ndarray:
        """Unlike the game, an action space has no room for bits without a booster."""
        array, choices = np.asarray(actions), self.task.choices
        if array.dtype.kind not in "iu" or array.shape != shape:
            wanted = f"integers of shape {shape}" if shape else "one integer"
            raise InputTypeError(f"step takes {wanted}, not {array.dtype} of shape {array.shape}")
        if (outside := (array < 0) | (array >= choices)).any():
            raise InputError(f"an action is from 0 to {choices - 1}, not {array[outside][0]}")
        return array.astype(np.int32)

    def render(self, index: int = 0) -> np.ndarray | None:
        if self._render_mode is None:
            return None
        return render(*_one_of((self.state, self.task.params), index))

    def _now(self) -> _Episodes:
        return unpacked(self._begun())

    def _begun(self) -> Packed[_Episodes]:
        if self._episodes is None:
            raise InputError("there is no match yet: call reset first")
        return self._episodes

    def _as_batch(self, state: State) -> State:
        shape = (self.task.env.matches,)
        if not isinstance(state, State) or np.shape(state.tick) not in {(), shape}:
            raise InputError(f"the option state must be an rk.State of shape () or {shape}")
        return broadcast(state, shape)


def _key_of(seed: int | None) -> np.ndarray:
    if seed is not None and not (isinstance(seed, Integral) and seed >= 0):
        raise InputError(f"a seed must be None or a whole number from 0 up, not {seed!r}")
    return np.random.SeedSequence(seed).generate_state(2)


def _one_of(batch: Any, index: int) -> Any:
    return jax.tree.map(lambda leaf: np.asarray(leaf)[index] if leaf.ndim else leaf, batch)


def _on_host(results: Any) -> Any:
    """Copies, since callers keep them and write to them."""
    return jax.tree.map(np.array, results)


@jax.jit
def _begin(task: Task, last_keys: Array) -> _Episodes:
    keys = jax.vmap(jax.random.fold_in, (0, None))(key_from(last_keys), 2**31)
    return _Episodes(task.reset(keys), jax.random.key_data(keys))


@jax.jit
def _replaced(old: _Episodes, fresh: _Episodes, mask: Array) -> _Episodes:
    keys = jnp.where(mask[:, None], fresh.keys, old.keys)
    return _Episodes(restarted(old.state, fresh.state, ~mask), keys)


_look = jax.jit(Task.look)


@functools.partial(jax.jit, static_argnames=("seats", "at_end"))
def _step(
    seats: tuple[int, ...],
    env: Env,
    params: Packed[Params],
    kept: Packed[_Episodes],
    actions: Array,
    restart: Array | None,
    at_end: bool,
) -> tuple[Packed[_Episodes], Array, Seen, Seen | None]:
    task, episodes = Task(env, unpacked(params), seats), unpacked(kept)
    state, reward = task.step(key_from(episodes.keys), episodes.state, actions)
    episodes, final = episodes._replace(state=state), task.look(state) if at_end else None
    if restart is not None:
        restart = restart if final is None else restart | final.terminated.all(axis=1)
        episodes = _replaced(episodes, _begin(task, episodes.keys), restart)
    return packed(episodes), reward, task.look(episodes.state), final
