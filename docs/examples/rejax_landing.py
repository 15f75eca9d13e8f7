"""Rejax's PPO, which is in PureJaxRL's style, learns to land through gymnax."""

import jax
from rejax import PPO

import rktbtl_jax as rk
from rktbtl_jax.adapters.gymnax import RocketEnv

fields = ["target_dx", "target_dy", "vx", "vy", "sin", "cos", "omega", "landing"]
ppo = PPO.create(
    env=RocketEnv(reward="shaped", fields=fields),
    agent_kwargs={"activation": "relu"},
    total_timesteps=3_000_000,
    eval_freq=500_000,
    num_envs=64,
    num_steps=64,
    num_minibatches=8,
    num_epochs=4,
    learning_rate=0.002,
    gae_lambda=0.9,
    ent_coef=0.005,
    normalize_rewards=True,
)
state, (_, returns) = jax.jit(ppo.train)(jax.random.key(0))
print("returns along the way:", returns.mean(axis=1))

act = ppo.make_act(state)
pilot = rk.wrap_policy(lambda key, observation: act(observation, key), fields=fields)
landed = rk.rollout(pilot, None).score().wins
print(f"it lands {landed:.1%}")
