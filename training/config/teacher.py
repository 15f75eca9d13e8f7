"""A teacher: a trained policy whose choices the network also learns to imitate."""

import dataclasses
from typing import Self

import flax.linen as nn
import jax
import numpy as np
from jax import Array

import rktbtl_jax as rk
from rktbtl_jax.pilots.loading import label_of
from rktbtl_jax.pilots.network import Weights, evaluate, is_recurrent
from rktbtl_jax.trees import STATIC
from training.config.choices import are_repeats, old_choices
from training.config.pilots import trained_policy
from training.config.settings import Settings


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Teacher:
    weights: Weights
    network: nn.Module = dataclasses.field(metadata=STATIC)
    columns: tuple[int, ...] = dataclasses.field(metadata=STATIC)  # of the run's observation
    sources: tuple[int, ...] = dataclasses.field(metadata=STATIC)  # for each of the run's choices

    @classmethod
    def of(cls, settings: Settings, network: nn.Module) -> Self:
        policy = trained_policy("teacher", settings.teacher, settings.physics, network)
        about = policy.description
        if fault := _fault(policy, settings):
            raise rk.InputError(f"the teacher {label_of(settings.teacher)} {fault}")
        columns = tuple(map(settings.fields.index, about.fields))
        return cls(policy.weights, about.network, columns, tuple(old_choices(policy, settings)))

    def probabilities(self, observation: Array) -> Array:
        """[..., the run's choices]"""
        own = observation[..., np.array(self.columns)]
        logits, sources = evaluate(self.network, self.weights, own).logits, list(self.sources)
        return jax.nn.softmax(logits)[..., np.array(sources)] * ~are_repeats(sources)


def _fault(policy: rk.Policy, settings: Settings) -> str:
    about = policy.description
    if about.is_continuous or settings.action_space.is_continuous:
        return "needs discrete actions, both its own and the run's, and so no throttle"
    if about.view.pixels or settings.pixels or is_recurrent(about.network):
        return "must read the run's fields, with no pixels and no memory of its own"
    if (about.period, about.view.delay) != (settings.period, settings.delay):
        return f"needs period = {about.period} and delay = {about.view.delay}, as it was trained"
    if missing := [name for name in about.fields if name not in settings.fields]:
        return f"reads {missing[0]}, which is not among the run's fields: leave out fields"
    if len(set(old_choices(policy, settings))) < about.choices:
        return f"has choices that the control {settings.control} lacks: set control"
    return ""
