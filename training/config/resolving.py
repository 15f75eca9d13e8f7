"""From a preset, a file and flags to the settings of one run, and back to a file."""

import itertools
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax

import rktbtl_jax as rk
from rktbtl_jax.core.game import same_game
from rktbtl_jax.core.spaces import role_flag
from rktbtl_jax.league.resolving import (
    LEFT_TO_THE_GAME,
    against_one_pilot,
    check_extremes,
    game_defaults,
)
from rktbtl_jax.league.schedules import has_ranges, last_values
from rktbtl_jax.pilots.home_world import game_of, home_world
from rktbtl_jax.pilots.loading import ALIASES, check_unambiguous, label_of
from rktbtl_jax.pilots.network import OPTIONS, ActorCritic, is_recurrent, options_of
from rktbtl_jax.pilots.own_network import load_network
from rktbtl_jax.pilots.policy_file import Trained
from rktbtl_jax.pilots.usual import usual_fields
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.files import read_toml
from rktbtl_jax.util.run_files import CHECKPOINTS
from rktbtl_jax.util.toml import toml_value
from rktbtl_jax.worlds.registry import DEFAULT_GAME, game_in_a_file, load_game
from rktbtl_jax.worlds.settings_file import (
    TABLES,
    TRAINING,
    VERSION,
    naming,
    params_from,
    read_settings,
    settings_toml,
    stored_params_from,
)
from rktbtl_jax.worlds.tables import changed, game_tables, named_tables, overridden
from training.algorithm import Algorithm
from training.config.checks import as_tuple, checked, with_checked_values
from training.config.combinations import check_together
from training.config.continuity import check_algorithm, check_unchanged, record_of
from training.config.inputs import map_pilots, with_policies_read
from training.config.pilots import load_named, trained_policies
from training.config.settings import (
    FROM_PYTHON,
    PRESETS,
    RECURRENT,
    SHORT_ROUND,
    SHORT_ROUND_RATE,
    THROTTLED,
    Schema,
    Settings,
)
from training.sharding import devices_worth_using

File = str | os.PathLike[str] | None

_LEFT_TO_US = [*LEFT_TO_THE_GAME, ("preset", "auto"), ("round_to", 0)]
_NOT_IN_A_PLAIN_RUN = (
    "start_from",
    "teacher",
    "exploit",
    "solo",
    "worlds",
    "memory",
    "pixels",
    "network",
)


def resolve_settings(
    schema: Schema,
    file: File,
    given: Mapping[str, Any],
    network: nn.Module | None = None,
    unvaried: Collection[str] = (),
) -> Settings:
    """Return the defaults, overridden by the file, overridden by what is given.

    The names in `unvaried` are taken out of `vary`, as for one part of a sweep.
    """
    game, given = _split_off_the_game(schema, given)
    network = network or load_network(given.get("network"))
    if file is None and game is None:
        sources = [given.get(name, "") for name in ("start_from", "exploit")]
        stored = [s for s in sources if s and isinstance(s, Trained | str | os.PathLike)]
        game = game_of([(label_of(s), rk.load_pilot(s, network=network)) for s in stored])
    game, asked = _asked_for(schema, file, given, game)
    asked["vary"] = {name: own for name, own in asked["vary"].items() if name not in unvaried}
    asked["physics"] = last_values(asked["schedule"], game) | asked["physics"]
    network = network or load_network(asked.get("network"))
    for name in schema.pilot_settings():
        for source in as_tuple(asked.get(name)):
            check_unambiguous(source, game)
    asked = with_policies_read(schema, _with_lasting_names(schema, game, asked), game, network)
    # A file, or a game with its parameters, gives the whole world.
    if file is None and not isinstance(given.get("physics"), rk.Game):
        sources = [asked[name] for name in ("start_from", "exploit") if asked.get(name)]
        pilots = [(label_of(source), load_named(source, game, network)) for source in sources]
        parts = {name: given[name] for name in game.parts if name in given}
        asked |= game_tables(
            home_world(pilots, game, lambda p: changed(p, asked["physics"], parts))
        )
    settings = _completed(schema, params_from(game, asked), asked, network)
    for own in settings.all_worlds:
        varied = settings.vary_at_once if own is settings else {}
        check_extremes(own.params, own.ranges | varied)
    return settings


