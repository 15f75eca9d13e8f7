"""What stands above a match, in a picture or on a page: the clock, and each team's gauges."""

from typing import NamedTuple

from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState
from rktbtl_jax.replays.story import fate, score_of

MOST_GAUGES = 6
_HURRY = 10  # seconds left


class Gauge(NamedTuple):
    caption: str
    share: float
    colour: str


class Column(NamedTuple):
    score: str
    fate: str  # once the team is out, in place of its gauges
    gauges: list[Gauge]


class Readout(NamedTuple):
    clock: str
    note: str
    is_urgent: bool
    teams: list[Column]


def readout(state: GameState, params: Game) -> Readout:
    left, extra = float(params.time_limit - state.tick * params.dt), params.look.extra_seconds
    if is_extra := bool(left < -params.dt / 2 and extra > 0):
        left += extra
    columns = [_column(state, params, team) for team in range(params.team_count)]
    return Readout(
        f"{max(left, 0):.1f}", "extra time" * is_extra, is_extra or left < _HURRY, columns
    )


def _column(state: GameState, params: Game, team: int) -> Column:
    phrase, look = fate(state, params, team), params.look
    gauges = [
        Gauge(caption, round(min(max(float(share), 0), 1), 3), look.gauge_colour(caption, team))
        for caption, share in ({} if phrase else params.gauges(state, team)).items()
    ]
    return Column(score_of(state, params, team), phrase, gauges[:MOST_GAUGES])
