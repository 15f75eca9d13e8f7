"""The policies that a run reads: its teachers, its opponents and the one that it starts from.

Each is read once, and copied into the run's folder, from which a resumed run takes it. A copy is
named for its place in the settings, such as `teacher`, `opponents_0` or `world_2_teacher`.
"""

import contextlib
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self, TypeGuard

import flax.linen as nn

import rktbtl_jax as rk
from rktbtl_jax.pilots.lineage import weights_digest
from rktbtl_jax.pilots.loading import bundled_names
from rktbtl_jax.pilots.policy_file import Trained, can_be_saved, load_policy
from rktbtl_jax.util.run_files import POLICY_SUFFIX
from training.config.settings import FROM_PYTHON, Schema, Settings

INPUTS = "inputs"  # in a run's folder


class ReadPolicy(str):
    """A path or `module:name` as the user typed it, with the policy that it stands for."""

    policy: Trained

    @classmethod
    def of(cls, name: str, policy: Trained) -> Self:
        read = cls(name)
        read.policy = policy
        return read


def is_trained(pilot: Any) -> TypeGuard[Trained]:
    """Return whether a pilot has weights, and a file can hold it."""
    return isinstance(pilot, Trained) and bool(pilot.weights) and can_be_saved(pilot)


def map_pilots(
    schema: Schema, change: Callable[[str, Any], Any], entries: Mapping[str, Any], prefix: str = ""
) -> dict[str, Any]:
    """Return the settings, with `change(place, pilot)` for each pilot that they name."""
    changed = dict(entries)
    for name in (name for name in schema.pilot_settings() if entries.get(name)):
        if isinstance(entries[name], tuple):
            pilots = enumerate(entries[name])
            changed[name] = tuple(change(f"{prefix}{name}_{i}", pilot) for i, pilot in pilots)
        else:
            changed[name] = change(prefix + name, entries[name])
    if "worlds" in entries:
        worlds = enumerate(entries["worlds"], 2)
        changed["worlds"] = tuple(
            map_pilots(schema, change, own, f"world_{n}_") for n, own in worlds
        )
    return changed


def policies_in(settings: Settings) -> dict[str, Trained]:
    """Return, by place, the policies that came from files or Python. Bundled names never change."""
    pilots: dict[str, Any] = {}
    map_pilots(type(settings), pilots.setdefault, vars(settings))
    policies = {
        p: each.policy if isinstance(each, ReadPolicy) else each for p, each in pilots.items()
    }
    return {place: each for place, each in policies.items() if is_trained(each)}


def digests_of(settings: Settings) -> dict[str, str]:
    return {place: weights_digest(policy) for place, policy in policies_in(settings).items()}


def copy_of(place: str) -> str:
    """Return the path of a policy's copy within a run's folder."""
    return f"{INPUTS}/{place}{POLICY_SUFFIX}"


def with_policies_read(
    schema: Schema,
    entries: Mapping[str, Any],
    game: type[rk.Game],
    network: nn.Module | None,
    run: Path | None = None,
) -> dict[str, Any]:
    """Return the settings with each policy file read. A copy in the `run`'s folder comes first."""
    copies: dict[bytes, Trained] = {}  # so that one policy in several places stays one object

    @functools.cache
    def from_its_file(source: str) -> Any:
        if source not in bundled_names(game):
            # Raised again where the pilot is needed. A resumed run can do without `start_from`.
            with contextlib.suppress(rk.InputError):
                pilot = rk.load_pilot(source, network=network, game=game)
                return ReadPolicy.of(source, pilot) if is_trained(pilot) else source
        return source

    def read(place: str, source: Any) -> Any:
        if not (run and (copy := run / copy_of(place)).exists()):
            return from_its_file(source) if isinstance(source, str) else source
        policy = copies.setdefault(copy.read_bytes(), load_policy(copy, network))
        is_named = isinstance(source, str) and source != FROM_PYTHON
        return ReadPolicy.of(source, policy) if is_named else policy

    return map_pilots(schema, read, entries)
