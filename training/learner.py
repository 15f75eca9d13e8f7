"""One round of PPO, rollout and update together, as one compiled program."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.sharding import PartitionSpec

from rktbtl_jax.physics.promotion import usual_promotion
from rktbtl_jax.pilots.network import Weights, initial_weights
from rktbtl_jax.speed.devices import AXIS
from training.bouts import Bouts, skipped_landings, start_bouts
from training.experience import Draws, collect, estimate_advantages, results_by_rival
from training.lineup import Lineup
from training.pool import Pool
from training.recipe import Recipe
from training.sharing import Sharing
from training.update import (
    Batch,
    Metrics,
    Model,
    improve,
    masked_mean,
    masked_variance,
    optimiser,
    shuffle,
)

METRICS = (
    *("alive_share", "clip_fraction", "entropy", "explained_variance"),
    *("kl", "policy_loss", "training_wins", "value_loss"),
)

# Any, since they stand in the places of the arrays that they describe.
_WHOLE: Any = PartitionSpec()
_BY_GROUP: Any = PartitionSpec(None, AXIS)
_EACH_BY_GROUP: Any = PartitionSpec(None, None, AXIS)


class Learner(NamedTuple):
    """All that changes during a run."""

    model: Model
    pool: Pool
    bouts: Bouts  # [place, group]
    key: Array  # as plain numbers, which any file can hold


_LEARNER_SPECS = Learner(_WHOLE, _WHOLE, _BY_GROUP, _WHOLE)


class Span(NamedTuple):
    """A stretch of a run, over the whole of which progress goes from 0 to 1."""

    rounds: int
    progress: float
    progress_per_round: float


@functools.partial(jax.jit, static_argnames="sharing")
@usual_promotion()
def begin(
    key: Array, recipe: Recipe, lineup: Lineup, weights: Weights | None, sharing: Sharing
) -> Learner:
    """A run before its first round, with new weights unless some are given."""

    def on_a_device(key: Array, start_keys: Array, weights: Any, recipe: Recipe) -> Learner:
        key, weights_key = jax.random.split(key)
        if weights is None:
            weights = initial_weights(weights_key, recipe.network, len(lineup.env.fields))
        bouts = start_bouts(start_keys.ravel(), recipe, jnp.float32(0))
        size = recipe.pool_size + recipe.exploiters if lineup.rivals else 1
        return Learner(
            model=Model(weights, optimiser(recipe).init(weights)),
            pool=Pool.of(weights, size, lineup.rivals),
            bouts=_in_groups(bouts, start_keys.shape),
            key=jax.random.key_data(key),
        )

    key, start_key = jax.random.split(key)
    start_keys = jax.random.split(start_key, (lineup.env.matches // sharing.groups, sharing.groups))
    return jax.shard_map(
        on_a_device,
        mesh=sharing.mesh,
        in_specs=(_WHOLE, _BY_GROUP, _WHOLE, _WHOLE),
        out_specs=_LEARNER_SPECS,
        check_vma=False,
    )(key, start_keys, weights, recipe)


@functools.partial(jax.jit, static_argnames="sharing")
@usual_promotion()
def learn(
    learner: Learner, recipe: Recipe, lineup: Lineup, span: Span, sharing: Sharing
) -> tuple[Learner, Metrics]:
    """Some rounds in one call, which shares its set-up among them. Gives the metrics' sums."""

    def one_more(index: Array, carry: tuple[Learner, Metrics]) -> tuple[Learner, Metrics]:
        progress = span.progress + index * span.progress_per_round
        learner, metrics = _round(carry[0], recipe, lineup, progress, sharing)
        return learner, jax.tree.map(jnp.add, carry[1], metrics)

    return lax.fori_loop(
        0, span.rounds, one_more, (learner, dict.fromkeys(METRICS, jnp.float32(0)))
    )


