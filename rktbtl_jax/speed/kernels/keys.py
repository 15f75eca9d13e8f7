"""Operations on random keys, as the same operations on the keys' words."""

from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.core import JaxprEqn
from jax.extend.random import threefry_prng_impl as threefry

from rktbtl_jax.speed.kernels.graph import UnsupportedError


def is_key(value: Any) -> bool:
    return jnp.issubdtype(value.dtype, jax.dtypes.prng_key)


def as_words(value: Array) -> Array:
    """Return a key's words, along a new last axis. Any other array stays as it is."""
    return jax.random.key_data(value) if is_key(value) else value


def from_words(words: Array, like: Any) -> Array:
    return jax.random.wrap_key_data(words, impl=threefry) if is_key(like) else words


def check_keys(kinds: Iterable[Any]) -> None:
    if other := {str(kind.dtype) for kind in kinds if is_key(kind)} - {f"key<{threefry.tag}>"}:
        raise UnsupportedError(f"it uses {other.pop()}, and not Threefry's keys")


def on_words(equation: JaxprEqn) -> Callable[..., Any]:
    """Return the function of words that stands for an equation that takes or gives keys."""
    name, params = equation.primitive.name, equation.params
    given: list[Any] = [variable.aval for variable in equation.invars]
    check_keys([*given, *(variable.aval for variable in equation.outvars)])
    if name in ("random_wrap", "random_unwrap", "random_clone"):
        return lambda words: words
    if name == "random_seed":
        return jnp.vectorize(threefry.seed, signature="()->(2)")
    if name == "random_fold_in":
        return jnp.vectorize(threefry.fold_in, signature="(2),()->(2)")
    if name == "random_split":
        return _for_each(lambda key: threefry.split(key, params["shape"]), given[0].ndim)
    if name == "random_bits":
        width, shape = params["bit_width"], params["shape"]
        return _for_each(lambda key: threefry.random_bits(key, width, shape), given[0].ndim)

    # Any other primitive only moves keys about, and so moves each of their words alike.
    def move(*values: Array) -> Any:
        own = params | ({"fill_value": 0} if "fill_value" in params else {})
        return equation.primitive.bind(*values, **own)

    if name in ("eq", "ne"):
        raise UnsupportedError("it compares random keys")
    return jax.vmap(move, tuple(-1 if is_key(kind) else None for kind in given), -1)


def _for_each(function: Callable[..., Any], axes: int) -> Callable[..., Any]:
    return jax.vmap(_for_each(function, axes - 1)) if axes else function
