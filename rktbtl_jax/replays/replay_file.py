"""The replay file: versioned JSON, compressed by gzip.

Every SPAN-th state is exact, so that the rules can be run on from it. A rounded track of every tick
lies between, so that playback needs no rules at all.
"""

import gzip
import io
import itertools
import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from rktbtl_jax.errors import InputError
from rktbtl_jax.files import check_file, check_version, entry
from rktbtl_jax.game.params import default_physics
from rktbtl_jax.game.state import SEATS, Outcome, Rocket, State
from rktbtl_jax.replays.recording import MAX_TICKS, Physics, Recording, checked_names
from rktbtl_jax.replays.tracks import pack_parts, unpack_parts
from rktbtl_jax.settings import checked_physics

VERSION = 3  # 2 added arenas, and 3 craft; a match is written in the first that holds it
SUFFIX = ".replay"
SPAN = 15  # ticks
_FORMAT = "rktbtl replay"
_STEPS_IN_ONE = 1024  # of the track's rounding
_MAX_BYTES = 64 << 20  # packed or unpacked
_MAX_FIRST_TICK = 2**31 - 1 - MAX_TICKS

REAL_FIELDS = tuple(name for name, spec in Rocket.specs.items() if spec.dtype is np.float32)


def to_bytes(recording: Recording) -> bytes:
    states = recording.states
    document = {
        "format": _FORMAT,
        "version": 3 if recording.craft else 2 if recording.arena else 1,
        "rules": recording.rules,
        "names": recording.names,
        "first_tick": int(states.tick[0]),
        "ticks": recording.ticks,
        "outcome": int(recording.outcome),
        "physics": _changes(recording.physics),
        "rockets": [_packed(rocket) for rocket in states.rockets],
    }
    if recording.arena or recording.craft:
        document |= pack_parts(states, recording.params)
    return gzip.compress(json.dumps(document, separators=(",", ":")).encode(), 6, mtime=0)


def _changes(physics: Sequence[Physics]) -> list[dict[str, Any]]:
    pairs: Any = enumerate(itertools.pairwise([{}, *physics]))
    return [
        {"at": at, "values": {name: v for name, v in new.items() if old.get(name) != v}}
        for at, (old, new) in pairs
        if new is not old and new != old
    ]


def _packed(rocket: Rocket) -> dict[str, Any]:
    fields = vars(rocket)
    track = {
        name: _accelerations(values) if name in REAL_FIELDS else values.astype(int).tolist()
        for name, values in fields.items()
    }
    exact = {name: [float(str(v)) for v in fields[name][::SPAN]] for name in REAL_FIELDS}
    return {"exact": exact, "track": track}


def _accelerations(values: np.ndarray) -> list[int]:
    """Second differences, which are nearly constant in flight. Python's integers never overflow."""
    steps = [0, 0, *map(round, (values.astype(float) * _STEPS_IN_ONE).tolist())]
    return [c - 2 * b + a for a, b, c in zip(steps, steps[1:], steps[2:], strict=False)]


def read_recording(path: Path) -> Recording:
    check_file(path, "replay", _MAX_BYTES)
    try:
        return _recording(_document(path.read_bytes()))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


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


def _recording(document: dict[str, Any]) -> Recording:
    check_version(entry(document, "version", int), VERSION)
    count = _whole(document, "ticks", MAX_TICKS) + 1
    rockets = entry(document, "rockets", list)
    if len(rockets) != len(SEATS):
        raise InputError(f"it holds {len(rockets)} rockets, not {len(SEATS)}")
    outcome: Any = np.zeros(count, np.int32)
    outcome[-1] = _whole(document, "outcome", max(Outcome))
    tick: Any = np.arange(count, dtype=np.int32) + _whole(document, "first_tick", _MAX_FIRST_TICK)
    features, tracks = unpack_parts(document, count)
    physics, defaults = _physics(entry(document, "physics", list), count), default_physics()
    is_usual: Any = np.logical_and.accumulate(
        [not features and each == defaults for each in physics]
    )
    return Recording(
        State(
            rockets=tuple(_rocket(each, count) for each in rockets),
            tick=tick,
            outcome=outcome,
            **tracks,
            has_default_params=is_usual,
        ),
        physics,
        checked_names(entry(document, "names", list)),
        entry(document, "rules", str),
        **features,
    )


def _whole(table: Any, name: str, most: int) -> int:
    if not 0 <= (value := entry(table, name, int)) <= most:
        raise InputError(f"its {name!r} must be from 0 to {most:,}, not {value}")
    return value


def _physics(changes: list[Any], count: int) -> list[Physics]:
    starts = [_whole(change, "at", count - 1) for change in changes]
    if starts[:1] != [0] or starts != sorted(set(starts)):
        raise InputError("its physics must be in order, and begin at 0")
    physics: list[Physics] = []
    now = default_physics()
    for change, end in zip(changes, [*starts[1:], count], strict=True):
        now = now | checked_physics(entry(change, "values", dict))
        physics += [now] * (end - len(physics))
    return physics


def _rocket(packed: Any, count: int) -> Rocket:
    exact, track = entry(packed, "exact", dict), entry(packed, "track", dict)
    columns = []
    for name, spec in Rocket.specs.items():
        steps = _numbers(track, name, count, {int})
        if name in REAL_FIELDS:
            keys = _numbers(exact, name, len(range(0, count, SPAN)), {int, float})
            columns.append(_unpacked(name, steps, keys))
        else:
            columns.append(spec.check(name, steps))
    # Unflattening passes over the limits for staging, which extreme physics can exceed.
    return jax.tree.unflatten(jax.tree.structure(Rocket(fuel=0)), columns)


def _numbers(table: Any, name: str, count: int, kinds: set[type]) -> list[Any]:
    values = entry(table, name, list)
    if len(values) != count or not set(map(type, values)) <= kinds:
        raise InputError(f"a rocket's {name!r} must be a list of {count:,} numbers")
    return values


def _unpacked(name: str, accelerations: list[int], exact: list[float]) -> np.ndarray:
    try:
        values = np.fromiter(itertools.accumulate(itertools.accumulate(accelerations)), float)
        values /= _STEPS_IN_ONE
        values[::SPAN] = exact
        with np.errstate(over="raise"):
            return np.asarray_chkfinite(values, np.float32)
    except (ArithmeticError, ValueError):
        raise InputError(f"a rocket's {name!r} is not finite") from None
