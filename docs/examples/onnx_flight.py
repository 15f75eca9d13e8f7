"""Fly policy.onnx, from `rktbtl export`, under onnxruntime. All that it needs is in the file."""

import json
import os

# Otherwise onnxruntime reports to its makers. It reads this as it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import gymnasium as gym
import numpy as np
import onnxruntime

import rktbtl_jax as rk
import rktbtl_jax.adapters.gymnasium

session = onnxruntime.InferenceSession("policy.onnx")
about = {name: json.loads(v) for name, v in session.get_modelmeta().custom_metadata_map.items()}
width = {each.name: each.shape[1] for each in session.get_inputs()}.get("memory")

world = about["world"]
env = gym.make(
    "RktBtl/Game-v1",
    params=rk.make(about["game"], **world.pop("physics"), **world),
    opponent="idle",
    period=about["period"],
    control=about["control"],
    **({"fields": about["fields"]} if about["fields"] else {}),
    **about["view"],
)

wins = 0
for episode in range(20):
    observation, info = env.reset(seed=episode)
    memory = {"memory": np.zeros((1, width), np.float32)} if width else {}  # for each episode
    done = False
    while not done:
        action, *others = session.run(None, {"observation": observation[None], **memory})
        memory = {"memory": others[-1]} if width else {}
        observation, reward, done, _, info = env.step(action[0])
    wins += info["is_success"]
print(f"it wins {wins} of 20 matches")
