"""Independent runs over seeds and numeric settings, as one `vmap` spread over the devices."""

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh

import rktbtl_jax as rk
from rktbtl_jax.league.conditions import Conditions
from rktbtl_jax.pilots.network import Weights
from rktbtl_jax.pilots.policy_file import Trained
from rktbtl_jax.runtime.devices import AXIS, on_every_host
from rktbtl_jax.speed.compiling import Effort, big_program
from rktbtl_jax.util.files import write_table
from rktbtl_jax.util.trees import is_finite, select, stacked
from training.algorithm import Algorithm
from training.config.settings import Settings
from training.records.columns import Rows
from training.records.open_files import write_even_if_open
from training.records.run_folder import RESULTS_FILE, RunFolder
from training.records.summary import summarise
from training.running.compiled import INVALID_REWARDS, Learner, Stretch, begin, learn, refreshed
from training.running.reporting import keys_of
from training.running.run import Part, Run, TrainState, points_of

if TYPE_CHECKING:
    from training.records.chart import Chart

_RUNS = "runs"  # the mesh's other axis


class _Numbers(NamedTuple):
    """What differs between the runs of a sweep."""

    algorithm: Algorithm
    conditions: list[Conditions]  # by world


class Sweep(Run):
    """Many runs at once. Every leaf of the learner has a first axis of runs, each on one device."""

    def __init__(
        self, settings: Settings, network: nn.Module | None = None, part: Part | None = None
    ) -> None:
        self._each = _each_run(settings)
        super().__init__(settings, network, part)
        # Copies of the last run fill up the last device.
        padded = self._each + self._each[-1:] * (-settings.runs % self.mesh.size)
        self._keys = stacked([jax.random.key_data(keys_of(each)[0]) for each in padded], np.stack)
        self._numbers = stacked(list(map(self._numbers_of, padded)), np.stack)

    def _numbers_of(self, run: Settings) -> _Numbers:
        varied = {n: getattr(run, n) for n in self.settings.vary if n in self.algorithm.declared}
        return _Numbers(self.algorithm.replace(**varied), list(map(Conditions.of, run.all_worlds)))

    def _mesh(self) -> Mesh:
        devices = jax.devices() if jax.process_count() > 1 else jax.devices()[: len(self._each)]
        return Mesh([[device] for device in devices], (_RUNS, AXIS))

    def begin(self, weights: Weights | None) -> TrainState:
        given = self._keys, self._numbers, self.league, weights, self.settings.observation
        diverged = np.zeros(len(self._keys), bool)
        return TrainState(
            _begin(*given, self.mesh), self.league.opponents, self.eval_opponent, diverged, {}
        )

    def refreshed(self, state: TrainState) -> TrainState:
        return state._replace(
            learner=_refreshed(state.learner, self._numbers, self.league, self.mesh)
        )

    def learn(
        self, state: TrainState, stretch: Stretch
    ) -> tuple[TrainState, dict[str, np.ndarray]]:
        league = self.league.with_opponents(state.opponents)
        learner, *results = _learn(
            state.learner, self._numbers, state.diverged, league, stretch, self.mesh
        )
        metrics, diverged = on_every_host(results)
        metrics = {name: sums[: self.settings.runs] for name, sums in metrics.items()}
        return state._replace(learner=learner, diverged=diverged), metrics

    def members(self, on_host: TrainState) -> list[tuple[Settings, Trained]]:
        def weights_of(run: int) -> Weights:
            model = jax.tree.map(lambda leaf: leaf[run], on_host.learner.model)
            return self.algorithm.policy_weights(model)

        return [(each, self._policy(each, weights_of(run))) for run, each in enumerate(self._each)]

    def publish(self, folder: RunFolder, on_host: TrainState, rows: Rows) -> None:
        super().publish(folder, on_host, rows)
        if rows:
            results = summarise(rows, list(self.settings.vary), self.metric_names(rows))
            write_even_if_open(folder / RESULTS_FILE, lambda path: write_table(path, results))

    def chart(self, rows: Rows) -> "Chart":
        from training.records.chart import chart_of_a_sweep  # matplotlib is slow to import

        return chart_of_a_sweep(rows, list(self.settings.vary), self.metric_names(rows), self.title)


def _each_run(settings: Settings) -> list[Settings]:
    params, specs = settings.params, settings.params.all_specs()

    def at(point: dict[str, Any]) -> Settings:
        physics = {name: point.pop(name) for name in list(point) if name in specs}
        # Unchecked, so that a sweep which an earlier release allowed still resumes.
        own = params.with_unchecked(**{n: specs[n].cast(n, value) for n, value in physics.items()})
        return settings.replace(**point, params=own, seeds=1, vary={})

    return [at(point) for point in points_of(settings)]


_for_each_run = functools.partial(jax.vmap, spmd_axis_name=_RUNS)


@big_program("the start of the sweep", static_argnames=("observation", "mesh"), effort=Effort.NONE)
def _begin(
    keys: Array, numbers: _Numbers, league: rk.League, weights: Any, observation: Any, mesh: Mesh
) -> Learner:
    def one(key: Array, own: _Numbers) -> Learner:
        given = own.algorithm, league.with_conditions(own.conditions), weights, observation, mesh
        return begin(jax.random.wrap_key_data(key), *given)

    return _for_each_run(one)(keys, numbers)


@big_program("the resumed sweep", static_argnames="mesh", effort=Effort.NONE)
def _refreshed(learners: Learner, numbers: _Numbers, league: rk.League, mesh: Mesh) -> Learner:
    def one(learner: Learner, own: _Numbers) -> Learner:
        return refreshed(learner, league.with_conditions(own.conditions), mesh)

    return _for_each_run(one)(learners, numbers)


@big_program("the sweep", static_argnames="mesh")
def _learn(
    learners: Learner,
    numbers: _Numbers,
    diverged: Any,
    league: rk.League,
    stretch: Stretch,
    mesh: Mesh,
) -> Any:
    """Learn in every run. One that diverges keeps its last good state, and the others go on."""

    def one(before: Learner, own: _Numbers, diverged: Array) -> Any:
        given = own.algorithm, league.with_conditions(own.conditions), stretch, mesh
        after, metrics = learn(before, *given)
        diverged |= ~is_finite((own.algorithm.policy_weights(after.model), metrics), jnp.isfinite)
        blank = metrics | {name: jnp.nan for name in metrics if name != INVALID_REWARDS}
        return *select(diverged, (before, blank), (after, metrics)), diverged

    return _for_each_run(one)(learners, numbers, diverged)
