"""A plan for a run or a sweep, from what a user asked for, and carrying it out."""

from pathlib import Path
from typing import Any, NamedTuple

import flax.linen as nn
import numpy as np

import rktbtl_jax as rk
from rktbtl_jax.runtime.devices import from_all_hosts
from rktbtl_jax.util.errors import InputTypeError
from rktbtl_jax.util.files import local_path
from rktbtl_jax.util.run_files import SETTINGS_FILE
from training.config.resolving import File, resolve_settings, resumed_settings
from training.config.settings import Schema, Settings
from training.records.logs import Rows
from training.records.summary import summarise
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


def carry_out_run(plan: Plan, quiet: bool) -> Trained:
    run = (ExploitedRun if plan.settings.exploiters else Run)(plan.settings, plan.network)
    state, rows = complete(run, plan.folder, plan.resumes, quiet, plan.on_report)
    return Trained(run.members(state)[0][1], _columns(rows))


def carry_out_sweep(plan: Plan, quiet: bool) -> Swept:
    runs = Sweep(plan.settings, plan.network)
    state, rows = complete(runs, plan.folder, plan.resumes, quiet, plan.on_report)
    pilots = [pilot for _, pilot in runs.members(state)]
    return Swept(pilots, _columns(rows), _columns(summarise(rows, list(plan.settings.vary))))


def make_plan(
    schema: Schema,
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
                resumed_settings(schema, folder / SETTINGS_FILE, file, given, network),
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
    return Plan(resolve_settings(schema, file, given, network), folder, False, network, on_report)


def _columns(rows: Rows) -> dict[str, np.ndarray]:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
