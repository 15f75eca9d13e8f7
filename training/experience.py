"""Playing with the present network, and working out what each decision was worth."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

import rktbtl_jax as rk
from rktbtl_jax.game.batch import start_batch
from rktbtl_jax.game.state import SEATS
from rktbtl_jax.pilots.network import Weights, evaluate
from rktbtl_jax.pilots.policy import sample_action
from training.settings import Settings
from training.shaping import shaped_reward
from training.starts import mixed_start


class Experience(NamedTuple):
    """[horizon, agents]. Agents are seat 0 of every match, then seat 1 of the self-play ones."""

    observation: Array
    action: Array
    log_chance: Array
    value: Array
    reward: Array
    won: Array
    active: Array
    done: Array


def count_agents(env: rk.Env) -> int:
    return env.matches + env.own_matches


def collect(
    key: Array, weights: Weights, env: rk.Env, state: rk.EnvState, settings: Settings, aid: Array
) -> tuple[rk.EnvState, Experience, Array]:
    """Play one horizon, with shaping and easy starts scaled by `aid`.

    Returns the new state, the experience, and each agent's value at the end of it.
    """
    network = functools.partial(evaluate, settings.hidden, weights)
    start_key, key = jax.random.split(key)
    # One draw for the whole horizon: random bits cost more than physics.
    start = functools.partial(mixed_start, easy_share=aid * settings.easy_starts)
    starts = start_batch(start, start_key, env.matches, state.params)

    def by_agent(first: Array, second: Array) -> Array:
        return jnp.concatenate([first, second[: env.own_matches]])

    def agents(by_seat: Array) -> Array:
        return by_agent(by_seat[:, 0], by_seat[:, 1])

    def observe(state: rk.EnvState) -> Array:
        return agents(rk.observe(state.matches, state.params, env.fields))

    def decide(state: rk.EnvState, key: Array) -> tuple[rk.EnvState, Experience]:
        observation = observe(state)
        logits, value = network(observation)
        action = sample_action(key, logits)
        second = jnp.pad(action[env.matches :], (0, env.matches - env.own_matches))
        after, seen = env.step(state, jnp.stack([action[: env.matches], second], axis=-1), starts)
        shaped = [shaped_reward(state.matches, seen.final_state, s, state.params) for s in SEATS]
        return after, Experience(
            observation=observation,
            action=action,
            log_chance=chosen(jax.nn.log_softmax(logits), action),
            value=value,
            reward=agents(seen.reward) + aid * settings.shaping * by_agent(*shaped),
            won=agents(seen.reward) > 0,
            active=agents(seen.active),
            done=agents(seen.done),
        )

    state, experience = lax.scan(decide, state, jax.random.split(key, settings.horizon))
    return state, experience, network(observe(state))[1]


def chosen(by_action: Array, action: Array) -> Array:
    """Each row's entry for its action. Unlike a gather, this has a cheap gradient."""
    return jnp.sum(by_action * jax.nn.one_hot(action, by_action.shape[-1]), axis=-1)


def estimate_advantages(
    reward: Array, value: Array, done: Array, last_value: Array, discount: float, gae_lambda: float
) -> Array:
    """Generalised advantage estimation along axis 0. Nothing carries across a `done`."""

    def back(
        later: tuple[Array, Array], now: tuple[Array, Array, Array]
    ) -> tuple[tuple[Array, Array], Array]:
        (next_value, next_advantage), (reward, value, done) = later, now
        future = jnp.where(done, 0, discount * (next_value + gae_lambda * next_advantage))
        advantage = reward + future - value
        return (value, advantage), advantage

    end = (last_value, jnp.zeros_like(last_value))
    return lax.scan(back, end, (reward, value, done), reverse=True)[1]
