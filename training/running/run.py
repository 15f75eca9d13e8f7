"""One run: what it carries along, and how it learns, is scored and is saved."""

import functools
import importlib
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import flax.linen as nn
import jax
import numpy as np
from jax.sharding import Mesh

import rktbtl_jax as rk
from rktbtl_jax.league.lineup import Lineup
from rktbtl_jax.league.sides import lineups_of
from rktbtl_jax.pilots.actor import Actor
from rktbtl_jax.pilots.home_world import with_the_worlds_of
from rktbtl_jax.pilots.lineage import met_in_training
from rktbtl_jax.pilots.network import (
    Weights,
    weight_shapes,
)
from rktbtl_jax.pilots.own_network import load_network
from rktbtl_jax.pilots.policy import UNRECORDED
from rktbtl_jax.pilots.policy_file import Trained
from rktbtl_jax.replays.replay_file import SUFFIX, to_bytes
from rktbtl_jax.runtime.devices import on_every_host
from rktbtl_jax.sim.own_code import try_own_code
from rktbtl_jax.sim.paying import load_reward
from rktbtl_jax.util.files import write_atomically
from rktbtl_jax.util.run_files import POLICY_FILE, POLICY_SUFFIX, SETTINGS_FILE, SNAPSHOTS
from rktbtl_jax.util.trees import is_finite
from rktbtl_jax.worlds.tables import in_brackets
from training.config.inputs import policies_in
from training.config.pilots import load_named
from training.config.resolving import to_toml
from training.config.settings import Settings
from training.networks.run_network import RunNetwork
from training.records.columns import RESERVED, Rows, results_in
from training.records.open_files import write_even_if_open
from training.records.run_folder import REPLAYS, RunFolder
from training.running.compiled import Learner, Stretch, begin, learn, refreshed
from training.running.reporting import Reporter, keys_of
from training.sharding import mesh_for

if TYPE_CHECKING:
    from training.records.chart import Chart


class TrainState(NamedTuple):
    """What a checkpoint holds. With the fixed pilots in it, their files are free to change."""

    learner: Learner
    opponents: tuple[rk.Pilot, ...]
    eval_opponent: rk.Pilot
    diverged: Any  # bool, for each run
    notes: Mapping[str, Any]  # further columns for the next report


class Part(NamedTuple):
    """Where some runs stand within a sweep whose parts take turns."""

    first: int  # the number of the first of them
    labels: Mapping[str, Any]  # their values of the settings that differ between the parts


