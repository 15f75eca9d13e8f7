"""The weights of `start_from`, fitted to more fields, units, layers or choices, or a memory."""

import itertools

import flax.linen as nn
import jax
import numpy as np

import rktbtl_jax as rk
from rktbtl_jax.pilots.network import ActorCritic, Weights, initial_weights
from training.config.pilots import trained_policy
from training.config.settings import Settings
from training.networks.choices import are_repeats, old_choices

_RARER = 3.0  # in logits


def starting_weights(settings: Settings, network: nn.Module) -> Weights:
    """Return weights with which the run's network flies as the policy of `start_from` does."""
    policy = trained_policy("start_from", settings.start_from, settings.params, network)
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
        and set(old.fields) <= set(fields)
    ):
        raise rk.InputError(
            "start_from has other layers, fields or control than this run: leave out hidden, "
            "memory, layer_norm, fields, pixels, throttle and control, "
            "and the run takes that policy's"
        )
    weights = {
        **weights,
        "head": _with_choices(weights["head"], sources),
    }
    if fields:
        first = weights["hidden_0"]
        kernel = np.zeros((len(fields), len(first["bias"])), np.float32)
        np.add.at(kernel, [fields.index(name) for name in old.fields], first["kernel"])
        weights["hidden_0"] = {**first, "kernel": kernel}
    if (old.network.hidden, old.network.memory) == (network.hidden, network.memory):
        return weights
    key = jax.random.key(settings.seed)
    fresh = jax.device_get(initial_weights(key, network, settings.observation))
    if network.memory:
        fresh = {**fresh, "recall": jax.tree.map(np.zeros_like, fresh["recall"])}
    width = old.network.hidden[-1]
    identity = {"kernel": np.eye(width, dtype=np.float32), "bias": np.zeros(width, np.float32)}
    for index in range(len(old.network.hidden), len(network.hidden)):
        weights[f"hidden_{index}"] = identity  # a ReLU leaves the last one's output as it is
    return {**fresh, **{name: _widened(layer, fresh[name]) for name, layer in weights.items()}}


def _can_grow(old: ActorCritic, new: ActorCritic) -> bool:
    if old.layer_norm != new.layer_norm:
        return False
    if old.memory or old.layer_norm:
        return (old.hidden, old.memory) == (new.hidden, new.memory)
    pairs = itertools.zip_longest(old.hidden, new.hidden, fillvalue=old.hidden[-1])
    return len(old.hidden) <= len(new.hidden) and all(before <= after for before, after in pairs)


def _widened(layer: Weights, fresh: Weights) -> Weights:
    """Return a layer with more units.

    A new unit has fresh inputs, so that it can learn, and at first no old unit reads it.
    """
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
