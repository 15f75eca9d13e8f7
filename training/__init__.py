"""PPO league training for RKT.BTL. Run `python -m training.ppo`, or call `train` or `sweep`."""

from training.trainer import Swept, Trained, sweep, train

__all__ = ["Swept", "Trained", "sweep", "train"]
