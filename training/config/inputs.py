"""The policies that a run reads: its teachers, its opponents and the one that it starts from.

Each is read once, and copied into the run's folder, from which a resumed run takes it. A copy is
named for its place in the settings, such as `teacher`, `opponents_0` or `world_2_teacher`.
"""

import contextlib
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import flax.linen as nn

import rktbtl_jax as rk
from rktbtl_jax.pilots.lineage import weights_digest
from rktbtl_jax.pilots.loading import POLICY_SUFFIX, bundled_names
from rktbtl_jax.pilots.policy_file import load_policy
from training.config.settings import FROM_PYTHON

INPUTS = "inputs"  # in a run's folder
PILOT_SETTINGS = ("start_from", "exploit", "teacher", "opponents", "eval_opponent")


class ReadPolicy(str):
    """A path or `module:name` as the user typed it, with the policy that it stands for."""

    policy: rk.Policy

    @classmethod
    def of(cls, name: str, policy: rk.Policy) -> Self:
        read = cls(name)
        read.policy = policy
        return read


def map_pilots(
    change: Callable[[str, Any], Any], entries: Mapping[str, Any], prefix: str = ""
) -> dict[str, Any]:
    """The settings, with `change(place, pilot)` for each pilot that they name."""
    changed = dict(entries)
    for name in (name for name in PILOT_SETTINGS if entries.get(name)):
        if name == "opponents":
            pilots = enumerate(entries[name])
            changed[name] = tuple(change(f"{prefix}{name}_{i}", pilot) for i, pilot in pilots)
        else:
            changed[name] = change(prefix + name, entries[name])
    if "worlds" in entries:
        worlds = enumerate(entries["worlds"], 2)
        changed["worlds"] = tuple(map_pilots(change, own, f"world_{n}_") for n, own in worlds)
    return changed


def policies_in(entries: Mapping[str, Any]) -> dict[str, rk.Policy]:
    """By place: those that came from files or from Python. Bundled names never change."""
    pilots: dict[str, Any] = {}
    map_pilots(pilots.setdefault, entries)
    policies = {
        p: each.policy if isinstance(each, ReadPolicy) else each for p, each in pilots.items()
    }
    return {place: each for place, each in policies.items() if isinstance(each, rk.Policy)}


def digests_of(entries: Mapping[str, Any]) -> dict[str, str]:
    return {place: weights_digest(policy) for place, policy in policies_in(entries).items()}


def copy_of(place: str) -> str:
    """Within a run's folder."""
    return f"{INPUTS}/{place}{POLICY_SUFFIX}"


def with_policies_read(
    entries: Mapping[str, Any],
    game: type[rk.Game],
    network: nn.Module | None,
    run: Path | None = None,
) -> dict[str, Any]:
    """The settings, with each policy file read. A copy in the folder of the `run` comes first."""
    copies: dict[bytes, rk.Policy] = {}  # so that one policy in several places stays one object

    @functools.cache
    def from_its_file(source: str) -> Any:
        if source not in bundled_names(game):
            # Raised again where the pilot is needed. A resumed run can do without `start_from`.
            with contextlib.suppress(rk.InputError):
                pilot = rk.load_pilot(source, network=network, game=game)
                return ReadPolicy.of(source, pilot) if isinstance(pilot, rk.Policy) else source
        return source

    def read(place: str, source: Any) -> Any:
        if not (run and (copy := run / copy_of(place)).exists()):
            return from_its_file(source) if isinstance(source, str) else source
        policy = copies.setdefault(copy.read_bytes(), load_policy(copy, network))
        is_named = isinstance(source, str) and source != FROM_PYTHON
        return ReadPolicy.of(source, policy) if is_named else policy

    return map_pilots(read, entries)
