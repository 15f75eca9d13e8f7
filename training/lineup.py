"""Who flies seat 1 in each match."""

import dataclasses
from typing import Self

import jax

import rktbtl_jax as rk
from training.resolving import load_named
from training.settings import Settings


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Lineup:
    """In order: the network against itself, against each rival, and against each fixed pilot.

    A rival is a member of the pool. `env` knows only the fixed pilots.
    """

    env: rk.Env
    rivals: int = dataclasses.field(metadata={"static": True})
    matches_per_rival: int = dataclasses.field(metadata={"static": True})

    @classmethod
    def of(cls, settings: Settings) -> Self:
        env = rk.Env(
            settings.matches,
            period=settings.period,
            fields=settings.fields,
            opponents=[load_named(source) for source in settings.opponents],
            opponent_share=settings.opponent_share,
            fused=settings.fused,
            reward=settings.reward,
            control=settings.control,
        )
        against_the_past = round(env.own_matches * settings.past_share)
        rivals = min(against_the_past, settings.rivals)
        return cls(env, rivals, against_the_past // max(rivals, 1))

    @property
    def self_matches(self) -> int:
        return self.env.own_matches - self.rivals * self.matches_per_rival

    @property
    def past(self) -> slice:
        """The matches against rivals."""
        return slice(self.self_matches, self.env.own_matches)

    @property
    def agents(self) -> int:
        """The seats that learn: seat 0 of every match, and then seat 1 of the self-play ones."""
        return self.env.matches + self.self_matches

    @property
    def block_sizes(self) -> list[int]:
        fixed = [block.stop - block.start for block in self.env.blocks[1:]]
        return [self.self_matches, self.matches_per_rival, *fixed]

    def against(self, opponents: tuple[rk.Pilot, ...]) -> Self:
        """The same, with other weights in the fixed pilots."""
        return jax.tree.unflatten(jax.tree.structure(self), jax.tree.leaves(opponents))

    def part(self, parts: int) -> Self:
        """One of `parts` equal shares of every block."""
        return type(self)(self.env.part(parts), self.rivals, self.matches_per_rival // parts)
