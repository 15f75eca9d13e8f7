"""JaxMARL: the duel as a `MultiAgentEnv`."""

import functools
from typing import Any, Unpack

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from rktbtl_jax.adapters.task import AGENTS, Options, Task, for_one_match
from rktbtl_jax.extras import from_extra
from rktbtl_jax.game.observation import OBSERVATION_LIMIT
from rktbtl_jax.game.state import Action, State
from rktbtl_jax.game.step import check_actions

with from_extra("jaxmarl", "the JaxMARL adapter"):
    from jaxmarl.environments import multi_agent_env, spaces

_ByAgent = dict[str, Array]


@struct.dataclass
class DuelState(multi_agent_env.State):
    match: State


class MultiAgentDuel(multi_agent_env.MultiAgentEnv):
    """An agent is done from the end of its episode, and `__all__` from the end of the match."""

    def __init__(self, **options: Unpack[Options]) -> None:
        super().__init__(len(AGENTS))
        self._task = Task.for_both_seats(1, **options)
        shape = (len(self._task.env.fields),)
        observations = spaces.Box(-OBSERVATION_LIMIT, OBSERVATION_LIMIT, shape)
        self.agents = list(AGENTS)
        self.observation_spaces = dict.fromkeys(AGENTS, observations)
        self.action_spaces = dict.fromkeys(AGENTS, spaces.Discrete(self._task.choices))

    @functools.partial(jax.jit, static_argnums=0)
    def reset(self, key: Array) -> tuple[_ByAgent, DuelState]:
        match = for_one_match(self._task.reset, key)
        state = DuelState(done=~match.playing, step=jnp.int32(0), match=match)
        return self.get_obs(state), state

    @functools.partial(jax.jit, static_argnums=0)
    def step_env(
        self, key: Array, state: DuelState, actions: _ByAgent
    ) -> tuple[_ByAgent, DuelState, _ByAgent, _ByAgent, dict[str, Any]]:
        # JaxMARL's own trainers give each action the shape (1,).
        held = [check_actions(jnp.squeeze(actions[a]), (), f"{a}'s action") for a in AGENTS]
        match, reward = for_one_match(self._task.step, key, state.match, jnp.stack(held))
        before, seen = (for_one_match(self._task.look, each) for each in (state.match, match))
        state = DuelState(done=~match.playing, step=state.step + 1, match=match)
        dones = _by_agent(seen.terminated) | {"__all__": state.done}
        # One entry for each agent, since those trainers reshape the info to that.
        info = {"won": seen.won, "death": seen.death, "active": ~before.terminated}
        return _by_agent(seen.observation), state, _by_agent(reward), dones, info

    def get_obs(self, state: Any) -> _ByAgent:
        return _by_agent(for_one_match(self._task.look, state.match).observation)

    @functools.partial(jax.jit, static_argnums=0)
    def get_avail_actions(self, state: DuelState) -> _ByAgent:
        """A wreck has no choice, so a trainer that masks actions learns none from it."""
        is_off = jnp.arange(self._task.choices) == Action.OFF.value
        return _by_agent([is_off | rocket.alive for rocket in state.match.rockets])

    @property
    def name(self) -> str:
        return "RktBtl-Duel-v1"

    @property
    def agent_classes(self) -> dict[str, list[str]]:
        return {"rockets": self.agents}


def _by_agent(by_seat: Any) -> _ByAgent:
    return dict(zip(AGENTS, by_seat, strict=True))
