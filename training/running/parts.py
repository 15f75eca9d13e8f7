"""A sweep over settings that change the program's shape. Its parts run one after another.

Each part is a run or a sweep of its own, with its checkpoints in `parts/K`. The policies of all
parts lie in the sweep's folder, numbered as in any other sweep.
"""

import contextlib
import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import flax.linen as nn

import rktbtl_jax as rk
from rktbtl_jax.runtime.devices import is_first_host, stopping_all_hosts
from rktbtl_jax.util.files import write_atomically, write_table
from rktbtl_jax.util.run_files import PARTS, POLICY_FILE, SETTINGS_FILE
from training.config.resolving import (
    File,
    given_from_python,
    resolve_settings,
    resumed_settings,
    to_toml,
)
from training.config.settings import Settings
from training.records.columns import Rows, as_label, filled_in, label_column, shown
from training.records.open_files import write_even_if_open
from training.records.run_folder import CURVES_FILE, METRICS_FILE, RESULTS_FILE, RunFolder, claimed
from training.records.summary import summarise
from training.running.exploited_run import ExploitedRun
from training.running.loop import OnReport, complete
from training.running.run import Part, Run
from training.running.sweeps import Sweep


class Finished(NamedTuple):
    pilots: list[Any]  # by run
    rows: Rows
    results: Rows


def run_of(settings: Settings, network: nn.Module | None, part: Part | None = None) -> Run:
    kind = Sweep if settings.is_sweep else ExploitedRun if settings.exploiters else Run
    return kind(settings, network, part)


def new_parts(
    settings: Settings, file: File, given: Mapping[str, Any], network: nn.Module | None
) -> list[Settings]:
    """Return each part's settings, as a command with its values as flags would have them."""
    return [_part_at(point, settings, file, given, network) for point in _points(settings)]


def resumed_parts(settings: Settings, folder: Path, network: nn.Module | None) -> list[Settings]:
    given, parts = given_from_python(settings) | {"game": type(settings.params)}, []
    for index, point in enumerate(_points(settings)):
        if (stored := folder / PARTS / str(index) / SETTINGS_FILE).exists():
            parts.append(resumed_settings(type(settings), stored, None, given, network))
        elif (folder / str(index * settings.runs_at_once) / POLICY_FILE).exists():
            raise rk.InputError(
                f"{stored.parent} is gone, and starting it again would overwrite its policies: "
                "put it back, or begin another sweep"
            )
        else:  # the sweep was stopped at its very start
            parts.append(_part_at(point, settings, folder / SETTINGS_FILE, given, network))
    return parts


def complete_in_turn(
    settings: Settings,
    parts: list[Settings],
    folder: Path | None,
    resumes: bool,
    quiet: bool,
    network: nn.Module | None,
    on_report: OnReport | None,
) -> Finished:
    """Take each part to its end. All are checked before the first compiles."""
    labels = [{label_column(n): as_label(v) for n, v in own.items()} for own in _points(settings)]
    runs = [
        run_of(own, network, Part(index * settings.runs_at_once, labels[index]))
        for index, own in enumerate(parts)
    ]
    varied, done = [*labels[0], *settings.vary_at_once], Finished([], [], [])
    with contextlib.ExitStack() as stack:
        output, metrics = None, dict[str, None]()
        with stopping_all_hosts():
            if folder and is_first_host():
                output = stack.enter_context(claimed(folder, to_toml(settings), resumes))
                _lay_out(output, runs)
        for index, run in enumerate(runs):
            if not quiet and is_first_host():
                values = ", ".join(f"{name} {shown(v)}" for name, v in labels[index].items())
                print(f"Part {index + 1} of {len(runs)}: {values}", flush=True)
            own = folder and folder / PARTS / str(index)
            state, rows = complete(run, own, bool(folder), quiet, on_report)
            metrics |= dict.fromkeys(run.metric_names(rows))
            pilots, rows = (
                [pilot for _, pilot in run.members(state)],
                filled_in([*done.rows, *rows]),
            )
            done = Finished(done.pilots + pilots, rows, summarise(rows, varied, list(metrics)))
            with stopping_all_hosts():
                if output:
                    _publish(output, done, varied, list(metrics), runs)
    return done


def _points(settings: Settings) -> list[dict[str, Any]]:
    axes = settings.vary_in_turn
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _part_at(
    point: Mapping[str, Any],
    whole: Settings,
    file: File,
    given: Mapping[str, Any],
    network: nn.Module | None,
) -> Settings:
    own = {n: v for n, v in point.items() if n in whole.declared or n in whole.params.parts}
    counts = {name: value for name, value in point.items() if name not in own}
    physics = given.get("physics") or {}
    physics = physics.replace(**counts) if isinstance(physics, rk.Game) else {**physics, **counts}
    kept = {name: value for name, value in given.items() if name not in counts}
    asked = {**kept, "preset": whole.preset, **own, "physics": physics}
    try:
        return resolve_settings(type(whole), file, asked, network, unvaried=point.keys())
    except rk.InputError as error:
        values = ", ".join(f"{name} = {shown(as_label(v))}" for name, v in point.items())
        raise type(error)(f"with {values}: {error}") from None


def _lay_out(folder: RunFolder, runs: list[Run]) -> None:
    """Write every part's settings and inputs now, so that a resumed sweep is the same sweep."""
    for index, run in enumerate(runs):
        own = folder / PARTS / str(index)
        with claimed(own, to_toml(run.settings), (own / SETTINGS_FILE).exists()) as part:
            part.keep(run.inputs())


def _publish(
    folder: RunFolder, done: Finished, varied: list[str], metrics: list[str], runs: list[Run]
) -> None:
    from training.records.chart import chart_of_a_sweep  # matplotlib is slow to import
    from training.records.curves import draw_curves

    title = runs[0].title if len({run.title for run in runs}) == 1 else "in each run's own reports"
    picture = draw_curves(chart_of_a_sweep(done.rows, varied, metrics, title))
    write_even_if_open(folder / METRICS_FILE, lambda path: write_table(path, done.rows))
    write_even_if_open(folder / RESULTS_FILE, lambda path: write_table(path, done.results))
    write_even_if_open(folder / CURVES_FILE, lambda path: write_atomically(path, picture))
