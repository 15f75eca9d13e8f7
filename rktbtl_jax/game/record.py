"""Keyword-only pytrees of numbers that check and cast what they are given."""

import dataclasses
import inspect
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.errors import InputError, InputTypeError, unknown_name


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
        if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value)):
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


class Record:
    """A frozen pytree whose fields are declared with `number`, and all have one shape.

    The constructor and `replace` check and cast. Unflattening does neither, because JAX rebuilds
    pytrees around gradients, axes and other things that are no valid values.
    """

    specs: ClassVar[Mapping[str, Spec]]
    _field_kind: ClassVar[str]

    def __init_subclass__(cls, field_kind: str) -> None:
        dataclasses.dataclass(frozen=True, init=False, eq=False, repr=False)(cls)
        fields = dataclasses.fields(cls)  # type: ignore[arg-type]
        cls.specs = {field.name: field.metadata["spec"] for field in fields}
        cls._field_kind = field_kind
        cls.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=spec.default)
                for name, spec in cls.specs.items()
            ]
        )
        jax.tree_util.register_pytree_with_keys(
            cls, cls._flatten_with_keys, cls._unflatten, cls._flatten
        )

    def __init__(self, /, **values: Any) -> None:
        self._assign({name: spec.default for name, spec in self.specs.items()} | values)

    def replace(self, /, **changes: Any) -> Self:
        """A copy with some fields changed."""
        copy = self._unflatten(None, vars(self).values())
        copy._assign(changes)
        return copy

    def _assign(self, values: Mapping[str, Any]) -> None:
        fields = vars(self)
        for name, value in values.items():
            if name not in self.specs:
                raise InputTypeError(unknown_name(self._field_kind, name, self.specs))
            left_out = value is None and self.specs[name].default is None
            fields[name] = None if left_out else self.specs[name].cast(name, value)

        shapes = {name: jnp.shape(value) for name, value in fields.items() if value is not None}
        try:
            shape = np.broadcast_shapes(*set(shapes.values()))
        except ValueError:
            batched = ", ".join(f"{name} {shape}" for name, shape in shapes.items() if shape)
            raise InputError(f"these shapes do not fit together: {batched}") from None
        for name in shapes:
            if shapes[name] != shape:
                fields[name] = jnp.broadcast_to(fields[name], shape)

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
        vars(record).update(zip(cls.specs, leaves, strict=True))
        return record
