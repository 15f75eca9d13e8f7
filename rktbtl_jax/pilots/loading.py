"""From a name, a path or a function to a pilot."""

import contextlib
import functools
import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import flax.linen as nn

from rktbtl_jax.core.game import Game
from rktbtl_jax.pilots.basic import idle, random
from rktbtl_jax.pilots.pilot import Pilot, Script, as_pytree
from rktbtl_jax.pilots.policy import Policy
from rktbtl_jax.pilots.policy_file import load_policy
from rktbtl_jax.util.errors import InputError, InputTypeError, PilotWarning, unknown_name
from rktbtl_jax.util.files import read_toml, stand_in_for
from rktbtl_jax.util.importing import MODULE_AND_FUNCTION, blaming, import_function
from rktbtl_jax.util.run_files import POLICY_FILE, POLICY_SUFFIX, SNAPSHOTS
from rktbtl_jax.worlds.registry import GAMES, game_in_a_file

PilotSource = str | os.PathLike[str] | Pilot

_TRAINED_FOLDER = Path(__file__).parent / "trained"
TRAINED = tuple(sorted(path.stem for path in _TRAINED_FOLDER.glob(f"*{POLICY_SUFFIX}")))
# Names that move on to a stronger policy in a later release. A run stores what they stand for.
ALIASES = {"ace": "ace-0.13", "champion": "champion-0.5"}
SCRIPTED: Mapping[str, Script] = {fly.__name__: Script(fly) for fly in (idle, random)} | {
    name: Script(fly, game.name) for game in GAMES.values() for name, fly in game.pilots.items()
}
BUNDLED = (*ALIASES, *TRAINED, *SCRIPTED)


def load_pilot(
    source: PilotSource, *, network: nn.Module | None = None, game: Game | type[Game] | None = None
) -> Pilot:
    """Return a pilot as a callable pytree, from a name, a run, a file, `module:name` or a function.

    `network` is needed only for a policy that was trained with a network of your own, and `game`
    only for the name of a scripted pilot of your own game.
    """
    if isinstance(source, Policy) and source.game not in GAMES:
        _warn_if_the_rules_changed(source, "a policy", game)
    if callable(source):
        return as_pytree(source)
    if not isinstance(source, str | os.PathLike):
        raise InputTypeError(f"a pilot is a name, a path or a function, not {source!r}")
    check_unambiguous(source, game)
    if source in bundled_names(game):
        return load_bundled(str(source), game)
    path = Path(os.path.expanduser(source))
    if not source or not os.path.exists(path):
        if isinstance(source, str) and MODULE_AND_FUNCTION.fullmatch(source):
            return _imported(source)
        hint = unknown_name("pilot", str(source), bundled_names(game))
        raise InputError(f"{hint} (nor is there a run's folder or a policy file of that name)")
    if path.is_dir() and not (path / POLICY_FILE).exists():
        raise InputError(f"{path} is not a run's folder: it holds no {POLICY_FILE}")
    policy = load_policy(latest_policy_in(path) if path.is_dir() else path, network)
    _warn_if_the_rules_changed(policy, str(source), game)
    return policy


def latest_policy_in(folder: Path) -> Path:
    """Return the path of a run's newest policy.

    While a run's policy file is open in another program, the trainer writes beside it.
    """
    usual, beside = folder / POLICY_FILE, stand_in_for(folder / POLICY_FILE)
    with contextlib.suppress(FileNotFoundError):
        if beside.stat().st_mtime_ns >= usual.stat().st_mtime_ns:
            return beside
    return usual


def _warn_if_the_rules_changed(policy: Policy, label: str, game: Game | type[Game] | None) -> None:
    """Warn of a policy from other rules. It may still play, to show what the change does to it."""
    world, then = policy.description.worlds[0], policy.description.rules
    if not world.tables:
        return  # it is ready to be compiled, and so has been here before
    with contextlib.suppress(InputError):  # its game has not been imported
        kind = game_in_a_file(world.game, type(game) if isinstance(game, Game) else game)
        now = kind.rules if isinstance(kind.rules, str) else world.params(kind).rules
        if now != then:
            changed = f"was trained under the rules {then!r:.80}, which have since become {now!r}"
            warnings.warn(f"{label} {changed}", PilotWarning, stacklevel=3)


def bundled_names(game: Game | type[Game] | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*BUNDLED, *(game.pilots if game else ())]))


def check_unambiguous(source: object, game: Game | type[Game] | None = None) -> None:
    is_bundled = isinstance(source, str) and source in bundled_names(game)
    if is_bundled and any(os.path.isfile(Path(str(source), inner)) for inner in ("", POLICY_FILE)):
        raise InputError(
            f"{source!r} is both a bundled pilot and a policy of yours here: "
            f"write ./{source} for yours, or rename it"
        )


def as_source(path: os.PathLike[str], game: Game | type[Game] | None = None) -> str:
    """Text that names this path, and never a bundled pilot."""
    text = os.fspath(path)
    return f"./{text}" if text in bundled_names(game) else text


def load_bundled(name: str, game: Game | type[Game] | None = None) -> Pilot:
    if (
        game
        and name in game.pilots
        and not (name in SCRIPTED and SCRIPTED[name].fly is game.pilots[name])
    ):
        return as_pytree(game.pilots[name], game.name)
    if name in SCRIPTED:
        return SCRIPTED[name]
    name = ALIASES.get(name, name)
    policy = load_policy(_TRAINED_FOLDER / f"{name}{POLICY_SUFFIX}")
    return replace(policy, is_bundled=True, trained_against=tuple(_opponents_met()[name]))


@functools.cache
def _opponents_met() -> Mapping[str, list[str]]:
    return read_toml(_TRAINED_FOLDER / "opponents.toml", "list of opponents", 1)


def _imported(source: str) -> Pilot:
    """A class stands for an instance of it, since a command line cannot make one."""
    if isinstance(found := import_function(source, "pilot"), type):
        with blaming(f"cannot make {source}", source):
            found = found()
    return as_pytree(found, source)


def label_of(source: PilotSource) -> str:
    """Return a pilot's name for a message, as the user typed it."""
    return name_of(source) if callable(source) else str(source)


def name_of(source: PilotSource) -> str:
    """Return a pilot's name for a screen, a picture or a replay. It gives away no folders."""
    if not isinstance(source, str | os.PathLike):
        named = source.fly if isinstance(source, Script) else source
        return getattr(named, "__name__", "policy" if isinstance(named, Policy) else "pilot")
    path = Path(os.path.abspath(source))
    return path.parent.name if path.name == POLICY_FILE else path.name.removesuffix(POLICY_SUFFIX)


def path_of(source: PilotSource) -> Path | None:
    """Return a pilot's path, or None for a function or a bundled name."""
    if not isinstance(source, str | os.PathLike) or not source or source in BUNDLED:
        return None
    return Path(os.path.expanduser(source))


def snapshots_in(source: PilotSource, is_alone: bool) -> dict[str, Path]:
    """Return, by name and in order, the policies in a plain folder or a lone run's snapshots."""
    if not (folder := path_of(source)):
        return {}
    if os.path.exists(folder / POLICY_FILE):
        if not is_alone:
            return {}
        folder /= SNAPSHOTS
    paths = sorted(folder.glob(f"*{POLICY_SUFFIX}")) if os.path.isdir(folder) else []
    return {path.stem if is_alone else str(path.with_suffix("")): path for path in paths}
