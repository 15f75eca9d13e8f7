"""The base of the mixins that extend PPO."""

from typing import TYPE_CHECKING, Any

from jax import Array

from training.descent import GradientDescent

VARIANTS = "Variants of PPO"  # the heading of their settings


class Variant(GradientDescent):
    """A mixin that goes before `PPO` in a class's bases, and extends its methods by `super()`.

    It is no subclass of `PPO`, so that it also works on a changed copy of that class.
    """

    if TYPE_CHECKING:  # what it finds in `PPO`
        value_weight: float

        def batch(self, *arguments: Any, **_: Any) -> Any: ...
        def values(self, *arguments: Any, **_: Any) -> Any: ...
        def forward(self, *arguments: Any, **_: Any) -> Any: ...
        def loss(self, *arguments: Any, **_: Any) -> Any: ...
        def update(self, *arguments: Any, **_: Any) -> Any: ...


def with_extra(batch: Any, **extras: Array) -> Any:
    """Return PPO's batch with more [horizon, agents] arrays for the loss."""
    return batch._replace(extras=batch.extras | extras)
