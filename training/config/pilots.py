"""Loading the pilots that settings name."""

from typing import Any

import flax.linen as nn

import rktbtl_jax as rk
from rktbtl_jax.pilots.loading import bundled_names, label_of, load_bundled
from rktbtl_jax.pilots.pilot import check_plays
from rktbtl_jax.util.errors import InputError
from training.config.inputs import ReadPolicy


def load_named(
    source: Any, game: rk.Game | type[rk.Game], network: nn.Module | None = None
) -> rk.Pilot:
    """Load a pilot of resolved settings, in which a bundled name never means a file."""
    pilot: rk.Pilot
    if isinstance(source, ReadPolicy):
        pilot = source.policy
    elif isinstance(source, str) and source in bundled_names(game):
        pilot = load_bundled(source, game)
    else:
        pilot = rk.load_pilot(source, network=network, game=game)
    check_plays(pilot, game, label_of(source))
    return pilot


def trained_policy(
    setting: str, source: Any, params: rk.Game, network: nn.Module | None
) -> rk.Policy:
    policy = load_named(source, params, network)
    if not isinstance(policy, rk.Policy):
        raise InputError(f"{setting} needs a trained policy, and {source!r} has no weights")
    return policy
