"""One module that holds a network for each role, so that any algorithm can train them all."""

from typing import Any, NamedTuple

import flax.linen as nn
import numpy as np
from jax import Array

from rktbtl_jax.core.batch import chosen
from rktbtl_jax.pilots.network import as_output, blank_memory, columns_of


class RoleNetwork(NamedTuple):
    role: str
    network: nn.Module
    flag: int  # the column of the run's observation that is 1 in this role's rows
    columns: tuple[int, ...]  # those that it reads
    outputs: tuple[
        int, ...
    ]  # its own, for each of the run's; one repeats for a button that it lacks


class ByRole(nn.Module):
    """Each row gets the results of its own role's network. The weights are a dict by role."""

    parts: tuple[RoleNetwork, ...]

    def init_memory(self) -> Any:
        return blank_memory(self.parts[0].network)

    @nn.compact
    def __call__(self, observation: Array, *memory: Any) -> tuple[Any, ...]:
        results = None
        for role, network, flag, columns, outputs in self.parts:
            given = network.copy(name=role)(columns_of(observation, columns), *memory)
            logits, value, kept = as_output(given, bool(memory))
            if outputs != tuple(range(len(outputs))):
                logits = logits[:, np.array(outputs)]
            own = logits, value.reshape(-1), *[kept] * bool(memory)
            results = own if results is None else chosen(observation[:, flag] > 0.5, own, results)
        assert results
        return results
