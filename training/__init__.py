"""PPO league training for any game. Run `python -m training.ppo`, or call `train` or `sweep`."""

import importlib
from typing import TYPE_CHECKING, Any

from training.running.trainer import Swept, Trained

if TYPE_CHECKING:
    from training.ppo import sweep, train

__all__ = ["Swept", "Trained", "sweep", "train"]


def __getattr__(name: str) -> Any:
    # Imported on demand, since `python -m training.ppo` must find that module not yet imported.
    if name not in {"sweep", "train"}:
        raise AttributeError(f"module 'training' has no attribute {name!r}")
    return getattr(importlib.import_module("training.ppo"), name)
