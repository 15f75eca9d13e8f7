"""Two pilots, with each start played once with the first pilot on each team."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from jax import Array

from rktbtl_jax.core.batch import MAX_MATCHES, check_count
from rktbtl_jax.core.engine import each_match
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import Outcome, win_code
from rktbtl_jax.judging.shares import Share, share_of
from rktbtl_jax.pilots.home_world import load_to_play
from rktbtl_jax.pilots.loading import PilotSource, label_of
from rktbtl_jax.pilots.pilot import Pilot, can_fly, check_flies
from rktbtl_jax.pilots.roster import Roster
from rktbtl_jax.pilots.usual import PERIOD
from rktbtl_jax.runtime.devices import on_every_host
from rktbtl_jax.sim.own_code import try_own_code
from rktbtl_jax.sim.paying import RewardSource
from rktbtl_jax.sim.rollouts import (
    Results,
    Score,
    effort_for,
    rollout,
    seats_against,
    warn_if_diverged,
)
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
    mean_return: float = math.nan  # of an episode of one of its seats
    teams: tuple[int, ...] = ()  # those that it flew, in the order of `wins_by_team`
    wins_by_role: dict[str, Share] = {}  # of the matches in which it flew that role  # noqa: RUF012
    returns_by_role: dict[str, float] = {}  # noqa: RUF012


class Duel(NamedTuple):
    pilot: Side
    opponent: Side
    no_winner: Share
    out_of_time: float  # the part of that share in which someone was still alive
    matches: int
    rules: str = DEFAULT_RULES
    reward: str = "win"  # the name of what the returns add up

    @property
    def mean_return(self) -> float:
        return self.pilot.mean_return

    @property
    def wins(self) -> Share:
        return self.pilot.wins

    @property
    def losses(self) -> Share:
        return self.opponent.wins

    def swapped(self) -> Self:
        return self._replace(pilot=self.opponent, opponent=self.pilot)


class Paying(NamedTuple):
    """What the returns of a duel add up: a reward, paid every `period` ticks."""

    reward: RewardSource
    period: int

    @classmethod
    def usual(cls, params: Game | None, reward: RewardSource | None, period: int | None) -> Self:
        """Take whichever is left out from the game's defaults for training."""
        defaults = params.training_defaults(False) if isinstance(params, Game) else {}
        usual = defaults.get("period", PERIOD) if period is None else period
        return cls(reward or defaults.get("reward", "win"), usual)

    @property
    def name(self) -> str:
        return str(getattr(self.reward, "__name__", self.reward))


def duel(
    pilot: PilotSource,
    opponent: PilotSource,
    matches: int = 1000,
    key: Array | int = 0,
    params: Game | None = None,
    *,
    reward: RewardSource | None = None,
    period: int | None = None,
) -> Duel:
    """`pilot` flies each team in turn, from the same starts, and `opponent` all the others.

    `pilot` takes team 0's equipment along, such as the first of two designs. If either has only
    some roles, they play only the sides that they can. The returns are of `reward`, paid every
    `period` ticks. Left out, those are what the game trains with.
    """
    pilots, params = load_to_play([pilot, opponent], params)
    labels = label_of(pilot), label_of(opponent)
    teams = playable_teams(pilots, labels, params)
    first, second = as_roster(pilots, params)
    starts, paying = count_starts(matches, len(teams)), Paying.usual(params, reward, period)
    with with_effort(effort_for(matches, params_for((starts,), params))):
        result = play_duel(first, second, starts, key, params, paying, teams, keeps_equipment=True)
    warn_if_diverged(labels[0], result.pilot.diverged)
    warn_if_diverged(labels[1], result.opponent.diverged)
    return result


def judge(
    pilot: PilotSource,
    opponent: PilotSource,
    matches: int = 1000,
    key: Array | int = 0,
    params: Game | None = None,
    *,
    reward: RewardSource | None = None,
    period: int | None = None,
) -> Score:
    """Return `pilot`'s three shares and its mean return, in a `duel`."""
    result = duel(pilot, opponent, matches, key, params, reward=reward, period=period)
    shares = result.wins.value, result.losses.value, result.no_winner.value
    return Score(*shares, result.rules, result.mean_return)


def load_roster(
    sources: Sequence[PilotSource], params: Game | None, names: Sequence[str] = ()
) -> tuple[list[Roster], Game | None]:
    """Return pilots for every seat that share one program, and `params` or their home world."""
    pilots, params = load_to_play(sources, params, names)
    game = game_or_default(params)
    for name, pilot in zip(names or map(label_of, sources), pilots, strict=True):
        check_flies(pilot, game.seats, game, name)
    return as_roster(pilots, params), params


