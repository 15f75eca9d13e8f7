"""Cross-play: how well pilots do as each other's partners."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from rktbtl_jax.core.game import Game
from rktbtl_jax.judging.duels import Paying, as_roster, game_or_default
from rktbtl_jax.judging.tournaments import named_pilots
from rktbtl_jax.pilots.crew import Crew
from rktbtl_jax.pilots.home_world import load_to_play
from rktbtl_jax.pilots.loading import PilotSource, label_of, load_bundled, runs_in
from rktbtl_jax.pilots.pilot import check_flies
from rktbtl_jax.sim.paying import RewardSource
from rktbtl_jax.sim.rollouts import rollout, seats_against
from rktbtl_jax.util.errors import InputError


class CrossPlay(NamedTuple):
    """Results as [rows, columns]: the row flies a team's first seat, and the column its others."""

    names: list[str]
    wins: np.ndarray
    mean_return: np.ndarray  # of an episode of one seat of that team
    matches: int  # for each pair
    opponent: str  # "" in a game of one team
    reward: str
    rules: str

    def with_itself(self, figure: str = "mean_return") -> float:
        """Return the mean of `wins` or `mean_return` on the diagonal."""
        return float(np.diagonal(getattr(self, figure)).mean())

    def with_strangers(self, figure: str = "mean_return") -> float:
        """Return its mean off the diagonal."""
        return float(getattr(self, figure)[~np.eye(len(self.names), dtype=bool)].mean())


def cross_play(
    pilots: PilotSource | Sequence[PilotSource] | Mapping[str, PilotSource],
    opponent: PilotSource | None = None,
    matches: int = 1000,
    key: Array | int = 0,
    params: Game | None = None,
    *,
    reward: RewardSource | None = None,
    period: int | None = None,
    progress: Callable[[list[Any]], Iterable[Any]] = iter,
) -> CrossPlay:
    """Play every pilot as the partner of every other, and of itself, from the same starts.

    `pilots` is a list, a dict by name, or a sweep's folder. They fly the first team that has
    several seats. `opponent` flies any other teams, and is the game's `eval_opponent` if left out.
    """
    named = named_partners(pilots)
    others = [] if opponent is None else [opponent]
    labels = [*named, *map(label_of, others)]
    loaded, params = load_to_play([*named.values(), *others], params, labels)
    game = game_or_default(params)
    if not (teams := [team for team in range(game.team_count) if game.seats_of(team)[1:]]):
        raise InputError(f"partners need a team of several seats, and {game.name} has none")
    seats, against = game.seats_of(teams[0]), seats_against(game, teams[0])
    if others and not against:
        raise InputError(f"{game.name} has one team, so leave out the opponent")
    if not others:
        loaded.append(load_bundled(game.eval_opponent, game))
        labels.append(game.eval_opponent)
    for pilot, label, own in zip(loaded, labels, [seats] * len(named) + [against], strict=True):
        check_flies(pilot, own, game, label)

    roster, paying = as_roster(loaded[:-1], params), Paying.usual(params, reward, period)
    options: dict[str, Any] = {"team": teams[0], **paying._asdict()}
    wins, returns = np.zeros((2, len(named), len(named)))
    for row, column in progress(list(itertools.product(range(len(named)), repeat=2))):
        crew = Crew([roster[row], roster[column]], [seats[0], None])
        score = rollout(crew, loaded[-1], matches, key, game, **options).score(seats[0])
        wins[row, column], returns[row, column] = score.wins, score.mean_return
    name = labels[-1] if against else ""
    return CrossPlay(list(named), wins, returns, matches, name, paying.name, game.rules)


def named_partners(pilots: Any) -> Mapping[str, PilotSource]:
    """Return the pilots by name. A sweep's folder stands for its runs."""
    if not isinstance(pilots, Mapping):
        listed = pilots if isinstance(pilots, list | tuple) else [pilots]
        pilots = [run for source in listed for run in runs_in(source) or [source]]
    return named_pilots(pilots, "cross-play")
