"""A plan for a run or a sweep, from what a user asked for, and carrying it out."""

from pathlib import Path
from typing import Any, NamedTuple

import flax.linen as nn
import numpy as np

import rktbtl_jax as rk
from rktbtl_jax.pilots.own_network import NetworkSource, load_network
from rktbtl_jax.runtime.devices import from_all_hosts
from rktbtl_jax.util.errors import InputTypeError
from rktbtl_jax.util.files import local_path
from rktbtl_jax.util.run_files import SETTINGS_FILE
from training.config.resolving import File, resolve_settings, resumed_settings
from training.config.settings import Schema, Settings
from training.records.columns import Rows
from training.records.summary import summarise
from training.running.loop import OnReport, complete
from training.running.parts import complete_in_turn, new_parts, resumed_parts, run_of


class Trained(NamedTuple):
    pilot: Any  # an `rk.Policy` or, in a game with roles, an `rk.Crew` of them
    metrics: dict[str, np.ndarray]  # the columns of metrics.csv, with a row for each report


class Swept(NamedTuple):
    pilots: list[Any]  # by run
    metrics: dict[str, np.ndarray]  # the columns of metrics.csv: a row for each report and run
    results: dict[str, np.ndarray]  # the columns of results.csv: a row for each combination


class Plan(NamedTuple):
    settings: Settings
    folder: Path | None
    resumes: bool
    network: nn.Module | None = None
    on_report: OnReport | None = None
    parts: tuple[Settings, ...] = ()  # if its runs differ in their shape


def carry_out_run(plan: Plan, quiet: bool) -> Trained:
    run = run_of(plan.settings, plan.network)
    state, rows = complete(run, plan.folder, plan.resumes, quiet, plan.on_report)
    return Trained(run.members(state)[0][1], _columns(rows))


def carry_out_sweep(plan: Plan, quiet: bool) -> Swept:
    settings, folder, resumes, network, on_report, parts = plan
    if parts:
        pilots, rows, results = complete_in_turn(
            settings, list(parts), folder, resumes, quiet, network, on_report
        )
    else:
        runs = run_of(settings, network)
        state, rows = complete(runs, folder, resumes, quiet, on_report)
        pilots = [pilot for _, pilot in runs.members(state)]
        results = summarise(rows, list(settings.vary), runs.metric_names(rows))
    return Swept(pilots, _columns(rows), _columns(results))


def make_plan(
    schema: Schema,
    file: File,
    given: dict[str, Any],
    out: File,
    resume: bool,
    network: NetworkSource | None = None,
    on_report: OnReport | None = None,
) -> Plan:
    if on_report is not None and not callable(on_report):
        raise InputTypeError(
            f"on_report must be a function of (metrics, policy), not {on_report!r}"
        )
    folder = None if out is None else local_path(out)
    if isinstance(network, str):  # a name is a setting, which the run records
        given, network = {**given, "network": network}, None
    own = load_network(network)
    if resume:
        if folder is None:
            raise rk.InputError("resume needs out, the folder of the run to go on with")
        found = from_all_hosts((folder / SETTINGS_FILE).exists())
        if found.all():
            settings = resumed_settings(schema, folder / SETTINGS_FILE, file, given, own)
            parts = resumed_parts(settings, folder, own) if settings.vary_in_turn else []
            return Plan(settings, folder, True, own, on_report, tuple(parts))
        if found.any():
            raise rk.InputError(f"to resume, every host must see the same {folder}")
        # With settings, the command of a run that was killed before it wrote anything starts it.
        if file is None and not any(value not in ({}, None) for value in given.values()):
            raise rk.InputError(f"{folder} holds no run to resume: start one without --resume")
    settings = resolve_settings(schema, file, given, own)
    parts = new_parts(settings, file, given, own) if settings.vary_in_turn else []
    return Plan(settings, folder, False, own, on_report, tuple(parts))


def _columns(rows: Rows) -> dict[str, np.ndarray]:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
