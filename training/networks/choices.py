"""Matching the choices of a trained policy with those of a run."""

import jax
import numpy as np

import rktbtl_jax as rk
from training.config.settings import Settings


def old_choices(policy: rk.Policy, settings: Settings) -> list[int]:
    """Return the policy's output that each of the run's takes after, or [] if they do not fit."""
    old, new = policy.description, settings.action_space
    if old.is_continuous:
        return list(range(new.outputs)) if old.choices == new.choices else []
    if new.with_choices(old.choices):
        return [choice % old.choices for choice in range(new.choices)] * (
            new.choices >= old.choices
        )
    # Another kind of control: its choices are matched by what they press in the old world.
    params = old.worlds[0].params(type(settings.params))
    state, pressed = rk.reset(jax.random.key(0), params), []
    for name, count in ((old.control, old.choices), (settings.control, new.choices)):
        if not (control := params.control(name).with_choices(count)):
            return []
        masks = jax.vmap(lambda c, f=control.action: f(c, state, 0))(
            np.arange(count, dtype=np.int32)
        )
        pressed.append((np.asarray(masks) & params.button_mask).tolist())
    before, after = pressed
    return [before.index(mask) for mask in after] if sorted(before) == sorted(set(after)) else []


def are_repeats(sources: list[int]) -> np.ndarray:
    """Return which of `old_choices` only repeat an earlier one, as far as that policy knew."""
    return np.array([source in sources[:place] for place, source in enumerate(sources)])
