"""The network behind a trained pilot."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, ShapeDtypeStruct

from rktbtl_jax.core.batch import check_count, repeated
from rktbtl_jax.pilots.field_groups import FieldGroup, groups_among, other_columns
from rktbtl_jax.util.errors import InputError, InputTypeError
from rktbtl_jax.util.trees import as_arrays, first_change_of_type

Weights = Mapping[str, Any]

MAX_LAYERS, MAX_WIDTH = 8, 2048
# For pixels: the channels of each convolution, and its side, which is also its stride.
CONVOLUTIONS = ((16, 4), (32, 2))
PIXEL_SCALE = 1 / 128
NORM_EPSILON = 1e-5
_PATCH = math.prod(side for _, side in CONVOLUTIONS)  # pixels across, of the last one's patches
# By their names in the weights of an `ActorCritic`.
FIRST_KERNEL, HEAD_KERNEL = "hidden_0.kernel", "head.kernel"
# What shapes an `ActorCritic` beside its widths. Runs and policy files use the same names.
OPTIONS = ("memory", "gated", "layer_norm", "group_width")
_SOME_ROWS = 7


class Output(NamedTuple):
    logits: Array
    value: Array
    memory: Any  # () for a network without any


class ActorCritic(nn.Module):
    """Fully connected ReLU layers, shared by the action logits and the value.

    Pictures first pass through convolutions. With `memory`, a GRU follows the first layer.
    With `layer_norm`, each hidden layer is normalised before its ReLU. With `groups`, the first
    layer reads the sum of each group's encoded members in place of their fields. If it is
    `gated`, each unit is multiplied by one plus another linear function of the layer's inputs.
    That is ReGLU, with which a small network can learn products, such as a rotation.
    """

    hidden: tuple[int, ...]
    outputs: int
    memory: int = 0
    inner_product: Callable[..., Array] | None = None  # for `lax.dot_general`, between two layers
    layer_norm: bool = False
    groups: tuple[FieldGroup, ...] = ()
    group_width: int = 0
    gated: bool = False

    def init_memory(self) -> Any:
        return jnp.zeros(self.memory, jnp.float32) if self.memory else ()

    @nn.compact
    def __call__(self, observation: Array, memory: Any = ()) -> tuple[Any, ...]:
        x = self._seen(observation) if observation.dtype == jnp.uint8 else observation
        x = self._pooled(x) if self.groups else x
        for index, width in enumerate(self.hidden):
            x = self._layer(x, index, width)
            if self.memory and not index:
                memory = self._remembered(memory, x)
                x += nn.Dense(width, use_bias=False, name="recall")(memory)
        # One small head for both: play starts out uniform, and the value near 0.
        init = nn.initializers.orthogonal(0.01)
        head = nn.Dense(self.outputs + 1, kernel_init=init, name="head")(x)
        return head[..., :-1], head[..., -1], *[memory] * bool(self.memory)

    def _layer(self, inputs: Array, index: int, width: int) -> Array:
        def dense(name: str, gain: float) -> Array:
            init, product = nn.initializers.orthogonal(gain), self.inner_product if index else None
            return nn.Dense(width, kernel_init=init, dot_general=product, name=name)(inputs)

        x = dense(f"hidden_{index}", 2**0.5)
        if self.layer_norm:
            x = nn.LayerNorm(NORM_EPSILON, name=f"norm_{index}")(x)
        return nn.relu(x) * (1 + dense(f"gate_{index}", 1.0)) if self.gated else nn.relu(x)

    def _pooled(self, x: Array) -> Array:
        """Return the fields that are in no group, and then each group's sum, as in Deep Sets.

        A member is encoded together with those other fields. One that is all zeros is absent.
        """
        parts = [others := columns_of(x, other_columns(self.groups, x.shape[-1]))]
        for name, _, columns in self.groups:
            members = jnp.stack([columns_of(x, own) for own in columns])
            encoded = nn.Dense(self.group_width, name=f"member_{name}")(members)
            encoded += nn.Dense(self.group_width, use_bias=False, name=f"context_{name}")(others)
            is_there = (members != 0).any(-1, keepdims=True)
            parts.append(sum(jnp.where(is_there, nn.relu(encoded), 0), jnp.float32(0)))
        return jnp.concatenate(parts, -1)

    def _remembered(self, memory: Array, x: Array) -> Array:
        """Return the next memory of a GRU. It takes one product for all gates, and `nn.GRUCell`
        three.
        """
        init = nn.initializers.orthogonal()
        from_input = nn.Dense(3 * self.memory, name="gru_input")(x)
        from_memory = nn.Dense(3 * self.memory, kernel_init=init, name="gru_memory")(memory)
        update, reset, new = zip(
            *(jnp.split(a, 3, -1) for a in (from_input, from_memory)), strict=True
        )
        kept = nn.sigmoid(sum(update))
        return kept * memory + (1 - kept) * nn.tanh(new[0] + nn.sigmoid(sum(reset)) * new[1])

    def _seen(self, picture: Array) -> Array:
        """Return the features of a picture.

        The patches do not overlap, so a convolution is one product, which a CPU does quickly.
        """
        margin = (0, margin_of(picture.shape[1]))
        x = jnp.pad(picture, [(0, 0), margin, margin, (0, 0)]).astype(jnp.float32) * PIXEL_SCALE
        for index, (channels, side) in enumerate(CONVOLUTIONS):
            rows = x.shape[1] // side
            x = x.reshape(len(x), rows, side, rows, -1)
            patches = x.swapaxes(2, 3).reshape(len(x), rows, rows, -1)
            init = nn.initializers.orthogonal(2**0.5)
            x = nn.relu(nn.Dense(channels, kernel_init=init, name=f"conv_{index}")(patches))
        return x.reshape(len(x), -1)


def columns_of(x: Array, columns: Sequence[int]) -> Array:
    """Return `x[:, columns]` as slices, which a CPU copies more quickly than it gathers."""
    runs = itertools.groupby(enumerate(columns), lambda pair: pair[1] - pair[0])
    ends = [[column for _, column in run] for _, run in runs]
    return jnp.concatenate([x[:, :0], *(x[:, run[0] : run[-1] + 1] for run in ends)], -1)


def usual_network(
    hidden: Any,
    outputs: int,
    fields: Sequence[str],
    group_names: Sequence[str],
    *,
    memory: int = 0,
    gated: bool = False,
    layer_norm: bool = False,
    group_width: int = 0,
) -> ActorCritic:
    """Return an `ActorCritic`, if its sizes are within what a policy file may hold."""
    if not isinstance(hidden, list | tuple):
        raise InputTypeError(f"hidden must be a list of widths, not {hidden!r}")
    check_count("the number of layers", len(hidden), MAX_LAYERS)
    widths = tuple(check_count("a layer's width", width, MAX_WIDTH) for width in hidden)
    for name, value in {"gated": gated, "layer_norm": layer_norm}.items():
        if not isinstance(value, bool):
            raise InputTypeError(f"{name} must be true or false, not {value!r:.80}")
    memory = 0 if memory == 0 else check_count("memory", memory, MAX_WIDTH)
    group_width = 0 if group_width == 0 else check_count("group_width", group_width, MAX_WIDTH)
    groups = groups_among(fields, group_names) if group_width else ()
    return ActorCritic(widths, outputs, memory, None, layer_norm, groups, group_width, gated)


def options_of(source: Any) -> dict[str, Any]:
    """Return the `OPTIONS` of an `ActorCritic`, or of a run's settings."""
    return {name: getattr(source, name) for name in OPTIONS}


