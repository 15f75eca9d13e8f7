"""From a preset, a file and flags to the settings of one run, and back to a file."""

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax

import rktbtl_jax as rk
from rktbtl_jax.core.fields import check_fields
from rktbtl_jax.core.files import read_toml
from rktbtl_jax.core.game import same_game
from rktbtl_jax.core.toml import toml_value
from rktbtl_jax.errors import InputError
from rktbtl_jax.pilots.home_world import game_of, home_world
from rktbtl_jax.pilots.loading import (
    ALIASES,
    CHECKPOINTS,
    check_unambiguous,
    label_of,
)
from rktbtl_jax.pilots.network import ActorCritic, is_recurrent
from rktbtl_jax.registry import DEFAULT_GAME, game_in_a_file, load_game
from rktbtl_jax.rewards import load_reward
from rktbtl_jax.settings_file import (
    TABLES,
    VERSION,
    naming,
    params_from,
    read_settings,
    settings_toml,
    stored_params_from,
)
from rktbtl_jax.worlds import changed, game_tables, named_tables, overridden
from training.config.checks import checked, with_checked_values
from training.config.combinations import check_extremes, check_together
from training.config.continuity import check_unchanged, record_of
from training.config.inputs import PILOT_SETTINGS, map_pilots, with_policies_read
from training.config.pilots import load_named, trained_policy
from training.config.settings import (
    FIELDS,
    FROM_PYTHON,
    PRESETS,
    RECURRENT,
    THROTTLED,
    Settings,
    pilot_defaults,
)

File = str | os.PathLike[str] | None

_LEFT_TO_US = [("preset", "auto"), ("fields", ()), ("control", "auto"), ("round_to", 0)]
_FEWEST_MATCHES = 64  # on a device; with fewer, it mostly waits for the others


def resolve_settings(
    file: File, given: Mapping[str, Any], network: nn.Module | None = None
) -> Settings:
    """The preset, overridden by the file, overridden by what is given."""
    game, given = _split_off_the_game(given)
    if file is None and game is None:
        sources = [given.get(name, "") for name in ("start_from", "exploit")]
        stored = [s for s in sources if s and isinstance(s, rk.Policy | str | os.PathLike)]
        game = game_of([(label_of(s), rk.load_pilot(s, network=network)) for s in stored])
    game, asked = _asked_for(file, given, game)
    for name in PILOT_SETTINGS:
        for source in _each(asked.get(name)):
            check_unambiguous(source, game)
    asked = with_policies_read(_with_lasting_names(asked), game, network)
    # A file, or a game with its parameters, gives the whole world.
    if file is None and not isinstance(given.get("physics"), rk.Game):
        sources = [asked[name] for name in ("start_from", "exploit") if asked.get(name)]
        pilots = [(label_of(source), load_named(source, game, network)) for source in sources]
        parts = {name: given[name] for name in game.parts if name in given}
        asked |= game_tables(
            home_world(pilots, game, lambda p: changed(p, asked["physics"], parts))
        )
    settings = _completed(params_from(game, asked), asked, network)
    check_extremes(settings)
    return settings


def resumed_settings(
    stored: Path, file: File, given: Mapping[str, Any], network: nn.Module | None = None
) -> Settings:
    """The settings of a run under way. Whatever else is asked for must agree with them."""
    game, given = _split_off_the_game(given)
    entries, folder = read_toml(stored, "settings file", VERSION), stored.parent
    name = entries.get("game", DEFAULT_GAME.name)
    if game and not same_game(game.name, str(name)):
        raise InputError(f"the run in {folder} is of the game {name}, not {game.name}")
    game, kept = _asked_for(stored, {}, game)
    kept.setdefault("round_to", 1)  # up to 0.15.0, matches were never rounded
    kept, asked = map(_with_lasting_names, (kept, _asked_for(file, given, game)[1]))
    asked = {name: value for name, value in asked.items() if (name, value) not in _LEFT_TO_US}
    if callable(asked.get("exploit")):
        implied = [("opponents", (FROM_PYTHON,)), ("eval_opponent", FROM_PYTHON)]
        kept = {name: value for name, value in kept.items() if (name, value) not in implied}
    asked = _with_nested_numbers_in_their_parts(game, kept, asked)
    had, wanted = _flat(kept), _flat(asked)
    # An earlier release's file lacks the settings that came later, and ran as their defaults do.
    had = {name: FIELDS[name].default for name in wanted.keys() & FIELDS.keys()} | had
    had = {f"physics.{name}": switch.default for name, switch in game.switches.items()} | had
    for name, value in wanted.items():
        if _as_toml(value) != (old := _as_toml(had.get(name))):
            raise InputError(
                f"the run in {folder} has {name} = {old}, not {_as_toml(value)}: "
                "resume it as it was, or begin another with start_from"
            )
    asked = with_policies_read(_merged(kept, asked), game, network, folder)
    has_begun = (folder / CHECKPOINTS).exists()
    physics = (stored_params_from if has_begun else params_from)(game, asked)
    settings = _completed(physics, asked, network)
    check_unchanged(folder, entries, settings)
    return settings


