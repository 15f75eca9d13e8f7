"""`Algorithm`: what a learning algorithm gives the trainer."""

import functools
from collections.abc import Collection, Iterable, Mapping
from typing import Any, ClassVar, Self

import flax.linen as nn
import jax
from jax import Array

from rktbtl_jax.league.league import League
from rktbtl_jax.league.settings import SPEED
from rktbtl_jax.league.state import LeagueState
from rktbtl_jax.pilots.actor import Actor
from rktbtl_jax.pilots.network import Weights
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.settings import Configurable, setting

Metrics = dict[str, Array]


class Algorithm(Configurable):
    """A frozen pytree whose fields are an algorithm's settings. It must give `init` and `iterate`.

    Declare each setting with `training.setting`. It then has a flag, a place in the settings file
    and, if it is a float, can vary within a sweep. Both methods run inside one compiled program.
    """

    horizon: int = setting(32, "Decisions in each match in one round.", 1, 4096, group=SPEED)

    actor: Actor  # the run's network; the trainer fills it in
    # And the values that some settings move through. `iterate` finds those as they now stand.
    scheduled: Mapping[str, tuple[float, ...]] = {}
    defaults: ClassVar[Mapping[str, Any]] = {}  # other defaults for the run's own settings
    is_greedy: ClassVar[bool] = False  # its policies and snapshots take their best action
    needs_values: ClassVar[bool] = False  # a user's network must give values beside its logits
    shares_devices: ClassVar[bool] = False  # it sums over devices, and so may use several
    # Games and presets have defaults for PPO's settings. Whether they apply to this one's too.
    takes_ppo_defaults: ClassVar[bool] = False
    # Those attributes that hold arrays, such as any from `prepared`.
    traced_attributes: ClassVar[tuple[str, ...]] = ("scheduled",)

    def init(self, key: Array, weights: Weights) -> Any:
        """Return the model: any pytree of all that the algorithm learns, such as its optimiser."""
        raise InputError(f"{type(self).__name__} must define init(self, key, weights)")

    def iterate(
        self, model: Any, league: League, state: LeagueState, key: Array, progress: Array
    ) -> tuple[Any, LeagueState, Metrics]:
        """Play `horizon` decisions from `state`, and learn. Return the model, state and metrics.

        `progress` is the share of the run that is done. The trainer calls `league.update`.
        """
        raise InputError(
            f"{type(self).__name__} must define iterate(self, model, league, state, key, progress)"
        )

    def policy_weights(self, model: Any) -> Weights:
        """Return the weights that snapshots and the saved policy fly with."""
        if not hasattr(model, "weights"):
            raise InputError(
                f"the model of {type(self).__name__} has no weights: define policy_weights"
            )
        return model.weights

    # Before the run, in plain Python. `settings` holds all of the run's, and the algorithm's.

    @classmethod
    def completed(cls, settings: Any, asked: Collection[str], network: nn.Module | None) -> Any:
        """Return the settings with whatever follows from those that were asked for, or refuse."""
        return settings

    def prepared(self, settings: Any, league: League, network: nn.Module) -> Self:
        """Return this algorithm with any further attributes that it needs for that run."""
        return self

    def groups(self, league: League) -> int:
        """Return a count of equal shares of the work. The number of devices will divide it."""
        return league.groups if self.shares_devices else 1

    def __init_subclass__(cls, title: str = "") -> None:
        super().__init_subclass__(title)
        jax.tree_util.register_pytree_node(cls, _flatten, functools.partial(_unflatten, cls))


def _flatten(algorithm: Algorithm) -> tuple[list[Any], Any]:
    numbers = {name for name, row in algorithm.declared.items() if row.is_traced}
    bases = type(algorithm).__mro__
    arrays = numbers.union(*(vars(base).get("traced_attributes", ()) for base in bases))
    values = dict(sorted(vars(algorithm).items()))
    names = tuple(name for name in values if name in arrays)
    return [values.pop(name) for name in names], (names, tuple(values.items()))


def _unflatten(cls: type[Algorithm], structure: Any, leaves: Iterable[Any]) -> Algorithm:
    names, static = structure
    return cls(**dict(static), **dict(zip(names, leaves, strict=True)))
