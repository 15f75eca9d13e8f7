"""Taking a run to its end: learn, and every so often report and write a checkpoint."""

import contextlib
import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import rktbtl_jax as rk
from rktbtl_jax.runtime.devices import (
    from_all_hosts,
    is_first_host,
    on_every_host,
    stopping_all_hosts,
)
from rktbtl_jax.speed.compiling import FEW_MATCHES, Effort, compiling_ahead, with_effort
from rktbtl_jax.util.files import write_atomically
from rktbtl_jax.util.run_files import CHECKPOINTS
from rktbtl_jax.worlds.registry import GAMES
from training.config.resolving import to_toml
from training.config.settings import Settings
from training.records.checkpoints import (
    VERSION,
    Checkpoint,
    filled,
    named_arrays,
    newest_checkpoint,
    save_checkpoint,
)
from training.records.columns import RETURN, SUITE_SCORE, Rows, filled_in
from training.records.logs import Logs
from training.records.open_files import write_even_if_open
from training.records.run_folder import CURVES_FILE, RunFolder, claimed
from training.running.compiled import INVALID_REWARDS, Stretch
from training.running.display import Display
from training.running.interrupts import Interrupts, stop_for
from training.running.live_view import LiveView
from training.running.run import Run, TrainState

# About a second of a laptop's time, after which it can redraw, or stop for Ctrl-C.
_STEPS_IN_A_CALL = 500_000
_SECONDS_BETWEEN_CHECKPOINTS = 60
_FEW_STEPS = 50_000

OnReport = Callable[[dict[str, Any], Any], object]  # of a report's row, and the run's pilot


class Progress(NamedTuple):
    """The part of a checkpoint that is no array."""

    rounds: int
    seconds: float
    sums: dict[str, list[float]]  # of the metrics since the last report, for each run
    rows: list[dict[str, Any]]


