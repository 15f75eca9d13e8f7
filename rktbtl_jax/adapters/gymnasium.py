"""Gymnasium: importing this registers `RktBtl/Landing-v1`, `Duel-v1`, `Soccer-v1` and `Game-v1`."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Unpack

import numpy as np

from rktbtl_jax.adapters.live_task import Restart, episode_key
from rktbtl_jax.adapters.task import OneSeatOptions, Task
from rktbtl_jax.core.batch import check_count
from rktbtl_jax.core.state import GameState
from rktbtl_jax.pilots.loading import PilotSource
from rktbtl_jax.util.errors import InputError, unknown_name
from rktbtl_jax.util.extras import from_extra
from rktbtl_jax.worlds.registry import GAMES

with from_extra("gymnasium", "the Gymnasium adapter"):
    import gymnasium
    from gymnasium.vector import AutoresetMode
    from gymnasium.vector.utils import batch_space

    from rktbtl_jax.adapters import spaces
    from rktbtl_jax.adapters.portable import portable

_Info = dict[str, Any]
_NO_LIMIT = 2**62
_METADATA = {"render_modes": spaces.RENDER_MODES, "render_fps": 15}


class RocketEnv(gymnasium.Env[np.ndarray, Any]):
    """One seat of one match, against `opponent` or alone."""

    metadata: dict[str, Any] = _METADATA

    def __init__(
        self,
        opponent: PilotSource | None = None,
        render_mode: str | None = None,
        **options: Unpack[OneSeatOptions],
    ) -> None:
        self.render_mode = spaces.check_render_mode(render_mode)
        self._live = portable(Task.for_one_seat, 1, opponent, **options)
        blank, self._control, rate, *_ = self._live.about()
        self.metadata = self.metadata | {"render_fps": rate}
        self.observation_space = spaces.observation_space(blank)
        self.action_space = spaces.action_space(self._control)

    @property
    def match(self) -> GameState:
        return self._live.match(0)

    def reset(
        self, *, seed: int | None = None, options: _Info | None = None
    ) -> tuple[np.ndarray, _Info]:
        """Begin a new match. `options={"state": state}` stages its start."""
        super().reset(seed=seed)
        seen = self._live.reset(episode_key(self.np_random)[None], (options or {}).get("state"))
        return seen.observation[0, 0], spaces.info(seen)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, _Info]:
        reward, seen, _ = self._live.step(spaces.checked(action, (), self._control))
        terminated = seen.terminated.item()
        return seen.observation[0, 0], reward.item(), terminated, False, spaces.info(seen)

    def render(self) -> Any:
        return self._live.render(0) if spaces.can_render(self.render_mode) else None

    def close(self) -> None:
        self._live.close()


class RocketVectorEnv(gymnasium.vector.VectorEnv[np.ndarray, Any, np.ndarray]):
    """`num_envs` of `RocketEnv` in one compiled call. It plays as a `SyncVectorEnv` of them."""

    metadata: dict[str, Any] = _METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        opponent: PilotSource | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **options: Unpack[OneSeatOptions],
    ) -> None:
        if autoreset_mode not in [*AutoresetMode, *(names := [m.value for m in AutoresetMode])]:
            raise InputError(unknown_name("autoreset mode", str(autoreset_mode), names))
        self.render_mode = spaces.check_render_mode(render_mode)
        self._live = portable(Task.for_one_seat, num_envs, opponent, **options)
        blank, self._control, rate, *_ = self._live.about()
        self._limit = _NO_LIMIT if max_episode_steps in (None, -1) else max_episode_steps
        self._limit = check_count("max_episode_steps", self._limit, _NO_LIMIT)
        self._steps, self._ended = np.zeros(num_envs, np.int64), np.zeros(num_envs, bool)
        self._generators: dict[int, np.random.Generator] = {}  # by match
        self._seeded_from: np.random.Generator | None = None
        self._next_keys = np.zeros((num_envs, 2), np.uint32)
        self.num_envs, self.autoreset_mode = num_envs, AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode, "render_fps": rate}
        self.single_observation_space = spaces.observation_space(blank)
        self.single_action_space = spaces.action_space(self._control)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    @property
    def matches(self) -> GameState:
        return self._live.matches()

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: _Info | None = None
    ) -> tuple[np.ndarray, _Info]:
        """Match i takes the seed `seed + i`. The options are `state` and `reset_mask`."""
        options = options or {}
        if (mask := options.get("reset_mask")) is not None:
            mask = np.asarray(mask)
            if mask.dtype != bool or mask.shape != (self.num_envs,):
                raise InputError(f"reset_mask must be {self.num_envs} booleans")
        fresh = np.ones(self.num_envs, bool) if mask is None else mask
        self._seed(seed, fresh)
        seen = self._live.reset(self._next_keys.copy(), options.get("state"), mask)
        self._draw_next_keys(fresh)
        self._steps[fresh], self._ended[fresh] = 0, False
        return seen.observation[:, 0], _masked(spaces.infos(seen), fresh)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, _Info]:
        actions = spaces.checked(actions, (self.num_envs,), self._control)
        mode = self.autoreset_mode
        is_due = self._ended & (mode is AutoresetMode.NEXT_STEP)
        steps = np.where(is_due, 0, self._steps + 1)
        truncated, at_end = steps >= self._limit, mode is AutoresetMode.SAME_STEP
        restart = Restart(truncated if at_end else is_due, self._next_keys.copy())
        reward, seen, final = self._live.step(actions, restart, at_end)

        terminated = (final or seen).terminated[:, 0]
        self._ended = terminated | truncated
        self._draw_next_keys(self._ended if at_end else is_due)
        self._steps = np.where(self._ended & at_end, 0, steps)
        info = _masked(spaces.infos(seen), np.ones(self.num_envs, bool))
        if at_end and self._ended.any():
            info |= _masked(_final_info(final, self._ended), self._ended)
        reward = np.where(is_due, 0, reward[:, 0]).astype(np.float64)
        return seen.observation[:, 0], reward, terminated, truncated, info

    def render(self) -> Any:
        if not spaces.can_render(self.render_mode):
            return None
        return tuple(map(self._live.render, range(self.num_envs)))

    def close_extras(self, **_: Any) -> None:
        if hasattr(self, "_live"):  # Gymnasium also closes one whose options were refused
            self._live.close()

    def _seed(self, seed: Any, fresh: np.ndarray) -> None:
        """Seed each match's generator.

        With no seed, a match goes on from its last, unless `np_random` is new.
        """
        seeds: Any = [None] * self.num_envs if seed is None else seed
        if isinstance(seed, Integral):
            seeds = range(int(seed), int(seed) + self.num_envs)
        if np.shape(seeds) != (self.num_envs,):
            raise InputError(f"seed must be a number or a list of {self.num_envs}, not {seed!r}")
        given = {index: spaces.seeded(s)[0] for index, s in enumerate(seeds) if s is not None}
        if isinstance(seed, Integral):
            super().reset(seed=int(seed))
        elif self.np_random is not self._seeded_from:
            # A generator that was assigned has no known seed, which Gymnasium marks as -1.
            first = self.np_random_seed
            first = int(self.np_random.integers(_NO_LIMIT)) if first is None or first < 0 else first
            given = {i: spaces.seeded(first + i)[0] for i in range(self.num_envs)} | given
        self._seeded_from = self.np_random
        given = {index: generator for index, generator in given.items() if fresh[index]}
        self._generators |= given
        self._draw_next_keys(np.isin(np.arange(self.num_envs), list(given)))

    def _draw_next_keys(self, mask: np.ndarray) -> None:
        """Draw the keys of the next episodes now, so that the compiled step can restart."""
        for index in np.flatnonzero(mask).tolist():
            self._next_keys[index] = episode_key(self._generators[index])


def _masked(info: _Info, mask: np.ndarray) -> _Info:
    """Return the info with its masks.

    Beside each entry, a vector's info says which of its environments have it.
    """
    return info | {f"_{name}": mask.copy() for name in info}


def _final_info(final: Any, ended: np.ndarray) -> _Info:
    observations = np.full(len(ended), None)
    for index in np.flatnonzero(ended):
        observations[index] = final.observation[index, 0].copy()
    info = {name: values * ended for name, values in spaces.infos(final).items()}
    return {"final_obs": observations, "final_info": _masked(info, ended)}


_IDS: dict[str, Any] = {"Landing": {"opponent": None}, "Game": {"opponent": "random"}}
_IDS |= {name.title(): {"game": name, "opponent": g.eval_opponent} for name, g in GAMES.items()}
for _name, _options in _IDS.items():
    gymnasium.register(
        f"RktBtl/{_name}-v1",
        entry_point=f"{__name__}:RocketEnv",
        vector_entry_point=f"{__name__}:RocketVectorEnv",
        kwargs=_options,
    )
