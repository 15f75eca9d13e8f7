"""Stable-Baselines3's PPO learns to stay up in self-play, through PettingZoo and SuperSuit."""

import supersuit
import torch
from stable_baselines3 import PPO

import rktbtl_jax as rk
from rktbtl_jax.adapters.pettingzoo import parallel_env


def seconds_alive(before, after, seat, params):
    return (after.tick - before.tick) * params.dt


torch.set_num_threads(1)
torch.manual_seed(0)
# SuperSuit wants every agent to the end, so `black_death` keeps a wreck's seat open.
env = supersuit.black_death_v3(parallel_env(reward=seconds_alive))
envs = supersuit.pettingzoo_env_to_vec_env_v1(env)
envs = supersuit.concat_vec_envs_v1(envs, 8, base_class="stable_baselines3")
envs.venv.reset(seed=0)
model = PPO("MlpPolicy", envs, learning_rate=0.002, n_steps=128, batch_size=256, n_epochs=4)
pilot = rk.wrap_numpy_policy(lambda rows: model.predict(rows)[0])

untrained = rk.rollout(pilot, pilot, matches=200).ticks.mean() / 60
model.learn(80_000)
trained = rk.rollout(pilot, pilot, matches=200).ticks.mean() / 60
print(f"a match lasted {untrained:.1f} s, and now lasts {trained:.1f} s")
