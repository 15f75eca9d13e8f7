"""Two pilots, with each start played once with the first pilot on each team."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from jax import Array

from rktbtl_jax.core.batch import MAX_MATCHES, check_count
from rktbtl_jax.core.engine import each_match
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import Outcome, win_code
from rktbtl_jax.judging.shares import Share, share_of
from rktbtl_jax.pilots.home_world import load_to_play
from rktbtl_jax.pilots.loading import PilotSource, label_of
from rktbtl_jax.pilots.pilot import Pilot
from rktbtl_jax.pilots.roster import Roster
from rktbtl_jax.runtime.devices import on_every_host
from rktbtl_jax.sim.own_code import try_own_code
from rktbtl_jax.sim.rollouts import Score, effort_for, rollout, warn_if_diverged
from rktbtl_jax.speed.compiling import with_effort
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.worlds.registry import DEFAULT_RULES, params_for


class Quartiles(NamedTuple):
    low: float
    median: float
    high: float


class Side(NamedTuple):
    """How one of the two pilots fared."""

    wins: Share
    deaths: dict[str, float]  # shares of all matches, and of its seats, by the name of a cause
    seconds_to_win: Quartiles | None  # None without a win
    tallies: dict[str, float] = {}  # means for a match, such as of "goals"  # noqa: RUF012
    wins_by_team: tuple[Share, ...] = ()  # of the matches in which it flew that team
    diverged: float = 0.0  # the share of all matches in which it gave NaN


class Duel(NamedTuple):
    pilot: Side
    opponent: Side
    no_winner: Share
    out_of_time: float  # the part of that share in which someone was still alive
    matches: int
    rules: str = DEFAULT_RULES

    @property
    def wins(self) -> Share:
        return self.pilot.wins

    @property
    def losses(self) -> Share:
        return self.opponent.wins

    def swapped(self) -> Self:
        return self._replace(pilot=self.opponent, opponent=self.pilot)


def duel(
    pilot: PilotSource,
    opponent: PilotSource,
    matches: int = 1000,
    key: Array | int = 0,
    params: Game | None = None,
) -> Duel:
    """`pilot` flies each team in turn, from the same starts, and `opponent` all the others.

    `pilot` takes team 0's equipment along, such as the first of two designs.
    """
    (first, second), params = load_roster([pilot, opponent], params)
    starts = count_starts(matches, params)
    with with_effort(effort_for(matches, params_for((starts,), params))):
        result = play_duel(first, second, starts, key, params, keeps_equipment=True)
    warn_if_diverged(label_of(pilot), result.pilot.diverged)
    warn_if_diverged(label_of(opponent), result.opponent.diverged)
    return result


def judge(
    pilot: PilotSource,
    opponent: PilotSource,
    matches: int = 1000,
    key: Array | int = 0,
    params: Game | None = None,
) -> Score:
    """`pilot`'s three shares in a `duel`."""
    result = duel(pilot, opponent, matches, key, params)
    return Score(result.wins.value, result.losses.value, result.no_winner.value, result.rules)


def load_roster(
    sources: Sequence[PilotSource], params: Game | None, names: Sequence[str] = ()
) -> tuple[list[Roster], Game | None]:
    """Pilots that share one compiled program, and `params` or else their home world."""
    pilots, params = load_to_play(sources, params, names)
    try_own_code(pilots, None, params)
    return Roster.for_each(pilots), params


def count_starts(matches: int, params: Game | None) -> int:
    """Return how many starts give that many matches, rounded up to one for each team."""
    teams = (params if isinstance(params, Game) else params_for((), None)).team_count
    if check_count("matches", matches, MAX_MATCHES) % 2 and teams == 2:
        raise InputError(f"matches must be even, to play each start from both seats, not {matches}")
    return -(-matches // teams)


def play_duel(
    pilot: Pilot,
    opponent: Pilot,
    starts: int,
    key: Array | int,
    params: Game | None,
    keeps_equipment: bool = False,
) -> Duel:
    resolved = params_for((starts,), params)
    teams = range(resolved.team_count)
    played = [
        on_every_host(
            rollout(
                pilot, opponent, starts, key, resolved.rotated(team * keeps_equipment), team=team
            )
        )
        for team in teams
    ]
    # These are [starts, the team of `pilot`], and the last two have a further axis of seats.
    outcome, ticks, deaths, diverged = (
        np.stack([getattr(each, name) for each in played], 1)
        for name in ("outcome", "ticks", "deaths", "diverged")
    )
    seconds = ticks * np.asarray(resolved.dt, float)[..., None]
    is_own = np.equal.outer(teams, resolved.teams)
    no_winner, wins = outcome == Outcome.NO_WINNER, outcome == [win_code(team) for team in teams]

    tallies = [
        each_match(resolved, lambda g, s: [g.tallies(s, t) for t in teams], each.final)
        for each in played
    ]

    def side(won: np.ndarray, seats: np.ndarray, is_pilot: bool) -> Side:
        own = [tallies[a][b] for a in teams for b in teams if (a == b) == is_pilot]
        means = {
            name: float(np.mean([each[name] for each in own], dtype=float))
            for name in (own[0] if own else ())
        }
        times = np.quantile(seconds[won], [0.25, 0.5, 0.75]).tolist() if won.any() else None
        flown = deaths[:, seats]
        shares = {
            c.name: float(np.sum(flown == code) / max(flown.size, 1))
            for code, c in resolved.causes.items()
        }
        # For each team, the matches in which this pilot flew it.
        flew = [[own for own in teams if (own == team) == is_pilot] for team in teams]
        return Side(
            wins=share_of(won),
            deaths=shares,
            seconds_to_win=Quartiles(*times) if times else None,
            tallies=means,
            wins_by_team=tuple(
                share_of(outcome[:, flew[t]] == win_code(t)) for t in teams if flew[t]
            ),
            diverged=float((diverged & seats).any(-1).mean()),
        )

    return Duel(
        pilot=side(wins, is_own, True),
        opponent=side(~(wins | no_winner), ~is_own, False),
        no_winner=share_of(no_winner),
        out_of_time=float(
            np.mean(
                no_winner
                & (ticks >= np.asarray(resolved.tick_limit)[..., None])
                & (deaths == 0).any(-1)
            )
        ),
        matches=len(teams) * starts,
        rules=resolved.rules,
    )
