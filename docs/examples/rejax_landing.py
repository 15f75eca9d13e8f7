"""Rejax's PPO, which is in PureJaxRL's style, learns to land through gymnax."""

import jax
from rejax import PPO

import rktbtl_jax as rk
from rktbtl_jax.adapters.gymnax import RocketEnv


def on_the_way(key, params):
    """Anywhere from the start to the pad. Far out, some seeds never stumble on a landing."""
    rocket, wreck = rk.reset_solo(key, params).rockets
    left = jax.random.uniform(jax.random.fold_in(key, 1)) ** 2
    x, y = 10 + left * (rocket.x - 10), 8.5 + left * (rocket.y - 8.5)
    return rk.place(rk.Rocket(x=x, y=y), wreck, params)


fields = ["target_dx", "target_dy", "vx", "vy", "sin", "cos", "omega", "landing"]
ppo = PPO.create(
    env=RocketEnv(reward="shaped", fields=fields, start=on_the_way),
    agent_kwargs={"activation": "relu"},
    total_timesteps=1_000_000,
    eval_freq=1_000_000,
    num_envs=64,
    num_steps=64,
    num_minibatches=8,
    num_epochs=4,
    learning_rate=0.001,
    max_grad_norm=0.5,
    gamma=0.98,
    gae_lambda=0.9,
    ent_coef=0.005,
    normalize_rewards=True,
)
train, state = jax.jit(ppo.train), jax.jit(ppo.init_state)(jax.random.key(0))
for millions in range(1, 7):
    state, _ = train(train_state=state)
    act = ppo.make_act(state)
    pilot = rk.wrap_policy(lambda key, seen, act=act: act(seen, key), fields=fields)
    landed = rk.rollout(pilot, None).score().wins  # from the true start
    print(f"after {millions} million steps it lands {landed:.1%}")
    if landed >= 0.9:
        break
