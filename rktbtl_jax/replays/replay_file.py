"""The replay file: versioned JSON, compressed by gzip.

Every SPAN-th state is exact, so that the rules can be run on from it. A rounded track of every tick
lies between, so that playback needs no rules at all.
"""

import functools
import gzip
import io
import itertools
import json
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from rktbtl_jax.core.engine import blank_state
from rktbtl_jax.core.game import Game, params_or_defaults, same_game
from rktbtl_jax.core.state import GameState, Outcome, win_code
from rktbtl_jax.replays import readings
from rktbtl_jax.replays.recording import MAX_TICKS, Numbers, Recording, checked_names
from rktbtl_jax.replays.tracks import (
    SPAN,
    STEPS_IN_ONE,
    columns,
    from_dense,
    from_sparse,
    to_dense,
    to_sparse,
)
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.files import check_file, check_version, entry
from rktbtl_jax.worlds.registry import DEFAULT_GAME, checked_game_name, game_in_a_file, params_for
from rktbtl_jax.worlds.tables import World, checked_physics, game_tables

# 2 and 3 added the default game's parts, 4 other games, and 5 the throttle.
VERSION = 5  # a match is written in the first that holds it
_WITH_OTHER_GAMES = 4
SUFFIX = ".replay"
_FORMAT = "rktbtl replay"
_MAX_BYTES = 64 << 20  # packed or unpacked
_HEADER = ("format", "version", "game", "rules", "names", "first_tick", "ticks", "physics")
_READINGS = "policy readings"  # no field of a state can have this name
_NOT_TRACKED = ("tick", "outcome", "has_default_params", "seat_teams")
_MAX_FIRST_TICK = 2**31 - 1 - MAX_TICKS


def to_bytes(recording: Recording) -> bytes:
    states, params = recording.states, recording.params
    document = {
        **_heading(params),
        "rules": recording.rules,
        "names": recording.names,
        "first_tick": int(states.tick[0]),
        "ticks": recording.ticks,
        "outcome": int(recording.outcome),
        "physics": _changes(recording.physics),
    }
    document |= _tracks(states, params, to_dense, to_sparse)
    if recording.readings:
        document[_READINGS] = readings.to_entry(recording.readings)
    if len(text := json.dumps(document, separators=(",", ":")).encode()) > _MAX_BYTES:
        raise InputError(
            f"this match is too large for a replay: the limit is {_MAX_BYTES >> 20} MiB"
        )
    return gzip.compress(text, 6, mtime=0)


def layout_of(params: Game) -> dict[str, Any]:
    """Return what `web/replay_writer.js` needs to write this world's matches.

    In place of each track stands its column's place among a state's numbers, and if it is real.
    """
    places = itertools.count()

    def numbered(leaf: Any) -> np.ndarray:
        dtype = np.float32 if leaf.dtype == np.float32 else np.int32
        return np.fromiter(places, dtype, leaf.size).reshape(1, *leaf.shape)

    def described(kind: str, tree: Any) -> Any:
        each = columns(tree, 1).items()
        return {kind: [(name, int(at[0]), at.dtype == np.float32) for name, at in each]}

    def dense(tree: Any) -> Any:
        return list(map(dense, tree)) if type(tree) is tuple else described("dense", tree)

    states = jax.tree.map(numbered, blank_state(params))
    return {
        "heading": {**_heading(params), "rules": params.rules},
        "tracks": _tracks(states, params, dense, functools.partial(described, "sparse")),
        "span": SPAN,
        "stepsInOne": STEPS_IN_ONE,
        "mostTicks": MAX_TICKS,
        "name": f"match{SUFFIX}",
    }


def _heading(params: Game) -> dict[str, Any]:
    tables = game_tables(params)
    version = max(
        index + 1 for index, name in enumerate(["physics", *params.parts]) if name in tables
    )
    game = {} if type(params) is DEFAULT_GAME else {"game": params.name}
    version = VERSION if params.has_throttle else _WITH_OTHER_GAMES if game else version
    return {"format": _FORMAT, "version": version, **game}


def _tracks(
    states: GameState, params: Game, dense: Callable[[Any], Any], sparse: Callable[[Any], Any]
) -> dict[str, Any]:
    tables, entries = game_tables(params), {}
    for name, tree in tracked(states).items():
        features = {"features": tables[name]} if name in params.parts else {}
        entries[_key_of(name)] = (
            {**features, "track": sparse(tree)} if _is_exact(name, params) else dense(tree)
        )
    return entries


def tracked(state: GameState) -> dict[str, Any]:
    """Return the fields of a state that a replay holds tick by tick."""
    return {n: v for n, v in vars(state).items() if n not in _NOT_TRACKED and jax.tree.leaves(v)}


