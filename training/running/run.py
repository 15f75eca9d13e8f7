"""One run: what it carries along, and how it learns, is scored and is saved."""

import functools
import importlib
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import numpy as np

import rktbtl_jax as rk
from rktbtl_jax.core.files import write_atomically
from rktbtl_jax.own_code import try_own_code
from rktbtl_jax.pilots.lineage import met_in_training
from rktbtl_jax.pilots.loading import POLICY_FILE, POLICY_SUFFIX, SNAPSHOTS, name_of
from rktbtl_jax.pilots.network import ActorCritic, Weights, check_network, weight_shapes
from rktbtl_jax.pilots.policy import UNRECORDED, Description
from rktbtl_jax.replays.replay_file import SUFFIX, to_bytes
from rktbtl_jax.speed.compiling import Effort, with_effort
from rktbtl_jax.speed.devices import on_every_host
from rktbtl_jax.stepping import solo_start
from rktbtl_jax.trees import is_finite
from rktbtl_jax.worlds import World, in_brackets
from training.config.hyperparameters import Hyperparameters
from training.config.inputs import policies_in
from training.config.pilots import load_named
from training.config.settings import Settings
from training.league.critic import without_critic
from training.league.lineup import Lineup
from training.records.logs import Rows
from training.records.open_files import write_even_if_open
from training.records.run_folder import REPLAYS, RunFolder
from training.running.compiled import Algorithm, Learner, Program, Schedule, begin, learn
from training.running.sharding import Sharding, share_out
from training.running.starting_weights import starting_weights

# Under a very long time limit, one stand-off must not hold up the run.
_MAX_EVAL_TICKS = 36_000


class TrainState(NamedTuple):
    """What a checkpoint holds. With the fixed pilots in it, their files are free to change."""

    learner: Learner
    opponents: tuple[rk.Pilot, ...]
    eval_opponent: rk.Pilot
    diverged: Any  # bool, for each run
    notes: Mapping[str, Any]  # further columns for the next report