def resumed_settings(
    schema: Schema,
    stored: Path,
    file: File,
    given: Mapping[str, Any],
    network: nn.Module | None = None,
) -> Settings:
    """Return the settings of a run under way. Whatever else is asked for must agree with them."""
    game, given = _split_off_the_game(schema, given)
    entries, folder = read_toml(stored, "settings file", VERSION), stored.parent
    name = entries.get("game", DEFAULT_GAME.name)
    if game and not same_game(game.name, str(name)):
        raise InputError(f"the run in {folder} is of the game {name}, not {game.name}")
    check_algorithm(folder, entries, schema)
    game, kept = _asked_for(schema, stored, {}, game)
    kept.setdefault("round_to", 1)  # up to 0.15.0, matches were never rounded
    kept, asked = (
        _with_lasting_names(schema, game, each)
        for each in (kept, _asked_for(schema, file, given, game)[1])
    )
    asked = {name: value for name, value in asked.items() if (name, value) not in _LEFT_TO_US}
    if callable(asked.get("exploit")):
        implied = [("opponents", (FROM_PYTHON,)), ("eval_opponent", FROM_PYTHON)]
        kept = {name: value for name, value in kept.items() if (name, value) not in implied}
    asked = _with_nested_numbers_in_their_parts(game, kept, asked)
    had, wanted = _flat(kept), _flat(asked)
    # An earlier release's file lacks the settings that came later, and ran as their defaults do.
    had = {name: row.default for name, row in schema.declared.items() if name in wanted} | had
    had = {f"physics.{name}": switch.default for name, switch in game.switches.items()} | had
    for name, value in wanted.items():
        if _as_toml(value) != (old := _as_toml(had.get(name))):
            raise InputError(
                f"the run in {folder} has {name} = {old}, not {_as_toml(value)}: "
                "resume it as it was, or begin another with start_from"
            )
    network = network or load_network(kept.get("network"))
    asked = with_policies_read(schema, _merged(kept, asked), game, network, folder)
    has_begun = (folder / CHECKPOINTS).exists()
    params = (stored_params_from if has_begun else params_from)(game, asked)
    settings = _completed(schema, params, asked, network)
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
    """Return a settings file that gives the same run again."""
    top = {
        name: _stored(getattr(settings, name))
        for name in itertools.chain(*settings.by_group().values())
    }
    tables = {name: getattr(settings, name) for name in TABLES if name != "physics"}
    return settings_toml(record_of(settings) | top | named_tables(settings.params) | tables)


def _split_off_the_game(
    schema: Schema, given: Mapping[str, Any]
) -> tuple[type[rk.Game] | None, dict[str, Any]]:
    """Return the game's class, if `game` or `physics` gives one, and the other settings."""
    # None leaves a setting out. For a part such as `arena`, it means that there is none.
    rest = {n: v for n, v in given.items() if v is not None or n not in {*schema.declared, *TABLES}}
    if isinstance(named := rest.pop("game", None), rk.Game):
        rest["physics"], named = named.replace(**rest.get("physics", {})), None
    game = None if named is None else load_game(named)
    if not isinstance(physics := rest.get("physics"), rk.Game):
        return game, rest
    if game not in {None, type(physics)}:
        raise InputError(f"physics is of the game {physics.name}, and not of {named}")
    return load_game(type(physics)), rest


def _with_lasting_names(
    schema: Schema, game: type[rk.Game], entries: Mapping[str, Any]
) -> dict[str, Any]:
    """Spell out aliases, so that a later release resumes the run against the same pilots.

    A role that is frozen by its name alone stays as it is in `start_from`.
    """

    def spelt_out(place: str, pilot: Any) -> Any:
        if not isinstance(pilot, str):
            return pilot
        if not (place.startswith("frozen") and pilot in game().roles):
            return ALIASES.get(pilot, pilot)
        if not (start := entries.get("start_from")):
            raise InputError(f"frozen {pilot} needs start_from, or a pilot: write {pilot}=PILOT")
        return f"{start}@{pilot}" if isinstance(start, str) else rk.load_pilot({pilot: start})

    return map_pilots(schema, spelt_out, entries)


