"""Loading the pilots that settings name."""

from typing import Any

import flax.linen as nn

import rktbtl_jax as rk
from rktbtl_jax.pilots.loading import bundled_names, label_of, load_bundled
from rktbtl_jax.pilots.pilot import check_plays, members_of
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


def trained_policies(
    setting: str, source: Any, params: rk.Game, network: nn.Module | None
) -> dict[str, rk.Policy]:
    """Return a pilot's policies by role. One that flies every seat is under ""."""
    policies = [
        p for p in members_of(load_named(source, params, network)) if isinstance(p, rk.Policy)
    ]
    by_role = {policy.description.role: policy for policy in policies}
    if not policies:
        raise InputError(f"{setting} needs a trained policy, and {source!r} has no weights")
    if len(by_role) < len(policies) or (policies[1:] and "" in by_role):
        raise InputError(f"{setting} takes one policy, or one for each role, unlike {source!r:.80}")
    return by_role


def trained_policy(
    setting: str, source: Any, params: rk.Game, network: nn.Module | None, role: str = ""
) -> rk.Policy | None:
    """Return the pilot's policy for that role of a run, or None if it has only other roles."""
    by_role = trained_policies(setting, source, params, network)
    if bool(role) == ("" in by_role):
        has, fix = ("for all roles", "set") if role else ("by role", "leave out")
        raise InputError(f"{setting} has its networks {has}: {fix} shared_network")
    return by_role.get(role)