def as_roster(pilots: Sequence[Pilot], params: Game | None) -> list[Roster]:
    try_own_code(pilots, None, params)
    return Roster.for_each(pilots)


def game_or_default(params: Game | None) -> Game:
    return params if isinstance(params, Game) else params_for((), params)


def playable_teams(
    pilots: Sequence[Pilot], labels: Sequence[str], params: Game | None
) -> list[int]:
    """Return the teams that the first pilot can fly, while the second flies all the others."""
    game = game_or_default(params)

    def lacking(team: int) -> list[list[int]]:
        sides = zip(pilots, (game.seats_of(team), seats_against(game, team)), strict=True)
        return [[seat for seat in own if not can_fly(pilot, seat, game)] for pilot, own in sides]

    everyone = range(game.team_count)
    if not (teams := [team for team in everyone if not any(lacking(team))]):
        nearest = min(map(lacking, everyone), key=lambda both: len(both[0]))
        for pilot, seats, label in zip(pilots, nearest, labels, strict=True):
            check_flies(pilot, seats, game, label)
    return teams


def count_starts(matches: int, sides: int) -> int:
    """Return how many starts give that many matches, rounded up to one for each side."""
    if check_count("matches", matches, MAX_MATCHES) % 2 and sides == 2:
        raise InputError(f"matches must be even, to play each start from both seats, not {matches}")
    return -(-matches // sides)


def play_duel(
    pilot: Pilot,
    opponent: Pilot,
    starts: int,
    key: Array | int,
    params: Game | None,
    paying: Paying,
    teams: Sequence[int],
    keeps_equipment: bool = False,
) -> Duel:
    """Play each start once with `pilot` on each of these teams."""
    game = params_for((starts,), params)

    def on(team: int) -> Results:
        world = game.rotated(team * keeps_equipment)
        options: dict[str, Any] = {"team": team, **paying._asdict()}
        return on_every_host(rollout(pilot, opponent, starts, key, world, **options))

    played = list(map(on, teams))
    # These are [starts, sides], and the last three have a further axis of seats.
    outcome, ticks, deaths, diverged, returns = (
        np.stack([getattr(each, name) for each in played], 1)
        for name in ("outcome", "ticks", "deaths", "diverged", "returns")
    )
    seconds, everyone = ticks * np.asarray(game.dt, float)[..., None], range(game.team_count)
    no_winner = outcome == Outcome.NO_WINNER
    won_by_seat = outcome[..., None] == [win_code(team) for team in game.teams]
    tallies = [
        each_match(game, lambda g, s: [g.tallies(s, t) for t in everyone], each.final)
        for each in played
    ]

    def wins_in(seats: np.ndarray) -> Share:
        """Return the wins of any of these [sides, seats], in the matches that have one."""
        return share_of((won_by_seat & seats).any(-1)[:, seats.any(-1)])

    def return_in(seats: np.ndarray) -> float:
        means = [returns[:, i, own].mean(dtype=float) for i, own in enumerate(seats) if own.any()]
        return float(np.mean(means)) if means else math.nan

    def side(seats: np.ndarray) -> Side:
        by_team = {t: own for t in everyone if (own := seats & np.equal(game.teams, t)).any()}
        roles = {role: seats & (np.array(game.roles) == role) for role in game.role_names}
        by_role = {role: own for role, own in roles.items() if own.any()}
        scored = [tallies[i][t] for t, own in by_team.items() for i in np.flatnonzero(own.any(-1))]
        won, flown = (won_by_seat & seats).any(-1), deaths[:, seats]
        times = np.quantile(seconds[won], [0.25, 0.5, 0.75]).tolist() if won.any() else None
        return Side(
            wins=share_of(won),
            deaths={
                cause.name: float(np.sum(flown == code) / max(flown.size, 1))
                for code, cause in game.causes.items()
            },
            seconds_to_win=Quartiles(*times) if times else None,
            tallies={
                name: float(np.mean([each[name] for each in scored], dtype=float))
                for name in (scored[0] if scored else ())
            },
            wins_by_team=tuple(map(wins_in, by_team.values())),
            diverged=float((diverged & seats).any(-1).mean()),
            mean_return=return_in(seats),
            teams=tuple(by_team),
            wins_by_role={role: wins_in(own) for role, own in by_role.items()},
            returns_by_role={role: return_in(own) for role, own in by_role.items()},
        )

    is_own = np.equal.outer(teams, game.teams)
    is_late = ticks >= np.asarray(game.tick_limit)[..., None]
    return Duel(
        pilot=side(is_own),
        opponent=side(~is_own),
        no_winner=share_of(no_winner),
        out_of_time=float(np.mean(no_winner & is_late & (deaths == 0).any(-1))),
        matches=len(teams) * starts,
        rules=game.rules,
        reward=paying.name,
    )
