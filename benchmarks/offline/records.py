"""The counts that were last accepted, which CI holds each change to."""

import json
from collections.abc import Mapping
from pathlib import Path

from benchmarks.offline.predicting import Figures
from rktbtl_jax.util.files import write_atomically

_FILE = Path(__file__).with_name("records.json")
# Rounding sends the emulated matches down slightly different branches on each machine.
_SLACK = 1.1


def name_of(path: str, world: str, stage: str) -> str:
    return f"{path}, {world}, {stage}"


def load() -> dict[str, Figures]:
    return json.loads(_FILE.read_bytes())


def save(counted: Mapping[str, Figures]) -> None:
    lines = (f" {json.dumps(k)}: {json.dumps(v)}" for k, v in sorted({**load(), **counted}.items()))
    write_atomically(_FILE, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def regressions(counted: Mapping[str, Figures], records: Mapping[str, Figures]) -> list[str]:
    """Each count is held by itself, so that none can be traded for another unnoticed."""
    return [
        f"{name}: {what} rose from {record:,} to {count:,}"
        for name, figures in counted.items()
        for what, count in figures.items()
        if count > _SLACK * (record := records.get(name, {}).get(what, 0))
    ]
