"""What a report measures: matches against the fixed opponent, from each side that learns."""

import collections
from collections.abc import Sequence

import jax
import numpy as np

import rktbtl_jax as rk
from rktbtl_jax.league.lineup import Lineup
from rktbtl_jax.pilots.crew import first_of
from rktbtl_jax.pilots.loading import label_of, name_of
from rktbtl_jax.pilots.pilot import can_fly, check_flies
from rktbtl_jax.runtime.devices import on_every_host
from rktbtl_jax.sim.stepping import solo_start
from training.config.settings import Settings
from training.records.columns import IN_A_WORLD, RETURN, by_role

# Under a very long time limit, one stand-off must not hold up the run.
_MAX_TICKS = 36_000


class Reporter:
    """Plays a run's pilot against the opponent of its reports. Frozen pilots keep their seats."""

    def __init__(
        self,
        settings: Settings,
        lineups: Sequence[Sequence[Lineup]],
        opponent: rk.Pilot,
        frozen: Sequence[rk.Pilot],
    ) -> None:
        self._frozen, self._start = frozen, solo_start if settings.solo else rk.reset
        self._sides = [
            _sides_against(opponent, own, sides)
            for own, sides in zip(settings.all_worlds, lineups, strict=True)
        ]
        is_needed = not settings.solo and any(side.other_seats for side in self._sides[0])
        self._opponent = name_of(settings.eval_opponent) if is_needed else ""
        self._frozen_names = " and ".join(map(name_of, settings.frozen))

    @property
    def label(self) -> str:
        """The words for what the reports measure."""
        words = [f"against {self._opponent}"] * bool(self._opponent)
        words += [f"with {self._frozen_names} frozen"] * bool(self._frozen_names)
        return ", ".join(words) or "alone"

    def columns(self, settings: Settings, pilot: rk.Pilot, opponent: rk.Pilot) -> dict[str, float]:
        """Return a report's results. Those of the further worlds are counted from 2."""
        first, *others = (
            self.in_a_world(i, own, pilot, opponent) for i, own in enumerate(settings.all_worlds)
        )
        return first | {f"{IN_A_WORLD}{n}": own["wins"] for n, own in enumerate(others, 2)}

    def in_a_world(
        self, index: int, settings: Settings, pilot: rk.Pilot, opponent: rk.Pilot
    ) -> dict[str, float]:
        """Return the means over the sides. A game without roles favours none, and so plays one."""
        figures, params = collections.defaultdict(list), settings.params
        for side in self._sides[index]:
            results = rk.rollout(
                *self._with_the_frozen(pilot, opponent),
                settings.eval_matches,
                keys_of(settings)[1],
                params,
                team=side.team,
                start=self._start,
                reward=settings.reward,
                period=settings.period,
                max_ticks=_MAX_TICKS,
            )
            score, returns = results.score(side.own_seats[0]), on_every_host(results).returns
            own = {name: getattr(score, name) for name in ("wins", "losses", "no_winner")}
            own[RETURN] = returns[:, side.own_seats].mean(dtype=float)
            for role in filter(None, map(params.role_of, side.own_seats)):
                seats = [seat for seat in side.own_seats if params.role_of(seat) == role]
                own[by_role("wins", role)] = score.wins
                own[by_role(RETURN, role)] = returns[:, seats].mean(dtype=float)
            for name, value in own.items():
                figures[name].append(value)
        return {name: float(np.mean(values)) for name, values in figures.items()}

    def replay(
        self, settings: Settings, pilot: rk.Pilot, opponent: rk.Pilot, name: str = ""
    ) -> rk.Replay:
        """Return one match from the first side, and from the same start each time."""
        params, team = settings.params, self._sides[0][0].team
        first, second = self._with_the_frozen(pilot, opponent)
        if team:  # `watch` gives team 0 to its first pilot
            own = params.seats_of(team)
            first = second = rk.Crew([first] * len(own) + [second], [*own, None])
        other = self._opponent or self._frozen_names
        names = [name if each == team else other for each in range(params.team_count)]
        return rk.watch(first, second, keys_of(settings)[1], params, start=self._start, names=names)

    def _with_the_frozen(self, pilot: rk.Pilot, opponent: rk.Pilot) -> tuple[rk.Pilot, rk.Pilot]:
        return first_of([*self._frozen, pilot]), first_of([*self._frozen, opponent])


def keys_of(settings: Settings) -> jax.Array:
    """Return the key for learning, and the key for the reports."""
    return jax.random.split(jax.random.key(settings.seed))


def _sides_against(opponent: rk.Pilot, settings: Settings, sides: Sequence[Lineup]) -> list[Lineup]:
    params = settings.params
    able = [side for side in sides if all(can_fly(opponent, s, params) for s in side.other_seats)]
    if not able:
        check_flies(opponent, sides[0].other_seats, params, label_of(settings.eval_opponent))
    return able
