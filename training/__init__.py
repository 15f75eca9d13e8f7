"""Training in a league, for any game. Run `python -m training.ppo`, or call `train` or `sweep`.

To give an algorithm of your own the same flags, checkpoints, reports and sweeps, subclass
`Algorithm`, declare its settings with `setting`, and hand it to a `Trainer`.
"""

import importlib
from typing import TYPE_CHECKING, Any

from rktbtl_jax.util.settings import setting
from training.algorithm import Algorithm
from training.running.plans import Swept, Trained
from training.statistics import summed_over_devices
from training.trainer import Trainer

if TYPE_CHECKING:
    from training.ppo import sweep, train

__all__ = [
    "Algorithm",
    "Swept",
    "Trained",
    "Trainer",
    "setting",
    "summed_over_devices",
    "sweep",
    "train",
]


def __getattr__(name: str) -> Any:
    # Imported on demand, since `python -m training.ppo` must find that module not yet imported.
    if name not in {"sweep", "train"}:
        raise AttributeError(f"module 'training' has no attribute {name!r}")
    return getattr(importlib.import_module("training.ppo"), name)
