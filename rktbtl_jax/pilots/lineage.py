"""Which bundled pilots a policy has met, so that a benchmark can say what was not held out."""

import functools
from collections.abc import Iterable, Mapping

from rktbtl_jax.pilots.crew import Crew
from rktbtl_jax.pilots.loading import TRAINED, load_bundled
from rktbtl_jax.pilots.pilot import Pilot, Script, members_of
from rktbtl_jax.pilots.policy import UNRECORDED, Policy
from rktbtl_jax.pilots.scripted import SCRIPTED
from rktbtl_jax.util.trees import digest_of


def weights_digest(policy: Policy | Crew) -> str:
    """Return the SHA-256 of a policy's weights, which is the same however it is described."""
    return digest_of(policy.weights)


def bundled_name(pilot: Pilot) -> str | None:
    """Return a pilot's lasting name, if it is a bundled pilot or a copy of one."""
    if isinstance(pilot, Policy):
        return _trained_by_digest().get(weights_digest(pilot))
    fly = pilot.fly if isinstance(pilot, Script) else pilot
    return next((name for name, each in SCRIPTED.items() if each.fly is fly), None)


def met_in_training(opponents: Iterable[Pilot], forebears: Iterable[Pilot]) -> tuple[str, ...]:
    """Return the names of the bundled pilots that a run meets.

    A run also meets the policies that it starts from or imitates, and all that those met.
    """
    names = {bundled_name(member) for pilot in opponents for member in members_of(pilot)}
    for policy in (member for pilot in forebears for member in members_of(pilot)):
        names |= {bundled_name(policy), *record_of(policy)}
    return tuple(sorted(name for name in names if name))


def record_of(pilot: Pilot) -> tuple[str, ...]:
    """Return the bundled pilots that this one met in training.

    A bundled script has met none, and of the user's own function nothing is known.
    """
    if isinstance(pilot, Crew):
        return tuple(sorted({name for member in pilot.members for name in record_of(member)}))
    if name := bundled_name(pilot):
        return getattr(load_bundled(name), "trained_against", ())
    return getattr(pilot, "trained_against", (UNRECORDED,))


@functools.cache
def _trained_by_digest() -> Mapping[str, str]:
    policies = {name: load_bundled(name) for name in TRAINED}
    return {weights_digest(p): name for name, p in policies.items() if isinstance(p, Policy)}
