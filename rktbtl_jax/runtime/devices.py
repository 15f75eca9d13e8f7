"""Sharding matches out over devices, with JAX's own meshes."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax import lax
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.trees import Tree, is_traced

AXIS = "matches"


def mesh_of(devices: Sequence[Any]) -> Mesh:
    is_list = isinstance(devices, list | tuple) and all(isinstance(d, jax.Device) for d in devices)
    if not is_list or not 0 < len(devices) == len(set(devices)):
        raise InputError(f"devices must be a list of some of jax.devices(), not {devices!r}")
    return Mesh(list(devices), (AXIS,))


def replicated(tree: Any, mesh: Mesh) -> Any:
    """Return `tree` on every device of `mesh`, even if it was tied to one."""
    if mesh.is_multi_process:
        return tree  # `jit` takes each host's own copy, so they must all be the same
    return jax.device_put(tree, NamedSharding(mesh, PartitionSpec()))


def varying_like(tree: Tree, like: Any) -> Tree:
    """Return `tree`, typed as differing between devices wherever `like` is, inside `shard_map`.

    A loop's state must have that type from its start, even where it begins as a constant.
    """

    def axes_of(leaf: Any) -> frozenset[Any]:
        return jax.typeof(leaf).manual_axis_type.varying

    axes = frozenset().union(*map(axes_of, jax.tree.leaves(like)))
    return jax.tree.map(lambda a: lax.pcast(a, tuple(axes - axes_of(a)), to="varying"), tree)


def without_padding(tree: Any, count: int, mesh: Mesh) -> Any:
    """Return the first `count` rows of arrays that are shared out evenly, once all devices have
    finished.

    A device that waits long for another in an exchange aborts the process, so none is left running.
    """
    if is_traced(tree):
        return jax.tree.map(lambda leaf: leaf[:count], tree)
    tree = jax.block_until_ready(tree)
    if count % mesh.size == 0:
        return tree
    # JAX shares out only equal parts, and would give each device a whole copy. So one gets it.
    with jax.default_device((mesh.local_devices or jax.local_devices())[0]):
        return jax.tree.map(lambda leaf: jax.device_put(on_every_host(leaf)[:count]), tree)


def is_first_host() -> bool:
    return jax.process_index() == 0


def from_all_hosts(value: Any) -> np.ndarray:
    """Return each host's own `value`, along a new first axis."""
    return np.asarray(multihost_utils.process_allgather(np.asarray(value)))


def on_every_host(tree: Any) -> Any:
    """Return `tree` in NumPy, whole, though parts of it may lie on other hosts."""

    def whole(leaf: Any) -> np.ndarray:
        is_here = getattr(leaf, "is_fully_addressable", True) or leaf.is_fully_replicated
        return np.asarray(leaf if is_here else multihost_utils.process_allgather(leaf, tiled=True))

    # Reading an array whose computation has failed can abort the process; waiting for it raises.
    return jax.tree.map(whole, jax.block_until_ready(tree))


@contextlib.contextmanager
def stopping_all_hosts() -> Iterator[None]:
    """Stop all hosts if work that only the first does fails, so that none waits for ever."""
    failed = True
    try:
        yield
        failed = False
    finally:
        if multihost_utils.broadcast_one_to_all(failed) and not failed:
            raise InputError("the first host has stopped, and its message says why")