def _is_exact(field: str, params: Game) -> bool:
    """Parts seldom change, and rounded levels would fly another match."""
    return field in params.parts or (field == "actions" and params.has_throttle)


def _key_of(field: str) -> str:
    return f"state.{field}" if field in _HEADER else field


def _changes(physics: Sequence[Numbers]) -> list[dict[str, Any]]:
    pairs: Any = enumerate(itertools.pairwise([{}, *physics]))
    return [
        {"at": at, "values": {name: v for name, v in new.items() if old.get(name) != v}}
        for at, (old, new) in pairs
        if new is not old and new != old
    ]


def read_recording(path: Path, game: type[Game] | None = None) -> Recording:
    check_file(path, "replay", _MAX_BYTES)
    try:
        return _recording(_document(path.read_bytes()), game)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def is_a_replay_file(path: Path) -> bool:
    try:
        check_file(path, "replay", _MAX_BYTES)
        _document(path.read_bytes())
    except InputError:
        return False
    return True


def _document(packed: bytes) -> Any:
    try:
        text = gzip.GzipFile(fileobj=io.BytesIO(packed)).read(_MAX_BYTES + 1)
    except EOFError:
        raise InputError("this replay is cut off") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"this is no replay, or it has been altered ({error})") from None
    if len(text) > _MAX_BYTES:
        raise InputError(f"too large for a replay: the limit is {_MAX_BYTES >> 20} MiB, unpacked")
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise InputError("this is no replay" if packed else "this file is empty")
    return document


def _recording(document: dict[str, Any], given: type[Game] | None) -> Recording:
    check_version(entry(document, "version", int), VERSION)
    name = (
        checked_game_name(entry(document, "game", str)) if "game" in document else DEFAULT_GAME.name
    )
    if given and not same_game(given.name, name):
        raise InputError(f"it is of the game {name}, and not of {given.name}")
    game, count = game_in_a_file(name, given), _whole(document, "ticks", MAX_TICKS) + 1
    physics = _physics(game, entry(document, "physics", list), count)
    parts = {
        name: entry(document[name], "features", dict) for name in game.parts if name in document
    }
    params = World(name, {"physics": physics[0], **parts}).params(game)
    if any(each.keys() & game.switches != params.switched().keys() for each in physics):
        raise InputError("its physics turns a switch in the middle of the match")
    if empty := [name for name in parts if getattr(params, name) is None]:
        raise InputError(f"its {empty[0]} has no features")

    fields = {
        name: from_sparse(entry(entry(document, name, dict), "track", dict), blank, count, name)
        if _is_exact(name, params)
        else from_dense(document.get(_key_of(name)), blank, count, name)
        for name, blank in tracked(blank_state(params)).items()
    }
    outcome = np.zeros(count, np.int32)
    outcome[-1] = _whole(
        document, "outcome", max(Outcome.NO_WINNER, win_code(params.team_count - 1))
    )
    tick = np.arange(count, dtype=np.int32) + _whole(document, "first_tick", _MAX_FIRST_TICK)
    mark = None
    if game is DEFAULT_GAME:
        usual = params_for((), None).to_dict()
        mark = np.logical_and.accumulate([not parts and each == usual for each in physics])
    states = blank_state(params).replace(
        **fields, tick=tick, outcome=outcome, has_default_params=mark
    )
    params.check_state(states)
    names = checked_names(entry(document, "names", list), params)
    found = (
        readings.from_entry(document[_READINGS], len(params.teams)) if _READINGS in document else []
    )
    rules = entry(document, "rules", str)
    return Recording(states, params, physics, names, rules, functools.partial(list, found))


def _whole(table: Any, name: str, most: int) -> int:
    if not 0 <= (value := entry(table, name, int)) <= most:
        raise InputError(f"its {name!r} must be from 0 to {most:,}, not {value}")
    return value


def _physics(game: type[Game], changes: list[Any], count: int) -> list[Numbers]:
    starts = [_whole(change, "at", count - 1) for change in changes]
    if starts[:1] != [0] or starts != sorted(set(starts)):
        raise InputError("its physics must be in order, and begin at 0")
    physics: list[Numbers] = []
    now = params_or_defaults(game, None).to_dict()
    for change, end in zip(changes, [*starts[1:], count], strict=True):
        now = now | checked_physics(game, entry(change, "values", dict))
        if nested := now.keys() & game.nested_numbers.keys():
            raise InputError(
                f"its physics hold {min(nested)}, which belongs to a part of its world"
            )
        physics += [now] * (end - len(physics))
    return physics