def given_from_python(settings: Settings) -> dict[str, Any]:
    """Return the settings that hold functions or policies, which no settings file can."""
    values = {name: getattr(settings, name) for name in settings.declared}
    return {name: v for name, v in values.items() if any(map(callable, as_tuple(v)))}


def _as_toml(value: Any) -> str:
    return "nothing" if value in (None, {}) else toml_value(_stored(value))


def _stored(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_stored, value))
    return FROM_PYTHON if callable(value) else value


def _asked_for(
    schema: Schema, file: File, given: Mapping[str, Any], game: type[rk.Game] | None
) -> tuple[type[rk.Game], dict[str, Any]]:
    from_file: dict[str, Any] = {}
    if file is not None:
        game, entries = read_settings(
            path := Path(file).expanduser(), game, trainers=schema.declared
        )
        with naming(path):
            from_file = with_checked_values(schema, game, entries)
    game = game or DEFAULT_GAME
    parts = overridden(game, from_file, {name: given[name] for name in game.parts if name in given})
    return game, _merged(from_file, checked(schema, game, {**given, **parts}))


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    tables = {name: under.get(name, {}) | over.get(name, {}) for name in TABLES}
    return {**under, **over, **tables}


def _flat(entries: Mapping[str, Any]) -> dict[str, Any]:
    inner = {f"{table}.{name}": v for table in TABLES for name, v in entries[table].items()}
    return {name: value for name, value in entries.items() if name not in TABLES} | inner


def _completed(
    schema: Schema, params: rk.Game, asked: dict[str, Any], network: nn.Module | None
) -> Settings:
    """Return the settings that were asked for, with a default for each of the others."""
    game = type(params)
    for name, value in asked.items():
        if FROM_PYTHON in as_tuple(value):
            raise InputError(f"{name} held a function that was given from Python: give it again")
    own = {
        name: v
        for name, v in asked.items()
        if name not in {*game.parts, "physics"} and (name, v) not in _LEFT_TO_US
    }
    worlds = [params, *(params_from(game, table) for table in own.get("worlds", ()))]
    chosen = _implied(own, worlds, network) | own
    chosen.setdefault("preset", _usual_preset(schema, params, chosen, network))
    settings = schema(**_defaults(schema, worlds, chosen, network) | chosen, params=params)
    if not settings.round_to:  # a sweep's devices share out its runs
        is_shared = schema.algorithm.shares_devices and not settings.is_sweep
        settings = settings.replace(
            round_to=devices_worth_using(settings.matches) if is_shared else 1
        )
    settings = schema.algorithm.completed(settings, own.keys(), network)
    if settings.is_by_role:  # these say which role's network a row is for
        fields = dict.fromkeys([*settings.fields, *map(role_flag, params.role_names)])
        settings = settings.replace(fields=tuple(fields))
    check_together(settings, network)
    return settings


def _usual_preset(
    schema: Schema, params: rk.Game, chosen: Mapping[str, Any], network: nn.Module | None
) -> str:
    """Return the device's preset. On a CPU, a game may name another for a plain run of PPO."""
    if jax.default_backend() != "cpu":
        return "accelerator"
    is_ppo = schema.algorithm.__name__ == "PPO" and schema.declared.keys() >= set(TRAINING)
    # All the parts of a sweep get one preset, which must suit each of them.
    is_plain = not any(chosen.get(name) or name in chosen["vary"] for name in _NOT_IN_A_PLAIN_RUN)
    varies_the_world = chosen["vary"].keys() & {*params.parts, *params.switches}
    if not (is_ppo and is_plain) or network or varies_the_world:
        return "laptop"
    return params.training_defaults(_is_randomised(chosen)).get("preset", "laptop")


def _is_randomised(chosen: Mapping[str, Any]) -> bool:
    return bool(chosen["randomise"]) or has_ranges(chosen["schedule"])


