"""Who flies the seats outside team 0 in each match."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Self

import jax
import jax.numpy as jnp
from jax import Array

import rktbtl_jax as rk
from rktbtl_jax.speed.fusion import joined_up
from rktbtl_jax.trees import STATIC
from training.config.pilots import load_named
from training.config.settings import Settings


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Lineup:
    """In order: the network against itself, against each rival, and against each fixed pilot.

    A rival is a member of the pool. `env` knows only the fixed pilots.
    """

    env: rk.Env
    teams: tuple[int, ...] = dataclasses.field(metadata=STATIC)
    rivals: int = dataclasses.field(metadata=STATIC)
    matches_per_rival: int = dataclasses.field(metadata=STATIC)
    round_to: int = dataclasses.field(metadata=STATIC)  # it divides every block of the whole
    others: tuple["Lineup", ...] = ()  # for each further world

    @classmethod
    def of(cls, settings: Settings) -> Self:
        unit, fixed = settings.round_to, len(settings.opponents)
        shared = round(settings.opponent_share * settings.matches) if fixed else 0
        own = _rounded(settings.matches - shared, unit)
        shared = _rounded(shared, unit * fixed) if unit > 1 else shared
        env = rk.Env(
            own + shared,
            period=settings.period,
            fields=settings.fields or None,
            opponents=[load_named(source, settings.physics) for source in settings.opponents],
            opponent_share=shared / (own + shared),
            fused=settings.fused,
            reward=settings.reward,
            control=settings.control,
            **settings.view._asdict(),
        )
        teams = settings.physics.teams
        against_the_past = round(own * settings.past_share) // unit if any(teams) else 0
        rivals = min(against_the_past, settings.rivals)
        others = tuple(map(cls.of, settings.other_worlds))
        return cls(env, teams, rivals, against_the_past // max(rivals, 1) * unit, unit, others)

    @property
    def by_world(self) -> list["Lineup"]:
        return [self, *self.others]

    @property
    def opponents(self) -> tuple[rk.Pilot, ...]:
        """The fixed pilots of all worlds."""
        return tuple(pilot for each in self.by_world for pilot in each.env.opponents)

    @property
    def self_matches(self) -> int:
        return self.env.own_matches - self.rivals * self.matches_per_rival

    @property
    def past(self) -> slice:
        """The matches against rivals."""
        return slice(self.self_matches, self.env.own_matches)

    @property
    def other_seats(self) -> list[int]:
        return [seat for seat, team in enumerate(self.teams) if team]

    @property
    def learning(self) -> list[tuple[int, int]]:
        """The agents, in order: each seat, and in how many matches from the first it learns."""
        own = [(seat, self.env.matches) for seat, team in enumerate(self.teams) if not team]
        return own + [(seat, self.self_matches) for seat in self.other_seats]

    @property
    def agents(self) -> int:
        return sum(count for _, count in self.learning)

    @property
    def networks(self) -> int:
        """The seats that a network flies: the agents, and the rivals' seats."""
        return self.agents + len(self.other_seats) * self.rivals * self.matches_per_rival

    @property
    def learners(self) -> Array:
        """bool[matches, seats]"""
        counts = [count for _, count in sorted(self.learning)]
        return jnp.stack([jnp.arange(self.env.matches) < count for count in counts], -1)

    def by_seat(self, of_agents: Array, of_rivals: Sequence[Array]) -> Array:
        """[matches, seats], from the agents' actions and those of each of `other_seats`."""
        edges = list(itertools.accumulate(count for _, count in self.learning))
        actions = dict(zip(dict(self.learning), jnp.split(of_agents, edges[:-1]), strict=True))
        for seat, rivals in zip(self.other_seats, of_rivals, strict=True):
            shape = self.env.matches - self.env.own_matches, *of_agents.shape[1:]
            unused = jnp.zeros(shape, of_agents.dtype)
            actions[seat] = joined_up([actions[seat], rivals, unused])
        return jnp.stack([actions[seat] for seat in sorted(actions)], 1)

    def by_network(self, of_matches: Array) -> Array:
        """From a value for each match to one for each of `networks`."""
        of_agents = [of_matches[:count] for _, count in self.learning]
        return jnp.concatenate(of_agents + [of_matches[self.past]] * len(self.other_seats))

    def by_team(self, observation: Array) -> Array:
        """From [..., agents, fields]: each agent's row, and then those of its mates, in turn.

        A team that is smaller than the largest has zeros for the mates that it lacks.
        """
        edges = list(itertools.accumulate(count for _, count in self.learning))
        rows = dict(zip(dict(self.learning), jnp.split(observation, edges[:-1], -2), strict=True))

        def with_mates(seat: int) -> Array:
            team = [s for s in sorted(rows) if self.teams[s] == self.teams[seat]]
            seen = [rows[s] for s in team[team.index(seat) :] + team[: team.index(seat)]]
            absent = max(map(self.teams.count, self.teams)) - len(team)
            return jnp.concatenate(seen + [jnp.zeros_like(rows[seat])] * absent, -1)

        return jnp.concatenate([with_mates(seat) for seat in rows], -2)

    @property
    def block_sizes(self) -> list[int]:
        fixed = [block.stop - block.start for block in self.env.blocks[1:]]
        return [self.self_matches, self.matches_per_rival, *fixed]

    def against(self, opponents: tuple[rk.Pilot, ...]) -> Self:
        """The same, with other weights in the fixed pilots."""
        return jax.tree.unflatten(jax.tree.structure(self), jax.tree.leaves(opponents))

    def part(self, parts: int) -> Self:
        """One of `parts` equal shares of every block."""
        others = tuple(each.part(parts) for each in self.others)
        env, per_rival = self.env.part(parts), self.matches_per_rival // parts
        return type(self)(env, self.teams, self.rivals, per_rival, 1, others)


def _rounded(count: int, unit: int) -> int:
    """To the nearest multiple, but never from some to none."""
    return max(round(count / unit), 1) * unit if count else 0
