"""One policy as a JSON description and named tensors, which is how a file holds it."""

from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from rktbtl_jax.core.batch import check_count
from rktbtl_jax.core.buttons import MAX_BUTTONS
from rktbtl_jax.core.declarations import ROLE
from rktbtl_jax.core.fields import check_fields
from rktbtl_jax.pilots.network import (
    FIRST_KERNEL,
    OPTIONS,
    ActorCritic,
    Weights,
    check_network,
    is_recurrent,
    margin_of,
    options_of,
    usual_network,
    weight_shapes,
    with_edge_patches,
)
from rktbtl_jax.pilots.observation_spec import ObservationSpec
from rktbtl_jax.pilots.own_network import sized
from rktbtl_jax.pilots.pilot import MAX_PERIOD
from rktbtl_jax.pilots.policy import UNRECORDED, Description, Policy
from rktbtl_jax.util.errors import InputError, unknown_name
from rktbtl_jax.util.files import check_version, entry
from rktbtl_jax.util.trees import digest_of, first_misfit, named
from rktbtl_jax.worlds.registry import DEFAULT_GAME, GAMES, checked_game_name
from rktbtl_jax.worlds.tables import MAX_WORLDS, World

# 2 added other games; 3 memory, the throttle, views and several worlds; 4 pictures' margins;
# 5 gates, layer norm and groups of fields; and 6 roles and crews.
VERSION = 6  # a policy is written in the first that holds it
_BUILT_IN, _USERS_OWN = "relu_actor_critic", "own"
_NO_WORLD = ("network", "action_space", "view")
_KINDS_IN_VERSION_1 = {"boosters": "mirrored_booster_mask", "intents": "mirrored_intent"}
_IN_VERSION_1 = {("boosters", 4), ("intents", 9)}


def policy_entries(policy: Policy) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return a policy's description and its tensors."""
    description = policy.description
    policy.check_one_world()
    (world,), control, version = description.worlds, description.control, _version(description)
    header = {
        "version": version,
        **({"game": world.game} if version > 1 else {}),
        "rules": description.rules,
        "network": _network_entry(description.network),
        "observation_fields": description.fields,
        "action_space": {
            "kind": _KINDS_IN_VERSION_1[control] if version == 1 else control,
            "size": description.choices,
            **({"continuous": True} if description.is_continuous else {}),
        },
        **({"role": description.role} if description.role else {}),
        "period": description.period,
        "samples": description.samples,
        **({"view": description.spec.changes()} if version > 2 else {}),
    }
    header |= world.tables
    if description.other_worlds:
        header["other_worlds"] = [each.tables for each in description.other_worlds]
    if policy.trained_against != (UNRECORDED,):
        header["trained_against"] = policy.trained_against
    tensors = {
        name: np.ascontiguousarray(tensor, np.float32)
        for name, tensor in flatten_dict(policy.weights, sep=".").items()
    }
    _check_tensors(tensors, description)
    header["digest"] = digest_of(tensors)
    return header, tensors


def _version(description: Description) -> int:
    (world,), space = description.worlds, (description.control, description.choices)
    is_new = description.is_continuous or description.spec.changes() or description.other_worlds
    network = description.network
    if description.role:
        return 6
    if type(network) is ActorCritic and (network.gated or network.layer_norm or network.groups):
        return 5
    if _has_a_margin(description):
        return 4
    if is_new or is_recurrent(network):
        return 3
    return 1 if world.game == DEFAULT_GAME.name and space in _IN_VERSION_1 else 2


def _has_a_margin(description: Description) -> bool:
    return type(description.network) is ActorCritic and margin_of(description.spec.pixels) > 0


def _network_entry(network: nn.Module) -> dict[str, Any]:
    if type(network) is ActorCritic:
        optional = options_of(network) | {"groups": [group.name for group in network.groups]}
        used = {name: value for name, value in optional.items() if value}
        return {"kind": _BUILT_IN, "hidden": network.hidden, **used}
    return {"kind": _USERS_OWN, "name": type(network).__name__}


def policy_from(header: Any, stored: Mapping[str, np.ndarray], network: nn.Module | None) -> Policy:
    """Undo `policy_entries`. They hold no code, so a user's own `network` must be given again."""
    description = _read_description(header, network)
    met = entry({"trained_against": [UNRECORDED], **header}, "trained_against", list)
    weights = _read_weights(stored, header, description)
    return Policy(weights, description, trained_against=tuple(map(str, met)))


