"""What stands above a match, in a picture or on a page: the clock, and each team's gauges."""

from typing import NamedTuple

from rktbtl_jax.core.branching import separately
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
    columns = [_column(state, params, team) for team in range(params.team_count)]
    left, extra = float(params.time_limit - state.tick * params.dt), params.look.extra_seconds
    half_a_tick = float(params.dt) / 2  # so that rounding decides nothing
    is_extra = (left < -half_a_tick) & (extra > 0)
    left += extra * is_extra
    is_urgent = is_extra | (left < _HURRY - half_a_tick)
    return Readout(f"{max(left, 0):.1f}", _note(is_extra), is_urgent, columns)


@separately
def _note(is_extra: bool) -> str:
    return "extra time" if is_extra else ""


@separately
def _column(state: GameState, params: Game, team: int) -> Column:
    phrase = fate(state, params, team)
    gauges = None if phrase else _gauges(state, params, team)
    return Column(score_of(state, params, team), phrase, gauges or [])


@separately
def _gauges(state: GameState, params: Game, team: int) -> list[Gauge]:
    look = params.look
    return [
        Gauge(caption, round(min(max(float(share), 0), 1), 3), look.gauge_colour(caption, team))
        for caption, share in params.gauges(state, team).items()
    ][:MOST_GAUGES]
