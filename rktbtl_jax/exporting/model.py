"""A policy's network and its sampling, in ONNX's operators."""

import functools
import json
from pathlib import Path
from typing import cast

import jax
import numpy as np
from google.protobuf.message import DecodeError
from onnx import ModelProto, TensorProto, helper

from rktbtl_jax.exporting.graph import Graph, Tensor
from rktbtl_jax.exporting.tracing import traced
from rktbtl_jax.pilots import normal
from rktbtl_jax.pilots.field_groups import other_columns
from rktbtl_jax.pilots.network import (
    CONVOLUTIONS,
    NORM_EPSILON,
    PIXEL_SCALE,
    ActorCritic,
    Weights,
    blank_memory,
    evaluate,
    margin_of,
)
from rktbtl_jax.pilots.policy import Description, Policy
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.version import __version__

# Of the names of the inputs, the outputs and the metadata. 2 added the inputs of random numbers.
VERSION = 2  # a model is written in the first that holds it
_PRODUCER = "rktbtl-jax"
_MAX_BYTES = 1 << 30  # more than any policy takes
_OPEN_INTERVAL = 1e-30, 1 - 2**-24  # of a uniform number whose logarithm is taken twice
_OPSET, _IR_VERSION = 17, 8  # old enough for every runtime in use
_USE = (
    "Run it once every `period` ticks, and hold its output `action` until then. That is already "
    "drawn as the policy was trained to draw it. Taking the likeliest of `probabilities` instead "
    "can make a strong policy lose. If it has an input `memory`, give it zeros as an episode "
    "starts, and then the last `next_memory`. Give any input `uniform` or `normal` fresh random "
    "numbers each time."
)


def is_our_model(path: Path) -> bool:
    try:
        is_small = path.stat().st_size < _MAX_BYTES
        return is_small and ModelProto.FromString(path.read_bytes()).producer_name == _PRODUCER
    except DecodeError:
        return False


def onnx_model(policy: Policy, random_input: bool) -> ModelProto:
    policy.check_one_world()
    about, graph = policy.description, Graph()
    observation = about.observation
    seen = graph.input(
        "observation", observation.dtype, observation.shape, "in the seat's own view"
    )
    translate = _usual_network if type(about.network) is ActorCritic else _own_network
    logits, value, memory = translate(graph, seen, policy)
    (_levels if about.is_continuous else _choice)(graph, logits, about, random_input)
    graph.output("value", value, np.float32, (), "the discounted return that it expects")
    if memory:
        shape = np.shape(blank_memory(about.network))
        graph.output("next_memory", memory, np.float32, shape, "for the next decision")
    model = helper.make_model(
        graph.finished("policy"),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name=_PRODUCER,
        producer_version=__version__,
        doc_string=_USE,
    )
    metadata = {"version": VERSION if random_input and about.samples else 1, **_metadata(about)}
    helper.set_model_props(model, {name: json.dumps(v) for name, v in metadata.items()})
    return model


def _metadata(about: Description) -> dict[str, object]:
    (world,) = about.worlds
    return {
        "game": world.game,
        "rules": about.rules,
        "world": world.tables,
        **({"role": about.role} if about.role else {}),
        "fields": about.fields,
        "period": about.period,
        "control": about.control,
        "samples": about.samples,
        "view": about.spec.changes(),
    }


def _own_network(
    graph: Graph, seen: Tensor, policy: Policy
) -> tuple[Tensor, Tensor, Tensor | None]:
    """Return the logits, the value, and any new memory."""
    inputs, blanks = [seen], [policy.description.observation]
    if jax.tree.leaves(blank := blank_memory(policy.network)):
        if not isinstance(blank, jax.Array) or blank.dtype != np.float32 or blank.any():
            raise InputError("export takes a memory that is one array of floats, and starts at 0")
        inputs.append(graph.input("memory", np.float32, blank.shape, "zeros as an episode starts"))
        blanks.append(jax.ShapeDtypeStruct(blank.shape, blank.dtype))
    apply = functools.partial(evaluate, policy.network, policy.weights)
    logits, value, *memory = traced(graph, apply, inputs, blanks)
    return logits, value, next(iter(memory), None)


def _usual_network(graph: Graph, x: Tensor, policy: Policy) -> tuple[Tensor, Tensor, Tensor | None]:
    """Do as `_own_network` does, in operators that even small runtimes have."""
    about, weights, memory = policy.description, policy.weights, None
    network = cast(ActorCritic, about.network)
    if about.spec.pixels:
        x = _seen(graph, x, weights, about.spec.pixels)
    if network.groups:
        x = _pooled(graph, x, network, weights, len(about.fields))
    for index in range(len(network.hidden)):
        x = _layer(graph, x, network, weights, index)
        if network.memory and not index:
            memory = _remembered(graph, x, weights, network.memory)
            x = graph("Add", x, graph.dense(memory, weights["recall"]))
    head = graph.dense(x, weights["head"])
    return (
        graph.columns(head, 0, network.outputs),
        graph("Gather", head, network.outputs, axis=1),
        memory,
    )


