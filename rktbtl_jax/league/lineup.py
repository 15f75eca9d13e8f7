"""Who flies each seat in each match of one world, and the order of the agents."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Self

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.batch import joined, sliced
from rktbtl_jax.league.settings import LeagueSettings
from rktbtl_jax.pilots.home_world import without_worlds
from rktbtl_jax.pilots.pilot import Pilot
from rktbtl_jax.sim.opponents import Opponents
from rktbtl_jax.sim.paying import load_reward
from rktbtl_jax.sim.stepper import Stepper
from rktbtl_jax.speed.fusion import joined_up
from rktbtl_jax.util.trees import STATIC, Tree


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Lineup:
    """The matches come in blocks: self-play, then one for each rival, then one for each pilot.

    The learner flies `team` in all of them. A rival is a member of the pool that is in play. An
    agent is a seat that learns, in one match, and the agents are ordered by seat and then by match.
    """

    stepper: Stepper  # it knows the fixed pilots, but not the rivals
    teams: tuple[int, ...] = dataclasses.field(metadata=STATIC)
    team: int = dataclasses.field(metadata=STATIC)
    frozen_seats: tuple[int, ...] = dataclasses.field(metadata=STATIC)
    rivals: int = dataclasses.field(metadata=STATIC)
    matches_per_rival: int = dataclasses.field(metadata=STATIC)

    @classmethod
    def of(
        cls, settings: LeagueSettings, team: int, pilots: Sequence[Pilot], frozen: Pilot | None
    ) -> Self:
        unit, params = settings.round_to or 1, settings.params
        shared = round(settings.opponent_share * settings.matches) if pilots else 0
        own = _rounded(settings.matches - shared, unit)
        shared = _rounded(shared, unit * len(pilots)) if unit > 1 else shared
        fixed, frozen = without_worlds((tuple(pilots), frozen))
        opponents = Opponents(fixed, own + shared, own, tuple(params.seats_of(team)), frozen)
        stepper = Stepper(
            opponents,
            period=settings.period,
            fields=settings.fields or None,
            reward=load_reward(settings.reward),
            control=settings.control,
            spec=settings.spec,
        )
        has_rivals = bool(opponents.flown_seats(params))
        against_the_pool = round(own * settings.past_share) // unit if has_rivals else 0
        rivals = min(against_the_pool, settings.rivals)
        seats, each = tuple(opponents.frozen_seats(params)), against_the_pool // max(rivals, 1)
        return cls(stepper, params.teams, team, seats, rivals, each * unit)

    @property
    def pilots(self) -> tuple[Pilot, ...]:
        """The fixed pilots, and then any frozen one."""
        opponents = self.stepper.opponents
        return (*opponents.pilots, *([] if opponents.frozen is None else [opponents.frozen]))

    @property
    def matches(self) -> int:
        return self.stepper.opponents.matches

    @property
    def self_matches(self) -> int:
        return self.rival_matches.start

    @property
    def rival_matches(self) -> slice:
        end = self.stepper.opponents.own_matches
        return slice(end - self.rivals * self.matches_per_rival, end)

    @property
    def block_sizes(self) -> list[int]:
        """The numbers of matches in self-play, against one rival, and against each fixed pilot."""
        fixed = [block.stop - block.start for block in self.stepper.opponents.blocks[1:]]
        return [self.self_matches, self.matches_per_rival, *fixed]

    @property
    def own_seats(self) -> list[int]:
        return [seat for seat in self._free_seats if self.teams[seat] == self.team]

    @property
    def other_seats(self) -> list[int]:
        return [seat for seat in self._free_seats if self.teams[seat] != self.team]

    @property
    def _free_seats(self) -> list[int]:
        return [seat for seat in range(len(self.teams)) if seat not in self.frozen_seats]

    @property
    def learning(self) -> dict[int, int]:
        """By seat, in the order of the agents: in how many matches from the first it learns."""
        own = dict.fromkeys(self.own_seats, self.matches)
        return own | dict.fromkeys(self.other_seats, self.self_matches)

    @property
    def agents(self) -> int:
        return sum(self.learning.values())

    @property
    def rival_seats(self) -> int:
        """The number of seats that rivals fly, over all matches."""
        return len(self.other_seats) * self.rivals * self.matches_per_rival

    def learners(self, places: Array) -> Array:
        """Return bool[n, seats]: which seats are agents, in the matches at these places."""
        return jnp.stack([places < self.learning.get(s, 0) for s in range(len(self.teams))], -1)

    def for_agents(self, of_seat: Callable[[int], Tree]) -> Tree:
        """Return a row for each agent. `of_seat(seat)` has a row for each match."""
        return joined(sliced(of_seat(seat), slice(count)) for seat, count in self.learning.items())

    def for_rivals(self, of_seat: Callable[[int], Tree]) -> Tree:
        """Return a row for each seat that a rival flies, ordered by seat and then by match."""
        return joined(sliced(of_seat(seat), self.rival_matches) for seat in self.other_seats)

    def by_seat(self, of_agents: Array, of_rivals: Sequence[Array]) -> Array:
        """Return the actions as [matches, seats]. Those in the fixed pilots' seats are 0."""
        actions, levels = self._split_by_seat(of_agents, 0), of_agents.shape[1:]
        unused = jnp.zeros((self.matches - self.rival_matches.stop, *levels), of_agents.dtype)
        for place, seat in enumerate(self.other_seats):
            actions[seat] = joined_up([actions[seat], of_rivals[place], unused])
        actions |= dict.fromkeys(self.frozen_seats, jnp.zeros_like(actions[self.own_seats[0]]))
        return jnp.stack([actions[seat] for seat in sorted(actions)], 1)

    def with_mates(self, observation: Array) -> Array:
        """Return each agent's row of [..., agents, fields], followed by those of its mates.

        A team that is smaller than the largest has zeros for the mates that it lacks.
        """
        rows = self._split_by_seat(observation, -2)

        def of_its_team(seat: int) -> Array:
            team = [s for s in sorted(rows) if self.teams[s] == self.teams[seat]]
            seen = [rows[s] for s in team[team.index(seat) :] + team[: team.index(seat)]]
            absent = max(map(self.teams.count, self.teams)) - len(team)
            return jnp.concatenate(seen + [jnp.zeros_like(rows[seat])] * absent, -1)

        return jnp.concatenate([of_its_team(seat) for seat in rows], -2)

    def part(self, parts: int) -> Self:
        """Return one of `parts` equal shares of every block."""
        stepper = dataclasses.replace(self.stepper, opponents=self.stepper.opponents.part(parts))
        return dataclasses.replace(
            self, stepper=stepper, matches_per_rival=self.matches_per_rival // parts
        )

    def _split_by_seat(self, of_agents: Array, axis: int) -> dict[int, Array]:
        edges = list(itertools.accumulate(self.learning.values()))
        return dict(zip(self.learning, jnp.split(of_agents, edges[:-1], axis), strict=True))


def _rounded(count: int, unit: int) -> int:
    """Round to the nearest multiple, but never from some to none."""
    return max(round(count / unit), 1) * unit if count else 0