def _round(
    learner: Learner, recipe: Recipe, lineup: Lineup, progress: Array, sharing: Sharing
) -> tuple[Learner, Metrics]:
    """Play one horizon and learn from it."""
    # All chance is drawn here, for the whole batch. Each device works out only its own part of it.
    key, *keys = jax.random.split(jax.random.wrap_key_data(learner.key), 7)
    start_key, pilot_key, action_key, order_key, pool_key, skip_key = keys
    matches = learner.bouts.state.tick.shape
    seats = (lineup.env.matches + lineup.env.own_matches) // sharing.groups, sharing.groups
    draws = Draws(
        start_keys=jax.random.split(start_key, matches),
        pilot_keys=jax.random.split(pilot_key, (recipe.horizon, *matches)),
        luck=jax.random.uniform(action_key, (recipe.horizon, *seats), jnp.float32),
        skip_luck=jax.random.uniform(skip_key, matches, jnp.float32),
        feint_luck=jax.random.uniform(jax.random.fold_in(skip_key, 1), (3, *matches), jnp.float32),
    )
    order = shuffle(order_key, sharing.runs, recipe.epochs)

    draw_specs = Draws(_BY_GROUP, _EACH_BY_GROUP, _EACH_BY_GROUP, _BY_GROUP, _EACH_BY_GROUP)
    learner, metrics = jax.shard_map(
        _learn_on_a_device,
        mesh=sharing.mesh,
        in_specs=(_LEARNER_SPECS, draw_specs, *[_WHOLE] * 5),
        out_specs=(_LEARNER_SPECS, _WHOLE),
        check_vma=False,
    )(learner, draws, order, pool_key, recipe, lineup.part(sharing.mesh.shape[AXIS]), progress)
    return learner._replace(key=jax.random.key_data(key)), metrics


def _learn_on_a_device(
    learner: Learner,
    draws: Draws,
    order: Array,
    pool_key: Array,
    recipe: Recipe,
    lineup: Lineup,
    progress: Array,
) -> tuple[Learner, Metrics]:
    model, pool, shape = learner.model, learner.pool, learner.bouts.state.tick.shape
    bouts = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), learner.bouts)
    draws = jax.tree.map(lambda leaf: leaf.reshape(*leaf.shape[:-2], -1), draws)
    skipped = skipped_landings(bouts, draws.skip_luck, recipe, progress)
    bouts, seen, last_value = collect(
        draws, model.weights, pool.rival_weights(), bouts, lineup, recipe, progress
    )

    advantage = estimate_advantages(
        seen.reward, seen.value, seen.done, last_value, recipe.discount, recipe.gae_lambda
    )
    target = seen.value + advantage
    batch = Batch(
        seen.observation, seen.action, seen.log_chance, advantage, target, seen.alive, seen.active
    )
    # The few decisions that do not fill a run are left out.
    kept = target.size - target.size % (order.shape[1] * shape[1])
    batch = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:])[:kept], batch)
    model, metrics = improve(order, model, batch, recipe, 1 - progress)

    if lineup.rivals:
        results = results_by_rival(seen, skipped, lineup, pool.rivals >= recipe.pool_size)
        played, won = lax.psum(results, AXIS)
        newest = jnp.minimum(progress * recipe.pool_size, recipe.pool_size - 1).astype(jnp.int32)
        pool = pool.holding(model.weights, newest)
        pool = pool.after_a_round(pool_key, played, won, recipe.pool_size)

    unexplained = masked_variance(advantage, seen.active)
    metrics |= {
        "explained_variance": 1 - unexplained / (masked_variance(target, seen.active) + 1e-12),
        "training_wins": masked_mean(seen.won, seen.done),
        "alive_share": lax.pmean(seen.alive.mean(), AXIS),
    }
    return Learner(model, pool, _in_groups(bouts, shape), learner.key), metrics


def _in_groups(bouts: Bouts, shape: tuple[int, ...]) -> Bouts:
    return jax.tree.map(lambda leaf: leaf.reshape(*shape, *leaf.shape[1:]), bouts)
