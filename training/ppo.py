"""PPO, from top to bottom: rollout, advantages, loss and update.

Run it as `python -m training.ppo`. To change PPO, copy this file and run the copy. The opponents
and the aids are `rk.League`'s, and the flags, checkpoints and reports are the `Trainer`'s.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

import rktbtl_jax as rk
from rktbtl_jax.core.chance import uniform_from
from rktbtl_jax.pilots.network import Output, Weights
from rktbtl_jax.util.settings import setting
from training.algorithm import Metrics
from training.descent import GradientDescent
from training.statistics import masked_mean, masked_variance, normalised, summed_over_devices
from training.trainer import Trainer
from training.variants import with_variants


class Model(NamedTuple):
    weights: Weights
    optimiser_state: optax.OptState


class Trajectory(NamedTuple):
    """One round's decisions. Every array begins with the axes [horizon, agents]."""

    observation: Array
    action: Array
    log_prob: Array
    value: Array
    step: rk.Step  # the reward, and the masks


class Batch(NamedTuple):
    """What the loss reads. Every array begins with the axes [time, samples]."""

    observation: Array
    action: Array
    log_prob: Array
    advantage: Array
    target: Array  # for the value
    alive: Array  # the policy learns from these decisions
    active: Array  # and the value from these
    weight: Array  # how many decisions each one stands for
    restarted: Array  # a recurrent network's memory is blank after these
    memory: Any  # that network's, at the first time alone
    extras: dict[str, Array]  # whatever a subclass adds for its own loss

    def total(self, term: Array | float, mask: Array) -> Array:
        """Return the weighted sum of a term of the loss, over the decisions in the mask."""
        return jnp.sum(self.weight * term, where=mask)


