"""Some iterations of a learning algorithm in the league, as one program over all devices."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.sharding import PartitionSpec

from rktbtl_jax.pilots.network import Weights, blank_memory, initial_weights
from rktbtl_jax.promotion import usual_promotion
from rktbtl_jax.speed.compiling import big_program
from rktbtl_jax.speed.devices import AXIS
from training.config.hyperparameters import Hyperparameters
from training.league.critic import with_critic, without_critic
from training.league.environment import League, Noise, Step, StepNoise, results_by_rival
from training.league.episodes import Episodes, start_episodes
from training.league.lineup import Lineup
from training.league.pool import Pool
from training.league.worlds import Leagues
from training.running.sharding import Sharding

Metrics = dict[str, Array]
# Beside an algorithm's own metrics: how many rewards were NaN or infinite.
INVALID_REWARDS = "invalid_rewards"
# Any, since they stand in the places of the arrays that they describe.
_WHOLE: Any = PartitionSpec()
_BY_GROUP: Any = PartitionSpec(None, AXIS)
_EACH_BY_GROUP: Any = PartitionSpec(None, None, AXIS)
_OTHER_WORLDS = 1 << 30  # folded into keys; a split gives the same keys as small numbers would


class Algorithm(NamedTuple):
    """What `ppo.py` gives. Its model may be any pytree with `weights`."""

    init: Callable[[Weights, Hyperparameters], Any]
    iterate: Callable[..., tuple[Any, list[Episodes], Step, Metrics]]
    metrics: tuple[str, ...]


class Shuffling(NamedTuple):
    """For a minibatch to be the same on any number of devices, it is made of whole chunks."""

    key: Array
    chunks: int
    groups: int  # on this device; a chunk has as many decisions from each


class Venue(NamedTuple):
    """What changes in one world."""

    pool: Pool
    episodes: Episodes  # [place, group]


class Learner(NamedTuple):
    """All that changes during a run."""

    model: Any
    pool: Pool
    episodes: Episodes
    key: Array  # as plain numbers, which any file can hold
    others: tuple[Venue, ...] = ()  # for each further world

    @classmethod
    def of(cls, model: Any, venues: Sequence[Venue], key: Array) -> "Learner":
        return cls(model, *venues[0], key, tuple(venues[1:]))

    @property
    def venues(self) -> list[Venue]:
        return [Venue(self.pool, self.episodes), *self.others]


def _learner_specs(lineup: Lineup) -> Learner:
    return Learner.of(_WHOLE, [Venue(_WHOLE, _BY_GROUP)] * len(lineup.by_world), _WHOLE)


class Schedule(NamedTuple):
    """A stretch of a run, over the whole of which progress goes from 0 to 1."""

    rounds: int
    progress: float
    progress_per_round: float


class Program(NamedTuple):
    """What is compiled."""

    algorithm: Algorithm
    sharding: Sharding


@big_program("the start of the run", static_argnames="program")
@usual_promotion()
def begin(
    key: Array, hp: Hyperparameters, lineup: Lineup, weights: Weights | None, program: Program
) -> Learner:
    """A run before its first round, with new weights unless some are given."""
    groups, _, mesh = program.sharding

    def on_a_device(
        key: Array, start_keys: list[Array], weights: Any, hp: Hyperparameters, lineup: Lineup
    ) -> Learner:
        key, weights_key = jax.random.split(key)
        if weights is None:
            weights = initial_weights(
                weights_key, hp.network, lineup.env.view.blank(lineup.env.fields)
            )
        model = program.algorithm.init(with_critic(weights_key, weights, hp, lineup), hp)
        worlds = zip(start_keys, [hp, *hp.others], lineup.by_world, strict=True)
        venues = [_first_venue(weights, *each) for each in worlds]
        return Learner.of(model, venues, jax.random.key_data(key))

    key, start_key = jax.random.split(key)
    start_keys = [
        jax.random.split(own, (each.env.matches // groups, groups))
        for own, each in zip(_by_world(start_key, lineup), lineup.by_world, strict=True)
    ]
    return jax.shard_map(
        on_a_device,
        mesh=mesh,
        in_specs=(_WHOLE, _BY_GROUP, _WHOLE, _WHOLE, _WHOLE),
        out_specs=_learner_specs(lineup),
        check_vma=False,
    )(key, start_keys, weights, hp, lineup.part(mesh.shape[AXIS]))


def _first_venue(weights: Weights, keys: Array, hp: Hyperparameters, lineup: Lineup) -> Venue:
    episodes = start_episodes(keys.ravel(), hp, jnp.float32(0))
    episodes = episodes._replace(
        memory=lineup.env.first_memory(episodes.params(hp.physics)),
        network_memory=blank_memory(hp.network, (lineup.networks,)),
    )
    size = hp.pool_size + hp.exploiters if lineup.rivals else 1
    return Venue(Pool.of(weights, size, lineup.rivals), _in_groups(episodes, keys.shape[1]))


def _by_world(key: Array, lineup: Lineup) -> list[Array]:
    """The first world keeps the key, so that more worlds change none of its draws."""
    return [key, *(jax.random.fold_in(key, _OTHER_WORLDS + i) for i in range(len(lineup.others)))]


@big_program("the training", static_argnames="program")
@usual_promotion()
def learn(
    learner: Learner, hp: Hyperparameters, lineup: Lineup, schedule: Schedule, program: Program
) -> tuple[Learner, Metrics]:
    """Some rounds in one call, which shares its set-up among them. Gives the metrics' sums."""

    def one_more(index: Array, carry: tuple[Learner, Metrics]) -> tuple[Learner, Metrics]:
        progress = schedule.progress + index * schedule.progress_per_round
        learner, metrics = _round(carry[0], hp, lineup, progress, program)
        return learner, jax.tree.map(jnp.add, carry[1], metrics)

    sums = dict.fromkeys([*program.algorithm.metrics, INVALID_REWARDS], jnp.float32(0))
    return lax.fori_loop(0, schedule.rounds, one_more, (learner, sums))