def _layer(
    graph: Graph, inputs: Tensor, network: ActorCritic, weights: Weights, index: int
) -> Tensor:
    x = graph.dense(inputs, weights[f"hidden_{index}"])
    if network.layer_norm:
        norm = weights[f"norm_{index}"]
        x = graph("LayerNormalization", x, norm["scale"], norm["bias"], epsilon=NORM_EPSILON)
    x = graph("Relu", x)
    if network.gated:
        x = graph("Mul", x, graph("Add", graph.dense(inputs, weights[f"gate_{index}"]), 1.0))
    return x


def _seen(graph: Graph, picture: Tensor, weights: Weights, size: int) -> Tensor:
    x = graph("Mul", graph("Cast", picture, to=TensorProto.FLOAT), PIXEL_SCALE)
    x = graph("Transpose", x, perm=[0, 3, 1, 2])
    if margin := margin_of(size):
        x = graph("Pad", x, [0, 0, 0, 0, 0, 0, margin, margin])
    for index, (channels, side) in enumerate(CONVOLUTIONS):
        layer = weights[f"conv_{index}"]
        kernel = np.reshape(layer["kernel"], (side, side, -1, channels)).transpose(3, 2, 0, 1)
        x = graph("Relu", graph("Conv", x, kernel, layer["bias"], strides=[side, side]))
    return graph("Flatten", graph("Transpose", x, perm=[0, 2, 3, 1]))


def _pooled(graph: Graph, x: Tensor, network: ActorCritic, weights: Weights, count: int) -> Tensor:
    parts = [others := graph("Gather", x, other_columns(network.groups, count), axis=1)]
    for group in network.groups:
        members = graph("Gather", x, group.columns, axis=1)  # [n, members, features]
        encoded = graph.dense(members, weights[f"member_{group.name}"])
        context = graph.dense(others, weights[f"context_{group.name}"])
        encoded = graph("Add", encoded, graph("Unsqueeze", context, [1]))
        is_there = graph("Sign", graph("ReduceSum", graph("Abs", members), [2]))
        encoded = graph("Mul", graph("Relu", encoded), is_there)
        parts.append(graph("ReduceSum", encoded, [1], keepdims=0))
    return graph("Concat", *parts, axis=1)


def _remembered(graph: Graph, x: Tensor, weights: Weights, width: int) -> Tensor:
    old = graph.input("memory", np.float32, [width], "zeros as an episode starts")
    sources = graph.dense(x, weights["gru_input"]), graph.dense(old, weights["gru_memory"])
    update, reset, new = (
        [graph.columns(each, gate * width, (gate + 1) * width) for each in sources]
        for gate in range(3)
    )
    kept, recalled = (graph("Sigmoid", graph("Add", *gate)) for gate in (update, reset))
    fresh = graph("Tanh", graph("Add", new[0], graph("Mul", recalled, new[1])))
    return graph("Add", fresh, graph("Mul", kept, graph("Sub", old, fresh)))


def _choice(graph: Graph, logits: Tensor, about: Description, random_input: bool) -> None:
    scores = logits
    if about.samples:
        if random_input:
            uniform = graph.input("uniform", np.float32, [about.choices], "random, from 0 to 1")
        else:
            uniform = graph("RandomUniformLike", logits)
        # The Gumbel-max trick. Fewer runtimes have `Multinomial`.
        uniform = graph("Clip", uniform, *_OPEN_INTERVAL)
        scores = graph("Sub", logits, graph("Log", graph("Neg", graph("Log", uniform))))
    action = graph("ArgMax", scores, axis=1, keepdims=0)
    graph.output("action", action, np.int64, (), "to hold for one period")
    probabilities = graph("Softmax", logits)
    graph.output("probabilities", probabilities, np.float32, [about.choices], "for study alone")


def _levels(graph: Graph, logits: Tensor, about: Description, random_input: bool) -> None:
    count = about.choices
    mean = graph("Add", graph.columns(logits, 0, count), normal.MIDDLE)
    share = graph("Sigmoid", graph("Add", graph.columns(logits, count, 2 * count), normal.START))
    above_the_least = graph("Mul", share, normal.HIGH_LOG_STD - normal.LOW_LOG_STD)
    std = graph("Exp", graph("Add", above_the_least, normal.LOW_LOG_STD))
    levels = mean
    if about.samples:
        if random_input:
            noise = graph.input("normal", np.float32, [count], "random, from the standard normal")
        else:
            noise = graph("RandomNormalLike", mean)
        levels = graph("Add", mean, graph("Mul", std, noise))
    graph.output(
        "action", graph("Clip", levels, 0.0, 1.0), np.float32, [count], "to hold for one period"
    )
    graph.output("mean", mean, np.float32, [count], "for study alone")
    graph.output("std", std, np.float32, [count], "for study alone")
