"""Training from Python."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import flax.linen as nn
import numpy as np

import rktbtl_jax as rk
from rktbtl_jax.core.files import local_path
from rktbtl_jax.errors import InputTypeError
from rktbtl_jax.pilots.loading import SETTINGS_FILE
from rktbtl_jax.speed.devices import from_all_hosts
from training.config.resolving import File, resolve_settings, resumed_settings
from training.config.settings import Settings
from training.records.logs import Rows
from training.records.summary import summarise
from training.running.compiled import Algorithm
from training.running.exploited_run import ExploitedRun
from training.running.loop import OnReport, complete
from training.running.run import Run
from training.running.sweeps import Sweep


class Trained(NamedTuple):
    pilot: rk.Policy
    metrics: dict[str, np.ndarray]  # the columns of metrics.csv, with a row for each report


class Swept(NamedTuple):
    pilots: list[rk.Policy]  # by run
    metrics: dict[str, np.ndarray]  # the columns of metrics.csv: a row for each report and run
    results: dict[str, np.ndarray]  # the columns of results.csv: a row for each combination


class Plan(NamedTuple):
    settings: Settings
    folder: Path | None
    resumes: bool
    network: nn.Module | None = None
    on_report: OnReport | None = None


class Trainer(NamedTuple):
    algorithm: Algorithm

    def train(
        self,
        settings: File = None,
        *,
        out: str | os.PathLike[str] | None = None,
        resume: bool = False,
        network: nn.Module | None = None,
        on_report: OnReport | None = None,
        quiet: bool = False,
        **overrides: Any,
    ) -> Trained:
        """Train a pilot by PPO in a league of its past selves, as `python -m training.ppo` does.

        `settings` is a TOML file, and `overrides` are settings by name, `game` among them. Files
        are written only if `out` names a folder: a new or empty one or, with `resume`, that of a
        run to go on with. `network` is a flax module of your own, from [n, fields] observations to
        [n, choices] logits and [n] values. `on_report(metrics, policy)` is called at each report.
        """
        plan = make_plan(settings, overrides, out, resume, network, on_report)
        if plan.settings.is_sweep:
            raise rk.InputError(
                "these settings describe several runs: call training.sweep for them"
            )
        return self.carry_out_run(plan, quiet)

    def sweep(
        self,
        settings: File = None,
        *,
        out: str | os.PathLike[str] | None = None,
        resume: bool = False,
        network: nn.Module | None = None,
        on_report: OnReport | None = None,
        quiet: bool = False,
        **overrides: Any,
    ) -> Swept:
        """As `train`, with a run for each seed and each combination of `vary`'s values."""
        plan = make_plan(settings, overrides, out, resume, network, on_report)
        if not plan.settings.is_sweep:
            raise rk.InputError("a sweep needs more than one of seeds, or something to vary")
        return self.carry_out_sweep(plan, quiet)

    def carry_out_run(self, plan: Plan, quiet: bool) -> Trained:
        run = (ExploitedRun if plan.settings.exploiters else Run)(
            plan.settings, plan.network, self.algorithm
        )
        state, rows = complete(run, plan.folder, plan.resumes, quiet, plan.on_report)
        return Trained(run.members(state)[0][1], _columns(rows))

    def carry_out_sweep(self, plan: Plan, quiet: bool) -> Swept:
        runs = Sweep(plan.settings, plan.network, self.algorithm)
        state, rows = complete(runs, plan.folder, plan.resumes, quiet, plan.on_report)
        pilots = [pilot for _, pilot in runs.members(state)]
        return Swept(pilots, _columns(rows), _columns(summarise(rows, list(plan.settings.vary))))


def make_plan(
    file: File,
    given: dict[str, Any],
    out: File,
    resume: bool,
    network: nn.Module | None = None,
    on_report: OnReport | None = None,
) -> Plan:
    if on_report is not None and not callable(on_report):
        raise InputTypeError(
            f"on_report must be a function of (metrics, policy), not {on_report!r}"
        )
    folder = None if out is None else local_path(out)
    if resume:
        if folder is None:
            raise rk.InputError("resume needs out, the folder of the run to go on with")
        found = from_all_hosts((folder / SETTINGS_FILE).exists())
        if found.all():
            return Plan(
                resumed_settings(folder / SETTINGS_FILE, file, given, network),
                folder,
                True,
                network,
                on_report,
            )
        if found.any():
            raise rk.InputError(f"to resume, every host must see the same {folder}")
        # With settings, the command of a run that was killed before it wrote anything starts it.
        if file is None and not any(value not in ({}, None) for value in given.values()):
            raise rk.InputError(f"{folder} holds no run to resume: start one without --resume")
    return Plan(resolve_settings(file, given, network), folder, False, network, on_report)


def _columns(rows: Rows) -> dict[str, np.ndarray]:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
