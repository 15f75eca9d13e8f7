"""The one reader of settings files, for the trainer and for every other command."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rktbtl_jax.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.files import entry, read_toml
from rktbtl_jax.game.arena.features import FEATURES, arena_table
from rktbtl_jax.game.craft.fleet import craft_table
from rktbtl_jax.game.params import Params
from rktbtl_jax.settings import VERSION, arena_from, checked_physics, craft_from

RELEASE = "rktbtl_version"  # the entry in which a run records the release that began it
PARTS = ("arena", "craft")  # of the physics, but set beside it
TABLES = ("physics", "randomise", "vary")
# The trainer checks their values, and the other commands have no use for them.
TRAINING = (
    *("preset", "steps", "seed", "seeds", "start_from", "exploit", "solo"),
    *("matches", "horizon", "period", "hidden", "fields", "control", "samples"),
    *("fused", "half_precision", "reward", "loss_penalty", "optimiser", "epochs", "minibatches"),
    *("learning_rate", "discount", "gae_lambda", "clip", "entropy_weight", "value_weight"),
    *("max_grad_norm", "opponents", "opponent_share", "past_share", "pool_size", "rivals"),
    *("exploiters", "exploiter_steps", "truce_share", "feint_share", "shaping", "easy_starts"),
    *("fade", "scattered_starts", "wild_share", "skip_landings"),
    *("eval_opponent", "eval_matches", "reports", "replays"),
)


def read_settings(path: Path) -> dict[str, Any]:
    """The file's entries, as `checked_entries` gives them."""
    entries = read_toml(path, "settings file", VERSION)
    try:
        entries = _underscored(entries)
        if RELEASE in entries:
            entry(entries, RELEASE, str)
        return checked_entries({name: v for name, v in entries.items() if name != RELEASE})
    except RecursionError:
        raise InputError(f"{path}: its tables are nested too deeply") from None
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


def checked_entries(entries: Mapping[str, Any]) -> dict[str, Any]:
    """Every name must be known and in its place. The world's tables are checked whole."""
    if "picture" in entries:
        raise InputError("this is a craft's design, and holds no settings: give it with --craft")
    return {name: _entry(name, value) for name, value in entries.items()}


def _entry(name: str, value: Any) -> Any:
    if name in TABLES and isinstance(value, Mapping):
        _check_table(name, value)
    if name == "physics":
        return checked_physics(value)
    if name == "arena":
        return arena_table(arena_from(value))
    if name == "craft":
        return craft_table(craft_from(value))
    if name in TRAINING or name in TABLES:
        return value
    if name in Params.specs:
        raise InputTypeError(f"{name!r} is a physics parameter: it belongs under physics")
    if name in FEATURES:
        raise InputTypeError(f"{name!r} is a feature of an arena: write [arena.{name}]")
    raise InputTypeError(unknown_name("setting", name, [*TRAINING, *TABLES, *PARTS]))


def _check_table(title: str, table: Mapping[str, Any]) -> None:
    """In TOML, a line that is added at the end of a file falls into its last table."""
    settings = () if title == "vary" else TRAINING
    if misplaced := sorted({*settings, *PARTS} & table.keys()):
        raise InputError(f"{misplaced[0]!r} is no physics parameter: set it above [{title}]")
    known = [*Params.specs, *TRAINING * (title == "vary")]
    for name in table:
        if name not in known:
            kind = "number to vary" if title == "vary" else "parameter"
            raise InputTypeError(unknown_name(kind, str(name), known))


def _underscored(table: Mapping[str, Any]) -> dict[str, Any]:
    """Names may be written with hyphens, as flags are."""
    renamed: dict[str, Any] = {}
    for written, value in table.items():
        name = written.replace("-", "_")
        if name in renamed:
            raise InputError(f"{name} is set twice")
        renamed[name] = _underscored(value) if isinstance(value, dict) else value
    return renamed
