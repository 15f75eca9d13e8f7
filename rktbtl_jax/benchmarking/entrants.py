"""The pilots that are to be scored, and what is known of their training."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rktbtl_jax.pilots.lineage import record_of
from rktbtl_jax.pilots.loading import (
    ALIASES,
    BUNDLED,
    PilotSource,
    label_of,
    load_bundled,
    load_pilot,
    path_of,
    runs_in,
)
from rktbtl_jax.pilots.pilot import Pilot
from rktbtl_jax.pilots.policy import UNRECORDED
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.files import read_toml
from rktbtl_jax.util.run_files import SETTINGS_FILE
from rktbtl_jax.worlds.settings_file import VERSION

MAX_RUNS = 100


class Entrant(NamedTuple):
    name: str
    pilot: Pilot
    trained_against: tuple[str, ...]


def load_entrants(given: PilotSource | Sequence[PilotSource]) -> list[Entrant]:
    """Load one pilot or a list of them. The folder of a sweep over seeds stands for its runs."""
    listed: Any = given if isinstance(given, list | tuple) and not callable(given) else [given]
    sources: list[Any] = [run for source in listed for run in _runs_in(source) or [source]]
    if not 1 <= len(sources) <= MAX_RUNS:
        raise InputError(f"a benchmark takes from 1 to {MAX_RUNS} pilots, not {len(sources)}")
    entrants = []
    for source in sources:
        record = record_of(pilot := load_pilot(source))
        if record == (UNRECORDED,) and (settings := _settings_in(source)):
            record = _record_in(settings)
        entrants.append(Entrant(label_of(source), pilot, record))
    return entrants


def _settings_in(source: Any) -> Mapping[str, Any]:
    """Return the settings in a run's or a sweep's folder, or else none. Nothing is imported."""
    if not (folder := path_of(source)) or not os.path.isfile(folder / SETTINGS_FILE):
        return {}
    return read_toml(folder / SETTINGS_FILE, "settings file", VERSION)


def _runs_in(source: Any) -> list[Path]:
    runs = runs_in(source)
    if runs and (varied := _entry_or_empty(_settings_in(source), "vary", dict)):
        raise InputError(
            f"the runs in {source} differ in {', '.join(varied)}, and not only in their seeds: "
            f"name those that belong together, such as {runs[0]}"
        )
    return runs


def _record_in(settings: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the pilots that a run's settings name. Before 0.10.0, a policy did not record them."""
    tables = [settings, *_entry_or_empty(settings, "worlds", list)]
    start = _entry_or_empty(settings, "start_from", str)
    named = [start, *(n for table in tables for n in _entry_or_empty(table, "opponents", list))]
    names = {ALIASES.get(name, name) if name in BUNDLED else UNRECORDED for name in named if name}
    return tuple(sorted(names.union(record_of(load_bundled(start)) if start in BUNDLED else ())))


def _entry_or_empty(table: Any, name: str, kind: type) -> Any:
    value = table.get(name) if isinstance(table, dict) else None
    return value if isinstance(value, kind) else kind()