class Run:
    """`complete` takes one of these, or a `Sweep` of them, from its start to its end."""

    def __init__(self, settings: Settings, network: nn.Module | None, algorithm: Algorithm) -> None:
        outputs = settings.action_space.outputs
        if network is not None:
            check_network(network, settings.observation, outputs)
        self.settings = settings
        self.network = network or ActorCritic(settings.hidden, outputs, settings.memory)
        self.lineup, self.hp = Lineup.of(settings), Hyperparameters.of(settings, self.network)
        self.eval_opponent = load_named(settings.eval_opponent, settings.physics)
        self._check_own_code()
        self._trained_against = self._pilots_met()
        self._true_start = solo_start if settings.solo else rk.reset
        self.program = Program(algorithm, self._share_out())
        self.steps_per_round = sum(each.agents for each in self.lineup.by_world) * settings.horizon
        self.rounds = math.ceil(settings.steps / self.steps_per_round)

    def _check_own_code(self) -> None:
        settings, env, game = self.settings, self.lineup.env, self.settings.physics
        pilots = [*env.opponents, self.eval_opponent]
        ranges = {**settings.randomise, **settings.vary}
        drawn = {name: [min(v), max(v)] for name, v in ranges.items() if name in game.all_specs()}
        extremes = game.as_stored(**vars(game) | drawn)
        try_own_code(pilots, env.reward, extremes, always=True)
        for own, lineup in zip(settings.other_worlds, self.lineup.others, strict=True):
            pilots = [*lineup.env.opponents, self.eval_opponent]
            try_own_code(pilots, env.reward, own.physics, always=True)

    def _share_out(self) -> Sharding:
        return share_out(self.lineup, self.hp, jax.devices())

    def inputs(self) -> dict[str, rk.Policy]:
        """By place: the policies to copy into the folder. Only this run's network can open one."""
        return {
            place: policy
            for place, policy in policies_in(vars(self.settings)).items()
            if type(network := policy.description.network) is ActorCritic or network == self.network
        }

    def starting_weights(self) -> Weights | None:
        return starting_weights(self.settings, self.network) if self.settings.start_from else None

    def begin(self, weights: Weights | None) -> TrainState:
        with with_effort(Effort.NONE):  # it runs only once
            learner = begin(keys_of(self.settings)[0], self.hp, self.lineup, weights, self.program)
        return TrainState(learner, self.lineup.opponents, self.eval_opponent, np.zeros(1, bool), {})

    def learn(
        self, state: TrainState, schedule: Schedule
    ) -> tuple[TrainState, dict[str, np.ndarray]]:
        """The metrics are sums, with an entry for each run. One that diverges stays as it was."""
        lineup = self.lineup.against(state.opponents)
        learner, metrics = learn(state.learner, self.hp, lineup, schedule, self.program)
        weights, metrics = jax.device_get((learner.model.weights, metrics))
        metrics = jax.tree.map(np.atleast_1d, metrics)
        if not is_finite((weights, metrics)):
            return state._replace(diverged=np.ones(1, bool)), metrics
        return state._replace(learner=learner), metrics

    def members(self, on_host: TrainState) -> list[tuple[Settings, rk.Policy]]:
        """Each run's own settings and present policy."""
        return [(self.settings, self._policy(self.settings, on_host.learner.model.weights))]

    def _policy(self, settings: Settings, weights: Weights) -> rk.Policy:
        description = Description(
            network=self.network,
            fields=settings.fields,
            period=settings.period,
            samples=settings.samples,
            control=settings.control,
            choices=settings.action_space.choices,
            is_continuous=settings.action_space.is_continuous,
            view=settings.view,
            rules=settings.physics.rules,
            worlds=(World.of(settings.physics),),
            other_worlds=tuple(World.of(each.physics) for each in settings.other_worlds),
        )
        weights = jax.device_put(without_critic(weights))
        return rk.Policy(weights, description, trained_against=self._trained_against)

    def _pilots_met(self) -> tuple[str, ...]:
        own = self.settings
        sources = [own.start_from, *(each.teacher for each in (own, *own.other_worlds))]
        forebears, unknown = [], set()
        for source in filter(None, sources):
            try:
                forebears.append(load_named(source, own.physics, self.network))
            except rk.InputError:  # a run can be resumed after `start_from` has gone
                unknown = {UNRECORDED}
        return tuple(sorted({*met_in_training(self.lineup.opponents, forebears), *unknown}))

    def scores(self, on_host: TrainState) -> list[rk.Score]:
        return [self._score(*member, on_host.eval_opponent) for member in self.members(on_host)]

    def wins_elsewhere(self, on_host: TrainState) -> list[dict[str, float]]:
        """For each run: the columns of a report for its further worlds, counted from 2."""
        return [
            {
                f"wins_in_world_{number}": self._score(own, policy, on_host.eval_opponent).wins
                for number, own in enumerate(settings.other_worlds, 2)
            }
            for settings, policy in self.members(on_host)
        ]

    def _score(self, settings: Settings, policy: rk.Policy, opponent: rk.Pilot) -> rk.Score:
        """On team 0 alone: no side is favoured, and another would only compile again."""
        return rk.rollout(
            policy,
            opponent,
            settings.eval_matches,
            keys_of(settings)[1],
            settings.physics,
            start=self._true_start,
            max_ticks=_MAX_EVAL_TICKS,
        ).score()

    def _replay(
        self, settings: Settings, policy: rk.Policy, opponent: rk.Pilot, names: Any = None
    ) -> rk.Replay:
        key = keys_of(settings)[1]
        return rk.watch(
            policy, opponent, key, settings.physics, start=self._true_start, names=names
        )

    def later_jobs(self, saves_replays: bool) -> list[Callable[[], object]]:
        """Stand-ins for what each report does, whose programs can be compiled ahead."""

        @functools.cache
        def pilots() -> tuple[rk.Policy, rk.Pilot]:
            shapes = weight_shapes(self.network, self.settings.observation)
            weights = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
            return self._policy(self.settings, weights), on_every_host(self.eval_opponent)

        def stand_in(job: Callable[..., object], settings: Settings) -> Callable[[], object]:
            return lambda: job(settings, *pilots())

        return [
            *(stand_in(self._score, own) for own in (self.settings, *self.settings.other_worlds)),
            *[stand_in(self._replay, self.settings)] * saves_replays,
            lambda: importlib.import_module("training.records.curves"),  # loads matplotlib
        ]

    def labels(self) -> list[dict[str, Any]]:
        """The columns that tell each run's rows from the others'."""
        return [{}]

    def publish(self, folder: RunFolder, on_host: TrainState, rows: Rows) -> None:
        for home, (_, policy) in zip(self.homes(), self.members(on_host), strict=True):
            write_even_if_open(
                folder / home / POLICY_FILE, functools.partial(rk.save_policy, policy)
            )

    def homes(self) -> list[str]:
        """Where in the folder each run's own files go."""
        return [""]

    def save_replays(self, folder: RunFolder, on_host: TrainState, steps: int) -> None:
        """From the same start each time, so that one can be compared with the next."""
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
        """So that the names of files sort by their steps."""
        return f"{steps:0{len(str(self.rounds * self.steps_per_round))}}"

    def picture(self, rows: Rows) -> bytes:
        from training.records.curves import draw_curves  # matplotlib is slow to import

        eval_label = self.settings.eval_label + in_brackets(self.settings.physics)
        return draw_curves(rows, self.program.algorithm.metrics, eval_label)


def keys_of(settings: Settings) -> jax.Array:
    """For learning, and for the reports."""
    return jax.random.split(jax.random.key(settings.seed))
