"""Who scored each goal of a match. A state does not say, so it is worked out from the ball."""

from collections.abc import Iterator

import numpy as np

from rktbtl_jax.core.look import rises
from rktbtl_jax.core.state import StateOnHost
from rktbtl_jax.core.widgets import SCORE, Event
from rktbtl_jax.games.soccer.params import Physics
from rktbtl_jax.games.soccer.state import Moving

_LEAST_PUSH = 0.05  # m/s; a replay file rounds speeds by far less


def goals(states: StateOnHost, params: Physics) -> Iterator[Event]:
    """Yield each goal at the last state before it, since the next shows the kick-off."""
    kick_offs, touches = [0, *rises(sum(states.goals))], _touches(states, params)
    for team in range(2):
        for at in rises(states.goals[team]):
            since = max(each for each in kick_offs if each < at)
            seats = np.nonzero(touches[since : at - 1])[1]
            score = f"{states.goals[team][at]} to {states.goals[1 - team][at]}"
            by = _credit(int(seats[-1]), team, params) if seats.size else ""
            yield Event(at - 1, team, f"scored{by}: {score}", SCORE)


def _credit(seat: int, team: int, params: Physics) -> str:
    number = f" {seat % params.team_size + 1}" * (params.team_size > 1)
    if params.teams[seat] != team:
        return f" by an own goal of the other team's ship{number}"
    return f" with ship{number}" if number else ""


def _touches(states: StateOnHost, params: Physics) -> np.ndarray:
    """Return [ticks, seats]: whether that ship, or a bullet of it, pushed the ball in that tick."""
    ball, dt = states.ball, float(params.dt)
    kept = np.exp(-float(params.friction) * dt)
    push = np.hypot(ball.vx[1:] - kept * ball.vx[:-1], ball.vy[1:] - kept * ball.vy[:-1])

    def comes_within(reach: float, other: Moving) -> np.ndarray:
        travel = dt * np.hypot(other.vx - ball.vx, other.vy - ball.vy)
        return (np.hypot(other.x - ball.x, other.y - ball.y) <= reach + travel)[:-1]

    rim = float(params.ball_radius + params.ship_radius)
    blast = float(max(params.ball_radius, params.blast_radius))
    near = []
    for ship, bullets in zip(states.ships, states.bullets, strict=True):
        bursts = [
            (each.ticks_left[:-1] > 1) & ~each.flies[1:] & comes_within(blast, each)
            for each in bullets
        ]
        near.append(np.any([comes_within(rim, ship), *bursts], axis=0))
    return np.transpose(near) & (push > _LEAST_PUSH)[:, None]
