"""Parallel Q-learning in the duel's league: `python pqn.py --out pqn.safetensors`.

This is PQN, from Gallici and others, "Simplifying Deep Temporal Difference Learning". Many
matches at once, layer norm and lambda-returns take the place of a replay buffer and a target
network. The league gives it opponents and aids, and the result is a policy like any other.
"""

import argparse
import os
import time

import jax
import jax.numpy as jnp
import optax

import rktbtl_jax as rk

rk.speed_up()

E = lambda n, d: type(d)(os.environ.get(n, d))
MATCHES, HORIZON, MINIBATCHES = 1024, 32, E("MB", 32)
ROUNDS_IN_A_CALL = 100
LEARNING_RATE, DISCOUNT, LAMBDA = E("LR", 0.002), E("G", 0.995), E("LAM", 0.8)
FIRST_EPSILON, LAST_EPSILON, EXPLORING = E("E0", 0.5), E("E1", 0.02), E("EX", 0.5)

params = rk.Params()
policy = rk.Policy.blank(params, hidden=(E("H", 64), 64), layer_norm=True, samples=False)
league = rk.League(params, MATCHES, act=policy.act)


def q_values(weights, observation):
    """The network's value and logits serve as the two streams of a duelling Q-network."""
    advantages, value = policy.network.apply({"params": weights}, observation)
    return value[..., None] + advantages - advantages.mean(-1, keepdims=True)


def play(weights, state, key, epsilon):
    """Play one horizon, with a random action in place of the best one now and then."""

    def decide(state, draws):
        explores, at_random = draws
        observation = state.observation
        q = q_values(weights, observation)
        action = jnp.where(explores, at_random, q.argmax(-1))
        state, step = league.step(state, action)
        return state, (observation, action, q.max(-1), step.reward, step.done, step.active)

    (explore_key, action_key), shape = jax.random.split(key), (HORIZON, league.agents)
    explores = jax.random.bernoulli(explore_key, epsilon, shape)
    at_random = jax.random.randint(action_key, shape, 0, league.choices)
    return jax.lax.scan(decide, state, (explores, at_random))


def lambda_returns(reward, done, value, last_value):
    """Peng's Q(lambda) along axis 0, where `value` is that of the best action."""

    def backward(later, now):
        (next_value, next_return), (reward, done, value) = later, now
        future = (1 - LAMBDA) * next_value + LAMBDA * next_return
        target = reward + jnp.where(done, 0, DISCOUNT * future)
        return (value, target), target

    return jax.lax.scan(backward, (last_value, last_value), (reward, done, value), reverse=True)[1]


def loss(weights, observation, action, target, active):
    taken = jnp.sum(q_values(weights, observation) * jax.nn.one_hot(action, league.choices), -1)
    return jnp.sum((taken - target) ** 2, where=active) / jnp.maximum(active.sum(), 1)


def learn(optimiser, weights, optimiser_state, batch, key):
    """Take one pass over a [horizon, agents] batch, in shuffled minibatches of whole agents."""

    def gradient_step(carry, agents):
        weights, optimiser_state = carry
        minibatch = (leaf[:, agents].reshape(-1, *leaf.shape[2:]) for leaf in batch)
        error, gradient = jax.value_and_grad(loss)(weights, *minibatch)
        change, optimiser_state = optimiser.update(gradient, optimiser_state, weights)
        return (optax.apply_updates(weights, change), optimiser_state), error

    order = jax.random.permutation(key, league.agents).reshape(MINIBATCHES, -1)
    return jax.lax.scan(gradient_step, (weights, optimiser_state), order)


def train(steps, seed):
    """Yield the weights and the mean loss, after each call of the compiled program."""
    calls = max(round(steps / (league.agents * HORIZON * ROUNDS_IN_A_CALL)), 1)
    rounds = calls * ROUNDS_IN_A_CALL
    rate = optax.linear_schedule(LEARNING_RATE, 0, rounds * MINIBATCHES)
    epsilon = optax.linear_schedule(FIRST_EPSILON, LAST_EPSILON, int(EXPLORING * rounds))
    optimiser = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(rate))
    start_key, key = jax.random.split(jax.random.key(seed))

    def one_round(carry, number):
        weights, optimiser_state, state = carry
        play_key, order_key = jax.random.split(jax.random.fold_in(key, number))
        state, played = play(weights, state, play_key, epsilon(number))
        observation, action, value, reward, done, active = played
        target = lambda_returns(reward, done, value, q_values(weights, state.observation).max(-1))
        batch = observation, action, target, active
        (weights, optimiser_state), errors = learn(
            optimiser, weights, optimiser_state, batch, order_key
        )
        state = league.update(state, weights, (number + 1) / rounds)
        return (weights, optimiser_state, state), errors.mean()

    some_rounds = jax.jit(lambda carry, numbers: jax.lax.scan(one_round, carry, numbers))
    state, _ = league.reset(start_key, policy.weights)
    carry = policy.weights, optimiser.init(policy.weights), state
    for numbers in jnp.arange(rounds).reshape(calls, -1):
        carry, errors = some_rounds(carry, numbers)
        yield carry[0], errors.mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--out", default="pqn.safetensors", help="the policy file to write")
    parser.add_argument("--steps", type=float, default=1e8, help="agent decisions")
    parser.add_argument("--seed", type=int, default=0)
    arguments, began = parser.parse_args(), time.perf_counter()
    for i, (weights, error) in enumerate(train(arguments.steps, arguments.seed)):
        trained = policy.with_weights(weights)
        rk.save_policy(trained, arguments.out)
        if i % 3:
            continue
        wins = rk.rollout(trained, "lander", 256).score().wins
        print(
            f"{time.perf_counter() - began:4.0f} s: loss {error:.5f}, wins {wins:.0%} of matches against lander",
            flush=True,
        )
    print(rk.rollout(trained, "lander", 256).score())
