"""An evolution strategy with the trainer's flags: `python evolution.py --game sumo:Sumo`.

After Salimans and others, "Evolution Strategies as a Scalable Alternative to Reinforcement
Learning". Each member of a population flies a share of the league's agents, with its own noise on
the weights. The weights then move toward the noise of those that earned most.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree

import training


class Model(NamedTuple):
    weights: dict
    optimiser_state: optax.OptState


class Evolution(training.Algorithm):
    """Train a pilot by an evolution strategy."""

    pairs: int = training.setting(64, "Pairs of members, with opposite noise.", 1, 4096)
    deviation: float = training.setting(0.1, "Of the noise on each weight.", 1e-4, 10)
    learning_rate: float = training.setting(0.03, "Adam's first step size; it falls to 0.", 0, 1)

    horizon = 64
    is_greedy = True
    defaults = {"steps": 30_000_000, "hidden": (16,)}  # noqa: RUF012

    def init(self, key, weights):
        return Model(weights, optax.adam(0).init(weights))

    def iterate(self, model, league, state, key, progress):
        flat, unflatten = ravel_pytree(model.weights)
        noise = jax.random.normal(key, (self.pairs, len(flat)))
        noise = jnp.concatenate([noise, -noise])
        members = jax.vmap(unflatten)(flat + self.deviation * noise)

        def by_member(rows):
            """The members take the agents in turn, so that all meet the same mix of opponents."""
            spare = jnp.zeros((-len(rows) % len(noise), *rows.shape[1:]), rows.dtype)
            return jnp.concatenate([rows, spare]).reshape(-1, len(noise), *rows.shape[1:])

        def by_agent(rows):
            return rows.reshape(-1, *rows.shape[2:])[: league.agents]

        def decide(state, _):
            seen = jax.tree.map(by_member, (state.observation, state.memory))
            output = jax.vmap(self.actor.evaluate, (0, 1, 1), 1)(members, *seen)
            logits, _, memory = jax.tree.map(by_agent, output)
            state, step = league.step(state, self.actor.distribution(logits).likeliest(), memory)
            return state, (jnp.where(step.active, step.reward, 0), step.done)

        state, (rewards, done) = jax.lax.scan(decide, state, length=self.horizon)
        # Only an agent's first episode counts, or else ending many of them quickly would pay.
        earned = rewards.sum(0, where=done.cumsum(0) - done == 0)
        fitness = by_member(earned - earned.mean()).sum(0)
        gradient = unflatten(-fitness / (fitness.std() + 1e-8) @ noise / len(noise))
        adam = optax.adam(self.learning_rate * (1 - progress))
        change, optimiser_state = adam.update(gradient, model.optimiser_state)
        model = Model(optax.apply_updates(model.weights, change), optimiser_state)
        return model, state, {"training_return": earned.mean()}


trainer = training.Trainer(Evolution)

if __name__ == "__main__":
    trainer.main()
