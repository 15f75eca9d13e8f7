"""Which of a network's matrices give its outputs. Muon takes all the others."""

import functools
from typing import Any

import flax.linen as nn
import jax
from jax import ShapeDtypeStruct

from rktbtl_jax.pilots.network import (
    HEAD_KERNEL,
    ActorCritic,
    blank_memory,
    evaluate,
    weight_shapes,
)
from rktbtl_jax.util.trees import named
from training.networks.by_role import ByRole


@functools.cache
def output_layers(
    network: nn.Module, observation: ShapeDtypeStruct, outputs: int
) -> frozenset[str]:
    """Return the names of the matrices that give a network's outputs.

    A user's layers may have any names and widths, so its program is searched.
    """
    if type(network) is ActorCritic:
        return frozenset([HEAD_KERNEL])
    if isinstance(network, ByRole):
        return frozenset(
            f"{part.role}.{name}"
            for part in network.parts
            for name in output_layers(
                part.network, observation.update(shape=(len(part.columns),)), max(part.outputs) + 1
            )
        )

    def logits_and_value(weights: Any, seen: Any) -> Any:
        return evaluate(network, weights, seen, blank_memory(network))[:2]

    weights = weight_shapes(network, observation)
    program, leaves = jax.make_jaxpr(logits_and_value)(weights, observation).jaxpr, named(weights)
    last = _reaching_the_outputs(program, observation=program.invars[-1])
    return frozenset(
        name
        for (name, leaf), variable in zip(leaves.items(), program.invars, strict=False)
        # The width rules out hidden layers within a nested program, which the search cannot enter.
        if id(variable) in last and leaf.ndim == 2 and leaf.shape[1] <= outputs + 1
    )


def _reaching_the_outputs(program: Any, observation: Any) -> set[int]:
    """Return the ids of the variables that reach an output without being the input of another
    layer.
    """
    activations = {id(observation)}
    for equation in program.eqns:
        if activations & set(map(id, equation.invars)):
            activations |= set(map(id, equation.outvars))
    reaching = set(map(id, program.outvars))
    for equation in reversed(program.eqns):
        if reaching & set(map(id, equation.outvars)):
            inputs = set(map(id, equation.invars))
            is_a_layer = equation.primitive.name == "dot_general" and inputs - activations
            reaching |= inputs - activations if is_a_layer else inputs
    return reaching
