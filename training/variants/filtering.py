"""Advantage filtering: learn from a share of the decisions, above all from the surprising ones."""

import functools
from collections.abc import Callable, Collection
from typing import Any, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax

import rktbtl_jax as rk
from rktbtl_jax.pilots.network import is_recurrent
from rktbtl_jax.runtime.devices import AXIS
from rktbtl_jax.util.settings import setting
from training.statistics import masked_mean
from training.variants.variant import VARIANTS, Variant

# Added to every priority, as a share of their mean. It bounds the weights of dull decisions.
_FLOOR = 0.3


class AdvantageFiltering(Variant, title=VARIANTS):
    """Draws decisions in proportion to the size of their advantage, and weights by the inverse."""

    sample_share: float = setting(
        1.0,
        "Share of the decisions to learn from, drawn by the size of their advantage.",
        0.01,
        1,
        static=True,
    )

    strata: int  # sets of agents that each lie on one device, and each draw equally often

    @classmethod
    def completed(cls, settings: Any, asked: Collection[str], network: nn.Module | None) -> Any:
        has_memory = settings.memory or (network and is_recurrent(network))
        if has_memory and settings.sample_share < 1:
            raise rk.InputError(
                "a network with memory learns from whole sequences, so sample_share must be 1"
            )
        return super().completed(settings, asked, network)

    def prepared(self, settings: Any, league: rk.League, network: nn.Module) -> Self:
        return super().prepared(settings, league, network).replace(strata=league.groups)

    def samples(self, league: rk.League, network: nn.Module) -> int:
        everything = super().samples(league, network)
        if self.sample_share == 1:
            return everything
        wanted = max(everything * self.sample_share, self.minibatches)
        return int(-(-wanted // league.groups)) * league.groups

    def over_minibatches(
        self, step: Callable[[Any, Any], Any], carry: Any, batch: Any, key: Array
    ) -> Any:
        if self.sample_share < 1:
            key, for_draws = jax.random.split(key)
            batch = self.filtered(batch, for_draws)
        return super().over_minibatches(step, carry, batch, key)

    def filtered(self, batch: Any, key: Array) -> Any:
        """Return the drawn decisions of a [horizon, agents] batch, as [1, draws]."""
        size = jnp.abs(batch.advantage)
        priority = jnp.where(batch.active, size + _FLOOR * masked_mean(size, batch.active), 0)
        columns = self.strata // lax.axis_size(AXIS)
        rows, weight = draw_by_priority(
            key, priority.reshape(-1, columns), self.used_share[1] // self.strata
        )
        places = (rows * columns + jnp.arange(columns)).reshape(1, -1)
        drawn = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:])[places], batch)
        return drawn._replace(weight=drawn.weight * weight.reshape(1, -1))


def draw_by_priority(key: Array, priority: Array, draws: int) -> tuple[Array, Array]:
    """Return `draws` rows for each column, and weights that make a sum over them unbiased.

    This is systematic resampling: evenly spaced marks, from one random offset, on the running sum.
    """
    priority += 1e-12  # so that a column of zeros has something to draw
    ends = jnp.cumsum(priority, 0)
    spacing = ends[-1] / draws
    marks = (jnp.arange(1, draws + 1)[:, None] - jax.random.uniform(key)) * spacing
    search = functools.partial(jnp.searchsorted, method="scan_unrolled")
    rows = jax.vmap(search, 1, 1)(ends, jnp.minimum(marks, ends[-1]))
    return rows, spacing / jnp.take_along_axis(priority, rows, 0)
