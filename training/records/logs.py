"""A run's metrics on disk: as a CSV table, and for TensorBoard."""

import contextlib
import time
from pathlib import Path
from typing import Any, BinaryIO

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from rktbtl_jax.util.files import write_table
from training.records.columns import Rows
from training.records.open_files import write_even_if_open
from training.records.run_folder import METRICS_FILE, TENSORBOARD, RunFolder

_EVENTS = "events.out.tfevents"


class Logs:
    """A run's table and TensorBoard files.

    They replace an earlier process's, so no row is doubled.
    """

    def __init__(self, folder: RunFolder) -> None:
        self._folder, self._logged = folder, 0
        self._names: dict[str, str] = {}  # of each run's file of events

    def write(self, rows: Rows) -> None:
        """Bring the files up to date. `rows` are all of the run's so far."""
        if rows:
            write_even_if_open(self._folder / METRICS_FILE, lambda path: write_table(path, rows))
        for row in rows[self._logged :]:
            values = [
                Summary.Value(tag=name, simple_value=value)
                for name, value in row.items()
                if name not in {"run", "steps"} and not isinstance(value, str)
            ]
            # Appended, because TensorBoard follows a growing file; each record carries a checksum.
            with self._file_for(str(row.get("run", ""))).open("ab") as file:
                _append(file, step=row["steps"], summary=Summary(value=values))
        self._logged = len(rows)

    def _file_for(self, run: str) -> Path:
        folder = self._folder / TENSORBOARD / run
        if run not in self._names:
            folder.mkdir(parents=True, exist_ok=True)
            for old in folder.glob(f"{_EVENTS}.*"):
                with contextlib.suppress(PermissionError):  # Windows, while TensorBoard reads it
                    old.unlink()
            self._names[run] = f"{_EVENTS}.{time.time_ns()}"
            with (folder / self._names[run]).open("xb") as file:
                _append(file, file_version="brain.Event:2")
                # A TensorBoard that is already open then forgets what it has read.
                _append(file, step=0, session_log=SessionLog(status=SessionLog.START))
        return folder / self._names[run]


def _append(file: BinaryIO, **content: Any) -> None:
    RecordWriter(file).write(Event(wall_time=time.time(), **content).SerializeToString())
