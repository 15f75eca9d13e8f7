"""A run's progress, curves and latest match: on a page in its folder, and in a notebook's cell."""

import dataclasses
import datetime
import functools
import html
import json
import string
import time
from collections.abc import Iterable
from typing import Any

import jax

import rktbtl_jax as rk
from rktbtl_jax.util.files import SIGNATURE, write_atomically
from rktbtl_jax.watching.page import WEB, inline
from training.records.columns import Rows, shown
from training.records.open_files import write_even_if_open
from training.records.run_folder import PROGRESS_NEWS, PROGRESS_PAGE, RunFolder
from training.running.display import Display
from training.running.run import Run

# A new match waits for as long as the view has taken more than this share of the run's time.
_MOST_SHARE = 0.012
_MOST_TICKS = 900  # of a match before the last, since a stand-off is slow to draw


class LiveView:
    def __init__(self, run: Run, folder: RunFolder | None, display: Display) -> None:
        self._run, self._folder, self._display = run, folder, display
        self._parts = {"summary": "", "match": ""}  # as HTML
        self._cells: dict[str, Any] = {}  # IPython's handle on each part
        self._began, self._seconds = time.perf_counter(), 0.0

    def update(self, rows: Rows, matches: Iterable[rk.Replay], state: str = "") -> None:
        """Show these reports. `matches` is played on demand, and `state` says how it ended."""
        if not rows or not (self._folder or self._display.is_in_a_notebook):
            return
        began = time.perf_counter()
        changes = {"summary": self._summary(rows, state)}
        is_due = state or self._seconds <= _MOST_SHARE * (began - self._began)
        if is_due and self._run.settings.replays and (match := next(iter(matches), None)):
            changes["match"] = _page_of(match if state else _beginning_of(match))
        self._parts |= changes
        if self._folder:
            self._write(self._folder)
        if self._display.is_in_a_notebook:
            self._show(changes)
        self._seconds += time.perf_counter() - began

    def _summary(self, rows: Rows, state: str) -> str:
        from training.records.sketch import sketch  # matplotlib is slow to import

        run, display = self._run, self._display
        labels = run.part.labels.items() if run.part else ()
        lines = [
            *[f"This part of the sweep: {name} {shown(value)}" for name, value in labels],
            f"{state or 'Training'} at {datetime.datetime.now():%H:%M:%S}: "
            + display.pace(is_running=not state),
            display.score,
        ]
        return (
            '<div style="max-width:1000px;box-sizing:border-box;padding:10px;background:#fff;'
            'color:#222;font:14px/1.4 system-ui,sans-serif;overflow-wrap:anywhere">'
            f'<progress value="{display.steps}" max="{run.total_steps}" style="width:100%">'
            f"</progress><div>{'</div><div>'.join(map(html.escape, lines))}</div>"
            f"{sketch(run.chart(rows), run.total_steps)}</div>"
        )

    def _write(self, folder: RunFolder) -> None:
        """A page that is opened as a file can load a script, but can fetch nothing else."""
        news = "show({});".format(json.dumps(self._parts).replace("<", r"\u003c"))
        template = string.Template((WEB / "progress.html").read_text(encoding="utf-8"))
        page = template.substitute(signature=SIGNATURE, news=news, source=PROGRESS_NEWS)
        for name, text in ((PROGRESS_PAGE, page), (PROGRESS_NEWS, news)):
            write = functools.partial(write_atomically, content=text.encode())
            write_even_if_open(folder / f"{self._run.top}{name}", write)

    def _show(self, changes: dict[str, str]) -> None:
        """Each part is an output of its own, so that a report does not restart the match."""
        from IPython.display import DisplayHandle

        for name, text in changes.items():
            is_new = name not in self._cells
            handle = self._cells.setdefault(name, DisplayHandle())
            (handle.display if is_new else handle.update)({"text/html": text}, raw=True)


def _beginning_of(match: rk.Replay) -> rk.Replay:
    kept = slice(_MOST_TICKS + 1)
    states = jax.tree.map(lambda leaf: leaf[kept], match.states)
    return dataclasses.replace(match, states=states, physics=match.physics[kept])


def _page_of(match: rk.Replay) -> str:
    try:
        return inline(match.html())
    except Exception as error:  # a fault in a user's art must not end their run
        return f"<p>The match cannot be shown: {html.escape(str(error))}</p>"