def rounds_in_a_call(steps_in_a_round: int) -> int:
    return max(_STEPS_IN_A_CALL // steps_in_a_round, 1)


def effort_for_a_run(settings: Settings) -> Effort:
    """Return the compiler's effort with which compiling and training together take least time."""
    steps = settings.steps + settings.exploiters * settings.exploiter_steps
    matches = settings.reports * settings.eval_matches
    if settings.runs * steps <= _FEW_STEPS and settings.runs * matches <= FEW_MATCHES:
        return Effort.NONE
    return Effort.MOST if settings.worlds else Effort.FULL


def complete(
    run: Run, folder: Path | None, resumes: bool, quiet: bool, on_report: OnReport | None = None
) -> tuple[TrainState, Rows]:
    """Take a run to its end. Every host learns and reports, and the first writes and prints."""
    weights = None if resumes else run.starting_weights()
    with contextlib.ExitStack() as stack:
        output = None
        with stopping_all_hosts():
            if folder and is_first_host():
                output = stack.enter_context(claimed(folder, to_toml(run.settings), resumes))
                output.keep(run.inputs())
        interrupts = stack.enter_context(Interrupts(enabled=folder is not None))
        display = stack.enter_context(Display(run, folder, quiet or not is_first_host()))
        loop = TrainingLoop(run, folder, output, display, on_report)
        stack.enter_context(with_effort(effort_for_a_run(run.settings)))
        jobs = run.later_jobs(bool((folder or display.is_in_a_notebook) and run.settings.replays))
        finish_compiling = stack.enter_context(compiling_ahead(jobs))
        if not (resumes and loop.restore()):
            loop.state = run.begin(run.starting_weights() if resumes else weights)
        try:
            loop.run_to_the_end(interrupts, finish_compiling)
        except BaseException:
            with contextlib.suppress(OSError):  # the first failure is the one to tell of
                loop.draw()
            raise
        loop.draw()
        return on_every_host(loop.state), loop.record.rows


class TrainingLoop:
    state: TrainState

    def __init__(
        self,
        run: Run,
        folder: Path | None,
        output: RunFolder | None,
        display: Display,
        on_report: OnReport | None = None,
    ) -> None:
        """Every host reads the `folder` to resume. Only the first has it as its `output`."""
        self._run, self._folder, self._output, self._display = run, folder, output, display
        self._on_report = on_report if is_first_host() else None
        self._logs = Logs(output) if output else None
        self._view = LiveView(run, output, display)
        self._began = self._saved_at = time.perf_counter()
        self._saved_rounds = 0
        reports = run.settings.reports
        self._report_after = {math.ceil(run.rounds * (n + 1) / reports) for n in range(reports)}
        self._replay_after = _spread(self._report_after, run.settings.replays)
        self._snapshot_after = _spread(self._report_after, run.settings.snapshots)
        self.record = Progress(0, 0.0, {}, [])

    def restore(self) -> bool:
        """Go back to the newest whole checkpoint, if there is one."""
        assert self._folder
        found, damaged = newest_checkpoint(self._folder / CHECKPOINTS)
        if len(set(from_all_hosts(found.record["rounds"] if found else 0))) > 1:
            raise rk.InputError(f"to resume, every host must see the same {self._folder}")
        if not found:
            return False
        self.state = filled(self._run.begin(None), found)
        if found.version < VERSION:
            self.state = self._run.refreshed(self.state)
        self.record = Progress(**found.record)
        for row in self.record.rows:
            row.setdefault(RETURN, math.nan)  # up to 0.17.0, reports had none
        whole = self._folder / CHECKPOINTS / str(self.record.rounds)
        for path in damaged if is_first_host() else []:
            aside = path.rename(path.with_name(f"damaged-{path.name}-{time.time_ns()}"))
            self._display.warn(f"Checkpoint {path} is damaged, and is now {aside}. Using {whole}.")
        self._began -= self.record.seconds
        self._saved_rounds = self.record.rounds
        self._display.resume(self._steps())
        self._save(on_every_host(self.state))
        return True

    def run_to_the_end(self, interrupts: Interrupts, finish_compiling: Callable[[], None]) -> None:
        while self.record.rounds < self._run.rounds:
            self._learn()
            finish_compiling()  # a signal ends a command that compiles, without a checkpoint
            is_overdue = time.perf_counter() - self._saved_at > _SECONDS_BETWEEN_CHECKPOINTS
            signal, is_overdue = from_all_hosts([interrupts.received, is_overdue]).max(0)
            if self.record.rounds in self._report_after:
                self._report(on_every_host(self.state))
            elif self._folder and (signal or is_overdue):
                self._save(on_every_host(self.state))
            if signal:
                raise stop_for(int(signal))

    def draw(self) -> None:
        """Show the run as it has ended."""
        from training.records.curves import draw_curves  # matplotlib is slow to import

        # With no checkpoint, the run would begin again, and this would be in its way.
        if self._output and self._saved_rounds and self.record.rows:
            picture = draw_curves(self._run.chart(self.record.rows))
            write_even_if_open(
                self._output / CURVES_FILE, lambda path: write_atomically(path, picture)
            )
        if self.record.rounds < self._run.rounds and (self._saved_rounds or not self._output):
            self._view.update(self.record.rows, (), "Stopped")

    def _steps(self) -> int:
        return self.record.rounds * self._run.steps_per_round

    def _learn(self) -> None:
        """Make one compiled call. Its length follows from the round, so that it repeats."""
        run, done = self._run, self.record.rounds
        until_a_report = min(rounds for rounds in self._report_after if rounds > done) - done
        # The first call compiles, and so is left out of the speed.
        most = rounds_in_a_call(run.steps_per_round * run.settings.runs) if done else 1
        rounds = min(most, until_a_report)
        state, metrics = run.learn(self.state, Stretch(rounds, done / run.rounds, 1 / run.rounds))
        if state.diverged.all():
            self._save(on_every_host(self.state))
            cause = _cause_of_divergence(run.settings, metrics)
            raise rk.InputError(
                f"training diverged after {self._steps():,} steps, and the last good state is "
                f"kept: {cause}"
            )
        sums = {
            name: np.add(self.record.sums.get(name, 0), metrics[name], dtype=float).tolist()
            for name in metrics
            if name != INVALID_REWARDS
        }
        self.state, self.record = state, self.record._replace(rounds=done + rounds, sums=sums)
        self._display.advance(self._steps())

    def _report(self, on_host: TrainState) -> None:
        record, results = self.record, self._run.results(on_host)
        earlier = max(rounds for rounds in {0, *self._report_after} if rounds < record.rounds)
        if (suite := self._run.settings.suite) and record.rounds == self._run.rounds:
            for own, (_, pilot) in zip(results, self._run.members(on_host), strict=True):
                own[SUITE_SCORE] = rk.bench(pilot, suite).score.value
        rows = [
            {
                **labels,
                "steps": self._steps(),
                "seconds": time.perf_counter() - self._began,
                "steps_per_second": self._display.speed,
                **results[run],
                **{
                    name: sums[run] / (record.rounds - earlier)
                    for name, sums in record.sums.items()
                },
                **{name: float(value) for name, value in on_host.notes.items()},
            }
            for run, labels in enumerate(self._run.labels())
        ]
        self.record = record._replace(sums={}, rows=filled_in(record.rows + rows))
        self._save(on_host)
        self._display.report(results)
        with stopping_all_hosts():
            state = "Finished" * (record.rounds == self._run.rounds)
            self._view.update(self.record.rows, self._run.replays(on_host, self._steps()), state)
            if self._on_report:
                for row, (_, policy) in zip(rows, self._run.members(on_host), strict=True):
                    self._on_report(dict(row), policy)

    def _save(self, on_host: TrainState) -> None:
        """The checkpoint comes first, since all the other files can be made again from it."""
        record = self.record._replace(seconds=time.perf_counter() - self._began)
        with stopping_all_hosts():
            if self._output and self._logs and record.rounds:
                if record.rounds > self._saved_rounds:
                    checkpoint = Checkpoint(named_arrays(on_host), record._asdict())
                    save_checkpoint(self._output / CHECKPOINTS, record.rounds, checkpoint)
                self._run.publish(self._output, on_host, record.rows)
                self._logs.write(record.rows)
                if record.rounds in self._snapshot_after:
                    self._run.save_snapshots(self._output, on_host, self._steps())
                if record.rounds in self._replay_after:
                    self._run.save_replays(self._output, on_host, self._steps())
        self._saved_rounds, self._saved_at = record.rounds, time.perf_counter()


def _cause_of_divergence(settings: Settings, metrics: Mapping[str, np.ndarray]) -> str:
    is_own_game = settings.params.name not in GAMES
    if metrics[INVALID_REWARDS].any():
        shaping = f", or the shaping of {settings.params.name}," * is_own_game
        reward = getattr(settings.reward, "__name__", settings.reward)
        return f"the reward {reward}{shaping} gave NaN or infinity"
    check = ", or rk.check_game, which finds NaN in a state or an observation" * is_own_game
    return f"the loss or the weights are no longer finite; try a lower learning_rate{check}"


def _spread(rounds: set[int], count: int) -> set[int]:
    """Return `count` of these rounds, spread evenly from the last back to the first."""
    return {sorted(rounds)[int(pick)] for pick in np.linspace(len(rounds) - 1, 0, count).round()}
