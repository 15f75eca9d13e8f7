"""PPO self-play for RKT.BTL. Run `python -m training.ppo`, or call `train`."""

from training.trainer import Trained, train

__all__ = ["Trained", "train"]
