"""Independent runs over seeds and numeric settings, as one `vmap` spread over the devices."""

import dataclasses
import itertools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh

import rktbtl_jax as rk
from rktbtl_jax.core.files import write_atomically, write_table
from rktbtl_jax.pilots.loading import SETTINGS_FILE
from rktbtl_jax.pilots.network import Weights
from rktbtl_jax.speed.compiling import Effort, big_program, with_effort
from rktbtl_jax.speed.devices import AXIS, on_every_host
from rktbtl_jax.trees import is_finite, select, stacked
from rktbtl_jax.worlds import in_brackets
from training.config.hyperparameters import Hyperparameters
from training.config.resolving import to_toml
from training.config.settings import Settings
from training.records.logs import Rows
from training.records.open_files import write_even_if_open
from training.records.run_folder import RESULTS_FILE, RunFolder
from training.records.summary import summarise
from training.running.compiled import (
    INVALID_REWARDS,
    Algorithm,
    Learner,
    Program,
    Schedule,
    begin,
    learn,
)
from training.running.run import Run, TrainState, keys_of
from training.running.sharding import Sharding, share_out

_RUNS = "runs"  # the mesh's other axis


class Sweep(Run):
    """Every leaf of the learner has a first axis of runs, and each run is on one device."""

    def __init__(self, settings: Settings, network: nn.Module | None, algorithm: Algorithm) -> None:
        self._each = _each_run(settings)
        super().__init__(settings, network, algorithm)
        # Copies of the last run fill up the last device.
        padded = self._each + self._each[-1:] * (-settings.runs % self.program.sharding.mesh.size)
        hps = [Hyperparameters.of(each, self.network, settings) for each in padded]
        self._hps = stacked(hps, np.stack)
        self._keys = stacked([jax.random.key_data(keys_of(each)[0]) for each in padded], np.stack)

    def _share_out(self) -> Sharding:
        devices = jax.devices() if jax.process_count() > 1 else jax.devices()[: len(self._each)]
        mesh = Mesh([[device] for device in devices], (_RUNS, AXIS))
        return share_out(self.lineup, self.hp, devices[:1])._replace(mesh=mesh)

    def begin(self, weights: Weights | None) -> TrainState:
        own = jax.random.wrap_key_data(self._keys), self._hps
        with with_effort(Effort.NONE):
            learner = _for_each(begin, own, (self.lineup, weights), self.program)
        diverged = np.zeros(len(self._keys), bool)
        return TrainState(learner, self.lineup.opponents, self.eval_opponent, diverged, {})

    def learn(
        self, state: TrainState, schedule: Schedule
    ) -> tuple[TrainState, dict[str, np.ndarray]]:
        own = state.learner, self._hps, state.diverged
        shared = self.lineup.against(state.opponents), schedule
        learner, *results = _for_each(_learn_unless_diverged, own, shared, self.program)
        metrics, diverged = on_every_host(results)
        metrics = {name: sums[: self.settings.runs] for name, sums in metrics.items()}
        return state._replace(learner=learner, diverged=diverged), metrics

    def members(self, on_host: TrainState) -> list[tuple[Settings, rk.Policy]]:
        weights = on_host.learner.model.weights
        return [
            (each, self._policy(each, jax.tree.map(lambda leaf, run=run: leaf[run], weights)))
            for run, each in enumerate(self._each)
        ]

    def labels(self) -> list[dict[str, Any]]:
        points = _points(self.settings)
        return [{"run": run, **point} for run, point in enumerate(points)]

    def publish(self, folder: RunFolder, on_host: TrainState, rows: Rows) -> None:
        for home, settings in zip(self.homes(), self._each, strict=True):
            if not (folder / home / SETTINGS_FILE).exists():
                (folder / home).mkdir(exist_ok=True)
                write_atomically(folder / home / SETTINGS_FILE, to_toml(settings).encode())
        super().publish(folder, on_host, rows)
        if rows:
            results = summarise(rows, list(self.settings.vary))
            write_even_if_open(folder / RESULTS_FILE, lambda path: write_table(path, results))

    def homes(self) -> list[str]:
        return [str(run) for run in range(self.settings.runs)]

    def picture(self, rows: Rows) -> bytes:
        from training.records.curves import draw_sweep  # matplotlib is slow to import

        eval_label = self.settings.eval_label + in_brackets(self.settings.physics)
        return draw_sweep(
            rows, list(self.settings.vary), self.program.algorithm.metrics, eval_label
        )


def _points(settings: Settings) -> list[dict[str, Any]]:
    axes = {**settings.vary, "seed": range(settings.seed, settings.seed + settings.seeds)}
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _each_run(settings: Settings) -> list[Settings]:
    game, specs = settings.physics, settings.physics.all_specs()

    def at(point: dict[str, Any]) -> Settings:
        physics = {name: point.pop(name) for name in list(point) if name in specs}
        # Unchecked, so that a sweep which an earlier release allowed still resumes.
        own = game.with_unchecked(**{n: specs[n].cast(n, value) for n, value in physics.items()})
        return dataclasses.replace(settings, **point, physics=own, seeds=1, vary={})

    return [at(point) for point in _points(settings)]


@big_program("the sweep", static_argnames=("function", "program"))
def _for_each(function: Callable[..., Any], own: Any, shared: Any, program: Program) -> Any:
    return jax.vmap(lambda each: function(*each, *shared, program), spmd_axis_name=_RUNS)(own)


def _learn_unless_diverged(
    before: Learner, hp: Hyperparameters, diverged: Any, *shared: Any
) -> Any:
    """A run that diverges keeps its last good state, and the others go on."""
    after, metrics = learn(before, hp, *shared)
    diverged |= ~is_finite((after.model.weights, metrics), jnp.isfinite)
    blank = metrics | {name: jnp.nan for name in metrics if name != INVALID_REWARDS}
    return *select(diverged, (before, blank), (after, metrics)), diverged
