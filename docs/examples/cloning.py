"""Behaviour cloning: a policy that learns to press what seat 0 pressed in some replays.

Run `python cloning.py mine/*.replay`, and then `rktbtl play clone.safetensors`.
"""

import sys

import jax
import numpy as np
import optax

import rktbtl_jax as rk

STEPS, BATCH, LEARNING_RATE = 20_000, 256, 3e-3


def clone(replays, steps=STEPS):
    """Return the policy, and the share of the decisions in which it chooses as was chosen."""
    params = replays[0].params
    # A dataset's actions are choices of the game's first control.
    policy = rk.Policy.blank(params, control=next(iter(params.controls)), period=1, samples=False)
    datasets = [replay.dataset(0, fields=policy.description.fields) for replay in replays]
    seen = np.concatenate([np.asarray(d.observation)[np.asarray(d.active)] for d in datasets])
    chosen = np.concatenate([np.asarray(d.action)[np.asarray(d.active)] for d in datasets])
    optimiser = optax.adam(optax.cosine_decay_schedule(LEARNING_RATE, steps))

    def loss(weights, seen, chosen):
        logits = policy.act.evaluate(weights, seen).logits
        return optax.softmax_cross_entropy_with_integer_labels(logits, chosen).mean()

    @jax.jit
    def fit(weights, seen, chosen):
        def step(carry, key):
            weights, state = carry
            rows = jax.random.randint(key, (BATCH,), 0, len(seen))
            gradient = jax.grad(loss)(weights, seen[rows], chosen[rows])
            change, state = optimiser.update(gradient, state)
            return (optax.apply_updates(weights, change), state), None

        keys = jax.random.split(jax.random.key(0), steps)
        return jax.lax.scan(step, (weights, optimiser.init(weights)), keys)[0][0]

    policy = policy.with_weights(fit(policy.weights, seen, chosen))
    return policy, np.mean(policy.evaluate(seen).probabilities.argmax(-1) == chosen)


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    policy, agreement = clone([rk.Replay.load(path) for path in sys.argv[1:]])
    rk.save_policy(policy, "clone.safetensors")
    print(f"Wrote clone.safetensors, which chooses alike in {agreement:.0%} of the decisions.")
