"""One run: what it carries along, and how it learns, is scored and is saved."""

import functools
import importlib
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import numpy as np
from jax.sharding import Mesh

import rktbtl_jax as rk
from rktbtl_jax.pilots.actor import Actor
from rktbtl_jax.pilots.field_groups import group_names
from rktbtl_jax.pilots.lineage import met_in_training
from rktbtl_jax.pilots.loading import name_of
from rktbtl_jax.pilots.network import (
    ActorCritic,
    Weights,
    check_network,
    options_of,
    usual_network,
    weight_shapes,
)
from rktbtl_jax.pilots.policy import UNRECORDED, Description
from rktbtl_jax.replays.replay_file import SUFFIX, to_bytes
from rktbtl_jax.runtime.devices import on_every_host
from rktbtl_jax.sim.own_code import try_own_code
from rktbtl_jax.sim.paying import load_reward
from rktbtl_jax.sim.stepping import solo_start
from rktbtl_jax.util.files import write_atomically
from rktbtl_jax.util.run_files import POLICY_FILE, POLICY_SUFFIX, SNAPSHOTS
from rktbtl_jax.util.trees import is_finite
from rktbtl_jax.worlds.tables import World, in_brackets
from training.config.inputs import policies_in
from training.config.pilots import load_named
from training.config.settings import Settings
from training.networks.half_precision import in_half_precision
from training.networks.starting_weights import starting_weights
from training.records.logs import REPORT_COLUMNS, Rows
from training.records.open_files import write_even_if_open
from training.records.run_folder import REPLAYS, RunFolder
from training.running.compiled import Learner, Schedule, begin, learn, refreshed
from training.sharding import mesh_for

# Under a very long time limit, one stand-off must not hold up the run.
_MAX_EVAL_TICKS = 36_000
_IN_A_WORLD = "wins_in_world_"


class TrainState(NamedTuple):
    """What a checkpoint holds. With the fixed pilots in it, their files are free to change."""

    learner: Learner
    opponents: tuple[rk.Pilot, ...]
    eval_opponent: rk.Pilot
    diverged: Any  # bool, for each run
    notes: Mapping[str, Any]  # further columns for the next report


