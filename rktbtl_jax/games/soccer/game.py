"""Soccer as a `Game`."""

from collections.abc import Mapping
from typing import Any

from jax import Array

from rktbtl_jax.core.aids import StartMix
from rktbtl_jax.core.buttons import Button
from rktbtl_jax.core.canvas import Canvas
from rktbtl_jax.core.fields import Observed
from rktbtl_jax.core.look import Look
from rktbtl_jax.core.raster import Raster
from rktbtl_jax.games.soccer import fields, rewards
from rktbtl_jax.games.soccer.look.front import SoccerLook
from rktbtl_jax.games.soccer.look.pixels import draw_pixels
from rktbtl_jax.games.soccer.look.scenes import draw_soccer
from rktbtl_jax.games.soccer.params import Physics
from rktbtl_jax.games.soccer.pilots.scripted import PILOTS
from rktbtl_jax.games.soccer.start import first_state, training_start
from rktbtl_jax.games.soccer.state import Action, State
from rktbtl_jax.games.soccer.tick import tick
from rktbtl_jax.speed.compiling import Effort

_LARGEST_TEAM_WITH_A_QUICK_TICK = 5  # a tick grows with the pairs, and a start with the ships
_TRAINING = {
    "steps": 120_000_000,
    "reward": "goals",
    "team_spirit": 0.2,
    "hidden": (128, 64),
    "learning_rate": 0.003,
    "discount": 0.99,
    "gae_lambda": 0.95,
    "value_weight": 1.0,
    "entropy_weight": 0.006,
    "opponent_share": 0.25,
    "past_share": 1 / 3,
}


class Soccer(Physics, name=Physics.name, batched=True):
    """Push the ball into the other team's goal, by ramming it or by shooting it."""

    buttons = (
        Button("Left", ("A", "ArrowLeft")),
        Button("Right", ("D", "ArrowRight")),
        Button("Thrust", ("W", "ArrowUp")),
        Button("Fire", ("S", "ArrowDown")),
    )
    causes: Any = {}  # nobody dies  # noqa: RUF012
    has_costly_fields = True
    effort_for_few = Effort.LITTLE
    pilots = PILOTS
    rewards = {"goals": rewards.goals}  # noqa: RUF012
    training_opponents, eval_opponent = ("striker",), "chaser"
    agent_name = "ship"

    @property
    def has_slow_reset(self) -> bool:
        return self.team_size <= _LARGEST_TEAM_WITH_A_QUICK_TICK

    def reset(self, key: Array) -> State:
        return first_state(key, self)

    def step(self, state: State, actions: Any) -> State:
        return tick(state, actions, self)

    def unless_ended(self, after: State, before: State) -> State:
        if type(self).step is Soccer.step:
            # The tick already stops these with the match, and choosing among them again is slow.
            before = before.replace(ships=after.ships, ball=after.ball, bullets=after.bullets)
        return super().unless_ended(after, before)

    def has_won(self, state: State, team: int) -> Array:
        own, other = state.goals[team], state.goals[1 - team]
        return (own >= self.goals_to_win) | ((state.tick >= self.regular_ticks) & (own > other))

    def observe(self, state: State, seat: int) -> dict[str, Any]:
        return fields.observed(state, seat, self)

    def observe_within(self, state: State, seat: int, sight: float) -> Observed:
        return fields.within_sight(self.observe(state, seat), self.team_size, sight)

    def draw_pixels(self, raster: Raster, state: State, seat: int) -> None:
        draw_pixels(raster, state, seat, self)

    def mirror_action(self, action: Array, seat: int) -> Array:
        left, right = action & Action.LEFT.value, action & Action.RIGHT.value
        return action - left - right + 2 * left + right // 2 if self.teams[seat] else action

    @property
    def fields(self) -> tuple[str, ...]:
        # Only a variant's own need be found by tracing.
        return tuple(fields.FIELDS) if self.name == Soccer.name else super().fields

    @property
    def default_fields(self) -> tuple[str, ...]:
        return (*fields.DEFAULT_FIELDS, *(n for n in self.fields if n not in fields.FIELDS))

    @property
    def field_groups(self) -> Mapping[str, range]:
        return fields.groups(self.team_size)

    def tallies(self, state: State, team: int) -> Mapping[str, Array]:
        return {"goals": state.goals[team]}

    def training_defaults(self, randomised: bool) -> dict[str, Any]:
        return {"fields": self.default_fields + fields.HINT_FIELDS, **_TRAINING}

    def shaping(self, before: State, after: State, seat: int) -> Array:
        return rewards.shaping(before, after, seat, self)

    def training_start(self, key: Array, start: State, mix: StartMix) -> State:
        return training_start(key, start, mix, self)

    @property
    def look(self) -> Look:
        return SoccerLook(self)

    def draw(self, canvas: Canvas, state: State) -> None:
        draw_soccer(canvas, state, self)

    def position(self, state: State, seat: int) -> tuple[Any, Any]:
        return state.ships[seat].x, state.ships[seat].y