class PPO(GradientDescent):
    """Train a pilot by PPO self-play."""

    discount: float = setting(0.998, "Discount factor for each decision.", 0, 1)
    gae_lambda: float = setting(0.88, "Lambda of the advantage estimate.", 0, 1)
    clip: float = setting(0.2, "How far the probability ratio may move from 1.", 0, 10)
    value_weight: float = setting(5.0, "Weight of the value loss.", 0, 100)
    entropy_weight: float = setting(0.02, "Weight of the entropy bonus at the start.", 0, 10)
    entropy_floor: float = setting(0.0, "Share of that weight that is left at the end.", 0, 1)

    needs_values = takes_ppo_defaults = True

    def init(self, key: Array, weights: Weights) -> Any:
        return Model(weights, self.make_optimiser().init(weights))

    def iterate(
        self, model: Model, league: rk.League, state: rk.LeagueState, key: Array, progress: Array
    ) -> tuple[Model, rk.LeagueState, Metrics]:
        after, trajectory = self.rollout(model.weights, league, state)
        batch = self.batch(model, league, state, trajectory, after)
        model, metrics = self.update(model, batch, key, progress)

        step, unexplained = trajectory.step, masked_variance(batch.advantage, batch.active)
        variance = masked_variance(batch.target, batch.active) + 1e-12
        metrics |= {
            "explained_variance": 1 - unexplained / variance,
            "training_wins": masked_mean(step.won, step.done),
            "alive_share": masked_mean(step.alive, jnp.ones_like(step.alive)),
        }
        return model, after, metrics

    def rollout(
        self, weights: Weights, league: rk.League, state: rk.LeagueState
    ) -> tuple[rk.LeagueState, Trajectory]:
        """Play `horizon` decisions with the present policy."""

        def decide(state: rk.LeagueState, _: None) -> tuple[rk.LeagueState, Trajectory]:
            observation = state.observation
            logits, value, memory = self.actor.evaluate(weights, observation, state.memory)
            distribution = self.actor.distribution(logits)
            action = distribution.sample(uniform_from(league.agent_keys(state)))
            state, step = league.step(state, action, memory)
            return state, Trajectory(
                observation, action, distribution.log_prob(action), value, step
            )

        return lax.scan(decide, state, length=self.horizon)

    def batch(
        self,
        model: Model,
        league: rk.League,
        before: rk.LeagueState,
        trajectory: Trajectory,
        after: rk.LeagueState,
    ) -> Batch:
        """Return the round's decisions, with their advantages."""
        step, (value, last_value) = trajectory.step, self.values(model, league, trajectory, after)
        advantage = gae(step.reward, value, step.done, last_value, self.discount, self.gae_lambda)
        return Batch(
            observation=trajectory.observation,
            action=trajectory.action,
            log_prob=trajectory.log_prob,
            advantage=advantage,
            target=value + advantage,
            alive=step.alive,
            active=step.active,
            weight=jnp.ones_like(advantage),
            restarted=step.restarted,
            memory=jax.tree.map(lambda leaf: leaf[None], before.memory),
            extras={},
        )

    def values(
        self, model: Model, league: rk.League, trajectory: Trajectory, after: rk.LeagueState
    ) -> tuple[Array, Array]:
        """Return the value at each decision of the round, and the value after the last one."""
        last = self.actor.evaluate(model.weights, after.observation, after.memory)
        return trajectory.value, last.value

    def forward(self, weights: Weights, batch: Batch) -> Output:
        memory = jax.tree.map(lambda leaf: leaf[0], batch.memory)
        return self.actor.unroll(weights, batch.observation, memory, batch.restarted)

    def loss(
        self, weights: Weights, output: Output, batch: Batch, progress: Array
    ) -> tuple[Array, Metrics]:
        """Return the clipped loss and its terms. They are sums, so that devices can add theirs."""
        distribution = self.actor.distribution(output.logits)
        log_ratio = distribution.log_prob(batch.action) - batch.log_prob
        ratio = jnp.exp(log_ratio)
        clipped = jnp.clip(ratio, 1 - self.clip, 1 + self.clip)
        terms = {
            "policy_loss": -jnp.minimum(ratio * batch.advantage, clipped * batch.advantage),
            "entropy": distribution.entropy(),
            "kl": ratio - 1 - log_ratio,
            "clip_fraction": (ratio != clipped).astype(jnp.float32),
        }
        sums = {name: batch.total(term, batch.alive) for name, term in terms.items()}
        sums["value_loss"] = batch.total((output.value - batch.target) ** 2, batch.active)
        left = 1 if "entropy_weight" in self.scheduled else 1 - progress * (1 - self.entropy_floor)
        total = sums["policy_loss"] + self.value_weight * sums["value_loss"]
        return total - left * self.entropy_weight * sums["entropy"], sums

    def update(
        self, model: Model, batch: Batch, key: Array, progress: Array
    ) -> tuple[Model, Metrics]:
        """Take `epochs` passes over the batch, each in `minibatches` gradient steps."""
        optimiser = self.make_optimiser(progress)

        def loss_of(weights: Weights, minibatch: Batch) -> tuple[Array, Metrics]:
            return self.loss(weights, self.forward(weights, minibatch), minibatch, progress)

        def gradient_step(model: Model, minibatch: Batch) -> tuple[Model, Metrics]:
            own = jax.grad(loss_of, has_aux=True)(model.weights, minibatch)
            sums, count = summed_over_devices((own, minibatch.total(1.0, minibatch.alive)))
            gradient, metrics = jax.tree.map(lambda total: total / jnp.maximum(count, 1), sums)
            change, state = optimiser.update(gradient, model.optimiser_state, model.weights)
            weights = optax.apply_updates(model.weights, change)
            return model._replace(weights=weights, optimiser_state=state), metrics

        batch = batch._replace(advantage=normalised(batch.advantage, batch.alive))
        model, metrics = self.over_minibatches(gradient_step, model, batch, key)
        return model, jax.tree.map(jnp.mean, metrics)


def gae(
    reward: Array, value: Array, done: Array, last_value: Array, discount: float, gae_lambda: float
) -> Array:
    """Return generalised advantage estimates along axis 0. Nothing carries across a `done`."""

    def backward(later: tuple[Array, Array], now: tuple[Array, ...]) -> tuple[Any, Array]:
        (next_value, next_advantage), (reward, value, done) = later, now
        future = jnp.where(done, 0, discount * (next_value + gae_lambda * next_advantage))
        advantage = reward + future - value
        return (value, advantage), advantage

    end = (last_value, jnp.zeros_like(last_value))
    return lax.scan(backward, end, (reward, value, done), reverse=True)[1]


# The command also has flags for the variants, such as a teacher. Each is off by default.
trainer = Trainer(with_variants(PPO))
train, sweep, main = trainer.train, trainer.sweep, trainer.main

if __name__ == "__main__":
    main()
