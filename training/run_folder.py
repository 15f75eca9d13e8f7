"""A run's folder: its settings, metrics, learning curves and policy."""

import csv
import io
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

import rktbtl_jax as rk
from rktbtl_jax.files import write_atomically
from rktbtl_jax.pilots.loading import POLICY_FILE
from training.curves import draw_curves
from training.settings import Settings, to_toml

Rows = Sequence[Mapping[str, float]]


class RunFolder:
    """Claims a new or empty folder on entry, and draws the curves on exit, however the run ends."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self._path, self._settings = path, settings
        self._rows: Rows = []

    def __enter__(self) -> Self:
        taken = f"{self._path} is already in use, and a run never overwrites: choose another folder"
        if self._path.exists() and (self._path.is_file() or any(self._path.iterdir())):
            raise rk.InputError(taken)
        self._path.mkdir(parents=True, exist_ok=True)
        try:
            # Of two runs that both found the folder empty, only one can create this.
            (self._path / "tensorboard").mkdir()
        except FileExistsError:
            raise rk.InputError(taken) from None
        write_atomically(self._path / "settings.toml", to_toml(self._settings).encode())
        self._events = (self._path / "tensorboard" / "events.out.tfevents.0").open("xb")
        self._write_event(Event(wall_time=time.time(), file_version="brain.Event:2"))
        return self

    def __exit__(self, *_: object) -> None:
        self._events.close()
        if self._rows:
            picture = draw_curves(self._rows, self._settings.eval_opponent)
            write_atomically(self._path / "curves.png", picture)

    def record(self, pilot: rk.Policy, rows: Rows) -> None:
        """Save the newest policy and row of metrics."""
        self._rows = rows
        rk.save_policy(pilot, self._path / POLICY_FILE)

        table = io.StringIO()
        writer = csv.DictWriter(table, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        write_atomically(self._path / "metrics.csv", table.getvalue().encode())

        row = dict(rows[-1])
        step = int(row.pop("steps"))
        values = [Summary.Value(tag=name, simple_value=value) for name, value in row.items()]
        self._write_event(Event(wall_time=time.time(), step=step, summary=Summary(value=values)))

    def _write_event(self, event: Event) -> None:
        # Appended, because TensorBoard follows a growing file; each record carries a checksum.
        RecordWriter(self._events).write(event.SerializeToString())
        self._events.flush()