def margin_of(size: int) -> int:
    """Return the black pixels, right of a picture and below it, that fill its last patches."""
    return -size % _PATCH


def with_edge_patches(kernel: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Migrate the first dense kernel of a network that left out a picture's incomplete patches.

    Releases up to 0.13.0 stored those. The new patches get zero weights, so it flies as before.
    Any other kernel stays as it is.
    """
    channels, (*copies, inputs, units) = CONVOLUTIONS[-1][0], shape
    rows = math.isqrt(inputs // channels) - 1
    if rows < 1 or kernel.shape != (*copies, rows**2 * channels, units):
        return kernel
    patches = kernel.reshape(-1, rows, rows, channels * units)
    return np.pad(patches, [(0, 0), (0, 1), (0, 1), (0, 0)]).reshape(shape)


def blank_memory(network: nn.Module, batch: tuple[int, ...] = ()) -> Any:
    """Return a network's memory as an episode starts, or () if it has none."""
    return (
        repeated(as_arrays(network.init_memory()), batch) if hasattr(network, "init_memory") else ()
    )


def is_recurrent(network: nn.Module) -> bool:
    return bool(jax.tree.leaves(jax.eval_shape(lambda: blank_memory(network))))


def initial_weights(key: Array, network: nn.Module, observation: ShapeDtypeStruct) -> Weights:
    return nn.unbox(network.init(key, *_blank_inputs(network, observation, 1))["params"])


def weight_shapes(network: nn.Module, observation: ShapeDtypeStruct) -> Weights:
    return jax.eval_shape(lambda: initial_weights(jax.random.key(0), network, observation))


def batch_of(observation: Array) -> tuple[int, ...]:
    return observation.shape[: -3 if observation.dtype == jnp.uint8 else -1]


def evaluate(network: nn.Module, weights: Weights, observation: Array, memory: Any = ()) -> Output:
    """Apply the network to any batch. It sees one axis of rows, even if there is only one."""
    batch = batch_of(observation)
    inputs = (observation, memory) if jax.tree.leaves(memory) else (observation,)
    rows = jax.tree.map(lambda a: a.reshape(math.prod(batch), *a.shape[len(batch) :]), inputs)
    output = as_output(network.apply({"params": weights}, *rows), len(inputs) > 1)
    logits, value, kept = jax.tree.map(lambda a: a.reshape(*batch, *a.shape[1:]), output)
    return Output(logits, value.reshape(batch), kept)


def as_output(results: Any, has_memory: bool) -> Output:
    """Return what a network gave. A Q-network gives no value, so its best action's stands in."""
    if _lacks_values(results, has_memory):
        scores, *others = results if has_memory else [results]
        results = scores, scores.max(-1), *others
    logits, value, *kept = results
    return Output(logits, value, kept[0] if kept else ())


def gives_values(network: nn.Module, observation: ShapeDtypeStruct) -> bool:
    """Return whether a network gives values beside its logits, unlike a Q-network."""
    inputs = jax.eval_shape(lambda: _blank_inputs(network, observation, _SOME_ROWS))
    results, _ = jax.eval_shape(network.init_with_output, jax.random.key(0), *inputs)
    return not _lacks_values(results, is_recurrent(network))


def _lacks_values(results: Any, has_memory: bool) -> bool:
    if has_memory:
        return isinstance(results, tuple | list) and len(results) == 2
    return hasattr(results, "shape")


def check_network(
    network: nn.Module, observation: ShapeDtypeStruct, outputs: int, needs_values: bool = False
) -> nn.Module:
    """Return a user's own network, if it can take `ActorCritic`'s place.

    Unless it `needs_values`, it may give a score for each action and nothing else.
    """
    if not isinstance(network, nn.Module):
        raise InputTypeError(
            f"network must be an instance of a flax.linen.Module, not {type(network).__name__}; "
            "flax.nnx.bridge.to_linen makes one from an NNX class"
        )
    try:
        hash(network)
    except TypeError:
        raise InputTypeError("a network's attributes must be hashable: use tuples") from None
    inputs = jax.eval_shape(lambda: _blank_inputs(network, observation, _SOME_ROWS))
    results, variables = jax.eval_shape(network.init_with_output, jax.random.key(0), *inputs)
    if others := sorted(name for name in variables.keys() - {"params"} if variables[name]):
        raise InputError(f"a network must hold params alone, and this one has {others[0]}")
    if not needs_values and _lacks_values(results, is_recurrent(network)):
        scores, *memory = results if is_recurrent(network) else [results]
        if not first_change_of_type(list(inputs[1:]), memory):  # else it may be a value
            results = scores, ShapeDtypeStruct((_SOME_ROWS,), jnp.float32), *memory
    if is_recurrent(network):
        if not isinstance(results, tuple | list) or len(results) != 3:
            raise InputError(
                "a network with an init_memory must return (logits, value, memory)"
                + " or (Q-values, memory)" * (not needs_values)
            )
        if change := first_change_of_type(inputs[1], results[2]):
            raise InputError(
                f"a network must keep its memory's shapes and dtypes, but turns {change}"
            )
        results = results[:2]
    shapes = [leaf.shape for leaf in jax.tree.leaves(results)]
    if shapes not in ([(_SOME_ROWS, outputs), (_SOME_ROWS, *last)] for last in [(), (1,)]):
        raise InputError(
            f"a network must turn [n, {', '.join(map(str, observation.shape))}] observations into "
            f"[n, {outputs}] logits and [n] values{'' if needs_values else ' or Q-values alone'}, "
            f"but for n = {_SOME_ROWS} this one gives {shapes}"
        )
    return network


def _blank_inputs(network: nn.Module, observation: ShapeDtypeStruct, rows: int) -> tuple[Any, ...]:
    blank = jnp.zeros((rows, *observation.shape), observation.dtype)
    return (blank, blank_memory(network, (rows,))) if is_recurrent(network) else (blank,)
