"""Stable-Baselines3's PPO learns to land through Gymnasium, and then enters a tournament."""

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import rktbtl_jax as rk
import rktbtl_jax.adapters.gymnasium  # registers the ids

torch.set_num_threads(1)  # more only slow so small a network
fields = ["target_dx", "target_dy", "vx", "vy", "sin", "cos", "omega", "landing"]
envs = make_vec_env("RktBtl/Landing-v1", 32, env_kwargs={"reward": "shaped", "fields": fields})
model = PPO(
    "MlpPolicy",
    VecNormalize(envs, norm_obs=False),  # a step's shaping is tiny; observations are scaled already
    learning_rate=0.003,
    n_steps=64,
    batch_size=512,
    n_epochs=5,
    gae_lambda=0.9,
    ent_coef=0.002,
    policy_kwargs={"activation_fn": torch.nn.ReLU},
    seed=0,
    device="cpu",
)
pilot = rk.wrap_numpy_policy(lambda rows: model.predict(rows, deterministic=True)[0], fields=fields)

landed = 0.0
while landed < 0.9 and model.num_timesteps < 4_000_000:
    model.learn(50_000, reset_num_timesteps=False)
    landed = rk.rollout(pilot, None, matches=2000).score().wins
    print(f"after {model.num_timesteps} steps it lands {landed:.2%}", flush=True)

print(rk.tournament({"sb3": pilot, "lander": "lander", "idle": "idle"}, matches=200).ratings)
