"""A teacher: a trained policy whose choices the network also learns to imitate."""

import dataclasses
from collections.abc import Collection
from typing import Any, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

import rktbtl_jax as rk
from rktbtl_jax.core.spaces import role_flag
from rktbtl_jax.pilots.loading import label_of
from rktbtl_jax.pilots.network import Output, Weights, evaluate, is_recurrent
from rktbtl_jax.util.settings import setting
from rktbtl_jax.util.trees import STATIC
from training.algorithm import Metrics
from training.config.pilots import trained_policies, trained_policy
from training.networks.choices import are_repeats, old_choices
from training.networks.run_network import outputs_for, settings_for
from training.variants.variant import VARIANTS, Variant, with_extra


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Teacher:
    """One world's teacher, or one role's there, fitted to the run's fields and choices."""

    weights: Weights
    own_weight: float | None  # in the loss, if its world sets a `teacher_weight` of its own
    network: nn.Module = dataclasses.field(metadata=STATIC)
    columns: tuple[int, ...] = dataclasses.field(metadata=STATIC)  # of the run's observation
    sources: tuple[int, ...] = dataclasses.field(metadata=STATIC)  # for each of the run's choices
    flag: int | None = dataclasses.field(metadata=STATIC)  # the column that marks its role's rows

    @classmethod
    def of(cls, policy: rk.Policy, settings: Any, own_weight: float | None) -> Self:
        about = policy.description
        if fault := _fault(policy, own := settings_for(settings, about.role)):
            raise rk.InputError(f"the teacher {label_of(settings.teacher)} {fault}")
        columns, choices = tuple(map(settings.fields.index, about.fields)), old_choices(policy, own)
        sources = tuple(choices[output] for output in outputs_for(settings, about.role))
        flag = settings.fields.index(role_flag(about.role)) if about.role else None
        return cls(policy.weights, own_weight, about.network, columns, sources, flag)

    def probabilities(self, observation: Array) -> Array:
        """Return the probability that it gives each of the run's choices."""
        own = observation[..., np.array(self.columns)]
        logits, sources = evaluate(self.network, self.weights, own).logits, list(self.sources)
        shares = jax.nn.softmax(logits)[..., np.array(sources)] * ~are_repeats(sources)
        return shares if self.flag is None else shares * observation[..., self.flag, None]


def _teachers(settings: Any, weight: float | None) -> tuple[Teacher, ...]:
    roles = settings.params.role_names if settings.is_by_role else [""]
    found = [trained_policy("teacher", settings.teacher, settings.params, None, r) for r in roles]
    return tuple(Teacher.of(policy, settings, weight) for policy in found if policy)


class Imitation(Variant, title=VARIANTS):
    """Adds to the loss the cross-entropy with a teacher's choices. This is called kickstarting."""

    teacher: str = setting(
        "",
        "A policy whose choices the network also learns to imitate.",
        names="pilot",
        by_world=True,
    )
    teacher_weight: float = setting(
        1.0, "Weight of that imitation in the loss.", 0, 1000, by_world=True
    )

    teachers: tuple[tuple[Teacher, ...], ...]  # by world, and then by role
    traced_attributes = ("teachers",)

    @classmethod
    def completed(cls, settings: Any, asked: Collection[str], network: nn.Module | None) -> Any:
        """Unless the fields were asked for, the network also reads those of its teachers."""
        if "fields" not in asked and not settings.pixels:
            taught = [own for own in settings.all_worlds if own.teacher]
            each = (trained_policies("teacher", own.teacher, own.params, network) for own in taught)
            teachers = [policy for by_role in each for policy in by_role.values()]
            read = (name for teacher in teachers for name in teacher.description.fields)
            settings = settings.replace(fields=tuple(dict.fromkeys([*settings.fields, *read])))
        return super().completed(settings, asked, network)

    def prepared(self, settings: Any, league: rk.League, network: nn.Module) -> Self:
        tables: list[Any] = [{}, *settings.worlds]
        teachers = tuple(
            _teachers(own, table.get("teacher_weight")) if own.teacher else ()
            for own, table in zip(settings.all_worlds, tables, strict=True)
        )
        return super().prepared(settings, league, network).replace(teachers=teachers)

    def batch(self, model: Any, league: rk.League, *others: Any) -> Any:
        batch = super().batch(model, league, *others)
        if not any(self.teachers):
            return batch

        def weighted_probs(teachers: tuple[Teacher, ...], agents: slice) -> Array:
            observation = batch.observation[:, agents]
            total = jnp.zeros((*observation.shape[:-1], league.choices), jnp.float32)
            for teacher in teachers:
                weight = self.teacher_weight if teacher.own_weight is None else teacher.own_weight
                total += weight * teacher.probabilities(observation)
            return total

        by_world = list(map(weighted_probs, self.teachers, league.agent_blocks))
        return with_extra(batch, teacher_probs=jnp.concatenate(by_world, 1))

    def loss(
        self, weights: Weights, output: Output, batch: Any, progress: Array
    ) -> tuple[Array, Metrics]:
        total, sums = super().loss(weights, output, batch, progress)
        if any(self.teachers):
            errors = optax.softmax_cross_entropy(output.logits, batch.extras["teacher_probs"])
            total += batch.total(errors, batch.alive)
        return total, sums


def _fault(policy: rk.Policy, settings: Any) -> str:
    about = policy.description
    if about.is_continuous or settings.action_space.is_continuous:
        return "needs discrete actions, both its own and the run's, and so no throttle"
    if about.spec.pixels or settings.pixels or is_recurrent(about.network):
        return "must read the run's fields, with no pixels and no memory of its own"
    if (about.period, about.spec.delay) != (settings.period, settings.delay):
        return f"needs period = {about.period} and delay = {about.spec.delay}, as it was trained"
    if missing := [name for name in about.fields if name not in settings.fields]:
        return f"reads {missing[0]}, which is not among the run's fields: leave out fields"
    if len(set(old_choices(policy, settings))) < about.choices:
        return f"has choices that the control {settings.control} lacks: set control"
    return ""
