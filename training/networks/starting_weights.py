"""The weights of `start_from`, fitted to more fields, units, layers, choices or other parts."""

import itertools
from collections.abc import Mapping, Sequence

import flax.linen as nn
import jax
import numpy as np

import rktbtl_jax as rk
from rktbtl_jax.pilots.field_groups import other_columns
from rktbtl_jax.pilots.network import OPTIONS, ActorCritic, Weights, initial_weights, options_of
from training.config.settings import Settings
from training.networks.choices import are_repeats, old_choices

_RARER = 3.0  # in logits


def starting_weights(policy: rk.Policy, settings: Settings, network: nn.Module) -> Weights:
    """Return weights with which the run's network flies as the policy does."""
    old, fields, control = policy.description, settings.fields, settings.action_space
    weights = jax.device_get(policy.weights)
    fits = old.spec.pixels == settings.pixels and old.is_continuous == control.is_continuous
    if fits and old.network == network and old.fields == fields:
        return weights
    if not (
        fits
        and isinstance(old.network, ActorCritic)
        and isinstance(network, ActorCritic)
        and _can_grow(old.network, network)
        and (sources := old_choices(policy, settings))
        and _keeps(_inputs(old.network, old.fields), _inputs(network, fields))
    ):
        raise rk.InputError(
            "start_from has other layers, fields or control than this run: leave out hidden, "
            f"{', '.join(OPTIONS)}, fields, pixels, throttle and control, "
            "and the run takes that policy's"
        )
    weights = {
        **weights,
        "head": _with_choices(weights["head"], sources),
    }
    if fields:
        before, after = _inputs(old.network, old.fields), _inputs(network, fields)
        weights |= {name: _reading(weights[name], before[name], after[name]) for name in before}
    if (old.network.hidden, options_of(old.network)) == (network.hidden, options_of(network)):
        return weights
    key = jax.random.key(settings.seed)
    fresh = jax.device_get(initial_weights(key, network, settings.observation))
    # At zero, a new memory adds nothing and a new gate lets everything pass.
    idle = [name for name in fresh if name == "recall" or name.startswith("gate_")]
    fresh = {**fresh, **{name: jax.tree.map(np.zeros_like, fresh[name]) for name in idle}}
    for index in range(len(old.network.hidden), len(network.hidden)):
        weights |= identity_layer(index, old.network.hidden[-1], old.network.gated)
    return {**fresh, **{name: _widened(layer, fresh[name]) for name, layer in weights.items()}}


def identity_layer(index: int, width: int, gated: bool) -> dict[str, Weights]:
    """Return the weights of a hidden layer that passes on the last one's output as it is.

    A gated layer's output may be negative, so it goes through the gate and not the ReLU.
    """
    identity, ones = np.eye(width, dtype=np.float32), np.ones(width, np.float32)
    if not gated:
        return {f"hidden_{index}": {"kernel": identity, "bias": 0 * ones}}
    return {
        f"hidden_{index}": {"kernel": 0 * identity, "bias": ones},
        f"gate_{index}": {"kernel": identity, "bias": -ones},
    }


def _can_grow(old: ActorCritic, new: ActorCritic) -> bool:
    if old.layer_norm != new.layer_norm or (old.groups and _encoders(old) != _encoders(new)):
        return False
    if old.gated and not new.gated:
        return False
    if old.memory or old.layer_norm:
        return (old.hidden, old.memory) == (new.hidden, new.memory)
    pairs = itertools.zip_longest(old.hidden, new.hidden, fillvalue=old.hidden[-1])
    return len(old.hidden) <= len(new.hidden) and all(before <= after for before, after in pairs)


def _encoders(network: ActorCritic) -> list[tuple[str, int]]:
    return [(group.name, network.group_width) for group in network.groups]


def _inputs(network: ActorCritic, fields: Sequence[str]) -> dict[str, Sequence[str]]:
    """Return the names of what each layer reads from the observation."""
    others = [fields[column] for column in other_columns(network.groups, len(fields))]
    inputs: dict[str, Sequence[str]] = {"hidden_0": others}
    if network.gated:
        inputs["gate_0"] = others
    for group in network.groups:
        inputs[f"member_{group.name}"] = group.features
        inputs[f"context_{group.name}"] = others
    return inputs


def _keeps(before: Mapping[str, Sequence[str]], after: Mapping[str, Sequence[str]]) -> bool:
    return all(set(names) <= set(after[layer]) for layer, names in before.items())


def _reading(layer: Weights, before: Sequence[str], after: Sequence[str]) -> Weights:
    """Return a layer whose first inputs are the fields `after`. It ignores the new ones."""
    of_fields, others = np.split(layer["kernel"], [len(before)])
    kernel = np.zeros((len(after), of_fields.shape[1]), np.float32)
    np.add.at(kernel, [after.index(name) for name in before], of_fields)
    return {**layer, "kernel": np.concatenate([kernel, others])}


def _widened(layer: Weights, fresh: Weights) -> Weights:
    """Return a layer with more units.

    A new unit has fresh inputs, so that it can learn, and at first no old unit reads it.
    """
    if jax.tree.map(np.shape, layer) == jax.tree.map(np.shape, fresh):
        return layer
    kernel, bias = np.array(fresh["kernel"]), np.array(fresh["bias"])
    rows, columns = layer["kernel"].shape
    kernel[:, :columns] = 0
    kernel[:rows, :columns], bias[:columns] = layer["kernel"], layer["bias"]
    return {"kernel": kernel, "bias": bias}


def _with_choices(head: Weights, sources: list[int]) -> Weights:
    """Return the head for the run's choices.

    A choice that repeats another starts out rare.
    """
    columns = [*sources, -1]  # the last is the value
    bias = head["bias"][np.array(columns)] - np.float32(_RARER) * are_repeats(columns)
    return {"kernel": head["kernel"][:, columns], "bias": bias}
