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
        and (sources := _old_choices(policy, settings))
        and set(old.fields) <= set(fields)
    ):
        raise rk.InputError(
            "start_from has other layers, fields or control than this run: leave out hidden, "
            "memory, fields, pixels, throttle and control, and the run takes that policy's"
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
    if network.memory > old.network.memory:
        key = jax.random.key(settings.seed)
        fresh = jax.device_get(initial_weights(key, network, settings.observation))
        weights = {**fresh, **weights, "recall": jax.tree.map(np.zeros_like, fresh["recall"])}
    return weights


def _old_choices(policy: rk.Policy, settings: Settings) -> list[int]:
    """For each new output, the old one that it takes after. Empty if they do not fit."""
    old, new = policy.description, settings.action_space
    if old.is_continuous:
        return list(range(new.outputs)) if old.choices == new.choices else []
    if new.with_choices(old.choices):
        return [choice % old.choices for choice in range(new.choices)] * (
            new.choices >= old.choices
        )
    # Another kind of control: its choices are matched by what they press in the old world.
    game = old.worlds[0].params(type(settings.physics))
    state, pressed = rk.reset(jax.random.key(0), game), []
    for name, count in ((old.control, old.choices), (settings.control, new.choices)):
        if not (control := game.control(name).with_choices(count)):
            return []
        masks = jax.vmap(lambda c, f=control.action: f(c, state, 0))(
            np.arange(count, dtype=np.int32)
        )
        pressed.append((np.asarray(masks) & game.button_mask).tolist())
    before, after = pressed
    return [before.index(mask) for mask in after] if sorted(before) == sorted(set(after)) else []


def _with_choices(head: Weights, sources: list[int]) -> Weights:
    """A choice that only repeats an earlier one, as far as the old policy knew, starts out rare."""
    columns = [*sources, -1]  # the last is the value
    is_added = np.array([source in columns[:place] for place, source in enumerate(columns)])
    bias = head["bias"][np.array(columns)] - np.float32(_RARER) * is_added
    return {"kernel": head["kernel"][:, columns], "bias": bias}
