"""JaxMARL: any game as a `MultiAgentEnv`."""

import functools
from typing import Any, Unpack

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from rktbtl_jax.adapters.task import (
    Agent,
    Observation,
    Options,
    Task,
    TaskState,
    for_one_match,
    jax_spaces,
)
from rktbtl_jax.core.state import GameState
from rktbtl_jax.util.extras import from_extra

with from_extra("jaxmarl", "the JaxMARL adapter"):
    from jaxmarl.environments import multi_agent_env, spaces

_ByAgent = dict[str, Array]


@struct.dataclass
class DuelState(multi_agent_env.State):
    match: GameState
    memory: Any = ()  # any delayed actions
    noise_key: Any = ()


class MultiAgentDuel(multi_agent_env.MultiAgentEnv):
    """Every seat of one match, as a JaxMARL environment.

    An agent is done from the end of its episode, and `__all__` from the end of the match.
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        with jax.ensure_compile_time_eval():  # it may be built inside the caller's `jit`
            self._task = Task.for_all_seats(1, **options)
        super().__init__(len(self._task.agents))
        self._agents = self._task.agents
        self.agents = [agent.name for agent in self._agents]
        each = [jax_spaces(spaces, self._task, index) for index in range(len(self.agents))]
        self.observation_spaces, self.action_spaces = map(self._by_agent, zip(*each, strict=True))

    @functools.partial(jax.jit, static_argnums=0)
    def reset(self, key: Array) -> tuple[_ByAgent, DuelState]:
        state = _state(for_one_match(self._task.reset, key), jnp.int32(0))
        return self.get_obs(state), state

    @functools.partial(jax.jit, static_argnums=0)
    def step_env(
        self, key: Array, state: DuelState, actions: _ByAgent
    ) -> tuple[_ByAgent, DuelState, _ByAgent, _ByAgent, dict[str, Any]]:
        held = [self._action(agent, actions[agent.name]) for agent in self._agents]
        after, reward = for_one_match(self._task.step, key, _matches(state), jnp.stack(held))
        before, seen = (for_one_match(self._task.look, each) for each in (_matches(state), after))
        state = _state(after, state.step + 1)
        dones = self._by_agent(seen.terminated) | {"__all__": state.done}
        # One entry for each agent, since those trainers reshape the info to that.
        info = {"won": seen.won, "death": seen.death, "active": ~before.terminated}
        return self._observations(seen), state, self._by_agent(reward), dones, info

    def get_obs(self, state: Any) -> _ByAgent:
        return self._observations(for_one_match(self._task.look, _matches(state)))

    @functools.partial(jax.jit, static_argnums=0)
    def get_avail_actions(self, state: DuelState) -> _ByAgent:
        """Return each agent's mask of actions.

        A seat that is out has no choice, and so learns none.
        """

        def of(agent: Agent, seat: int) -> Array:
            control = agent.control(self._task.control)
            is_off = (jnp.arange(control.choices) == 0) & (not control.is_continuous)
            return is_off | self._task.params.is_alive(state.match, seat)

        return self._by_agent(map(of, self._agents, self._task.seats))

    @property
    def name(self) -> str:
        return f"RktBtl-{self._task.title}-v1"

    @property
    def agent_classes(self) -> dict[str, list[str]]:
        classes: dict[str, list[str]] = {}
        for agent in self._agents:
            classes.setdefault(f"{agent.role or self._task.params.agent_name}s", []).append(
                agent.name
            )
        return classes

    def _observations(self, seen: Observation) -> _ByAgent:
        return self._by_agent(map(Agent.own, self._agents, seen.observation))

    def _action(self, agent: Agent, action: Array) -> Array:
        """JaxMARL's own trainers give each action a further axis of length 1."""
        control, action = self._task.control, jnp.squeeze(jnp.asarray(action))
        action = jnp.atleast_1d(action) if control.is_continuous else action
        choice = control.as_choices(action, (), f"{agent.name}'s action")
        return choice if agent.masks is None else jnp.array(agent.masks, jnp.int32)[choice]

    def _by_agent(self, by_seat: Any) -> _ByAgent:
        return dict(zip(self.agents, by_seat, strict=True))


def _state(matches: TaskState, step: Array) -> DuelState:
    match, memory, noise_key = matches
    return DuelState(
        done=~match.playing, step=step, match=match, memory=memory, noise_key=noise_key
    )


def _matches(state: DuelState) -> TaskState:
    return TaskState(state.match, state.memory, state.noise_key)
