"""From a name, a path or a function to a pilot."""

import contextlib
import functools
import os
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from rktbtl_jax.core.declarations import MAX_SEATS, ROLE
from rktbtl_jax.core.game import Game
from rktbtl_jax.pilots.crew import Crew, Place, role_of
from rktbtl_jax.pilots.own_network import COMMANDS_NETWORK, NetworkSource, load_network
from rktbtl_jax.pilots.pilot import Pilot, Script, as_pytree, members_of
from rktbtl_jax.pilots.policy import Policy
from rktbtl_jax.pilots.policy_file import load_policy
from rktbtl_jax.pilots.scripted import SCRIPTED, script_named
from rktbtl_jax.util.errors import InputError, InputTypeError, PilotWarning, unknown_name
from rktbtl_jax.util.files import read_toml, stand_in_for
from rktbtl_jax.util.importing import MODULE_AND_FUNCTION, blaming, import_function
from rktbtl_jax.util.run_files import POLICY_FILE, POLICY_SUFFIX, SNAPSHOTS
from rktbtl_jax.worlds.registry import GAMES, game_in_a_file

PilotSource = str | os.PathLike[str] | Pilot | Mapping[Any, Any] | list[Any]

_TRAINED_FOLDER = Path(__file__).parent / "trained"
TRAINED = tuple(sorted(path.stem for path in _TRAINED_FOLDER.glob(f"*{POLICY_SUFFIX}")))
# Names that move on to a stronger policy in a later release. A run stores what they stand for.
ALIASES = {"ace": "ace-0.13", "champion": "champion-0.5"}
BUNDLED = (*ALIASES, *TRAINED, *SCRIPTED)


_PLACED = re.compile(r"(?P<place>\w+)=(?P<pilot>.+)")
_ONE_ROLE = re.compile(rf"(?P<pilot>.+)@(?P<role>{ROLE.pattern})")


def load_pilot(
    source: PilotSource,
    *,
    network: NetworkSource | None = None,
    game: Game | type[Game] | None = None,
) -> Pilot:
    """Return a pilot as a callable pytree, from a name, a run, a file, `module:name` or a function.

    A dict of those by role or by seat gives a `Crew`, and so does a list with one for each seat.
    As text, they are `runner=A+chaser=B` and `A+B`. `RUN@runner` is one role's policy of a run.

    `network` is needed only for a policy that was trained with a network of your own, and `game`
    only for the name of a scripted pilot of your own game.
    """
    own = load_network(network) or COMMANDS_NETWORK.get()
    if callable(source):
        for policy in members_of(source):
            if isinstance(policy, Policy) and policy.game not in GAMES:
                _warn_if_the_rules_changed(policy, "a policy", game)
        return as_pytree(source)
    load = functools.partial(load_pilot, network=own, game=game)
    if isinstance(source, Mapping):
        return _crew(list(source.values()), list(source), load)
    if isinstance(source, list):
        return _crew(source, None, load)
    if not isinstance(source, str | os.PathLike):
        raise InputTypeError(f"a pilot is a name, a path or a function, not {source!r}")
    check_unambiguous(source, game)
    if source in bundled_names(game):
        return load_bundled(str(source), game)
    path = Path(os.path.expanduser(source))
    if not source or not os.path.exists(path):
        if isinstance(source, str) and (found := _from_text(source, load)):
            return found
        hint = unknown_name("pilot", str(source), bundled_names(game))
        raise InputError(f"{hint} (nor is there a run's folder or a policy file of that name)")
    if path.is_dir() and not (path / POLICY_FILE).exists():
        raise InputError(f"{path} is not a run's folder: it holds no {POLICY_FILE}")
    stored = load_policy(latest_policy_in(path) if path.is_dir() else path, own)
    for policy in [each for each in members_of(stored) if isinstance(each, Policy)][:1]:
        _warn_if_the_rules_changed(policy, str(source), game)
    return stored


def _from_text(text: str, load: Callable[[Any], Pilot]) -> Pilot | None:
    """Return the pilot of a text that is neither a bundled name nor a path, if it has one."""
    items = text.split("+")
    placed = list(map(_PLACED.fullmatch, items))
    if any(placed):
        sources = [
            found["pilot"] if found else item for item, found in zip(items, placed, strict=True)
        ]
        names = [found["place"] if found else None for found in placed]
        return _crew(sources, [int(n) if n and n.isdecimal() else n for n in names], load)
    if items[1:]:
        return _crew(items, None, load)
    if found := _ONE_ROLE.fullmatch(text):
        whole, role = load(found["pilot"]), found["role"]
        is_by_role = isinstance(whole, Crew) and whole.roles
        own = cast(Crew, whole)[role] if is_by_role else whole
        return own if role_of(own) == role else Crew([own], [role])
    return _imported(text) if MODULE_AND_FUNCTION.fullmatch(text) else None


def _crew(sources: list[Any], places: list[Place] | None, load: Callable[[Any], Pilot]) -> Crew:
    if not 1 <= len(sources) <= MAX_SEATS:
        raise InputError(f"a crew has 1 to {MAX_SEATS} pilots, not {len(sources)}")
    if places is None:
        return Crew(list(map(load, sources)))
    for place in places:
        is_a_role = isinstance(place, str) and ROLE.fullmatch(place)
        if not (is_a_role or place is None or type(place) is int):
            raise InputTypeError(f"a pilot's place is a role or a seat, not {place!r:.80}")
        if place is not None and places.count(place) > 1:
            raise InputError(f"two pilots are given for {place}")
    # A seat's own pilot comes before its role's, and that before one for all the others.
    order = sorted(range(len(places)), key=lambda i: (places[i] is None, type(places[i]) is str))
    return Crew([load(sources[i]) for i in order], [places[i] for i in order])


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
    if name in SCRIPTED or (game and name in game.pilots):
        return script_named(name, game)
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
    return str(source) if isinstance(source, str | os.PathLike) else name_of(source)


def name_of(source: PilotSource) -> str:
    """Return a pilot's name for a screen, a picture or a replay. It gives away no folders."""
    if isinstance(source, Mapping):
        return "+".join(f"{place}={name_of(each)}" for place, each in source.items())
    if isinstance(source, list):
        return "+".join(map(name_of, source))
    if not isinstance(source, str | os.PathLike):
        named = source.fly if isinstance(source, Script) else source
        is_trained = any(isinstance(each, Policy) for each in members_of(named))
        return getattr(named, "__name__", "policy" if is_trained else "pilot")
    if isinstance(source, str) and not os.path.exists(source):
        if "+" in source:
            return name_of(source.split("+"))
        if found := _PLACED.fullmatch(source):
            return name_of({found["place"]: found["pilot"]})
    path = Path(os.path.abspath(source))
    return path.parent.name if path.name == POLICY_FILE else path.name.removesuffix(POLICY_SUFFIX)


def path_of(source: PilotSource) -> Path | None:
    """Return a pilot's path, or None for a function or a bundled name."""
    if not isinstance(source, str | os.PathLike) or not source or source in BUNDLED:
        return None
    return Path(os.path.expanduser(source))


def runs_in(source: PilotSource) -> list[Path]:
    """Return the folders of a sweep's runs, in order. Anything but a sweep has none."""
    if not (folder := path_of(source)) or not os.path.isdir(folder):
        return []
    runs = [path.parent for path in folder.glob(f"*/{POLICY_FILE}") if path.parent.name.isdecimal()]
    return [] if (folder / POLICY_FILE).exists() else sorted(runs, key=lambda run: int(run.name))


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
