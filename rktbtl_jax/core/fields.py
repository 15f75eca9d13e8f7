"""Observations: named numbers, from which each policy reads those that it was trained on."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.physics.vector import clamp
from rktbtl_jax.speed.fusion import broadcast_like
from rktbtl_jax.util.errors import InputError, unknown_name

OBSERVATION_LIMIT = 25.0
# A value may be a function, which is called only if that field is asked for.
Observed = Mapping[str, Any]


class Field(NamedTuple):
    """An observed number is `read(view) / scale`. Neither ever changes once published."""

    scale: float
    unit: str
    meaning: str
    read: Callable[[Any], Any]


def check_fields(fields: Sequence[str], known: Collection[str] | None = None) -> tuple[str, ...]:
    if isinstance(fields, str) or not fields:
        raise InputError(f"observation fields must be a list of names, not {fields!r}")
    for name in fields:
        if known is not None and name not in known:
            raise InputError(unknown_name("observation field", str(name), known))
    return tuple(fields)


def value_of(observed: Observed, name: str) -> Any:
    """Return a field's value. One that is a function is called, and so is worked out only now."""
    return observed[name]() if callable(observed[name]) else observed[name]


def as_columns(observed: Observed, fields: Sequence[str], like: Array) -> list[Array]:
    """Return each field as float32 of the shape of `like`, clipped to +-OBSERVATION_LIMIT."""

    def column(name: str) -> Array:
        if (value := jnp.asarray(value_of(observed, name), jnp.float32)).shape not in {
            (),
            like.shape,
        }:
            raise InputError(f"the field {name!r} must be one number, not shape {value.shape}")
        return clamp(broadcast_like(value, like), OBSERVATION_LIMIT)

    return [column(name) for name in check_fields(fields, observed)]


def hidden(
    observed: Observed, is_seen: Mapping[str, Callable[[], Array]], blank: float = 0
) -> Observed:
    """Return the fields, with each that `is_seen` names as `blank` while it is out of sight."""

    def read(name: str) -> Array:
        value = value_of(observed, name)
        return jnp.where(is_seen[name](), value, blank)

    return {
        **observed,
        **{name: functools.partial(read, name) for name in is_seen if name in observed},
    }
