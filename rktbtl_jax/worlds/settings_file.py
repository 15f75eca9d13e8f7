"""The one reader of settings files, for the trainer and for every other command."""

import contextlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from rktbtl_jax.core.game import Game, is_variant_of
from rktbtl_jax.util.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.util.files import entry, read_toml
from rktbtl_jax.util.run_files import CHECKPOINTS, POLICY_FILE
from rktbtl_jax.util.toml import to_toml_text
from rktbtl_jax.worlds.registry import (
    DEFAULT_GAME,
    GameSource,
    checked_game_name,
    game_in_a_file,
    load_game,
)
from rktbtl_jax.worlds.tables import by_dotted_names, checked_parts, checked_physics, part_of

VERSION = 1
# A run records these of itself: the release, the rules and the algorithm that it began with, and
# a digest of each policy that it read. They are no settings, and matter only when it is resumed.
RELEASE, RULES, ALGORITHM, INPUT_DIGESTS = "rktbtl_version", "rules", "algorithm", "input_digests"
RECORDED = RELEASE, RULES, ALGORITHM, INPUT_DIGESTS
TABLES = ("physics", "randomise", "schedule", "vary")
# The settings of `python -m training.ppo`. The other commands only pass over them.
TRAINING = (
    *("preset", "steps", "seed", "seeds", "start_from", "exploit"),
    *("teacher", "teacher_weight", "solo", "worlds", "frozen", "suite"),
    *("matches", "round_to", "horizon", "period", "hidden", "fields", "control", "samples"),
    *("memory", "gated", "layer_norm", "group_width", "central_critic"),
    *("network", "shared_network"),
    *("noise", "delay", "sight", "pixels"),
    *("fused", "half_precision", "reward", "loss_penalty", "team_spirit"),
    *("optimiser", "epochs", "minibatches", "sample_share", "decay_share"),
    *("learning_rate", "discount", "gae_lambda", "clip", "entropy_weight"),
    *("entropy_floor", "magnet_weight", "magnet_rate", "value_weight"),
    *("max_grad_norm", "opponents", "opponent_share", "past_share", "pool_size", "rivals"),
    *("exploiters", "exploiter_steps", "truce_share", "feint_share", "shaping", "easy_starts"),
    *("fade", "scattered_starts", "wild_share", "skip_landings"),
    *("eval_opponent", "eval_matches", "reports", "replays", "snapshots"),
)


def settings_toml(entries: Mapping[str, Any]) -> str:
    return to_toml_text({"version": VERSION, **entries})


def read_settings(
    path: Path, game: GameSource | None = None, *, trainers: Collection[str] | None = None
) -> tuple[type[Game], dict[str, Any]]:
    """Return the game that is given, or else the file's, and the entries as `checked_entries` has
    them.

    A trainer gives the names of its settings as `trainers`. A run may be a stranger's, so its own
    file makes us import a game only for a trainer.
    """
    entries = read_toml(path, "settings file", VERSION)
    found = None if game is None else load_game(game)
    with naming(path):
        entries = _underscored(entries)
        texts = {n: entry(entries, n, str) for n in (RELEASE, RULES, "game") if n in entries}
        named = texts.get("game")
        if found and named and not is_variant_of(found, named):
            raise InputError(f"these settings are for the game {named}, and not for {found.name}")
        if not found and named and not trainers and (RELEASE in texts or _is_in_a_run(path)):
            found = game_in_a_file(checked_game_name(named))
        found = load_game(found or named or DEFAULT_GAME)
        own = {name: v for name, v in entries.items() if name not in ("game", *RECORDED)}
        # A run of a user's own algorithm has settings that only its trainer knows.
        unknown = (
            own.keys() - {*TABLES, *found.all_specs()}
            if entries.get(ALGORITHM, "PPO") != "PPO"
            else ()
        )
        return found, checked_entries(found, own, trainers or {*TRAINING, *unknown})


