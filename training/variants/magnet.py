"""The pull of magnetic mirror descent, toward a slow copy of the policy."""

from typing import Any, NamedTuple, Self

import flax.linen as nn
import optax
from jax import Array

import rktbtl_jax as rk
from rktbtl_jax.pilots.network import Output, Weights
from rktbtl_jax.util.settings import setting
from training.algorithm import Metrics
from training.variants.variant import VARIANTS, Variant, with_extra


class ModelWithMagnet(NamedTuple):
    weights: Weights
    optimiser_state: optax.OptState
    magnet: Weights  # a moving average of the weights


class Magnet(Variant, title=VARIANTS):
    """Adds to the loss the policy's KL divergence from the magnet."""

    magnet_weight: float = setting(
        0.0, "Weight of a pull toward the magnet, a moving average of the network.", 0, 100
    )
    magnet_rate: float = setting(
        0.03, "Share of the way to the network that the magnet moves in each round.", 0, 1
    )

    has_magnet: bool

    def prepared(self, settings: Any, league: rk.League, network: nn.Module) -> Self:
        # The runs of a sweep are one program, so they all keep a magnet if one of them does.
        has_magnet = any(
            {**settings.vary, **self.scheduled}.get("magnet_weight", [settings.magnet_weight])
        )
        return super().prepared(settings, league, network).replace(has_magnet=has_magnet)

    def init(self, key: Array, weights: Weights) -> Any:
        model = super().init(key, weights)
        return (
            ModelWithMagnet(**model._asdict(), magnet=model.weights) if self.has_magnet else model
        )

    def batch(self, model: Any, *others: Any) -> Any:
        batch = super().batch(model, *others)
        if not self.has_magnet:
            return batch
        return with_extra(batch, magnet_logits=self.forward(model.magnet, batch).logits)

    def loss(
        self, weights: Weights, output: Output, batch: Any, progress: Array
    ) -> tuple[Array, Metrics]:
        total, sums = super().loss(weights, output, batch, progress)
        if self.has_magnet:
            own, slow = map(self.actor.distribution, (output.logits, batch.extras["magnet_logits"]))
            total += self.magnet_weight * batch.total(own.kl_divergence(slow), batch.alive)
        return total, sums

    def update(self, *arguments: Any) -> tuple[Any, Metrics]:
        model, metrics = super().update(*arguments)
        if self.has_magnet:
            magnet = optax.incremental_update(model.weights, model.magnet, self.magnet_rate)
            model = model._replace(magnet=magnet)
        return model, metrics
