"""Soccer on the pages and in plots."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rktbtl_jax.core.look import Look, paper_colour
from rktbtl_jax.core.marks import COLOUR_NAMES, disc, team_colour
from rktbtl_jax.core.widgets import Event, Sign
from rktbtl_jax.games.soccer.look.art import SHAPES, ring
from rktbtl_jax.games.soccer.look.scorers import goals
from rktbtl_jax.games.soccer.params import Physics, side_of
from rktbtl_jax.games.soccer.state import State


class SoccerLook(Look):
    main_parameters = ("thrust", "turn_rate", "friction", "ball_mass", "blast_energy", "reload")
    credit = "The physics is that of Starship Soccer, by Simon P. Bullen."
    notes = {"united": "All of its ships attack, and none keeps goal."}  # noqa: RUF012
    advises_any_seat = True

    @property
    def extra_seconds(self) -> float:
        return float(self.game.extra_time)

    @property
    def goal(self) -> str:
        mates = " The pilot that you choose flies your mates too." * (self.game.team_size > 1)
        own, other = COLOUR_NAMES[self._team], COLOUR_NAMES[1 - self._team]
        you = f"You fly the {own} ship in the gold ring, and score in the {other} goal."
        return f"{super().goal} {self._how_it_is_won}{you}{mates}"

    @property
    def _team(self) -> int:
        return self.game.teams[self.seat]

    @property
    def _how_it_is_won(self) -> str:
        params = self.game
        if params.name != Physics.name:  # a variant may be won in another way
            return ""
        count, extra = int(params.goals_to_win), float(params.extra_time)
        return (
            f"A team wins with {count} goal{'s' * (count > 1)}, "
            f"or by leading after {float(params.time_limit):g} s. "
        ) + f"If they are level, the next goal within {extra:g} s wins. " * bool(extra)

    @property
    def legend(self) -> Sequence[Sign]:
        goal = [disc(f"{team_colour(1)}50", 0, 0, 1, 32), ring(team_colour(1), 0, 0, 1, 0.1)]
        return [
            Sign("ship", "It thrusts and fires the way that it points.", SHAPES["ship0"]),
            Sign("gold ring", "It stays around the ship that you fly.", SHAPES["you"], False),
            Sign("ball", "Ram it, or shoot it.", SHAPES["ball"]),
            Sign("goal", "A team defends the goal of its own colour.", goal),
            Sign("bullet", "It bursts on the ball or on a ship.", SHAPES["bullet0"]),
            Sign("blast", "It pushes the ball and ships, and hurts nobody.", SHAPES["blast"]),
        ]

    def events(self, states: State) -> Iterator[Event]:
        yield from (each for each in super().events(states) if "(goals: " not in each.phrase)
        yield from goals(states, self.game)

    def advice(self, state: State) -> str:
        colour, end = COLOUR_NAMES[1 - self._team], ("right", "left")[self._team]
        return f"Get the ball into the {colour} goal, at the {end}."

    @property
    def opponents(self) -> Sequence[str]:
        return [*self.game.pilots, "united", "random", "idle"]

    def draw_map(self, axes: Any, states: State) -> None:
        from matplotlib.patches import Circle  # matplotlib is slow to import

        params = self.game
        x, y = np.max(params.width) / 2, np.max(params.height) / 2
        axes.set(aspect=1, xlim=(-x, x), ylim=(-y, y), xlabel="x (m)", ylabel="y (m)")
        axes.axvline(0, color="0.8", lw=1, zorder=0)
        for team in range(2):
            centre = -side_of(team) * np.max(params.goal_x), 0
            axes.add_patch(
                Circle(centre, np.max(params.goal_radius), color=paper_colour(team), alpha=0.25)
            )

    def curves(self, states: State, seat: int) -> Mapping[str, Any]:
        ship, ball = states.ships[seat], states.ball
        return {
            "x (m)": ship.x,
            "y (m)": ship.y,
            "speed (m/s)": np.hypot(ship.vx, ship.vy),
            "to the ball (m)": np.hypot(ship.x - ball.x, ship.y - ball.y),
            "goals": states.goals[self.game.teams[seat]],
        }