def _read_description(header: Any, own: nn.Module | None) -> Description:
    check_version(version := entry(header, "version", int), VERSION)
    space = entry(header, "action_space", dict)
    control, choices = entry(space, "kind", str), space.get("size")
    if type(choices) is not int or not 1 <= choices <= 2**MAX_BUTTONS:
        raise InputError(f"unknown action space {space}")
    is_continuous = "continuous" in space and entry(space, "continuous", bool)
    if version == 1:
        control = {kind: name for name, kind in _KINDS_IN_VERSION_1.items()}.get(control, "")
    game = DEFAULT_GAME.name if version == 1 else checked_game_name(entry(header, "game", str))
    entry(header, "physics", dict)
    # Only a bundled game can be checked now. Any other is checked when it is played.
    tables = {
        name: v for name, v in header.items() if isinstance(v, dict) and name not in _NO_WORLD
    }
    world, params = World(game, tables), None
    others = entry(header, "other_worlds", list) if "other_worlds" in header else []
    if len(others) >= MAX_WORLDS or not all(isinstance(each, dict) for each in others):
        raise InputError(f"its other_worlds must be at most {MAX_WORLDS - 1} tables")
    others = [World(game, each) for each in others]
    if game in GAMES:
        world, others = World.of(params := world.params()), [World.of(w.params()) for w in others]
        found = control in params.all_controls and params.control(control).with_choices(choices)
        if not found or found.is_continuous != is_continuous:
            raise InputError(f"unknown action space {space}")
    names = [str(name) for name in entry(header, "observation_fields", list)]
    spec = _read_spec(entry(header, "view", dict) if version > 2 else {}).checked(names)
    fields = () if spec.pixels else check_fields(names, params.fields if params else None)
    outputs = choices * (2 if is_continuous else 1)
    return Description(
        network=_read_network(entry(header, "network", dict), own, spec, fields, outputs),
        fields=fields,
        period=check_count("period", entry(header, "period", int), MAX_PERIOD),
        samples=entry(header, "samples", bool),
        control=control,
        choices=choices,
        is_continuous=is_continuous,
        role=checked_role(entry(header, "role", str)) if "role" in header else "",
        spec=spec,
        worlds=(world,),
        other_worlds=tuple(others),
        rules=entry(header, "rules", str),
    )


def checked_role(role: str) -> str:
    if not ROLE.fullmatch(role):
        raise InputError("it has no valid 'role'")
    return role


def _read_spec(table: dict[str, Any]) -> ObservationSpec:
    if unknown := sorted(table.keys() - set(ObservationSpec._fields)):
        raise InputError(unknown_name("part of a view", unknown[0], ObservationSpec._fields))
    return ObservationSpec(**table)


def _read_network(
    table: dict[str, Any],
    own: nn.Module | None,
    spec: ObservationSpec,
    fields: tuple[str, ...],
    outputs: int,
) -> nn.Module:
    kind = entry(table, "kind", str)
    if kind == _BUILT_IN:
        groups = list(map(str, entry({"groups": [], **table}, "groups", list)))
        options = {name: table[name] for name in OPTIONS if name in table}
        return usual_network(entry(table, "hidden", list), outputs, fields, groups, **options)
    if kind != _USERS_OWN:
        raise InputError(f"unknown kind of network {kind!r}")
    if own is None:
        raise InputError(
            f"its network is a user's own, {entry(table, 'name', str)!r}: "
            "give --network module:Class, or in Python rk.load_pilot(path, network=...)"
        )
    return check_network(sized(own, outputs), spec.blank(fields), outputs)


def _read_weights(
    stored: Mapping[str, np.ndarray], header: Any, description: Description
) -> Weights:
    tensors = dict(stored)
    if header["version"] < 4 and _has_a_margin(description) and FIRST_KERNEL in tensors:
        wanted = named(weight_shapes(description.network, description.observation))[FIRST_KERNEL]
        tensors[FIRST_KERNEL] = with_edge_patches(tensors[FIRST_KERNEL], wanted.shape)
    _check_tensors(tensors, description)
    if "digest" in header and header["digest"] != digest_of(stored):
        raise InputError(
            "it is damaged: its weights do not match the digest that it was saved with"
        )
    with jax.ensure_compile_time_eval():
        return jax.device_put(unflatten_dict(tensors, sep="."))


def _check_tensors(tensors: dict[str, np.ndarray], description: Description) -> None:
    wanted = weight_shapes(description.network, description.observation)
    if misfit := first_misfit(tensors, named(wanted)):
        raise InputError(
            "weights {!r} do not fit the described network: "
            "their shape is {}, and it needs {}".format(*misfit)
        )
    for name in sorted(tensors):
        if not np.isfinite(tensors[name]).all():
            raise InputError(f"weights {name!r} hold NaN or infinity")