class Run:
    """One run's league, algorithm and reports. `complete` takes it from its start to its end."""

    def __init__(self, settings: Settings, network: nn.Module | None = None) -> None:
        kind, space = settings.algorithm, settings.action_space
        if network is not None:
            check_network(network, settings.observation, space.outputs, kind.needs_values)
        self.settings = settings
        self.network = network or usual_network(
            settings.hidden,
            space.outputs,
            settings.fields,
            group_names(settings.params),
            **options_of(settings),
        )
        as_trained = in_half_precision(self.network) if settings.half_precision else self.network
        actor = Actor(as_trained, space.is_continuous, samples=not kind.is_greedy)
        worlds = settings.all_worlds
        opponents = [[load_named(source, own.params) for source in own.opponents] for own in worlds]
        self.league = rk.League.of(worlds, opponents, actor)
        # Pilots are left to `prepared`, so that another name compiles nothing anew.
        own = {
            name: getattr(settings, name) for name, row in kind.declared.items() if not row.names
        }
        self.algorithm = kind(**own, actor=actor).prepared(settings, self.league, self.network)
        self.eval_opponent = load_named(settings.eval_opponent, settings.params)
        self._check_own_code(opponents)
        self._trained_against = self._pilots_met()
        self._true_start = solo_start if settings.solo else rk.reset
        self.mesh = self._mesh()
        self.steps_per_round = self.league.agents * settings.horizon
        self.rounds = math.ceil(settings.steps / self.steps_per_round)

    def _check_own_code(self, opponents: Sequence[Sequence[rk.Pilot]]) -> None:
        settings, reward = self.settings, load_reward(self.settings.reward)
        for own, pilots in zip(settings.all_worlds, opponents, strict=True):
            ranges = {**settings.randomise, **(settings.vary if own is settings else {})}
            try_own_code(
                [*pilots, self.eval_opponent], reward, own.params, always=True, ranges=ranges
            )

    def _mesh(self) -> Mesh:
        return mesh_for(self.league, self.algorithm)

    def inputs(self) -> dict[str, rk.Policy]:
        """Return, by place, those input policies that could be opened again from a copy."""
        return {
            place: policy
            for place, policy in policies_in(self.settings).items()
            if type(network := policy.description.network) is ActorCritic or network == self.network
        }

    def starting_weights(self) -> Weights | None:
        return starting_weights(self.settings, self.network) if self.settings.start_from else None

    def begin(self, weights: Weights | None) -> TrainState:
        given = self.algorithm, self.league, weights, self.settings.observation, self.mesh
        learner = begin(keys_of(self.settings)[0], *given)
        return TrainState(learner, self.league.opponents, self.eval_opponent, np.zeros(1, bool), {})

    def refreshed(self, state: TrainState) -> TrainState:
        """Return the state of an older checkpoint, with the parts that it lacked worked out."""
        return state._replace(learner=refreshed(state.learner, self.league, self.mesh))

    def learn(
        self, state: TrainState, schedule: Schedule
    ) -> tuple[TrainState, dict[str, np.ndarray]]:
        """Also return the sums of the metrics, with an entry for each run.

        A run that diverges stays as it was.
        """
        league = self.league.with_opponents(state.opponents)
        learner, metrics = learn(state.learner, self.algorithm, league, schedule, self.mesh)
        weights, metrics = jax.device_get((self.algorithm.policy_weights(learner.model), metrics))
        metrics = jax.tree.map(np.atleast_1d, metrics)
        if not is_finite((weights, metrics)):
            return state._replace(diverged=np.ones(1, bool)), metrics
        return state._replace(learner=learner), metrics

    def members(self, on_host: TrainState) -> list[tuple[Settings, rk.Policy]]:
        """Return each run's own settings and present policy."""
        weights = self.algorithm.policy_weights(on_host.learner.model)
        return [(self.settings, self._policy(self.settings, weights))]

    def _policy(self, settings: Settings, weights: Weights) -> rk.Policy:
        description = Description(
            network=self.network,
            fields=settings.fields,
            period=settings.period,
            samples=settings.samples,
            control=settings.control,
            choices=settings.action_space.choices,
            is_continuous=settings.action_space.is_continuous,
            spec=settings.spec,
            rules=settings.params.rules,
            worlds=(World.of(settings.params),),
            other_worlds=tuple(World.of(each.params) for each in settings.other_worlds),
        )
        weights = jax.device_put(weights)
        return rk.Policy(weights, description, trained_against=self._trained_against)

    def _pilots_met(self) -> tuple[str, ...]:
        own = self.settings
        imitated = [name for name in own.pilot_settings() if name in own.algorithm.declared]
        sources = [own.start_from, *(getattr(each, n) for each in own.all_worlds for n in imitated)]
        forebears, unknown = [], set()
        for source in filter(None, sources):
            try:
                forebears.append(load_named(source, own.params, self.network))
            except rk.InputError:  # a run can be resumed after `start_from` has gone
                unknown = {UNRECORDED}
        return tuple(sorted({*met_in_training(self.league.opponents, forebears), *unknown}))

    def scores(self, on_host: TrainState) -> list[rk.Score]:
        return [self._score(*member, on_host.eval_opponent) for member in self.members(on_host)]

    def wins_elsewhere(self, on_host: TrainState) -> list[dict[str, float]]:
        """Return each run's columns of a report for its further worlds, counted from 2."""
        return [
            {
                f"{_IN_A_WORLD}{number}": self._score(own, policy, on_host.eval_opponent).wins
                for number, own in enumerate(settings.other_worlds, 2)
            }
            for settings, policy in self.members(on_host)
        ]

    def _score(self, settings: Settings, policy: rk.Policy, opponent: rk.Pilot) -> rk.Score:
        """Score the policy as team 0. No side is favoured, and another would compile again."""
        return rk.rollout(
            policy,
            opponent,
            settings.eval_matches,
            keys_of(settings)[1],
            settings.params,
            start=self._true_start,
            max_ticks=_MAX_EVAL_TICKS,
        ).score()

    def _replay(
        self, settings: Settings, policy: rk.Policy, opponent: rk.Pilot, names: Any = None
    ) -> rk.Replay:
        key = keys_of(settings)[1]
        return rk.watch(policy, opponent, key, settings.params, start=self._true_start, names=names)

    def later_jobs(self, saves_replays: bool) -> list[Callable[[], object]]:
        """Return stand-ins for what each report does, whose programs can be compiled ahead."""

        @functools.cache
        def pilots() -> tuple[rk.Policy, rk.Pilot]:
            shapes = weight_shapes(self.network, self.settings.observation)
            weights = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
            return self._policy(self.settings, weights), on_every_host(self.eval_opponent)

        def stand_in(job: Callable[..., object], settings: Settings) -> Callable[[], object]:
            return lambda: job(settings, *pilots())

        return [
            *(stand_in(self._score, own) for own in self.settings.all_worlds),
            *[stand_in(self._replay, self.settings)] * saves_replays,
            lambda: importlib.import_module("training.records.curves"),  # loads matplotlib
        ]

    def labels(self) -> list[dict[str, Any]]:
        """Return the columns that tell each run's rows from the others'."""
        return [{}]

    def publish(self, folder: RunFolder, on_host: TrainState, rows: Rows) -> None:
        for home, (_, policy) in zip(self.homes(), self.members(on_host), strict=True):
            write_even_if_open(
                folder / home / POLICY_FILE, functools.partial(rk.save_policy, policy)
            )

    def metric_names(self, rows: Rows) -> list[str]:
        """Return the columns of the reports that are the algorithm's own."""
        others = {*REPORT_COLUMNS, *self.labels()[0]}
        return [name for name in rows[0] if name not in others and not name.startswith(_IN_A_WORLD)]

    def homes(self) -> list[str]:
        """Return where in the folder each run's own files go."""
        return [""]

    def save_replays(self, folder: RunFolder, on_host: TrainState, steps: int) -> None:
        """Save a match from the same start each time, so that one can be compared with the next."""
        other = "" if self.settings.solo else name_of(self.settings.eval_opponent)
        names = f"after {steps:,} steps", other
        for home, (settings, policy) in zip(self.homes(), self.members(on_host), strict=True):
            replay = to_bytes(self._replay(settings, policy, on_host.eval_opponent, names))
            (replays := folder / home / REPLAYS).mkdir(exist_ok=True)
            write_atomically(replays / f"{self._padded(steps)}{SUFFIX}", replay)

    def save_snapshots(self, folder: RunFolder, on_host: TrainState, steps: int) -> None:
        for home, (_, policy) in zip(self.homes(), self.members(on_host), strict=True):
            (snapshots := folder / home / SNAPSHOTS).mkdir(exist_ok=True)
            rk.save_policy(policy, snapshots / f"{self._padded(steps)}{POLICY_SUFFIX}")

    def _padded(self, steps: int) -> str:
        """Return the steps with leading zeros, so that the names of files sort by them."""
        return f"{steps:0{len(str(self.rounds * self.steps_per_round))}}"

    def picture(self, rows: Rows) -> bytes:
        from training.records.curves import draw_curves  # matplotlib is slow to import

        eval_label = self.settings.eval_label + in_brackets(self.settings.params)
        return draw_curves(rows, self.metric_names(rows), eval_label)


def keys_of(settings: Settings) -> jax.Array:
    """Return the key for learning, and the key for the reports."""
    return jax.random.split(jax.random.key(settings.seed))
