"""PPO, from top to bottom: rollout, advantages, loss and update.

Run it as `python -m training.ppo`. To try another algorithm, copy this file and run the copy.

All of it runs inside one compiled program, on each device's share of the matches. The environment
is `rk.Env`, wrapped by `Leagues`, which turns worlds, matches and seats into one axis of agents.

Without `--memory`, every `memory` here is (). So are `team` without `--central-critic`, `lesson`
without `--teacher`, and `magnet` without `--magnet-weight`.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax
from jax.flatten_util import ravel_pytree

from rktbtl_jax.pilots.network import Output, Weights, evaluate, unroll
from rktbtl_jax.speed.devices import AXIS
from rktbtl_jax.trees import name_of_leaf
from training.command import main_for
from training.config.hyperparameters import Hyperparameters
from training.league.critic import central_value
from training.league.environment import Step
from training.league.worlds import AllEpisodes, JointNoise, Leagues
from training.running.compiled import Algorithm, Metrics, Shuffling
from training.running.trainer import Trainer

METRICS = (
    *("alive_share", "clip_fraction", "entropy", "explained_variance"),
    *("kl", "policy_loss", "training_wins", "value_loss"),
)


class Model(NamedTuple):
    weights: Weights
    optimiser_state: optax.OptState
    magnet: Any = ()  # a moving average of the weights


class Trajectory(NamedTuple):
    """[horizon, agents]"""

    observation: Array
    action: Array
    log_prob: Array
    value: Array
    step: Step  # the reward, and the masks


class Batch(NamedTuple):
    """[horizon, agents] at first. A minibatch holds decisions or, with memory, sequences."""

    observation: Array
    action: Array
    log_prob: Array
    advantage: Array
    target: Array  # for the value
    alive: Array  # the policy learns from these
    active: Array  # and the value from these
    restarted: Any = ()  # the memory is blank after these
    memory: Any = ()  # at the first decision alone
    team: Any = ()  # the observations of the whole team
    lesson: Any = ()  # a teacher's probabilities, times its weight


def init(weights: Weights, hp: Hyperparameters) -> Model:
    return Model(weights, optimiser(hp).init(weights), weights if hp.has_magnet else ())


def iterate(
    model: Model,
    env: Leagues,
    episodes: AllEpisodes,
    noise: JointNoise,
    shuffling: Shuffling,
    hp: Hyperparameters,
    remaining: Array,
) -> tuple[Model, AllEpisodes, Step, Metrics]:
    """Play one horizon, and learn from it. `remaining` is the share of the run still to come."""
    memory = jax.tree.map(lambda leaf: leaf[None], env.memory(episodes))
    episodes, trajectory = rollout(model.weights, env, episodes, noise, hp)
    observation, action, log_prob, value, step = trajectory

    last = env.observe(episodes)
    last_value = evaluate(hp.network, model.weights, last, env.memory(episodes)).value
    team: Any = ()
    if hp.critic:  # MAPPO
        team = env.team_observation(observation)
        value = central_value(model.weights, team, hp)
        last_value = central_value(model.weights, env.team_observation(last), hp)
    advantage = gae(step.reward, value, step.done, last_value, hp.discount, hp.gae_lambda)
    target = value + advantage

    batch = Batch(observation, action, log_prob, advantage, target, step.alive, step.active)
    lesson = env.lesson(observation) if hp.has_teacher else ()
    batch = batch._replace(restarted=step.restarted, memory=memory, team=team, lesson=lesson)
    model, metrics = update(model, batch, shuffling, hp, remaining)

    unexplained = masked_variance(advantage, step.active)
    metrics |= {
        "explained_variance": 1 - unexplained / (masked_variance(target, step.active) + 1e-12),
        "training_wins": masked_mean(step.won, step.done),
        "alive_share": lax.pmean(step.alive.mean(), AXIS),
    }
    return model, episodes, step, metrics


# Rollout


def rollout(
    weights: Weights, env: Leagues, episodes: AllEpisodes, noise: JointNoise, hp: Hyperparameters
) -> tuple[AllEpisodes, Trajectory]:
    """Play `horizon` decisions with the present policy. A match that ends restarts by itself."""

    def env_step(episodes: AllEpisodes, noise: JointNoise) -> tuple[AllEpisodes, Trajectory]:
        observation = env.observe(episodes)
        logits, value, memory = evaluate(hp.network, weights, observation, env.memory(episodes))
        distribution = hp.distribution.of(logits)
        action = distribution.sample(noise.uniform)
        episodes, step = env.step(episodes, action, memory, noise)
        return episodes, Trajectory(observation, action, distribution.log_prob(action), value, step)

    return lax.scan(env_step, episodes, noise)


# Advantages


def gae(
    reward: Array, value: Array, done: Array, last_value: Array, discount: float, gae_lambda: float
) -> Array:
    """Generalised advantage estimation along axis 0. Nothing carries across a `done`."""

    def backward(later: tuple[Array, Array], now: tuple[Array, ...]) -> tuple[Any, Array]:
        (next_value, next_advantage), (reward, value, done) = later, now
        future = jnp.where(done, 0, discount * (next_value + gae_lambda * next_advantage))
        advantage = reward + future - value
        return (value, advantage), advantage

    end = (last_value, jnp.zeros_like(last_value))
    return lax.scan(backward, end, (reward, value, done), reverse=True)[1]


# Loss


def loss(
    weights: Weights, batch: Batch, hp: Hyperparameters, remaining: Array, magnet: Any = ()
) -> tuple[Array, Metrics]:
    """The clipped loss and its terms. They are sums, so that devices can add theirs up."""
    logits, value, _ = forward(weights, batch, hp)
    distribution = hp.distribution.of(logits)
    log_ratio = distribution.log_prob(batch.action) - batch.log_prob
    ratio = jnp.exp(log_ratio)
    clipped = jnp.clip(ratio, 1 - hp.clip, 1 + hp.clip)
    terms = {
        "policy_loss": -jnp.minimum(ratio * batch.advantage, clipped * batch.advantage),
        "entropy": distribution.entropy(),
        "kl": ratio - 1 - log_ratio,
        "clip_fraction": (ratio != clipped).astype(jnp.float32),
    }
    sums = {name: jnp.sum(term, where=batch.alive) for name, term in terms.items()}
    error = (value - batch.target) ** 2
    if hp.critic:  # the policy's own value still learns, so that a pilot can tell it
        error += (central_value(weights, batch.team, hp) - batch.target) ** 2
    sums["value_loss"] = jnp.sum(error, where=batch.active)
    total = sums["policy_loss"] + hp.value_weight * sums["value_loss"]
    if hp.has_teacher:  # kickstarting: the cross-entropy with its choices
        total += jnp.sum(optax.softmax_cross_entropy(logits, batch.lesson), where=batch.alive)
    if hp.has_magnet:  # the pull of magnetic mirror descent
        slow = hp.distribution.of(forward(magnet, batch, hp).logits)
        total += hp.magnet_weight * jnp.sum(distribution.kl_divergence(slow), where=batch.alive)
    entropy_weight = (remaining + (1 - remaining) * hp.entropy_floor) * hp.entropy_weight
    return total - entropy_weight * sums["entropy"], sums


def forward(weights: Weights, batch: Batch, hp: Hyperparameters) -> Output:
    if hp.is_recurrent:
        first = jax.tree.map(lambda leaf: leaf[:, 0], batch.memory)
        return unroll(hp.network, weights, batch.observation, first, batch.restarted)
    return evaluate(hp.network, weights, batch.observation)


# Update


def update(
    model: Model, batch: Batch, shuffling: Shuffling, hp: Hyperparameters, remaining: Array
) -> tuple[Model, Metrics]:
    """`epochs` passes over a [horizon, agents] batch, each in `minibatches` gradient steps."""
    batch = as_samples(batch, hp, multiple_of=shuffling.chunks * shuffling.groups)
    batch = batch._replace(advantage=normalised(batch.advantage, batch.alive))
    # Shuffling chunks of neighbouring samples is much quicker than shuffling single ones.
    chunks = jax.tree.map(lambda leaf: leaf.reshape(shuffling.chunks, -1, *leaf.shape[1:]), batch)
    order = jnp.tile(jnp.arange(shuffling.chunks), (hp.epochs, 1))
    order = jax.random.permutation(shuffling.key, order, axis=1, independent=True)

    def gradient_step(model: Model, chosen: Array) -> tuple[Model, Metrics]:
        minibatch = jax.tree.map(lambda leaf: leaf[chosen].reshape(-1, *leaf.shape[2:]), chunks)
        own = jax.grad(loss, has_aux=True)(model.weights, minibatch, hp, remaining, model.magnet)
        sums, count = summed_over_devices((own, minibatch.alive.sum(dtype=jnp.float32)))
        gradient, metrics = jax.tree.map(lambda total: total / jnp.maximum(count, 1), sums)
        change, state = optimiser(hp, remaining).update(
            gradient, model.optimiser_state, model.weights
        )
        return Model(optax.apply_updates(model.weights, change), state, model.magnet), metrics

    model, metrics = lax.scan(gradient_step, model, order.reshape(hp.epochs * hp.minibatches, -1))
    if hp.has_magnet:
        magnet = optax.incremental_update(model.weights, model.magnet, hp.magnet_rate)
        model = model._replace(magnet=magnet)
    return model, jax.tree.map(jnp.mean, metrics)


def optimiser(hp: Hyperparameters, remaining: Array | float = 1.0) -> optax.GradientTransformation:
    """The learning rate falls linearly to 0. Muon takes the hidden layers, and Adam the rest."""

    def if_hidden(path: Any, leaf: Array) -> Any:
        is_hidden = leaf.ndim == 2 and name_of_leaf(path) not in hp.output_layers
        return optax.contrib.MuonDimensionNumbers() if is_hidden else None

    rate = remaining * hp.learning_rate
    if hp.optimiser == "adam":
        descent = optax.adam(rate, eps=1e-5)
    else:
        descent = optax.contrib.muon(
            rate,
            beta=0.9,
            consistent_rms=0.2,  # gives its steps the size of Adam's
            muon_weight_dimension_numbers=lambda tree: jax.tree.map_with_path(if_hidden, tree),
        )
    return optax.chain(optax.clip_by_global_norm(hp.max_grad_norm), descent)


def as_samples(batch: Batch, hp: Hyperparameters, multiple_of: int) -> Batch:
    """A first axis of decisions or sequences. The last few are left out if they fill no chunk."""

    def samples(leaf: Array) -> Array:
        leaf = leaf.swapaxes(0, 1) if hp.is_recurrent else leaf.reshape(-1, *leaf.shape[2:])
        return leaf[: len(leaf) // multiple_of * multiple_of]

    return jax.tree.map(samples, batch)


# Statistics over all devices


def normalised(values: Array, mask: Array) -> Array:
    centred = values - masked_mean(values, mask)
    return centred * lax.rsqrt(masked_mean(centred**2, mask) + 1e-8)


def masked_variance(values: Array, mask: Array) -> Array:
    return masked_mean((values - masked_mean(values, mask)) ** 2, mask)


def masked_mean(values: Array, mask: Array) -> Array:
    own = jnp.sum(values, where=mask, dtype=jnp.float32), mask.sum(dtype=jnp.float32)
    total, count = summed_over_devices(own)
    return total / jnp.maximum(count, 1)


def summed_over_devices(tree: Any) -> Any:
    """All leaves in one exchange."""
    flat, unravel = ravel_pytree(tree)
    return unravel(lax.psum(flat, AXIS))


# The league, the settings, checkpoints and the command are the trainer's.

PPO = Algorithm(init, iterate, METRICS)
_trainer = Trainer(PPO)
train, sweep, main = _trainer.train, _trainer.sweep, main_for(_trainer)

if __name__ == "__main__":
    main()
