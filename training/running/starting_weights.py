"""The weights of `start_from`, fitted to a network with more fields, choices or memory."""

import flax.linen as nn
import jax
import numpy as np

import rktbtl_jax as rk
from rktbtl_jax.pilots.network import ActorCritic, Weights, initial_weights
from training.config.resolving import starting_policy
from training.config.settings import Settings

_RARER = 3.0  # in logits


def starting_weights(settings: Settings, network: nn.Module) -> Weights:
    """It flies as before, until it learns to use what it has gained."""
    policy = starting_policy(settings.start_from, settings.physics, network)
    old, fields, control = policy.description, settings.fields, settings.action_space
    weights = jax.device_get(policy.weights)
    fits = old.view.pixels == settings.pixels and old.is_continuous == control.is_continuous
    if fits and old.network == network and old.fields == fields:
        return weights
    if not (
        fits
        and isinstance(old.network, ActorCritic)
        and isinstance(network, ActorCritic)
        and old.network.hidden == network.hidden
        and old.network.memory in {0, network.memory}
        and (
            old.choices == control.choices
            if old.is_continuous
            else control.with_choices(old.choices)
        )
        and set(old.fields) <= set(fields)
    ):
        raise rk.InputError(
            "start_from has other layers, fields or control than this run: leave out hidden, "
            "memory, fields, pixels, throttle and control, and the run takes that policy's"
        )
    weights = {
        **weights,
        "head": _with_choices(weights["head"], old.network.outputs, network.outputs),
    }
    if fields:
        first = weights["hidden_0"]
        kernel = np.zeros((len(fields), len(first["bias"])), np.float32)
        np.add.at(kernel, [fields.index(name) for name in old.fields], first["kernel"])
        weights["hidden_0"] = {**first, "kernel": kernel}
    if network.memory > old.network.memory:
        key = jax.random.key(settings.seed)
        fresh = jax.device_get(initial_weights(key, network, settings.observation))
        weights = {**fresh, **weights, "recall": jax.tree.map(np.zeros_like, fresh["recall"])}
    return weights


def _with_choices(head: Weights, old: int, new: int) -> Weights:
    """Each added choice repeats an old one with more buttons held, and starts out far rarer."""
    columns = [*(choice % old for choice in range(new)), old]  # the last is the value
    is_added = np.array([choice >= old for choice in range(new)] + [False])
    bias = head["bias"][columns] - np.float32(_RARER) * is_added
    return {"kernel": head["kernel"][:, columns], "bias": bias}