def _round(
    learner: Learner, hp: Hyperparameters, lineup: Lineup, progress: Array, program: Program
) -> tuple[Learner, Metrics]:
    # All noise is drawn here, for the whole batch. Each device works out only its own part of it.
    key, *keys = jax.random.split(jax.random.wrap_key_data(learner.key), 7)
    start_key, pilot_key, action_key, order_key, pool_key, skip_key = keys
    groups, _, mesh = program.sharding
    keys_by_world = (
        _by_world(each, lineup) for each in (start_key, pilot_key, action_key, skip_key)
    )
    noise = [
        _noise(hp.horizon, groups, *each)
        for each in zip(lineup.by_world, *keys_by_world, strict=True)
    ]
    noise_specs = [Noise(_BY_GROUP, _BY_GROUP, _EACH_BY_GROUP, _EACH_BY_GROUP)] * len(noise)
    learner, metrics = jax.shard_map(
        functools.partial(_round_on_a_device, program),
        mesh=mesh,
        in_specs=(_learner_specs(lineup), noise_specs, *[_WHOLE] * 5),
        out_specs=(_learner_specs(lineup), _WHOLE),
        check_vma=False,
    )(learner, noise, order_key, pool_key, hp, lineup.part(mesh.shape[AXIS]), progress)
    return learner._replace(key=jax.random.key_data(key)), metrics


def _noise(
    horizon: int,
    groups: int,
    lineup: Lineup,
    start_key: Array,
    pilot_key: Array,
    action_key: Array,
    skip_key: Array,
) -> Noise:
    matches = lineup.env.matches // groups, groups
    return Noise(
        start_keys=jax.random.split(start_key, matches),
        skip=jax.random.uniform(skip_key, matches, jnp.float32),
        feint=jax.random.uniform(jax.random.fold_in(skip_key, 1), (3, *matches), jnp.float32),
        steps=StepNoise(
            jax.random.split(pilot_key, (horizon, *matches)),
            jax.random.uniform(
                action_key, (horizon, lineup.networks // groups, groups), jnp.float32
            ),
        ),
    )


def _round_on_a_device(
    program: Program,
    learner: Learner,
    noise: list[Noise],
    order_key: Array,
    pool_key: Array,
    hp: Hyperparameters,
    lineup: Lineup,
    progress: Array,
) -> tuple[Learner, Metrics]:
    groups, lineups = learner.episodes.state.tick.shape[1], lineup.by_world
    pools, episodes = zip(*learner.venues, strict=True)
    episodes = jax.tree.map(lambda a: a.reshape(len(a) * groups, *a.shape[2:]), episodes)
    noise = jax.tree.map(lambda leaf: leaf.reshape(*leaf.shape[:-2], -1), noise)

    leagues = [
        League(own, own_hp, pool.rival_weights(), own_noise, progress)
        for own, own_hp, pool, own_noise in zip(
            lineups, [hp, *hp.others], pools, noise, strict=True
        )
    ]
    episodes, skipped = zip(*map(League.skip_landings, leagues, episodes), strict=True)
    env = Leagues(leagues, [each.agents for each in lineups])
    shuffling = Shuffling(order_key, program.sharding.chunks, groups)
    model, episodes, steps, metrics = program.algorithm.iterate(
        learner.model,
        env,
        list(episodes),
        env.noise([n.steps for n in noise]),
        shuffling,
        hp,
        1 - progress,
    )

    venues, weights = [], without_critic(model.weights)
    for world, key in enumerate(_by_world(pool_key, lineup)):
        pool, own = pools[world], episodes[world]
        if lineups[world].rivals:
            own_steps = jax.tree.map(lambda leaf, w=world: leaf[:, env.blocks[w]], steps)
            is_exploiter = pool.rivals >= hp.pool_size
            results = results_by_rival(own_steps, skipped[world], lineups[world], is_exploiter)
            played, won = lax.psum(results, AXIS)
            newest = jnp.minimum(progress * hp.pool_size, hp.pool_size - 1).astype(jnp.int32)
            pool = pool.holding(weights, newest)
            pool = pool.after_a_round(key, played, won, hp.pool_size)
            own = leagues[world].with_new_rivals(own, pool.rivals != pools[world].rivals)
        venues.append(Venue(pool, _in_groups(own, groups)))
    invalid = lax.psum(jnp.sum(~jnp.isfinite(steps.reward), dtype=jnp.float32), AXIS)
    return Learner.of(model, venues, learner.key), {**metrics, INVALID_REWARDS: invalid}


def _in_groups(episodes: Episodes, groups: int) -> Episodes:
    return jax.tree.map(lambda a: a.reshape(len(a) // groups, groups, *a.shape[1:]), episodes)