class Run:
    """One run's league, algorithm and reports. `complete` takes it from its start to its end."""

    def __init__(
        self, settings: Settings, network: nn.Module | None = None, part: Part | None = None
    ) -> None:
        self.settings, self.part, kind = settings, part, settings.algorithm
        self._frozen = [load_named(source, settings.params) for source in settings.frozen]
        lineups = [
            lineups_of(own, [load_named(each, own.params) for each in own.opponents], self._frozen)
            for own in settings.all_worlds
        ]
        self.sides = lineups[0]
        roles = _roles_that_learn(settings, lineups) if settings.is_by_role else ()
        self.network = RunNetwork(settings, network or load_network(settings.network), roles)
        is_continuous = settings.action_space.is_continuous
        actor = Actor(self.network.as_trained, is_continuous, samples=not kind.is_greedy)
        self.league = rk.League.of(settings.all_worlds, lineups, actor)
        # Pilots are left to `prepared`, so that another name compiles nothing anew.
        own = {
            name: getattr(settings, name) for name, row in kind.declared.items() if not row.names
        }
        scheduled = {name: v for name, v in settings.schedule.items() if name in kind.declared}
        algorithm = kind(**own, actor=actor, scheduled=scheduled)
        self.algorithm = algorithm.prepared(settings, self.league, self.network.module)
        self.eval_opponent = load_named(settings.eval_opponent, settings.params)
        self.reporter = Reporter(settings, lineups, self.eval_opponent, self._frozen)
        self._check_own_code(lineups)
        self._trained_against = self._pilots_met()
        self.mesh = self._mesh()
        self.steps_per_round = self.league.agents * settings.horizon
        self.rounds = math.ceil(settings.steps / self.steps_per_round)
        self.total_steps = self.rounds * self.steps_per_round
        self.top = "../../" if part else ""  # from its folder to that of the whole sweep

    def _check_own_code(self, lineups: Sequence[Sequence[Lineup]]) -> None:
        settings, reward = self.settings, load_reward(self.settings.reward)
        for own, sides in zip(settings.all_worlds, lineups, strict=True):
            pilots = [*(pilot for side in sides for pilot in side.pilots), self.eval_opponent]
            ranges = own.ranges | (settings.vary_at_once if own is settings else {})
            try_own_code(pilots, reward, own.params, always=True, ranges=ranges)

    def _mesh(self) -> Mesh:
        return mesh_for(self.league, self.algorithm)

    def inputs(self) -> dict[str, Trained]:
        """Return, by place, those input policies that could be opened again from a copy."""
        policies = policies_in(self.settings).items()
        return {place: policy for place, policy in policies if self.network.can_reopen(policy)}

    def starting_weights(self) -> Weights | None:
        return self.network.starting_weights() if self.settings.start_from else None

    def begin(self, weights: Weights | None) -> TrainState:
        given = self.algorithm, self.league, weights, self.settings.observation, self.mesh
        learner = begin(keys_of(self.settings)[0], *given)
        return TrainState(learner, self.league.opponents, self.eval_opponent, np.zeros(1, bool), {})

    def refreshed(self, state: TrainState) -> TrainState:
        """Return the state of an older checkpoint, with the parts that it lacked worked out."""
        return state._replace(learner=refreshed(state.learner, self.league, self.mesh))

    def learn(
        self, state: TrainState, stretch: Stretch
    ) -> tuple[TrainState, dict[str, np.ndarray]]:
        """Also return the sums of the metrics, with an entry for each run.

        A run that diverges stays as it was.
        """
        league = self.league.with_opponents(state.opponents)
        learner, metrics = learn(state.learner, self.algorithm, league, stretch, self.mesh)
        weights, metrics = jax.device_get((self.algorithm.policy_weights(learner.model), metrics))
        metrics = jax.tree.map(np.atleast_1d, metrics)
        if not is_finite((weights, metrics)):
            return state._replace(diverged=np.ones(1, bool)), metrics
        return state._replace(learner=learner), metrics

    def members(self, on_host: TrainState) -> list[tuple[Settings, Trained]]:
        """Return each run's own settings and present policy."""
        weights = self.algorithm.policy_weights(on_host.learner.model)
        return [(self.settings, self._policy(self.settings, weights))]

    def _policy(self, settings: Settings, weights: Weights) -> Trained:
        """Return the run's pilot. One by role also holds the frozen pilots that a file can."""
        pilot = self.network.pilot(settings, weights, self._trained_against)
        if not isinstance(pilot, rk.Crew):
            return pilot
        frozen = with_the_worlds_of([pilot], list(filter(self.network.can_reopen, self._frozen)))
        return rk.Crew([*pilot.pilots, *frozen], [*pilot.roles, *[None] * len(frozen)])

    def _pilots_met(self) -> tuple[str, ...]:
        own = self.settings
        imitated = [name for name in own.pilot_settings() if name in own.algorithm.declared]
        sources = [own.start_from, *(getattr(each, n) for each in own.all_worlds for n in imitated)]
        forebears, unknown = [], set()
        for source in filter(None, sources):
            try:
                forebears.append(load_named(source, own.params, self.network.own))
            except rk.InputError:  # a run can be resumed after `start_from` has gone
                unknown = {UNRECORDED}
        return tuple(sorted({*met_in_training(self.league.opponents, forebears), *unknown}))

    def results(self, on_host: TrainState) -> list[dict[str, float]]:
        """Return each run's results for a report."""
        opponent = on_host.eval_opponent
        return [self.reporter.columns(*member, opponent) for member in self.members(on_host)]

    def later_jobs(self, plays_replays: bool) -> list[Callable[[], object]]:
        """Return stand-ins for what each report does, whose programs can be compiled ahead."""

        @functools.cache
        def pilots() -> tuple[Trained, rk.Pilot]:
            shapes = weight_shapes(self.network.module, self.settings.observation)
            weights = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
            return self._policy(self.settings, weights), on_every_host(self.eval_opponent)

        def stand_in(job: Callable[..., object], settings: Settings) -> Callable[[], object]:
            return lambda: job(settings, *pilots())

        return [
            *(
                stand_in(functools.partial(self.reporter.in_a_world, index), own)
                for index, own in enumerate(self.settings.all_worlds)
            ),
            *[stand_in(self.reporter.replay, self.settings)] * plays_replays,
            lambda: importlib.import_module("training.records.curves"),  # loads matplotlib
        ]

    def labels(self) -> list[dict[str, Any]]:
        """Return the columns that tell each run's rows from the others'. A lone run has none."""
        if not (self.part or self.settings.is_sweep):
            return [{}]
        first, shared = self.part or (0, {})
        points = enumerate(points_of(self.settings), first)
        return [{"run": run, **shared, **point} for run, point in points]

    def homes(self) -> list[str]:
        """Return where each run's own files go, from the folder. A part's go to its sweep's."""
        return [f"{self.top}{labels.get('run', '')}" for labels in self.labels()]

    def publish(self, folder: RunFolder, on_host: TrainState, rows: Rows) -> None:
        for home, (settings, policy) in zip(self.homes(), self.members(on_host), strict=True):
            if home and not (folder / home / SETTINGS_FILE).exists():
                (folder / home).mkdir(exist_ok=True)
                write_atomically(folder / home / SETTINGS_FILE, to_toml(settings).encode())
            write_even_if_open(
                folder / home / POLICY_FILE, functools.partial(rk.save_policy, policy)
            )

    def metric_names(self, rows: Rows) -> list[str]:
        """Return the columns of the reports that are the algorithm's own."""
        others = {*RESERVED, *self.labels()[0], *results_in(rows[-1])}
        return [name for name in rows[-1] if name not in others]

    def replays(self, on_host: TrainState, steps: int) -> Iterator[rk.Replay]:
        """Play a match for each run."""
        for member in self.members(on_host):
            yield self.reporter.replay(*member, on_host.eval_opponent, f"after {steps:,} steps")

    def save_replays(self, folder: RunFolder, on_host: TrainState, steps: int) -> None:
        for home, replay in zip(self.homes(), self.replays(on_host, steps), strict=True):
            (replays := folder / home / REPLAYS).mkdir(exist_ok=True)
            write_atomically(replays / f"{self._padded(steps)}{SUFFIX}", to_bytes(replay))

    def save_snapshots(self, folder: RunFolder, on_host: TrainState, steps: int) -> None:
        for home, (_, policy) in zip(self.homes(), self.members(on_host), strict=True):
            (snapshots := folder / home / SNAPSHOTS).mkdir(exist_ok=True)
            rk.save_policy(policy, snapshots / f"{self._padded(steps)}{POLICY_SUFFIX}")

    def _padded(self, steps: int) -> str:
        """Return the steps with leading zeros, so that the names of files sort by them."""
        return f"{steps:0{len(str(self.total_steps))}}"

    def chart(self, rows: Rows) -> "Chart":
        from training.records.chart import chart_of_a_run  # matplotlib is slow to import

        return chart_of_a_run(rows, self.metric_names(rows), self.title)

    @property
    def title(self) -> str:
        """The words for what the curves show."""
        return self.reporter.label + in_brackets(self.settings.params)


def points_of(settings: Settings) -> list[dict[str, Any]]:
    """Return each run's seed, and its values of what varies within one program."""
    axes = {**settings.vary, "seed": range(settings.seed, settings.seed + settings.seeds)}
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _roles_that_learn(settings: Settings, lineups: Sequence[Sequence[Lineup]]) -> list[str]:
    learning = {
        own.params.role_of(seat)
        for own, sides in zip(settings.all_worlds, lineups, strict=True)
        for side in sides
        for seat in side.own_seats + side.other_seats * bool(side.rival_matches.stop)
    }
    if others := learning - {*settings.params.role_names}:
        raise rk.InputError(f"the first world must have every role, and it has no {min(others)}")
    return [role for role in settings.params.role_names if role in learning]
