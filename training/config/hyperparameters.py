"""The settings that compiled code reads."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import flax.linen as nn
import jax

from rktbtl_jax.core.game import Game
from rktbtl_jax.pilots.categorical import Categorical
from rktbtl_jax.pilots.network import HEAD_KERNEL, ActorCritic, is_recurrent
from rktbtl_jax.pilots.normal import Normal
from rktbtl_jax.trees import STATIC
from training.config.half_precision import in_half_precision
from training.config.output_layers import output_layers
from training.config.settings import Settings
from training.config.teacher import Teacher

CRITIC = "central_critic"  # the name of its weights, among the policy's layers


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, kw_only=True)
class Hyperparameters:
    """Sizes are static. Numbers are traced, so others compile nothing anew, and can be stacked."""

    network: nn.Module = dataclasses.field(metadata=STATIC)
    critic: nn.Module | None = dataclasses.field(metadata=STATIC)  # a central one
    distribution: Any = dataclasses.field(metadata=STATIC)  # `Categorical` or `Normal`
    is_recurrent: bool = dataclasses.field(metadata=STATIC)
    has_magnet: bool = dataclasses.field(metadata=STATIC)
    optimiser: str = dataclasses.field(metadata=STATIC)
    outputs: int = dataclasses.field(metadata=STATIC)
    output_layers: frozenset[str] = dataclasses.field(metadata=STATIC)  # by the weights' names
    solo: bool = dataclasses.field(metadata=STATIC)
    horizon: int = dataclasses.field(metadata=STATIC)
    epochs: int = dataclasses.field(metadata=STATIC)
    minibatches: int = dataclasses.field(metadata=STATIC)
    pool_size: int = dataclasses.field(metadata=STATIC)
    exploiters: int = dataclasses.field(metadata=STATIC)

    loss_penalty: float
    team_spirit: float
    learning_rate: float
    discount: float
    gae_lambda: float
    clip: float
    entropy_weight: float
    entropy_floor: float
    magnet_weight: float
    magnet_rate: float
    value_weight: float
    max_grad_norm: float
    truce_share: float
    feint_share: float
    shaping: float
    easy_starts: float
    fade: float
    scattered_starts: float
    wild_share: float
    skip_landings: float
    teacher_weight: float
    teacher: Teacher | None
    physics: Game
    randomise: Mapping[str, tuple[float, float]]
    others: tuple["Hyperparameters", ...]  # for each further world

    @property
    def has_teacher(self) -> bool:
        """In any world."""
        return any(each.teacher for each in (self, *self.others))

    @classmethod
    def of(cls, settings: Settings, network: nn.Module, sweep: Settings | None = None) -> Self:
        """The runs of a `sweep` are one program, so they all keep a magnet if one of them does."""
        others = tuple(cls.of(each, network, sweep or settings) for each in settings.other_worlds)
        teacher = Teacher.of(settings, network) if settings.teacher else None
        outputs = settings.action_space.outputs
        heads = output_layers(network, settings.observation, outputs) | {f"{CRITIC}.{HEAD_KERNEL}"}
        network = in_half_precision(network) if settings.half_precision else network
        known: dict[str, Any] = vars(settings) | {
            "others": others,
            "teacher": teacher,
            "network": network,
            "critic": ActorCritic(settings.hidden, 0) if settings.central_critic else None,
            "distribution": Normal if settings.action_space.is_continuous else Categorical,
            "is_recurrent": is_recurrent(network),
            "has_magnet": (sweep or settings).has_magnet,
            "outputs": outputs,
            "output_layers": heads,
        }
        return cls(**{field.name: known[field.name] for field in dataclasses.fields(cls)})
