"""`flax.serialization` for our pytrees. It knows named tuples by itself, and no other class."""

from typing import Any, TypeVar

import jax
from flax import serialization

from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.trees import name_of_leaf, named

Class = TypeVar("Class", bound=type)


def serialisable(cls: Class) -> Class:
    """Register a pytree class with flax, whose state for it is each leaf by its path."""
    serialization.register_serialization_state(cls, named, _from_state)
    return cls


def _from_state(target: Any, state: dict[str, Any]) -> Any:
    if odd := sorted(named(target).keys() ^ state.keys()):
        raise InputError(
            f"only one of the stored {type(target).__name__} and the target has {odd[0]}"
        )
    return jax.tree.map_with_path(lambda path, _: state[name_of_leaf(path)], target)
