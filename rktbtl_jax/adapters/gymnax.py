"""gymnax: seat 0 of a match. `step` is gymnax's own: five values in 0.0.9, and six from 1.0."""

import dataclasses
from typing import Any, Self, Unpack

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from rktbtl_jax.adapters.task import (
    Observation,
    OneSeatOptions,
    Task,
    TaskState,
    for_one_match,
    jax_spaces,
)
from rktbtl_jax.core.engine import blank_state
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState
from rktbtl_jax.pilots.loading import PilotSource
from rktbtl_jax.util.extras import from_extra
from rktbtl_jax.util.serialising import serialisable
from rktbtl_jax.util.trees import STATIC, is_traced
from rktbtl_jax.watching.replay import render
from rktbtl_jax.worlds.registry import params_for

with from_extra("gymnax", "the gymnax adapter"):
    from gymnax.environments import environment, spaces

# Otherwise it takes one flag for every kind of ending.
_KNOWS_TRUNCATION = hasattr(environment.Environment, "is_truncated")
_NO_LIMIT = 2**31 - 2
_LARGEST = 1e30  # so that the width of a range is a float32 too


@struct.dataclass
class EnvState(environment.EnvState):
    match: GameState
    memory: Any = ()  # the opponent's, and any delayed actions
    noise_key: Any = ()


@serialisable
@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class EnvParams(environment.EnvParams):
    max_steps_in_episode: Any = _NO_LIMIT
    physics: Game | None = None
    period: int = dataclasses.field(default=4, metadata=STATIC)

    def replace(self, **changes: Any) -> Self:
        """Return a changed copy.

        A limit on steps that is the game's own clock moves with that clock.
        """
        old, new, limit = self.physics, changes.get("physics"), self.max_steps_in_episode
        if isinstance(old, Game) and isinstance(new, Game) and limit is not None:
            before, after = (_steps_in_a_match(each, self.period) for each in (old, new))
            if is_traced((limit, before, after)):
                limit = jnp.where(limit == before, after, limit)
            else:
                limit = after if np.all(limit == before) else limit
        return dataclasses.replace(self, **{"max_steps_in_episode": limit, **changes})


def _steps_in_a_match(physics: Game, period: int) -> Any:
    """Return the most steps that a match can last.

    Trainers need a Python int, so it is one unless the clock is traced.
    """
    with jax.ensure_compile_time_eval():
        steps = (jnp.max(physics.tick_limit) + period - 1) // period
    return steps if is_traced(steps) else int(steps)


class RocketEnv(environment.Environment):
    """One seat of one match, against `opponent` or alone, as a gymnax environment.

    The option `params` becomes `default_params.physics`.
    """

    def __init__(
        self, opponent: PilotSource | None = None, **options: Unpack[OneSeatOptions]
    ) -> None:
        with jax.ensure_compile_time_eval():  # it may be built inside the caller's `jit`
            self._task = Task.for_one_seat(1, opponent, **options)
        self._longest = _steps_in_a_match(self._task.params, self._task.env.period)
        self._name = f"RktBtl-{'Landing' if opponent is None else self._task.title}-v1"

    @property
    def default_params(self) -> EnvParams:
        """The limit on steps is the game's own clock, so it cuts nothing short."""
        with jax.ensure_compile_time_eval():
            physics = jax.tree.map(jnp.copy, self._task.params)  # the caller may donate it
        return EnvParams(self._longest, physics, self._task.env.period)

    def reset_env(self, key: Array, params: EnvParams) -> tuple[Array, EnvState]:
        state = EnvState(jnp.int32(0), *for_one_match(self._under(params).reset, key))
        return self.get_obs(state, params), state

    def step_env(
        self, key: Array, state: EnvState, action: Array, params: EnvParams
    ) -> tuple[Array, EnvState, Array, Array, dict[str, Array]]:
        held = self._task.control.as_choices(action, (), "the action")[None]
        self._task.control.check(action)
        after, (reward,) = for_one_match(self._under(params).step, key, _matches(state), held)
        state = EnvState(state.time + 1, *after)
        seen, truncated = self._look(state, params), self.is_truncated(state, params)
        (observation,), (terminated,) = seen.observation, seen.terminated
        info = {
            "won": seen.won[0],
            "death": seen.death[0],
            "discount": self.discount(state, params),
            "terminated": terminated,
            "truncated": truncated,
            "final_observation": observation,
        }
        done = terminated if _KNOWS_TRUNCATION else terminated | truncated
        return observation, state, reward, done, info

    def get_obs(self, state: EnvState, params: EnvParams | None = None, key: Any = None) -> Array:
        return self._look(state, params).observation[0]

    def is_terminated(self, state: EnvState, params: EnvParams) -> Array:
        return ~self._task.env.stepper.reward.lasts(state.match, 0, self._under(params).params)

    is_terminal = is_terminated

    def is_truncated(self, state: EnvState, params: EnvParams) -> Array:
        return (state.time >= params.max_steps_in_episode) & ~self.is_terminated(state, params)

    @property
    def name(self) -> str:
        return self._name

    @property
    def num_actions(self) -> int:
        return self._task.control.choices

    def action_space(self, params: EnvParams | None = None) -> spaces.Space:
        return jax_spaces(spaces, self._task)[1]

    def observation_space(self, params: EnvParams | None = None) -> spaces.Box:
        return jax_spaces(spaces, self._task)[0]

    def state_space(self, params: EnvParams | None = None) -> spaces.Dict:
        match = blank_state(self._under(params).params)
        longest = self._longest if params is None else params.max_steps_in_episode
        return spaces.Dict({"time": spaces.Discrete(longest + 1), "match": _space_of(match)})

    def render(self, state: EnvState, params: EnvParams | None = None) -> tuple[Any, Any]:
        """Return a matplotlib figure and its axes, as gymnax's own environments give."""
        from matplotlib import pyplot  # slow to import

        figure, axes = pyplot.subplots(figsize=(6, 6), layout="constrained")
        axes.imshow(render(state.match, self._under(params).params))
        axes.set_axis_off()
        return figure, axes

    def _under(self, params: EnvParams | None) -> Task:
        if params is None or params.physics is None:
            return self._task
        return dataclasses.replace(self._task, params=params_for((), params.physics))

    def _look(self, state: EnvState, params: EnvParams | None) -> Observation:
        return for_one_match(self._under(params).look, _matches(state))


def _matches(state: EnvState) -> TaskState:
    return TaskState(state.match, state.memory, state.noise_key)


def _space_of(part: Any) -> Any:
    """Return the space of a part of a state, which has a `ShapeDtypeStruct` for each leaf."""
    if isinstance(part, jax.ShapeDtypeStruct):
        if part.dtype == jnp.bool_:
            return spaces.Discrete(2)
        if part.dtype.kind == "f":
            return spaces.Box(-_LARGEST, _LARGEST, part.shape, part.dtype)
        limits = jnp.iinfo(part.dtype)
        return spaces.Box(float(limits.min), float(limits.max), part.shape, part.dtype)
    if type(part) is tuple:
        return spaces.Tuple([_space_of(each) for each in part])
    fields = part._asdict() if hasattr(part, "_asdict") else vars(part)
    return spaces.Dict({name: _space_of(v) for name, v in fields.items() if jax.tree.leaves(v)})
