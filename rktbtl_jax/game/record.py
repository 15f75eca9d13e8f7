"""Keyword-only pytrees of numbers that check and cast what they are given."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.serialising import serialisable
from rktbtl_jax.trees import is_traced


class Spec(NamedTuple):
    """One row of a record's table. The limits are inclusive."""

    default: float | None
    unit: str
    low: float
    high: float
    meaning: str
    dtype: type = np.float32

    def cast(self, name: str, value: Any) -> Array:
        """`value` as a strongly typed array, after checking it unless it is traced."""
        if is_traced(value):
            return jax.lax.convert_element_type(jnp.asarray(value), self.dtype)
        with jax.ensure_compile_time_eval():
            return jnp.asarray(self.check(name, value))

    def check(self, name: str, value: Any) -> np.ndarray:
        try:
            numbers = np.asarray(value)
        except ValueError:  # a ragged list
            numbers = np.array(None)
        is_number = jnp.issubdtype(numbers.dtype, np.floating) or numbers.dtype.kind in "iu"
        if not (is_number or numbers.dtype == self.dtype):
            raise InputTypeError(f"{name} must be a number, not {value!r}")
        # Compare as float32, in which a stored value may have rounded to just outside its limit.
        with np.errstate(over="ignore"):
            rounded = numbers.astype(np.float32)
        outside = ~((rounded >= np.float32(self.low)) & (rounded <= np.float32(self.high)))
        if outside.any():
            limits = f"{self.low:g} to {self.high:g} {self.unit}".rstrip()
            raise InputError(f"{name} must be from {limits}, not {numbers[outside][0]:g}")
        if self.dtype is not np.float32 and (rounded % 1).any():
            raise InputError(f"{name} must be a whole number, not {value}")
        return numbers.astype(self.dtype)


def number(
    default: float | None,
    unit: str,
    low: float,
    high: float,
    meaning: str,
    dtype: type = np.float32,
) -> Any:
    """Declare a field of a `Record`."""
    spec = Spec(default, unit, low, high, meaning, dtype)
    return dataclasses.field(default=default, metadata={"spec": spec})


def part(read: Callable[[Any], Any], default: Any = None) -> Any:
    """Declare a field that is a pytree of its own, which `read` makes from what is given."""
    return dataclasses.field(default=default, metadata={"read": read})


class Record:
    """A frozen pytree whose fields are declared with `number` or `part`. All have one shape.

    The constructor and `replace` check and cast. Unflattening does neither, because JAX rebuilds
    pytrees around gradients, axes and other things that are no valid values.
    """

    specs: ClassVar[Mapping[str, Spec]]
    _readers: ClassVar[Mapping[str, Callable[[Any], Any]]]
    _defaults: ClassVar[Mapping[str, Any]]
    _field_kind: ClassVar[str]

    def __init_subclass__(cls, field_kind: str) -> None:
        dataclasses.dataclass(frozen=True, init=False, eq=False, repr=False)(cls)
        fields = dataclasses.fields(cls)  # type: ignore[arg-type]
        cls.specs, cls._readers = (
            {field.name: field.metadata[kind] for field in fields if kind in field.metadata}
            for kind in ("spec", "read")
        )
        cls._defaults = {field.name: field.default for field in fields}
        cls._field_kind = field_kind
        cls.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
                for name, default in cls._defaults.items()
            ]
        )
        jax.tree_util.register_pytree_with_keys(
            cls, cls._flatten_with_keys, cls._unflatten, cls._flatten
        )
        serialisable(cls)

    def __init__(self, /, **values: Any) -> None:
        self._assign({**self._defaults, **values})
        self._check_together(None)

    @classmethod
    def as_stored(cls, /, **values: Any) -> Self:
        """Each field is checked alone, so that what an earlier release allowed still opens."""
        record = object.__new__(cls)
        record._assign({**cls._defaults, **values})
        return record

    def replace(self, /, **changes: Any) -> Self:
        """A copy with some fields changed."""
        copy = self._unflatten(None, vars(self).values())
        copy._assign(changes)
        copy._check_together(self)
        return copy

    def _check_together(self, original: Self | None) -> None:
        """Refuse fields that are valid alone but not together. `original` is what was copied."""

    def _assign(self, values: Mapping[str, Any]) -> None:
        fields = vars(self)
        for name, value in values.items():
            if name not in self._defaults:
                raise InputTypeError(unknown_name(self._field_kind, name, self._defaults))
            if name in self._readers:
                fields[name] = self._readers[name](value)
            else:
                left_out = value is None and self.specs[name].default is None
                fields[name] = None if left_out else self.specs[name].cast(name, value)

        shapes = {name: jnp.shape(a) for name, v in fields.items() for a in jax.tree.leaves(v)}
        try:
            shape = np.broadcast_shapes(*set(shapes.values()))
        except ValueError:
            batched = ", ".join(f"{name} {shape}" for name, shape in shapes.items() if shape)
            raise InputError(f"these shapes do not fit together: {batched}") from None
        for name in shapes:
            if shapes[name] != shape:
                fields[name] = jax.tree.map(lambda a: jnp.broadcast_to(a, shape), fields[name])

    def to_dict(self) -> dict[str, float]:
        """One set of its own numbers, as the shortest decimals that give the same float32 again."""
        return {name: float(str(np.float32(getattr(self, name)))) for name in self.specs}

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!s}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"

    def _flatten(self) -> tuple[Iterable[Any], None]:
        return tuple(vars(self).values()), None

    def _flatten_with_keys(self) -> tuple[Iterable[tuple[Any, Any]], None]:
        return [(jax.tree_util.GetAttrKey(name), leaf) for name, leaf in vars(self).items()], None

    @classmethod
    def _unflatten(cls, _: None, leaves: Iterable[Any]) -> Self:
        record = object.__new__(cls)
        vars(record).update(zip(cls._defaults, leaves, strict=True))
        return record