def _defaults(
    schema: Schema, worlds: Sequence[rk.Game], chosen: Mapping[str, Any], network: nn.Module | None
) -> dict[str, Any]:
    """Return the game's defaults, overridden by the algorithm's, overridden by the preset's."""
    params, randomised = worlds[0], _is_randomised(chosen)
    of_the_game = {"eval_opponent": params.eval_opponent} | game_defaults(
        worlds, randomised, chosen
    )
    of_the_game |= THROTTLED if params.has_throttle else {}
    has_memory = chosen.get("memory") or (network and is_recurrent(network))
    of_the_game |= RECURRENT if has_memory else {}
    of_the_game, preset = (
        applicable(schema, each) for each in (of_the_game, PRESETS[chosen["preset"]])
    )
    defaults = of_the_game | schema.algorithm_defaults() | preset
    defaults = {name: v for name, v in defaults.items() if not (network and name in OPTIONS)}
    if chosen["preset"] == "accelerator" and schema.algorithm.takes_ppo_defaults and not has_memory:
        defaults |= _short_round(schema, defaults, chosen)
    return defaults


def _short_round(
    schema: Schema, defaults: Mapping[str, Any], chosen: Mapping[str, Any]
) -> dict[str, Any]:
    """Its parts were tuned together, so a run that shapes its own round gets none of them.

    That includes every run that is resumed, whose file names all of these.
    """
    if chosen.keys() & {"horizon", "minibatches", "epochs", "optimiser"}:
        return {}
    short = applicable(schema, SHORT_ROUND)
    if row := schema.declared.get("learning_rate"):
        rate = defaults.get("learning_rate", row.default)
        short["learning_rate"] = round(SHORT_ROUND_RATE * rate, 10)
    return short


def applicable(schema: Schema, tuned: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of some settings, which were tuned for PPO, that suit the schema's algorithm."""
    is_like_ppo = schema.algorithm.takes_ppo_defaults
    names = schema.declared if is_like_ppo else {*Settings.declared, *Algorithm.declared}
    return {name: value for name, value in tuned.items() if name in names}


def _keeping_all_choices(control: str, choices: int, params: rk.Game) -> str:
    """A policy would fly otherwise without some of its choices, even ones that do nothing here."""
    if (
        params.has_throttle
        or control not in params.controls
        or params.control(control).choices >= choices
    ):
        return control
    fitting = (name for name, each in params.controls.items() if each.choices == choices)
    return next((name for name in fitting if name.endswith(control)), control)


def _implied(
    asked: Mapping[str, Any], worlds: Sequence[rk.Game], network: nn.Module | None
) -> dict[str, Any]:
    """Return the settings that follow from `solo`, `exploit` and `start_from`."""
    implied: dict[str, Any] = {}
    params = worlds[0]
    if asked.get("solo") and asked.get("exploit"):
        raise InputError("solo has no opponent, so leave out exploit")
    if target := "idle" if asked.get("solo") else asked.get("exploit"):
        implied |= against_one_pilot(target, asked, asked.get("worlds", ())) | {
            "eval_opponent": target
        }
    # A run's own file names all of these, and so can be resumed once that policy has gone.
    if asked.get("start_from") and not asked.keys() >= {"hidden", "fields", "period"}:
        by_role = trained_policies("start_from", asked["start_from"], params, network)
        old = next(iter(by_role.values())).description
        implied |= {"period": old.period, **old.spec._asdict()}
        if isinstance(old.network, ActorCritic):
            implied |= {"hidden": old.network.hidden, **options_of(old.network)}
        if old.role:  # the fields and the control are those of the whole game
            return implied
        control = _keeping_all_choices(old.control, old.choices, params)
        implied |= {"fields": old.fields, "control": control, "shared_network": bool(params.roles)}
        if isinstance(old.network, ActorCritic) and not old.spec.pixels:
            # It gains the fields that these worlds have beyond the plain game of its training.
            plain = game_in_a_file(old.worlds[0].game, type(params))()
            usual, grouped = (
                usual_fields([plain]),
                bool(asked.get("group_width", old.network.groups)),
            )
            added = [name for name in usual_fields(worlds, False, grouped) if name not in usual]
            implied["fields"] = tuple(dict.fromkeys([*old.fields, *added]))
    return implied
