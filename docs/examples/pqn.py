"""Parallel Q-learning in the duel's league: `python pqn.py --out pqn.safetensors`.

This is PQN, from Gallici and others, "Simplifying Deep Temporal Difference Learning". Many
matches at once, layer norm and lambda-returns take the place of a replay buffer and a target
network. The league gives it opponents and aids, and the result is a policy like any other.
"""

import argparse

import jax
import jax.numpy as jnp
import optax

import rktbtl_jax as rk

MATCHES, HORIZON, MINIBATCHES, ROUNDS_IN_A_CALL = 1024, 32, 32, 100
LEARNING_RATE, DISCOUNT, LAMBDA = 0.003, 0.995, 0.85
FIRST_EPSILON, LAST_EPSILON = 0.15, 0.01
# One decision changes a rocket's value so little that the best action drowns in the network's
# error. So a decision lasts 6 ticks, and each worse action's target is lowered by a share of its
# gap to the best. That is advantage learning, from Bellemare and others.
PERIOD, GAP_WEIGHT = 6, 0.9

params = rk.Params()
policy = rk.Policy.blank(params, layer_norm=True, samples=False, period=PERIOD)
league = rk.League(
    params,
    MATCHES,
    act=policy.act,
    period=PERIOD,
    # A greedy policy learns little about opponents that it never meets, so it meets `lander`.
    opponents=["lander", "lander", "camper", "idle"],
    opponent_share=0.75,
    easy_starts=0.4,
    scattered_starts=0.3,
)


def q_values(weights, observation):
    """The usual network's value and logits serve as the two streams of a duelling Q-network."""
    advantages, value = policy.network.apply({"params": weights}, observation)
    return value[..., None] + advantages - advantages.mean(-1, keepdims=True)


def q_of(q, action):
    return jnp.sum(q * jax.nn.one_hot(action, league.choices), -1)


def play(weights, state, key, epsilon):
    """Play one horizon, with a random action in place of the best one now and then."""

    def decide(state, draws):
        (explores, at_random), q = draws, q_values(weights, state.observation)
        action = jnp.where(explores, at_random, q.argmax(-1))
        after, step = league.step(state, action)
        return after, (state.observation, action, q.max(-1), q_of(q, action), step)

    (explore_key, action_key), shape = jax.random.split(key), (HORIZON, league.agents)
    explores = jax.random.bernoulli(explore_key, epsilon, shape)
    at_random = jax.random.randint(action_key, shape, 0, league.choices)
    return jax.lax.scan(decide, state, (explores, at_random))


def lambda_returns(reward, done, best, last_best):
    """Return Peng's Q(lambda) along axis 0, where `best` is the value of the best action."""

    def backward(later, now):
        (next_best, next_return), (reward, done, best) = later, now
        future = (1 - LAMBDA) * next_best + LAMBDA * next_return
        target = reward + jnp.where(done, 0, DISCOUNT * future)
        return (best, target), target

    return jax.lax.scan(backward, (last_best, last_best), (reward, done, best), reverse=True)[1]


def loss(weights, observation, action, target, active):
    error = q_of(q_values(weights, observation), action) - target
    return jnp.sum(error**2, where=active) / jnp.maximum(active.sum(), 1)


def learn(optimiser, model, batch, key):
    """Take one pass over a [horizon, agents] batch, in minibatches of shuffled agents."""

    def gradient_step(model, agents):
        weights, optimiser_state = model
        minibatch = (leaf[:, agents].reshape(-1, *leaf.shape[2:]) for leaf in batch)
        gradient = jax.grad(loss)(weights, *minibatch)
        change, optimiser_state = optimiser.update(gradient, optimiser_state, weights)
        return (optax.apply_updates(weights, change), optimiser_state), None

    shape = MINIBATCHES, league.agents // MINIBATCHES
    order = jax.random.choice(key, league.agents, shape, replace=False)
    return jax.lax.scan(gradient_step, model, order)[0]


def make_optimiser(gradient_steps):
    """Return Muon for the hidden layers' matrices, and Adam for the rest."""

    def if_hidden(path, leaf):
        is_hidden = leaf.ndim == 2 and path[0].key != "head"
        return optax.contrib.MuonDimensionNumbers() if is_hidden else None

    muon = optax.contrib.muon(
        optax.linear_schedule(LEARNING_RATE, 0, gradient_steps),
        beta=0.9,
        consistent_rms=0.2,
        muon_weight_dimension_numbers=lambda tree: jax.tree.map_with_path(if_hidden, tree),
    )
    return optax.chain(optax.clip_by_global_norm(0.5), muon)


def train(steps, seed):
    """Yield the share of the run that is done and the policy, after each compiled call."""
    calls = max(round(steps / (league.agents * HORIZON * ROUNDS_IN_A_CALL)), 1)
    rounds = calls * ROUNDS_IN_A_CALL
    epsilon = optax.linear_schedule(FIRST_EPSILON, LAST_EPSILON, rounds // 2)
    optimiser = make_optimiser(rounds * MINIBATCHES)
    weights_key, league_key, key = jax.random.split(jax.random.key(seed), 3)

    def one_round(carry, number):
        model, state = carry
        play_key, order_key = jax.random.split(jax.random.fold_in(key, number))
        state, played = play(model[0], state, play_key, epsilon(number))
        observation, action, best, taken, step = played
        last_best = q_values(model[0], state.observation).max(-1)
        returns = lambda_returns(step.reward, step.done, best, last_best)
        target = returns - GAP_WEIGHT * (best - taken)
        model = learn(optimiser, model, (observation, action, target, step.active), order_key)
        return (model, league.update(state, model[0], (number + 1) / rounds)), None

    some_rounds = jax.jit(lambda carry, numbers: jax.lax.scan(one_round, carry, numbers)[0])
    blank = league.blank_policy(layer_norm=True, samples=False, key=weights_key)
    model = blank.weights, optimiser.init(blank.weights)
    state, _ = league.reset(league_key, blank.weights)
    for call, numbers in enumerate(jnp.arange(rounds).reshape(calls, -1), 1):
        model, state = some_rounds((model, state), numbers)
        yield call / calls, blank.with_weights(model[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--out", default="pqn.safetensors", help="the policy file to write")
    parser.add_argument("--steps", type=float, default=8e7, help="agent decisions")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for progress, trained in train(arguments.steps, arguments.seed):
        rk.save_policy(trained, arguments.out)
        wins = rk.rollout(trained, "lander", 256).score().wins
        print(f"{progress:4.0%} done: it wins {wins:.0%} against lander", flush=True)
