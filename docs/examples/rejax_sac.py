"""Rejax's SAC learns to land with a throttle, through gymnax."""

import jax
from rejax import SAC

import rktbtl_jax as rk
from rktbtl_jax.adapters.gymnax import RocketEnv


def on_the_way(key, params):
    """Anywhere from the start to the pad, so that it soon stumbles on a landing."""
    rocket, wreck = rk.reset_solo(key, params).rockets
    left = jax.random.uniform(jax.random.fold_in(key, 1)) ** 2
    x, y = 10 + left * (rocket.x - 10), 8.5 + left * (rocket.y - 8.5)
    return rk.place(rk.Rocket(x=x, y=y), wreck, params)


params = rk.Params(throttle=True)
fields = ["target_dx", "target_dy", "vx", "vy", "sin", "cos", "omega", "landing"]
sac = SAC.create(
    env=RocketEnv(params=params, reward="shaped", fields=fields, start=on_the_way, period=10),
    hidden_layer_sizes=(64, 64),
    agent_kwargs={"activation": "relu"},
    total_timesteps=100_000,
    eval_freq=100_000,
    num_envs=100,
    num_epochs=8,
    buffer_size=30_000,  # small, since Rejax reads all of it to draw each minibatch
    fill_buffer=5_000,
    batch_size=256,
    learning_rate=0.002,
    gamma=0.96,
    polyak=0.85,
)
train, state = jax.jit(sac.train), jax.jit(sac.init_state)(jax.random.key(0))
for rounds in range(1, 13):
    state, _ = train(train_state=state)
    act = sac.make_act(state)
    pilot = rk.wrap_policy(lambda key, seen, act=act: act(seen, key), fields=fields, period=10)
    landed = rk.rollout(pilot, None, params=params).score().wins  # from the true start
    print(f"after {rounds * 100_000:,} steps it lands {landed:.1%}")
    if landed >= 0.9:
        break