def _with_nested_numbers_in_their_parts(
    game: type[rk.Game], kept: Mapping[str, Any], asked: Mapping[str, Any]
) -> dict[str, Any]:
    """A run stores `--physics air.wind=3` in the table of its arena."""
    titles = {
        game.nested_numbers[name].path[0]
        for name in asked["physics"]
        if name in game.nested_numbers
    }
    tables = game_tables(stored_params_from(game, _merged(kept, asked))) if titles else {}
    physics = {name: v for name, v in asked["physics"].items() if name not in game.nested_numbers}
    return {**asked, "physics": physics, **{title: tables[title] for title in titles}}


def to_toml(settings: Settings) -> str:
    """A settings file that gives the same run again."""
    top = {name: _stored(getattr(settings, name)) for name in FIELDS}
    tables = {"randomise": settings.randomise, "vary": settings.vary}
    return settings_toml(record_of(settings) | top | named_tables(settings.physics) | tables)


def _split_off_the_game(given: Mapping[str, Any]) -> tuple[type[rk.Game] | None, dict[str, Any]]:
    """`game` may be a name, a class, or a game with its parameters, as `physics` may."""
    # None leaves a setting out. For a part such as `arena`, it means that there is none.
    rest = {n: v for n, v in given.items() if v is not None or n not in {*FIELDS, *TABLES}}
    if isinstance(named := rest.pop("game", None), rk.Game):
        rest["physics"], named = named.replace(**rest.get("physics", {})), None
    game = None if named is None else load_game(named)
    if not isinstance(physics := rest.get("physics"), rk.Game):
        return game, rest
    if game not in {None, type(physics)}:
        raise InputError(f"physics is of the game {physics.name}, and not of {named}")
    return load_game(type(physics)), rest


def _each(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _with_lasting_names(entries: Mapping[str, Any]) -> dict[str, Any]:
    """So that a run meets the same pilots when a later release resumes or repeats it."""
    return map_pilots(lambda _, v: ALIASES.get(v, v) if isinstance(v, str) else v, entries)


def _as_toml(value: Any) -> str:
    return "nothing" if value in (None, {}) else toml_value(_stored(value))


def _stored(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_stored, value))
    return FROM_PYTHON if callable(value) else value


def _asked_for(
    file: File, given: Mapping[str, Any], game: type[rk.Game] | None
) -> tuple[type[rk.Game], dict[str, Any]]:
    from_file: dict[str, Any] = {}
    if file is not None:
        game, entries = read_settings(path := Path(file).expanduser(), game, for_training=True)
        with naming(path):
            from_file = with_checked_values(game, entries)
    game = game or DEFAULT_GAME
    parts = overridden(game, from_file, {name: given[name] for name in game.parts if name in given})
    return game, _merged(from_file, checked(game, {**given, **parts}))


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    tables = {name: under.get(name, {}) | over.get(name, {}) for name in TABLES}
    return {**under, **over, **tables}


def _flat(entries: Mapping[str, Any]) -> dict[str, Any]:
    inner = {f"{table}.{name}": v for table in TABLES for name, v in entries[table].items()}
    return {name: value for name, value in entries.items() if name not in TABLES} | inner


