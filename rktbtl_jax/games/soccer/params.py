"""Every number of soccer, with its unit and limits."""

import math
from collections.abc import Mapping
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.core.game import Game
from rktbtl_jax.core.record import count, number, switch
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.trees import is_traced

MAX_TEAM_SIZE = 10
_IN_A_COLUMN = 4  # of ships at kick-off, at most


class Physics(Game, name="soccer"):
    """The parameters of soccer, and what follows from them. `Soccer` adds the rules."""

    team_size: int = count(3, 1, MAX_TEAM_SIZE, "ships a side")
    width: Array = number(280.0, "m", 100, 1000, "of the pitch, from end wall to end wall")
    height: Array = number(200.0, "m", 100, 1000, "of the pitch")
    friction: Array = number(0.25, "1/s", 0, 1, "slows every object")
    goal_radius: Array = number(15.0, "m", 0.5, 250, "of each goal")
    goal_x: Array = number(115.0, "m", 1, 500, "from the centre to each goal; it follows width")
    kick_off_jitter: Array = number(8.0, "m", 0, 500, "most that a start moves in x and in y")

    turn_rate: Array = number(1.5 * math.pi, "rad/s", math.pi / 8, 4 * math.pi, "of a ship")
    thrust: Array = number(25.0, "m/s^2", 5, 100, "of a ship")
    ship_radius: Array = number(3.0, "m", 0.5, 100, "of a ship")
    ship_mass: Array = number(200.0, "kg", 1, 100_000, "of a ship")
    ball_radius: Array = number(5.0, "m", 0.5, 500, "of the ball")
    ball_mass: Array = number(100.0, "kg", 1, 100_000, "of the ball")

    bullets: int = count(2, 1, 8, "the most bullets that a ship can have in flight at once")
    bullet_speed: Array = number(120.0, "m/s", 1, 2000, "on top of the ship's own")
    bullet_mass: Array = number(2.0, "kg", 0.01, 1000, "of a bullet")
    bullet_life: Array = number(1.0, "s", 0.01, 60, "for which a bullet flies")
    reload: Array = number(0.5, "s", 0, 1000, "from one shot to the next")
    blast_radius: Array = number(12.0, "m", 0, 1000, "within which a blast pushes a centre")
    blast_energy: Array = number(20_000.0, "J", 0, 1e7, "that a blast gives each object at rest")

    goals_to_win: Array = number(3, "", 1, 1_000_000, "end the match at once", np.int32)
    time_limit: Array = number(120.0, "s", 0.001, 1e6, "then the team that leads wins")
    extra_time: Array = number(60.0, "s", 0, 1e6, "for a deciding goal, if the teams are level")
    dt: Array = number(0.02, "s", 0.001, 0.1, "length of a tick")
    throttle: bool = switch("an action is a level from 0 to 1 for each button")

    rules = "soccer-v1"

    @property
    def teams(self) -> tuple[int, ...]:
        return (0,) * self.team_size + (1,) * self.team_size

    @property
    def has_throttle(self) -> bool:
        return self.throttle is True  # a variant may have a number of that name

    @property
    def regular_ticks(self) -> Array:
        return jnp.maximum(self.ticks_in(self.time_limit), 1)

    @property
    def tick_limit(self) -> Array:
        return self.regular_ticks + self.ticks_in(self.extra_time)

    @property
    def kept(self) -> Array:
        """The share of its velocity that an object keeps in a tick."""
        return jnp.exp(-self.friction * self.dt)

    @property
    def columns(self) -> list[int]:
        """How many of a team's ships stand in each column at kick-off, from the front."""
        columns = math.ceil(self.team_size / _IN_A_COLUMN)
        return [len(range(column, self.team_size, columns)) for column in range(columns)]

    def ticks_in(self, seconds: Array) -> Array:
        return jnp.round(seconds / self.dt).astype(jnp.int32)

    def adjusted(self, changes: Mapping[str, Any]) -> Mapping[str, Any]:
        """Unless `goal_x` is given too, a new width keeps the goals as far from the end walls."""
        if "width" not in changes or "goal_x" in changes:
            return changes
        width = self.specs["width"].cast("width", changes["width"])
        with jax.ensure_compile_time_eval():
            moved = jnp.maximum(self.goal_x + (width - self.width) / 2, self.specs["goal_x"].low)
        return {**changes, "goal_x": moved}

    def check_together(self, original: Self | None) -> None:
        if self.teams != (0,) * self.team_size + (1,) * self.team_size:
            raise InputError(
                f"a variant of soccer has two teams of team_size, so {self.name} cannot set "
                f"teams = {self.teams}: for other teams, subclass rk.Game"
            )
        if is_traced(self):
            return
        for fault, is_found in jax.device_get(self).faults_together().items():
            if np.any(is_found):
                raise InputError(fault)

    def faults_together(self) -> Mapping[str, Any]:
        ball, ship, columns = 2 * self.ball_radius, 2 * self.ship_radius, self.columns
        across, along = (
            (self.width / 2 - self.ball_radius) / len(columns),
            self.height / max(columns),
        )
        return {
            "the ball does not fit on the pitch: lower ball_radius, or raise width and height": (
                (ball >= self.width) | (ball >= self.height)
            ),
            "the goals lie outside the pitch: goal_x must be at most half of width": (
                self.goal_x > self.width / 2
            ),
            "the ball touches a goal at kick-off: goal_x must exceed goal_radius + ball_radius": (
                self.goal_x <= self.goal_radius + self.ball_radius
            ),
            "the ships overlap at kick-off: lower ship_radius, ball_radius or team_size, "
            "or raise width and height": (ship >= across) | (ship >= along),
        }


def side_of(team: int) -> int:
    """Return the sign of x at the goal that this team attacks."""
    return -1 if team else 1
