"""Two pilots, with each start played from both seats."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import jax
import numpy as np
from jax import Array

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.batch import MAX_MATCHES, check_count
from rktbtl_jax.game.params import RULES, Params, params_for
from rktbtl_jax.game.state import SEATS, Death, Outcome
from rktbtl_jax.judging.shares import Share, share_of
from rktbtl_jax.own_code import check_params_are_passed_on
from rktbtl_jax.pilots.home_world import load_to_play
from rktbtl_jax.pilots.loading import PilotSource
from rktbtl_jax.pilots.pilot import Pilot
from rktbtl_jax.pilots.roster import Roster
from rktbtl_jax.rollouts import Score, rollout
from rktbtl_jax.speed.devices import on_every_host


class Quartiles(NamedTuple):
    low: float
    median: float
    high: float


class Side(NamedTuple):
    """How one of the two pilots fared."""

    wins: Share
    deaths: dict[str, float]  # shares of all matches, by the name of a `Death`
    seconds_to_win: Quartiles | None  # None without a win


class Duel(NamedTuple):
    pilot: Side
    opponent: Side
    no_winner: Share
    out_of_time: float  # the part of that share in which someone was still alive
    matches: int
    rules: str = RULES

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
    params: Params | None = None,
) -> Duel:
    """`matches` matches: half as many starts, each played from both seats.

    Of two designs, `pilot` flies the first from either seat.
    """
    starts = count_starts(matches)
    (first, second), params = load_roster([pilot, opponent], params)
    return play_duel(first, second, starts, key, params, keeps_its_craft=True)


def judge(
    pilot: PilotSource,
    opponent: PilotSource,
    matches: int = 1000,
    key: Array | int = 0,
    params: Params | None = None,
) -> Score:
    """`pilot`'s three shares in a `duel`."""
    result = duel(pilot, opponent, matches, key, params)
    return Score(result.wins.value, result.losses.value, result.no_winner.value, result.rules)


def load_roster(
    sources: Sequence[PilotSource], params: Params | None, names: Sequence[str] = ()
) -> tuple[list[Roster], Params | None]:
    """Pilots that share one compiled program, and `params` or else their home world."""
    pilots, params = load_to_play(sources, params, names)
    check_params_are_passed_on(pilots, None, params)
    return Roster.for_each(pilots), params


def count_starts(matches: int) -> int:
    if check_count("matches", matches, MAX_MATCHES) % 2:
        raise InputError(f"matches must be even, to play each start from both seats, not {matches}")
    return matches // 2


def play_duel(
    pilot: Pilot,
    opponent: Pilot,
    starts: int,
    key: Array | int,
    params: Params | None,
    keeps_its_craft: bool = False,
) -> Duel:
    params = swapped = params_for((starts,), params)
    if params.craft and keeps_its_craft:
        swapped = params.replace(craft=params.craft.replace(designs=params.craft.designs[::-1]))
    seatings = [(pilot, opponent, params), (opponent, pilot, swapped)]
    finals = [on_every_host(rollout(a, b, starts, key, game).final) for a, b, game in seatings]
    # Each leaf is [starts, the seat of `pilot`].
    final = jax.tree.map(lambda *leaves: np.stack(leaves, axis=1), *finals)
    seconds = final.tick * np.asarray(params.dt, float)[..., None]
    causes = [cause for cause in Death if cause and (params.arena or cause < Death.OBSTACLE)]

    def side(seats: np.ndarray) -> Side:
        won = final.outcome == Outcome.SEAT_0_WINS + seats
        death = np.choose(seats, [rocket.death for rocket in final.rockets])
        times = np.quantile(seconds[won], [0.25, 0.5, 0.75]).tolist() if won.any() else None
        deaths = {cause.name: float(np.mean(death == cause)) for cause in causes}
        return Side(share_of(won), deaths, Quartiles(*times) if times else None)

    no_winner = final.outcome == Outcome.NO_WINNER
    survived = final.rockets[0].alive | final.rockets[1].alive
    return Duel(
        pilot=side(np.array(SEATS)),
        opponent=side(1 - np.array(SEATS)),
        no_winner=share_of(no_winner),
        out_of_time=float(np.mean(no_winner & survived)),
        matches=2 * starts,
        rules=params.rules,
    )
