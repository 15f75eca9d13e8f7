"""The policy file: safetensors weights, with a versioned JSON description in the header.

It holds one policy, or a crew. Each of a crew's tensors is named after its member's index.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import flax.linen as nn
import numpy as np
import safetensors
import safetensors.numpy

from rktbtl_jax.core.declarations import MAX_SEATS
from rktbtl_jax.pilots.crew import Crew, Place
from rktbtl_jax.pilots.pilot import Pilot, members_of
from rktbtl_jax.pilots.policy import Policy
from rktbtl_jax.pilots.policy_entries import VERSION, checked_role, policy_entries, policy_from
from rktbtl_jax.pilots.scripted import name_of_script, script_named
from rktbtl_jax.util.errors import InputError, InputTypeError
from rktbtl_jax.util.files import check_file, check_version, entry, local_path, write_atomically
from rktbtl_jax.worlds.registry import checked_game_name, game_in_a_file

Trained = Policy | Crew

_HEADER_KEY = "rktbtl_policy"
_MAX_BYTES = 256 << 20
_CREWS_SINCE = 6
_Tensors = Mapping[str, np.ndarray]


def can_be_saved(pilot: Pilot) -> bool:
    """Return whether a file can hold every member: a policy, or a game's script by its name."""
    return all(isinstance(each, Policy) or name_of_script(each) for each in members_of(pilot))


def save_policy(policy: Trained, path: str | os.PathLike[str]) -> None:
    """Write a policy file, atomically."""
    if not isinstance(policy, Trained) or not can_be_saved(policy):
        raise InputTypeError(
            f"save_policy takes a trained rk.Policy, and not {policy!r:.80}. A scripted or wrapped "
            "pilot is code, which a file cannot hold: name it as module:name instead"
        )
    header, tensors = _entries(policy)
    content = safetensors.numpy.save(tensors, metadata={_HEADER_KEY: json.dumps(header)})
    write_atomically(local_path(path), content)


def load_policy(path: Path, network: nn.Module | None = None) -> Any:
    """Return the policy or the crew in a file. A user's own `network` must be given again."""
    check_file(path, "policy file", _MAX_BYTES)
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            header = _read_header(file.metadata() or {})
            check_version(entry(header, "version", int), VERSION)
            read = _crew_from if "crew" in header else policy_from
            return read(header, _read_tensors(file), network)
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is cut off, or is not a safetensors file ({error})") from None
    except RecursionError:
        raise InputError(f"{path}: its crews are nested too deeply") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def stored_rules(path: Path) -> str | None:
    """Return the rules id in a policy file, whatever its network. None if it cannot be read."""
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            return entry(_read_header(file.metadata() or {}), "rules", str)
    except (InputError, OSError, safetensors.SafetensorError):
        return None


def _entries(pilot: Any) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    if isinstance(pilot, Policy):
        return policy_entries(pilot)
    if not isinstance(pilot, Crew):
        game, name = name_of_script(pilot) or ("", "")
        return {"script": name, "game": game}, {}
    headers, tensors = zip(*map(_entries, pilot.pilots), strict=True)
    header = {"version": _CREWS_SINCE, "crew": headers, "places": pilot.places}
    return header, {f"{i}.{name}": t for i, own in enumerate(tensors) for name, t in own.items()}


def _crew_from(header: Any, tensors: _Tensors, network: nn.Module | None) -> Crew:
    def member(index: int, own: Any) -> Pilot:
        if not isinstance(own, dict):
            raise InputError("it has no valid 'crew'")
        if "script" in own:
            game = entry(own, "game", str)
            kind = game_in_a_file(checked_game_name(game)) if game else None
            return script_named(entry(own, "script", str), kind)
        prefix = f"{index}."
        named = {n.removeprefix(prefix): t for n, t in tensors.items() if n.startswith(prefix)}
        return (_crew_from if "crew" in own else policy_from)(own, named, network)

    members = entry(header, "crew", list)
    places = None if header.get("places") is None else entry(header, "places", list)
    if not 1 <= len(members) <= MAX_SEATS or (places is not None and len(places) != len(members)):
        raise InputError(f"its crew must have 1 to {MAX_SEATS} pilots, each with a place")
    pilots = [member(index, own) for index, own in enumerate(members)]
    return Crew(pilots, places and list(map(_checked_place, places)))


def _checked_place(place: Any) -> Place:
    return place if place is None or type(place) is int else checked_role(str(place))


def _read_header(metadata: dict[str, str]) -> Any:
    if _HEADER_KEY not in metadata:
        raise InputError("this safetensors file is not an RKT.BTL policy: it has no description")
    try:
        return json.loads(metadata[_HEADER_KEY])
    except (ValueError, RecursionError):
        raise InputError("its description is not valid JSON") from None


def _read_tensors(file: Any) -> _Tensors:
    names = file.keys()
    for name in names:
        if (dtype := file.get_slice(name).get_dtype()) != "F32":
            raise InputError(f"weights {name!r} are {dtype}, not F32")
    return {name: file.get_tensor(name) for name in names}
