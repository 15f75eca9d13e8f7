"""PettingZoo: any game as a `ParallelEnv`."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from rktbtl_jax.adapters.live_task import episode_key
from rktbtl_jax.adapters.task import Options, Task
from rktbtl_jax.core.batch import check_count
from rktbtl_jax.core.state import GameState
from rktbtl_jax.util.errors import InputError, unknown_name
from rktbtl_jax.util.extras import from_extra

with from_extra("pettingzoo", "the PettingZoo adapter"):
    import pettingzoo
    from pettingzoo.utils import parallel_to_aec, wrappers

    from rktbtl_jax.adapters import spaces
    from rktbtl_jax.adapters.portable import portable

_ByAgent = dict[str, Any]
_METADATA = {
    "name": "rktbtl_duel_v1",
    "render_modes": spaces.RENDER_MODES,
    "render_fps": 15,
    "is_parallelizable": True,
}


class ParallelDuel(pettingzoo.ParallelEnv[str, np.ndarray, Any]):
    """Every seat of one match, as a PettingZoo parallel environment.

    A seat leaves `agents` when its episode ends. `max_cycles` is an outside limit on steps.
    """

    metadata: dict[str, Any] = _METADATA

    def __init__(
        self,
        max_cycles: int | None = None,
        render_mode: str | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._cycles, self.render_mode = 0, spaces.check_render_mode(render_mode)
        self._live = portable(Task.for_all_seats, 1, **options)
        blank, self._control, rate, agents, title = self._live.about()
        self.np_random, self.np_random_seed = spaces.seeded(None)
        self.max_cycles = (
            None if max_cycles is None else check_count("max_cycles", max_cycles, 2**62)
        )
        self.metadata = self.metadata | {"render_fps": rate, "name": f"rktbtl_{title.lower()}_v1"}
        self._agents = {agent.name: agent for agent in agents}
        self.possible_agents = list(self._agents)
        self.agents: list[str] = []
        self.observation_spaces = {a.name: spaces.observation_space(a.own(blank)) for a in agents}
        self.action_spaces = {a.name: spaces.action_space(a.control(self._control)) for a in agents}
        self.state_space = spaces.observation_space(np.concatenate([a.own(blank) for a in agents]))

    @property
    def match(self) -> GameState:
        return self._live.match(0)

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_ByAgent, _ByAgent]:
        """Begin a new match. `options={"state": state}` stages its start."""
        if seed is not None:
            self.np_random, self.np_random_seed = spaces.seeded(seed)
        seen = self._live.reset(episode_key(self.np_random)[None], (options or {}).get("state"))
        self._cycles = 0
        self.agents = [
            agent for seat, agent in enumerate(self.possible_agents) if not seen.terminated[0, seat]
        ]
        return self._by_agent(self._observations(seen)), self._infos(seen)

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[_ByAgent, _ByAgent, _ByAgent, _ByAgent, _ByAgent]:
        if strangers := [agent for agent in actions if agent not in self.possible_agents]:
            raise InputError(unknown_name("agent", str(strangers[0]), self.possible_agents))
        if missing := [agent for agent in self.agents if agent not in actions]:
            raise InputError(f"{missing[0]} is still in agents, so it needs an action")
        idle = np.zeros(self._control.choices) if self._control.is_continuous else 0
        held = [
            self._whole_action(a, actions[a] if a in self.agents else idle)
            for a in self.possible_agents
        ]
        reward, seen, _ = self._live.step(held)
        self._cycles += 1
        terminated = seen.terminated[0]
        truncated = ~terminated & (self.max_cycles is not None and self._cycles >= self.max_cycles)
        results = (
            self._by_agent(self._observations(seen)),
            self._by_agent(reward[0].tolist()),
            self._by_agent(terminated.tolist()),
            self._by_agent(truncated.tolist()),
            self._infos(seen),
        )
        self.agents = [
            a for a, ended in self._by_agent(terminated | truncated).items() if not ended
        ]
        return results

    def checked(self, agent: str, action: Any) -> np.ndarray:
        """Return one agent's action as an array, or an `InputError`."""
        return spaces.checked(action, (), self._agents[agent].control(self._control))

    def state(self) -> np.ndarray:
        """Return all seats' observations, end to end, for a central critic."""
        return np.concatenate(self._observations(self._live.look()))

    def render(self) -> np.ndarray | None:
        return self._live.render(0) if spaces.can_render(self.render_mode) else None

    def close(self) -> None:
        self._live.close()

    def _observations(self, seen: Any) -> list[np.ndarray]:
        return [
            a.own(row) for a, row in zip(self._agents.values(), seen.observation[0], strict=True)
        ]

    def _whole_action(self, agent: str, action: Any) -> np.ndarray:
        choice, masks = self.checked(agent, action), self._agents[agent].masks
        return choice if masks is None else np.array(masks, np.int32)[choice]

    def _by_agent(self, by_seat: Any) -> _ByAgent:
        return {agent: by_seat[self.possible_agents.index(agent)] for agent in self.agents}

    def _infos(self, seen: Any) -> _ByAgent:
        return self._by_agent(
            [spaces.info(seen, seat) for seat in range(len(self.possible_agents))]
        )


class _CheckedInTurn(wrappers.BaseWrapper):
    """Refuses a bad action in its own agent's turn, and takes all that the parallel form takes."""

    def step(self, action: Any) -> None:
        agent = self.agent_selection
        if not (self.terminations[agent] or self.truncations[agent]):
            action = self.unwrapped.checked(agent, action)
        super().step(action)


# These are the three names by which PettingZoo's own environments are made.
parallel_env = ParallelDuel


def raw_env(**options: Any) -> Any:
    """The turn-based form."""
    return _CheckedInTurn(parallel_to_aec(ParallelDuel(**options)))


def env(**options: Any) -> Any:
    return wrappers.OrderEnforcingWrapper(raw_env(**options))
