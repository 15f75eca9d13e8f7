"""A short rollout and one round of PPO, on whatever devices and hosts the environment gives."""

import re
import sys

import jax
import numpy as np
from jax.experimental import multihost_utils

import rktbtl_jax as rk
from rktbtl_jax.runtime.process import join_other_hosts
from tests.ppo_runs import resolve_settings
from training.running.compiled import Stretch, learn
from training.running.run import Run

COLLECTIVE = r"= (.*?) (all-[a-z-]+|collective-[a-z-]+|reduce-scatter)\("


def main(out):
    join_other_hosts()
    key, params = jax.random.key(0), rk.Params(gravity=np.linspace(5, 15, 64))

    def play(key, params):
        return rk.rollout("random", "random", 64, key, params, max_ticks=4, devices=jax.devices())

    rollout = jax.jit(play).lower(key, params).compile()

    given = {"horizon": 2, "opponents": ["random"], "opponent_share": 0.5, "matches": 256}
    given |= {"sample_share": 0.5, "past_share": 0.5, "randomise": {"mass": [1, 2]}}
    # Matches end within the round, so the starts that are drawn for them count too.
    settings = resolve_settings(None, given | {"preset": "smoke", "physics": {"time_limit": 0.05}})
    run = Run(settings)
    arguments = run.begin(None).learner, run.algorithm, run.league, Stretch(1, 0.0, 0.0)
    ppo = learn.lower(*arguments, run.mesh).compile()
    learner, metrics = ppo(*arguments)

    results = rollout(key, params).final, learner, metrics
    # Flat, since the matches' rows have an axis for the devices.
    flat = jax.tree.map(np.ravel, multihost_utils.process_allgather(results, tiled=True))
    leaves = jax.tree.leaves_with_path(flat)
    np.savez(
        out,
        devices=[len(results[0].tick.sharding.device_set), run.mesh.size],
        in_the_rollout=re.findall(COLLECTIVE, rollout.as_text()),
        in_ppo=re.findall(COLLECTIVE, ppo.as_text()),
        **{f"result{jax.tree_util.keystr(path)}": leaf for path, leaf in leaves},
    )


if __name__ == "__main__":
    main(sys.argv[1])
