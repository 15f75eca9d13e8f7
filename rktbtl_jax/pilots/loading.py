"""From a name, a path or a function to a pilot."""

import os
from pathlib import Path

import jax

from rktbtl_jax.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.pilots.pilot import Pilot, Script
from rktbtl_jax.pilots.policy_file import load_policy
from rktbtl_jax.pilots.scripted import SCRIPTED

PilotSource = str | os.PathLike[str] | Pilot

POLICY_FILE = "policy.safetensors"


def load_pilot(source: PilotSource) -> Pilot:
    """A bundled name, a run's folder, a policy file or your own function, as a callable pytree."""
    if callable(source):
        is_pytree = not jax.tree_util.all_leaves([source])
        return source if is_pytree else Script(source)
    if not isinstance(source, str | os.PathLike):
        raise InputTypeError(f"a pilot is a name, a path or a function, not {source!r}")
    if source in SCRIPTED:
        return SCRIPTED[str(source)]

    path = Path(os.path.expanduser(source))
    if not source or not os.path.exists(path):
        hint = unknown_name("pilot", str(source), SCRIPTED)
        raise InputError(f"{hint} (nor is there a run's folder or a policy file of that name)")
    if path.is_dir() and not (path / POLICY_FILE).exists():
        raise InputError(f"{path} is not a run's folder: it holds no {POLICY_FILE}")
    return load_policy(path / POLICY_FILE if path.is_dir() else path)
