"""Best responses to a pilot, each trained by the recipe and the budget that a suite freezes."""

import importlib
from collections.abc import Iterator
from typing import Any

from rktbtl_jax.benchmarking.suite import Suite
from rktbtl_jax.pilots.network import ActorCritic, gives_values
from rktbtl_jax.pilots.pilot import Pilot
from rktbtl_jax.pilots.policy import Policy

# The trainer is built on this package, so it is found by name, and only when it is asked for.
_TRAINER = "training"


def best_responses(target: Pilot, suite: Suite, quiet: bool) -> Iterator[tuple[str, Policy]]:
    """Yield one from scratch and, if PPO can train the target's network, one from its weights."""
    starts: dict[str, dict[str, Any]] = {"from_scratch": dict(suite.from_scratch)}
    if isinstance(target, Policy) and gives_values(target.network, target.description.observation):
        network = target.network
        own = {} if type(network) is ActorCritic else {"network": network}
        starts["from_own_weights"] = {"start_from": target, **own}
    train = importlib.import_module(_TRAINER).train
    for name, start in starts.items():
        settings = {**suite.best_response, **start}
        yield name, train(exploit=target, physics=suite.params, quiet=quiet, **settings).pilot
