"""The network that a run trains, and the pilot that its weights make."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import flax.linen as nn
import jax

import rktbtl_jax as rk
from rktbtl_jax.core.spaces import role_flag
from rktbtl_jax.pilots.field_groups import group_names
from rktbtl_jax.pilots.network import (
    ActorCritic,
    Weights,
    check_network,
    initial_weights,
    options_of,
    usual_network,
)
from rktbtl_jax.pilots.own_network import sized
from rktbtl_jax.pilots.pilot import members_of
from rktbtl_jax.pilots.policy import Description
from rktbtl_jax.pilots.policy_file import Trained, can_be_saved
from rktbtl_jax.pilots.roles import choices_by_mask, control_for, fields_for
from rktbtl_jax.worlds.tables import World
from training.config.pilots import trained_policy
from training.config.settings import Settings
from training.networks.by_role import ByRole, RoleNetwork
from training.networks.half_precision import in_half_precision
from training.networks.starting_weights import starting_weights


class RunNetwork:
    """A network for each of the `roles` that learn or, without any, one under the role ""."""

    def __init__(self, settings: Settings, own: nn.Module | None, roles: Sequence[str]) -> None:
        self.own, self._settings = own, settings
        self._parts = {role: _part(settings_for(settings, role), own) for role in roles or [""]}
        self.module = self._joined(lambda network: network)
        self.as_trained = (
            self._joined(in_half_precision) if settings.half_precision else self.module
        )

    def pilot(
        self, settings: Settings, weights: Weights, met: tuple[str, ...], as_trained: bool = False
    ) -> Trained:
        """Return the policy, or the crew, of these weights. `met` names its opponents."""

        def policy(role: str, part: _Part) -> rk.Policy:
            is_halved = as_trained and settings.half_precision
            network = in_half_precision(part.network) if is_halved else part.network
            description = _description(settings_for(settings, role), network, role)
            own = jax.device_put(weights[role] if role else weights)
            return rk.Policy(own, description, trained_against=met)

        policies = {role: policy(role, part) for role, part in self._parts.items()}
        return policies.get("") or rk.Crew(list(policies.values()), list(policies))

    def starting_weights(self) -> Weights:
        """Return the weights of `start_from`. A role that it lacks gets new ones."""
        settings, weights = self._settings, {}
        for index, (role, (own, network)) in enumerate(self._parts.items()):
            if policy := trained_policy("start_from", own.start_from, own.params, self.own, role):
                weights[role] = starting_weights(policy, own, network)
            else:
                key = jax.random.fold_in(jax.random.key(settings.seed), index)
                weights[role] = initial_weights(key, network, own.observation)
        return weights.get("", weights)

    def for_each_role(self, function: Callable[..., Weights], *weights: Weights) -> Weights:
        """Apply a function of one network's weights to those of each role."""
        if "" in self._parts:
            return function(*weights)
        return {role: function(*(each[role] for each in weights)) for role in self._parts}

    def can_reopen(self, pilot: rk.Pilot) -> bool:
        """Return whether a file of that pilot would open, given this run's own network."""
        policies = [each for each in members_of(pilot) if isinstance(each, rk.Policy)]
        return can_be_saved(pilot) and all(
            type(policy.network) is ActorCritic
            or (self.own and policy.network == sized(self.own, policy.description.outputs))
            for policy in policies
        )

    def _joined(self, change: Callable[[nn.Module], nn.Module]) -> nn.Module:
        if "" in self._parts:
            return change(self._parts[""].network)
        fields = self._settings.fields
        return ByRole(
            tuple(
                RoleNetwork(
                    role,
                    change(network),
                    fields.index(role_flag(role)),
                    tuple(map(fields.index, own.fields)),
                    outputs_for(self._settings, role),
                )
                for role, (own, network) in self._parts.items()
            )
        )


class _Part(NamedTuple):
    settings: Settings
    network: nn.Module


def settings_for(settings: Settings, role: str) -> Settings:
    """Return a run's settings with one role's own fields and control."""
    if not role:
        return settings
    if not (fields := fields_for(settings.params, role, settings.fields)):
        raise rk.InputError(f"none of fields is observed by the {role}: add some of its own")
    control = control_for(settings.params, role, settings.control)
    return settings.replace(fields=fields, control=control)


def outputs_for(settings: Settings, role: str) -> tuple[int, ...]:
    """Return, for each of a run's outputs, the one that a role's network gives for it."""
    if control_for(settings.params, role, settings.control) == settings.control:
        return tuple(range(settings.action_space.outputs))
    return tuple(choices_by_mask(settings.params, role))


def _part(settings: Settings, own: nn.Module | None) -> _Part:
    outputs = settings.action_space.outputs
    if own is not None:
        needs_values = settings.algorithm.needs_values
        network = check_network(sized(own, outputs), settings.observation, outputs, needs_values)
        return _Part(settings, network)
    groups, options = group_names(settings.params), options_of(settings)
    return _Part(
        settings, usual_network(settings.hidden, outputs, settings.fields, groups, **options)
    )


def _description(settings: Settings, network: nn.Module, role: str) -> Description:
    return Description(
        network=network,
        fields=settings.fields,
        period=settings.period,
        samples=settings.samples,
        control=settings.control,
        choices=settings.action_space.choices,
        is_continuous=settings.action_space.is_continuous,
        role=role,
        spec=settings.spec,
        rules=settings.params.rules,
        worlds=(World.of(settings.params),),
        other_worlds=tuple(World.of(each.params) for each in settings.other_worlds),
    )
