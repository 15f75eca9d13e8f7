"""Every pilot against every other."""

import itertools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from rktbtl_jax.core.game import Game
from rktbtl_jax.judging.duels import (
    Duel,
    Paying,
    count_starts,
    game_or_default,
    load_roster,
    play_duel,
)
from rktbtl_jax.judging.ratings import rate
from rktbtl_jax.pilots.loading import PilotSource, label_of, snapshots_in
from rktbtl_jax.sim.paying import RewardSource
from rktbtl_jax.sim.rollouts import warn_if_diverged
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.worlds.registry import DEFAULT_RULES

MAX_PILOTS = 100


class Tournament(NamedTuple):
    ratings: dict[str, float]  # by name, the best first
    duels: dict[tuple[str, str], Duel]  # in both orders
    rules: str = DEFAULT_RULES


def tournament(
    pilots: Sequence[PilotSource] | Mapping[str, PilotSource],
    matches: int = 1000,
    key: Array | int = 0,
    params: Game | None = None,
    *,
    reward: RewardSource | None = None,
    period: int | None = None,
    progress: Callable[[list[Any]], Iterable[Any]] = iter,
) -> Tournament:
    """Return a `duel` for each pair, all from the same starts, and in one compiled program.

    `pilots` is a list, or a dict by name. In a list, a folder of policies stands for them all, and
    a lone run for its snapshots. `progress` wraps the list of pairs, as `tqdm` does.
    """
    named = named_pilots(pilots)
    roster, params = load_roster(list(named.values()), params, list(named))
    flying = dict(zip(named, roster, strict=True))
    teams, paying = range(game_or_default(params).team_count), Paying.usual(params, reward, period)
    starts, duels = count_starts(matches, len(teams)), {}
    # With more than two teams, one against many is not the same as many against one.
    is_symmetric = len(teams) == 2
    pairs = itertools.combinations(named, 2) if is_symmetric else itertools.permutations(named, 2)
    for a, b in progress(list(pairs)):
        duels[a, b] = play_duel(flying[a], flying[b], starts, key, params, paying, teams)
        duels.setdefault((b, a), duels[a, b].swapped())
    for name in named:
        shares = [duels[name, other].pilot.diverged for other in named if other != name]
        warn_if_diverged(name, float(np.mean(shares)))

    def share(a: str, b: str) -> float:
        return 0 if a == b else (duels[a, b].wins.value + duels[b, a].losses.value) / 2

    wins = np.array([[share(a, b) for b in named] for a in named]) * matches
    ratings = zip(named, rate(wins, matches).tolist(), strict=True)
    ranked = dict(sorted(ratings, key=lambda entry: -round(entry[1], 3)))
    return Tournament(ranked, duels, params.rules if params else DEFAULT_RULES)


def named_pilots(
    pilots: Sequence[PilotSource] | Mapping[str, PilotSource], purpose: str = "a tournament"
) -> Mapping[str, PilotSource]:
    named = _by_name(pilots) if isinstance(pilots, list | tuple) else pilots
    if not isinstance(named, Mapping) or not 2 <= len(named) <= MAX_PILOTS:
        raise InputError(
            f"{purpose} takes a list or a dict of 2 to {MAX_PILOTS} pilots, "
            "or a run with that many snapshots"
        )
    return named


def _by_name(pilots: Sequence[PilotSource]) -> dict[str, PilotSource]:
    named: dict[str, PilotSource] = {}
    for index, pilot in enumerate(pilots[: MAX_PILOTS + 1]):
        is_text = isinstance(pilot, str | os.PathLike | Mapping | list)
        own = label_of(pilot) if is_text else getattr(pilot, "__name__", f"pilot {index}")
        members: Mapping[str, PilotSource] = snapshots_in(pilot, len(pilots) == 1) or {own: pilot}
        if twice := named.keys() & members.keys():
            raise InputError(f"two pilots are both called {min(twice)!r}")
        named |= members
    return named


def pairs_of(result: Tournament) -> list[tuple[str, str]]:
    """Return each pair with the better first, and the other way round too if that is a new duel."""
    names, duels = list(result.ratings), result.duels
    pairs = itertools.permutations(names, 2)
    return [
        (a, b)
        for a, b in pairs
        if names.index(a) < names.index(b) or duels[a, b] != duels[b, a].swapped()
    ]
