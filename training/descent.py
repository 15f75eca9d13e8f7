"""Gradient descent on shuffled minibatches, with the same result on any number of devices."""

import functools
import math
from collections.abc import Callable, Collection
from typing import Any, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from rktbtl_jax.league.league import League
from rktbtl_jax.pilots.network import is_recurrent
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.settings import setting
from rktbtl_jax.util.trees import Tree, name_of_leaf
from training.algorithm import Algorithm
from training.networks.output_layers import output_layers
from training.sharding import greatest_divisor

# In a minibatch. Chunks of neighbouring decisions are quicker to shuffle and copy than single ones.
_MOST_CHUNKS = 32
_setting = functools.partial(setting, group="Gradient descent")


class GradientDescent(Algorithm):
    """The optimiser and the minibatches of an algorithm that learns from each round's decisions."""

    learning_rate: float = _setting(0.005, "The step size, until it falls to 0.", 0, 1, main=True)
    decay_share: float = _setting(
        1.0, "Share of the run, at its end, in which the step size falls to 0.", 0.01, 1
    )
    optimiser: str = _setting("muon", "muon or adam.", choices=["muon", "adam"])
    epochs: int = _setting(1, "Passes over each round's decisions.", 1, 100)
    minibatches: int = _setting(32, "Gradient steps in each pass.", 1, 4096)
    max_grad_norm: float = _setting(0.5, "Longer gradients are shortened to this.", 1e-6, 1e6)

    shares_devices = True
    output_layers: frozenset[str]  # by the names of their weights
    chunks: int  # in a minibatch
    used_share: tuple[int, int]  # of the samples, as a fraction; the last few fill no chunk

    def make_optimiser(self, progress: Array | float = 0.0) -> optax.GradientTransformation:
        """Return Adam, or else Muon for the hidden layers and Adam for the rest."""

        def if_hidden(path: Any, leaf: Array) -> Any:
            is_hidden = leaf.ndim == 2 and name_of_leaf(path) not in self.output_layers
            return optax.contrib.MuonDimensionNumbers() if is_hidden else None

        left = jnp.minimum((1 - progress) / self.decay_share, 1)
        rate = self.learning_rate * (1 if "learning_rate" in self.scheduled else left)
        if self.optimiser == "adam":
            descent = optax.adam(rate, eps=1e-5)
        else:
            descent = optax.contrib.muon(
                rate,
                beta=0.9,
                consistent_rms=0.2,  # gives its steps the size of Adam's
                muon_weight_dimension_numbers=lambda tree: jax.tree.map_with_path(if_hidden, tree),
            )
        return optax.chain(optax.clip_by_global_norm(self.max_grad_norm), descent)

    def over_minibatches(
        self, step: Callable[[Any, Tree], Any], carry: Any, batch: Tree, key: Array
    ) -> Any:
        """Scan `step(carry, minibatch)` over `epochs` shuffles of a [horizon, agents] batch.

        A minibatch is [1, decisions] or, for a network with memory, [horizon, agents].
        """
        count, (used, of_all) = self.minibatches * self.chunks, self.used_share

        def in_chunks(leaf: Array) -> Array:
            leaf = (
                leaf if is_recurrent(self.actor.network) else leaf.reshape(1, -1, *leaf.shape[2:])
            )
            leaf = leaf[:, : leaf.shape[1] * used // of_all]
            return leaf.reshape(len(leaf), count, -1, *leaf.shape[2:])

        def on_chunks(carry: Any, chosen: Array) -> Any:
            taken = jax.tree.map(lambda a: a[:, chosen].reshape(len(a), -1, *a.shape[3:]), chunks)
            return step(carry, taken)

        chunks, order = (
            jax.tree.map(in_chunks, batch),
            jnp.tile(jnp.arange(count), (self.epochs, 1)),
        )
        order = jax.random.permutation(key, order, axis=1, independent=True)
        return lax.scan(on_chunks, carry, order.reshape(self.epochs * self.minibatches, -1))

    @classmethod
    def completed(cls, settings: Any, asked: Collection[str], network: nn.Module | None) -> Any:
        if "minibatches" not in asked:
            settings = settings.replace(minibatches=min(settings.minibatches, settings.matches))
        if settings.minibatches > (matches := min(own.matches for own in settings.all_worlds)):
            raise InputError(
                f"minibatches ({settings.minibatches}) must not exceed matches ({matches})"
            )
        return super().completed(settings, asked, network)

    def prepared(self, settings: Any, league: League, network: nn.Module) -> Self:
        samples = self.samples(league, network)
        size = samples // self.minibatches
        size = size - size % settings.round_to or size
        # Each device holds an equal part of every chunk.
        in_a_group = size // math.gcd(size, league.groups)
        return (
            super()
            .prepared(settings, league, network)
            .replace(
                output_layers=output_layers(
                    network, settings.observation, settings.action_space.outputs
                ),
                chunks=greatest_divisor(in_a_group, _MOST_CHUNKS),
                used_share=(size * self.minibatches, samples),
            )
        )

    def samples(self, league: League, network: nn.Module) -> int:
        """Return how many decisions, or with memory sequences, the minibatches are cut from."""
        return league.agents * (1 if is_recurrent(network) else self.horizon)

    def groups(self, league: League) -> int:
        return math.gcd(self.used_share[0] // self.minibatches, league.groups)