def _completed(physics: rk.Game, asked: dict[str, Any], network: nn.Module | None) -> Settings:
    game = type(physics)
    for name, value in asked.items():
        if FROM_PYTHON in _each(value):
            raise InputError(f"{name} held a function that was given from Python: give it again")
    if asked.get("solo") and not physics.has_solo:
        raise InputError(f"{game.name} has no solo task")
    own = {
        name: v
        for name, v in asked.items()
        if name not in game.parts and (name, v) not in _LEFT_TO_US
    }
    games = [physics, *(params_from(game, table) for table in own.get("worlds", ()))]
    chosen: dict[str, Any] = _implied(own, games, network) | own | {"physics": physics}
    chosen.setdefault("preset", "laptop" if jax.default_backend() == "cpu" else "accelerator")
    of_the_game: dict[str, Any] = {"control": next(iter(physics.controls))}
    of_the_game |= pilot_defaults(game) | physics.training_defaults(bool(asked["randomise"]))
    of_the_game |= {"fields": _usual_fields(games, bool(asked["randomise"]))}
    of_the_game |= THROTTLED if physics.has_throttle else {}
    of_the_game |= {"fields": ()} if chosen.get("pixels") else {}
    of_the_game |= RECURRENT if chosen.get("memory") or (network and is_recurrent(network)) else {}
    settings = Settings(**{**of_the_game, **PRESETS[chosen["preset"]], **chosen})
    if "fields" not in own and not settings.pixels:
        settings = replace(settings, fields=_with_the_teachers_fields(settings, network))
    if not settings.pixels:
        for each in games:
            check_fields(settings.fields, each.fields)
    if "minibatches" not in asked:
        settings = replace(settings, minibatches=min(settings.minibatches, settings.matches))
    if not settings.round_to:  # a sweep's devices share out its runs
        devices = 1 if settings.is_sweep else devices_worth_using(settings.matches)
        settings = replace(settings, round_to=devices)
    check_together(settings, network)
    return settings


def devices_worth_using(matches: int) -> int:
    """Several hosts must use all of theirs."""
    most = jax.device_count() if jax.process_count() > 1 else max(matches // _FEWEST_MATCHES, 1)
    return min(jax.device_count(), most)


def _usual_fields(games: Sequence[rk.Game], randomised: bool = False) -> tuple[str, ...]:
    """All that a network reads by default in any of these worlds."""
    each = (game.training_defaults(randomised).get("fields", game.default_fields) for game in games)
    return tuple(dict.fromkeys(itertools.chain(*each)))


def _with_the_teachers_fields(settings: Settings, network: nn.Module | None) -> tuple[str, ...]:
    taught = [each for each in (settings, *settings.other_worlds) if each.teacher]
    teachers = [trained_policy("teacher", each.teacher, each.physics, network) for each in taught]
    read = (name for teacher in teachers for name in teacher.description.fields)
    return settings.fields + tuple(dict.fromkeys(n for n in read if n not in settings.fields))


def _keeping_all_choices(control: str, choices: int, game: rk.Game) -> str:
    """A policy would fly otherwise without some of its choices, even ones that do nothing here."""
    if (
        game.has_throttle
        or control not in game.controls
        or game.control(control).choices >= choices
    ):
        return control
    fitting = (name for name, each in game.controls.items() if each.choices == choices)
    return next((name for name in fitting if name.endswith(control)), control)


def _implied(
    asked: Mapping[str, Any], games: Sequence[rk.Game], network: nn.Module | None
) -> dict[str, Any]:
    """What follows from `reward`, `solo`, `exploit` and `start_from`."""
    implied: dict[str, Any] = {}
    physics = games[0]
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
        if any(alone.keys() & table.keys() for table in asked.get("worlds", ())):
            raise InputError("with solo or exploit, leave the opponents out of worlds")
        implied |= alone | {"eval_opponent": target}
    # A run's own file names all of these, and so can be resumed once that policy has gone.
    if asked.get("start_from") and not asked.keys() >= {"hidden", "fields", "period"}:
        old = trained_policy("start_from", asked["start_from"], physics, network).description
        implied |= {
            "fields": old.fields,
            "period": old.period,
            "control": _keeping_all_choices(old.control, old.choices, physics),
        }
        implied |= old.view._asdict()
        if isinstance(old.network, ActorCritic):
            implied |= {"hidden": old.network.hidden, "memory": old.network.memory}
        if isinstance(old.network, ActorCritic) and not old.view.pixels:
            # It gains the fields that these worlds have beyond the plain game of its training.
            plain = game_in_a_file(old.worlds[0].game, type(physics)).given(None)
            usual = _usual_fields([plain])
            added = [name for name in _usual_fields(games) if name not in usual]
            implied["fields"] = tuple(dict.fromkeys([*old.fields, *added]))
    return implied
