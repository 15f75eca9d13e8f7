"""Log a run to Weights & Biases. It stays on this machine until you run `wandb sync`."""

import wandb

from training import train

settings = {"preset": "smoke", "seed": 1}

with wandb.init(project="rktbtl", config=settings, mode="offline") as run:

    def log(metrics, policy):
        run.log(metrics, step=metrics["steps"], commit=True)

    pilot, metrics = train(**settings, on_report=log)
    last = dict(run.summary)
