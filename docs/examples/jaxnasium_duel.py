"""Jaxnasium's PPO trains a network for each seat through JaxMARL. Both learn to stay up."""

import functools

import jax
from jaxnasium.algorithms import PPO
from jaxnasium.algorithms.architectures import MLP
from jaxnasium.wrappers import JaxMARLWrapper, LogWrapper

from rktbtl_jax.adapters.jaxmarl import MultiAgentDuel


def seconds_alive(before, after, seat, params):
    return (after.tick - before.tick) * params.dt


small = {"body": functools.partial(MLP, hidden_sizes=(32, 32))}
ppo = PPO(
    total_timesteps=300_000,
    num_envs=64,
    num_steps=64,
    learning_rate_start=0.003,
    ent_coef_start=0.01,
    actor_kwargs=small,
    critic_kwargs=small,
    log_function=None,
)
env = LogWrapper(JaxMARLWrapper(MultiAgentDuel(reward=seconds_alive)))
agents, seconds = ppo.train(jax.random.key(0), env)
for name, curve in seconds.items():
    print(f"{name} stayed up for {curve[0]:.1f} s at first, and {curve[-1]:.1f} s at last")
