"""From a name, a path or a function to a pilot."""

import os
from dataclasses import replace
from pathlib import Path

import flax.linen as nn
import jax

from rktbtl_jax.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.start import reset
from rktbtl_jax.game.state import SEATS
from rktbtl_jax.importing import MODULE_AND_FUNCTION, import_function
from rktbtl_jax.pilots.pilot import Pilot, Script, as_pytree, ask_one
from rktbtl_jax.pilots.policy import Policy
from rktbtl_jax.pilots.policy_file import load_policy
from rktbtl_jax.pilots.scripted import SCRIPTED

PilotSource = str | os.PathLike[str] | Pilot

_SUFFIX = ".safetensors"
POLICY_FILE = f"policy{_SUFFIX}"
TRAINED = ("rookie", "veteran", "champion", "ranger", "mechanic", "champion-0.3", "champion-0.4")
BUNDLED = (*TRAINED, *SCRIPTED)
_TRAINED_FOLDER = Path(__file__).parent / "trained"


def load_pilot(source: PilotSource, *, network: nn.Module | None = None) -> Pilot:
    """A bundled name, a run, a policy file, `module:function` or a function, as a callable pytree.

    `network` is needed only for a policy that was trained with a network of your own.
    """
    if callable(source):
        return as_pytree(source)
    if not isinstance(source, str | os.PathLike):
        raise InputTypeError(f"a pilot is a name, a path or a function, not {source!r}")
    check_unambiguous(source)
    if source in BUNDLED:
        return load_bundled(str(source))

    path = Path(os.path.expanduser(source))
    if not source or not os.path.exists(path):
        if isinstance(source, str) and MODULE_AND_FUNCTION.fullmatch(source):
            duty = "fly as pilot(key, state, seat, params)"
            return as_pytree(import_function(source, "pilot", duty, _try_flying))
        hint = unknown_name("pilot", str(source), BUNDLED)
        raise InputError(f"{hint} (nor is there a run's folder or a policy file of that name)")
    if path.is_dir() and not (path / POLICY_FILE).exists():
        raise InputError(f"{path} is not a run's folder: it holds no {POLICY_FILE}")
    return load_policy(path / POLICY_FILE if path.is_dir() else path, network)


def check_unambiguous(source: object) -> None:
    is_bundled = isinstance(source, str) and source in BUNDLED
    if is_bundled and any(os.path.isfile(Path(str(source), inner)) for inner in ("", POLICY_FILE)):
        raise InputError(
            f"{source!r} is both a bundled pilot and a policy of yours here: "
            f"write ./{source} for yours, or rename it"
        )


def as_source(path: os.PathLike[str]) -> str:
    """Text that names this path, and never a bundled pilot."""
    text = os.fspath(path)
    return f"./{text}" if text in BUNDLED else text


def load_bundled(name: str) -> Pilot:
    if name in SCRIPTED:
        return SCRIPTED[name]
    return replace(load_policy(_TRAINED_FOLDER / f"{name}{_SUFFIX}"), is_bundled=True)


def label_of(source: PilotSource) -> str:
    """For a message: as it was typed."""
    return name_of(source) if callable(source) else str(source)


def name_of(source: PilotSource) -> str:
    """For a screen, a picture or a replay. Those are passed around, so it holds no folders."""
    if not isinstance(source, str | os.PathLike):
        named = source.fly if isinstance(source, Script) else source
        return getattr(named, "__name__", "policy" if isinstance(named, Policy) else "pilot")
    path = Path(os.path.abspath(source))
    return path.parent.name if path.name == POLICY_FILE else path.name.removesuffix(_SUFFIX)


def _try_flying(fly: Pilot, params: Params) -> None:
    def from_each_seat(key: jax.Array, params: Params) -> list[jax.Array]:
        return [ask_one(as_pytree(fly), key, reset(key, params), seat, params) for seat in SEATS]

    jax.eval_shape(from_each_seat, jax.random.key(0), params)
