"""Independent runs over seeds and numeric settings, as one `vmap` spread over the devices."""

import dataclasses
import functools
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh

import rktbtl_jax as rk
from rktbtl_jax.files import write_atomically, write_table
from rktbtl_jax.physics.vector import select
from rktbtl_jax.pilots.network import Weights
from rktbtl_jax.speed.devices import AXIS, on_every_host
from rktbtl_jax.trees import is_finite, stacked
from rktbtl_jax.worlds import in_brackets
from training.curves import draw_sweep
from training.learner import Learner, Span, begin, learn
from training.logs import Rows
from training.open_files import write_even_if_open
from training.recipe import Recipe
from training.resolving import to_toml
from training.run import Carried, Run, keys_of
from training.run_folder import RESULTS_FILE, SETTINGS_FILE
from training.settings import Settings
from training.sharing import Sharing, share_out
from training.summary import summarise

_RUNS = "runs"  # the mesh's other axis


class Sweep(Run):
    """Every leaf of the learner has a first axis of runs, and each run is on one device."""

    def __init__(self, settings: Settings, network: nn.Module | None) -> None:
        self._each = _each_run(settings)
        super().__init__(settings, network)
        # Copies of the last run fill up the last device.
        padded = self._each + self._each[-1:] * (-settings.runs % self.sharing.mesh.size)
        self._recipes = stacked([Recipe.of(each, self.network) for each in padded], np.stack)
        self._keys = stacked([jax.random.key_data(keys_of(each)[0]) for each in padded], np.stack)

    def _share_out(self) -> Sharing:
        devices = jax.devices() if jax.process_count() > 1 else jax.devices()[: len(self._each)]
        mesh = Mesh([[device] for device in devices], (_RUNS, AXIS))
        return share_out(self.lineup, self.recipe, devices[:1])._replace(mesh=mesh)

    def begin(self, weights: Weights | None) -> Carried:
        own = jax.random.wrap_key_data(self._keys), self._recipes
        learner = _for_each(begin, own, (self.lineup, weights), self.sharing)
        diverged = np.zeros(len(self._keys), bool)
        return Carried(learner, self.lineup.env.opponents, self.eval_opponent, diverged, {})

    def learn(self, carried: Carried, span: Span) -> tuple[Carried, dict[str, np.ndarray]]:
        own = carried.learner, self._recipes, carried.diverged
        shared = self.lineup.against(carried.opponents), span
        learner, *results = _for_each(_learn_unless_diverged, own, shared, self.sharing)
        metrics, diverged = on_every_host(results)
        metrics = {name: sums[: self.settings.runs] for name, sums in metrics.items()}
        return carried._replace(learner=learner, diverged=diverged), metrics

    def members(self, on_host: Carried) -> list[tuple[Settings, rk.Policy]]:
        weights = on_host.learner.model.weights
        return [
            (each, self._policy(each, jax.tree.map(lambda leaf, run=run: leaf[run], weights)))
            for run, each in enumerate(self._each)
        ]

    def labels(self) -> list[dict[str, Any]]:
        points = _points(self.settings)
        return [{"run": run, **point} for run, point in enumerate(points)]

    def publish(self, folder: Path, on_host: Carried, rows: Rows) -> None:
        for home, settings in zip(self.homes(folder), self._each, strict=True):
            if not (home / SETTINGS_FILE).exists():
                home.mkdir(exist_ok=True)
                write_atomically(home / SETTINGS_FILE, to_toml(settings).encode())
        super().publish(folder, on_host, rows)
        if rows:
            results = summarise(rows, list(self.settings.vary))
            write_even_if_open(folder / RESULTS_FILE, lambda path: write_table(path, results))

    def homes(self, folder: Path) -> list[Path]:
        return [folder / str(run) for run in range(self.settings.runs)]

    def picture(self, rows: Rows) -> bytes:
        yardstick = self.settings.yardstick + in_brackets(self.settings.physics)
        return draw_sweep(rows, list(self.settings.vary), yardstick)


def _points(settings: Settings) -> list[dict[str, Any]]:
    axes = {**settings.vary, "seed": range(settings.seed, settings.seed + settings.seeds)}
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _each_run(settings: Settings) -> list[Settings]:
    def at(point: dict[str, Any]) -> Settings:
        physics = {name: point.pop(name) for name in list(point) if name in rk.Params.specs}
        own = rk.Params.as_stored(**vars(settings.physics) | physics)
        return dataclasses.replace(settings, **point, physics=own, seeds=1, vary={})

    return [at(point) for point in _points(settings)]


@functools.partial(jax.jit, static_argnames=("function", "sharing"))
def _for_each(function: Callable[..., Any], own: Any, shared: Any, sharing: Sharing) -> Any:
    return jax.vmap(lambda each: function(*each, *shared, sharing), spmd_axis_name=_RUNS)(own)


def _learn_unless_diverged(before: Learner, recipe: Recipe, diverged: Any, *shared: Any) -> Any:
    """A run that diverges keeps its last good state, and the others go on."""
    after, metrics = learn(before, recipe, *shared)
    diverged |= ~is_finite((after.model.weights, metrics), jnp.isfinite)
    blank = dict.fromkeys(metrics, jnp.nan)
    return *select(diverged, (before, blank), (after, metrics)), diverged
