"""From a preset, a file and flags to the settings of one run, and back to a file."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax

import rktbtl_jax as rk
from rktbtl_jax.errors import InputError
from rktbtl_jax.game.observation import COMBAT_FIELDS, PHYSICS_FIELDS
from rktbtl_jax.pilots.home_world import changed, home_world
from rktbtl_jax.pilots.loading import BUNDLED, check_unambiguous, label_of, load_bundled
from rktbtl_jax.pilots.network import MAX_LAYERS, ActorCritic
from rktbtl_jax.pilots.policy import World
from rktbtl_jax.rewards import load_reward
from rktbtl_jax.rollouts import MAX_SEED
from rktbtl_jax.settings import (
    game_tables,
    physics_from,
    settings_toml,
    toml_value,
    with_designs,
)
from rktbtl_jax.settings_file import PARTS, RELEASE, TABLES, read_settings
from training.checks import checked, with_checked_values
from training.settings import (
    FIELDS,
    FROM_PYTHON,
    MAX_BATCH,
    MAX_RUNS,
    PRESETS,
    Settings,
)

File = str | os.PathLike[str] | None

# Each input costs time. The rest follow from these, for as long as the physics is fixed.
USUAL_FIELDS = (
    *("target_dx", "target_dy", "vx", "vy", "sin", "cos", "omega", "fuel", "landing"),
    *("opponent_dx", "opponent_dy", "opponent_vx", "opponent_vy", "opponent_sin", "opponent_cos"),
    *("opponent_omega", "opponent_fuel", "opponent_landing", "opponent_alive", "time_left"),
    *COMBAT_FIELDS,
)
_FIELDS_FOR_VARIED_PHYSICS = ("x", "y", *PHYSICS_FIELDS)

# A run's file names every setting that its release had. So those that it lacks tell the release.
_ADDED_AFTER = {
    "0.3": {"solo", "wild_share", "skip_landings", "replays"},
    "0.4": {"half_precision", "feint_share"},
}
_SELDOM_TYPED = {"fused", "samples", "exploiter_steps", "max_grad_norm", "truce_share", "reports"}
_PILOTS = ("start_from", "exploit", "opponents", "eval_opponent")
_LEFT_TO_US = [("preset", "auto"), ("fields", ()), ("control", "auto")]


def resolve_settings(
    file: File, given: Mapping[str, Any], network: nn.Module | None = None
) -> Settings:
    """The preset, overridden by the file, overridden by what is given."""
    asked = _asked_for(file, given)
    for name in _PILOTS:
        value = asked.get(name)
        for source in value if isinstance(value, tuple) else [value]:
            check_unambiguous(source)
    # A file, or `Params`, gives the whole world.
    if file is None and not isinstance(given.get("physics"), rk.Params):
        asked |= _home_world(asked, given, network)._asdict()
    settings = _completed(asked, network)
    for name in settings.vary.keys() & rk.Params.specs.keys():
        settings.physics.replace(**{name: settings.vary[name]})  # each must suit the arena
    return settings


def resumed_settings(stored: Path, file: File, given: Mapping[str, Any]) -> Settings:
    """The settings of a run under way. Whatever else is asked for must agree with them."""
    kept, asked = _asked_for(stored, {}), _asked_for(file, given)
    asked = _with_the_champion_of(kept, asked)
    asked = {name: value for name, value in asked.items() if (name, value) not in _LEFT_TO_US}
    if callable(asked.get("exploit")):
        implied = [("opponents", (FROM_PYTHON,)), ("eval_opponent", FROM_PYTHON)]
        kept = {name: value for name, value in kept.items() if (name, value) not in implied}
    had, wanted = _flat({"control": "boosters", **kept}), _flat(asked)
    for name, value in wanted.items():
        if _as_toml(value) != (old := _as_toml(had.get(name))):
            raise InputError(
                f"the run in {stored.parent} has {name} = {old}, not {_as_toml(value)}: "
                "resume it as it was, or begin another with start_from"
            )
    return _completed(_merged(kept, asked), None)


def to_toml(settings: Settings) -> str:
    """A settings file that gives the same run again."""
    top = {name: _stored(getattr(settings, name)) for name in FIELDS}
    tables = {"randomise": settings.randomise, "vary": settings.vary}
    return settings_toml({RELEASE: rk.__version__} | top | game_tables(settings.physics) | tables)


def load_named(source: Any, network: nn.Module | None = None) -> rk.Pilot:
    """In resolved settings, a bundled name means that pilot, whatever lies in this folder."""
    is_bundled = isinstance(source, str) and source in BUNDLED
    return load_bundled(source) if is_bundled else rk.load_pilot(source, network=network)


def starting_policy(source: Any, network: nn.Module | None) -> rk.Policy:
    policy = load_named(source, network)
    if not isinstance(policy, rk.Policy):
        raise InputError(f"start_from needs a trained policy, and {source!r} has no weights")
    return policy


def _home_world(
    asked: Mapping[str, Any], given: Mapping[str, Any], network: nn.Module | None
) -> World:
    """That of `start_from` and `exploit`, with what is asked for beside them."""
    sources = [asked[name] for name in ("start_from", "exploit") if asked.get(name)]
    pilots = [(label_of(source), load_named(source, network)) for source in sources]
    # Designs alone keep the policy's numbers for craft, and a table replaces them.
    craft = given["craft"] if isinstance(given.get("craft"), str | list) else asked.get("craft")
    return home_world(
        pilots, lambda world: changed(world, asked["physics"], asked.get("arena"), craft)
    )


def _as_toml(value: Any) -> str:
    return "nothing" if value in (None, {}) else toml_value(_stored(value))


def _stored(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_stored, value))
    return FROM_PYTHON if callable(value) else value


def _asked_for(file: File, given: Mapping[str, Any]) -> dict[str, Any]:
    from_file = {}
    if file is not None:
        entries = read_settings(path := Path(file).expanduser())
        try:
            from_file = with_checked_values(entries)
        except InputError as error:
            raise type(error)(f"{path}: {error}") from None
    from_file = _with_the_champion_of(from_file, from_file)
    if isinstance(designs := given.get("craft"), str | list):
        given = {**given, "craft": with_designs(from_file.get("craft"), designs)}
    return _merged(from_file, checked(given))


def _with_the_champion_of(file: Mapping[str, Any], entries: Mapping[str, Any]) -> dict[str, Any]:
    """A run of an earlier release keeps the champion that it had."""
    releases = [release for release, added in _ADDED_AFTER.items() if added.isdisjoint(file)]
    if not (releases and file.keys() >= _SELDOM_TYPED):
        return dict(entries)

    def renamed(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(renamed, value))
        return f"champion-{releases[0]}" if value == "champion" else value

    return {name: renamed(value) for name, value in entries.items()}


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    tables = {name: under.get(name, {}) | over.get(name, {}) for name in TABLES}
    return {**under, **over, **tables}


def _flat(entries: Mapping[str, Any]) -> dict[str, Any]:
    inner = {f"{table}.{name}": v for table in TABLES for name, v in entries[table].items()}
    return {name: value for name, value in entries.items() if name not in TABLES} | inner


def _completed(asked: dict[str, Any], network: nn.Module | None) -> Settings:
    for name, value in asked.items():
        if FROM_PYTHON in (value if isinstance(value, tuple) else [value]):
            raise InputError(f"{name} held a function that was given from Python: give it again")
    chosen = _implied(asked, network) | asked
    chosen["physics"] = physics_from(asked["physics"], *(chosen.pop(n, None) for n in PARTS))
    if chosen.get("control", "auto") == "auto":
        chosen["control"] = "intents" if asked.get("craft") else "boosters"
    if chosen.get("preset", "auto") == "auto":
        chosen["preset"] = "laptop" if jax.default_backend() == "cpu" else "accelerator"
    if not chosen.get("fields"):
        fields = USUAL_FIELDS + _FIELDS_FOR_VARIED_PHYSICS * bool(chosen["randomise"])
        chosen["fields"] = _with_those_of_the_parts(fields, asked)
    settings = Settings(**{**PRESETS[chosen["preset"]], **chosen})
    if "minibatches" not in asked:
        settings = replace(settings, minibatches=min(settings.minibatches, settings.matches))

    if not 1 <= len(settings.hidden) <= MAX_LAYERS:
        raise InputError(f"hidden must list 1 to {MAX_LAYERS} widths, not {len(settings.hidden)}")
    if settings.minibatches > settings.matches:
        raise InputError(
            f"minibatches ({settings.minibatches}) must not exceed matches ({settings.matches})"
        )
    if settings.runs > MAX_RUNS:
        raise InputError(f"a sweep holds at most {MAX_RUNS:,} runs, not {settings.runs:,}")
    if 2 * settings.runs * settings.matches * settings.horizon > MAX_BATCH:
        runs = ", over all runs," * settings.is_sweep
        raise InputError(f"matches times horizon{runs} must not exceed {MAX_BATCH // 2:,}")
    if settings.is_sweep and settings.exploiters:
        raise InputError("the runs of a sweep cannot train exploiters")
    if settings.seed + settings.seeds - 1 > MAX_SEED:
        raise InputError(f"the last of the seeds must not exceed {MAX_SEED:,}")
    if both := sorted(settings.vary.keys() & settings.randomise.keys()):
        raise InputError(f"{both[0]} is randomised, so to vary it would change nothing")
    return settings


def _with_those_of_the_parts(fields: tuple[str, ...], asked: Mapping[str, Any]) -> tuple[str, ...]:
    has_arena, has_craft = (bool(asked.get(name)) for name in PARTS)
    return tuple(dict.fromkeys(fields + rk.ARENA_FIELDS * has_arena + rk.LAYOUT_FIELDS * has_craft))


def _implied(asked: Mapping[str, Any], network: nn.Module | None) -> dict[str, Any]:
    """What follows from `reward`, `solo`, `exploit` and `start_from`."""
    implied: dict[str, Any] = {}
    if not load_reward(asked.get("reward", "win")).is_sparse:
        implied["shaping"] = 0.0
    if asked.get("solo") and asked.get("exploit"):
        raise InputError("solo has no opponent, so leave out exploit")
    if target := "idle" if asked.get("solo") else asked.get("exploit"):
        alone = {"opponents": (target,), "opponent_share": 1.0}
        if clash := [name for name, value in alone.items() if asked.get(name, value) != value]:
            mode = (
                "solo has no opponent"
                if asked.get("solo")
                else "exploit trains against one pilot alone"
            )
            raise InputError(f"{mode}, so leave out {clash[0]}")
        implied |= alone | {"eval_opponent": target}
    # A run's own file names all of these, and so can be resumed once that policy has gone.
    if asked.get("start_from") and not asked.keys() >= {"hidden", "fields", "period"}:
        old = starting_policy(asked["start_from"], network).description
        implied |= {"fields": old.fields, "period": old.period, "control": old.control.value}
        if isinstance(old.network, ActorCritic):
            implied["hidden"] = old.network.hidden
            implied["fields"] = _with_those_of_the_parts(old.fields, asked)
    return implied