def _is_in_a_run(path: Path) -> bool:
    return any(
        (path.parent / name).exists() for name in (POLICY_FILE, CHECKPOINTS, f"0/{POLICY_FILE}")
    )


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise InputError(f"{path}: its tables are nested too deeply") from None
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


def params_from(game: type[Game], entries: Mapping[str, Any]) -> Game:
    return game(**_parameters_in(game, entries))


def stored_params_from(game: type[Game], entries: Mapping[str, Any]) -> Game:
    """Return `params_from`, for what we wrote. Whatever an earlier release allowed still opens."""
    return game.as_stored(**_parameters_in(game, entries))


def _parameters_in(game: type[Game], entries: Mapping[str, Any]) -> dict[str, Any]:
    parts = checked_parts(game, {name: entries[name] for name in game.parts if name in entries})
    return checked_physics(game, entries.get("physics", {})) | parts


def checked_entries(
    game: type[Game], entries: Mapping[str, Any], settings: Collection[str]
) -> dict[str, Any]:
    """Return the entries, if every name is known and in its place. Worlds are checked whole."""
    if "picture" in entries:
        raise InputError("this is a craft's design, and holds no settings: give it with --craft")
    return {
        name: _entry(game, name, v, settings) for name, v in _switches_moved(game, entries).items()
    }


def _switches_moved(game: type[Game], entries: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the entries with each switch, such as `throttle`, moved into the table `physics`."""
    switches = {n: v for n, v in entries.items() if n in {*game.switches, *DEFAULT_GAME.switches}}
    if missing := switches.keys() - game.switches.keys():
        raise InputError(f"the game {game.name} has no {min(missing)} to switch on or off")
    if not switches:
        return entries
    physics = checked_physics(game, entries.get("physics", {})) | switches
    return {n: v for n, v in entries.items() if n not in switches} | {"physics": physics}


def _entry(game: type[Game], name: str, value: Any, settings: Collection[str]) -> Any:
    if name in TABLES and isinstance(value, Mapping):
        _check_table(game, name, value, settings)
        value = by_dotted_names(game, value)
    if name == "physics":
        return checked_physics(game, value)
    if name in game.parts or name in DEFAULT_GAME.parts:
        return part_of(game, name).table(checked_parts(game, {name: value})[name])
    if name in settings or name in TABLES:
        return value
    if name in game.all_specs():
        raise InputTypeError(f"{name!r} is a physics parameter: it belongs under physics")
    for title, part in game.parts.items():
        if name in part.features:
            raise InputTypeError(f"{name!r} is a feature of {title}: write [{title}.{name}]")
    raise InputTypeError(unknown_name("setting", name, [*settings, *TABLES, *game.parts, "game"]))


def _check_table(
    game: type[Game], title: str, table: Mapping[str, Any], settings: Collection[str]
) -> None:
    """Refuse a name that does not belong in this table.

    In TOML, a line that is added at the end of a file falls into its last table.
    """
    specs, flat = game.all_specs(), by_dotted_names(game, table)
    further = {"vary": [*settings, *game.parts], "schedule": list(settings)}.get(title, [])
    known = [*specs, *game.switches, *further]
    if misplaced := sorted({*settings, *game.parts, "game"} - set(known) & flat.keys()):
        raise InputError(f"{misplaced[0]!r} is no physics parameter: set it above [{title}]")
    for name in flat:
        if name not in known:
            kind = f"setting or parameter to {title}" if further else "parameter"
            raise InputTypeError(unknown_name(kind, str(name), known))
        if title == "randomise" and name in specs and specs[name].is_static:
            raise InputError(f"{name} is a count, so it cannot differ between matches")
        if title == "randomise" and name in game.switches:
            raise InputError(f"{name} is a switch, so {title} cannot change it")


def _underscored(table: Mapping[str, Any]) -> dict[str, Any]:
    """Names may be written with hyphens, as flags are."""
    renamed: dict[str, Any] = {}
    for written, value in table.items():
        name = written.replace("-", "_")
        if name in renamed:
            raise InputError(f"{name} is set twice")
        renamed[name] = _underscored(value) if isinstance(value, dict) else value
    return renamed
