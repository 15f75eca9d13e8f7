"""Tables of parameters: frozen pytrees of numbers that check and cast what they are given."""

import copy
import dataclasses
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from rktbtl_jax.util.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.util.serialising import serialisable
from rktbtl_jax.util.trees import is_traced


class Spec(NamedTuple):
    """One row of a record's table. The limits are inclusive."""

    default: float | None
    unit: str
    low: float
    high: float
    meaning: str
    dtype: type = np.float32
    is_static: bool = False

    def cast(self, name: str, value: Any) -> Any:
        """Return `value` as a strongly typed array, after checking it unless it is traced."""
        if self.is_static:
            if is_traced(value) or self.check(name, value).ndim:
                raise InputTypeError(f"{name} is a count, so it must be one plain whole number")
            return int(value)
        if is_traced(value):
            return jax.lax.convert_element_type(jnp.asarray(value), self.dtype)
        with jax.ensure_compile_time_eval():
            return jax.device_put(self.check(name, value))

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


class Switch(NamedTuple):
    """A static feature. It is off by default, and a file names it only while it is on."""

    meaning: str
    default: bool = False

    @staticmethod
    def cast(name: str, value: Any) -> bool:
        if not isinstance(value, int | float | np.bool_ | np.number) or value not in (0, 1):
            raise InputTypeError(f"{name} must be true or false (or 1 or 0), not {value!r}")
        return bool(value)


class Part(NamedTuple):
    """A parameter that is a pytree of its own. Files hold it as a table beside `[physics]`."""

    read: Callable[[Any], Any]  # from whatever a user gives
    default: Any = None
    table: Callable[[Any], dict[str, Any]] = dict  # what `read` makes it from again
    check_stored: Callable[[Any], object] = dict  # a stranger's table, before it is read
    describe: Callable[[Any], Iterable[str]] = lambda _: ()  # for a heading
    override: Callable[[Any, Any], Any] = lambda _, flag: flag  # a table, by a flag's value
    features: Mapping[str, Any] = {}  # the class of each of its records, by its path in the part


class Nested(NamedTuple):
    """A number of a record within a part, such as `air.wind` in an arena."""

    path: tuple[str, ...]  # of the attributes that lead to it
    spec: Spec


def number(
    default: float | None,
    unit: str,
    low: float,
    high: float,
    meaning: str,
    dtype: type = np.float32,
) -> Any:
    """Declare a parameter. It is traced, so another value compiles nothing anew."""
    return Spec(default, unit, low, high, meaning, dtype)


def count(default: int, low: int, high: int, meaning: str) -> Any:
    """Declare a parameter that decides shapes. It stays a Python int, also under `jit`."""
    return Spec(default, "", low, high, meaning, np.int32, is_static=True)


def switch(meaning: str) -> Any:
    """Declare a feature that is off unless it is asked for. It stays a Python bool."""
    return Switch(meaning)


def part(*arguments: Any, **options: Any) -> Any:
    return Part(*arguments, **options)


class Record:
    """A frozen pytree whose fields are declared with `number`, `count`, `switch` or `part`.

    All its leaves have one shape. The constructor and `replace` check and cast. Unflattening does
    neither, because JAX also rebuilds pytrees around gradients and axes.
    """

    specs: ClassVar[Mapping[str, Spec]] = {}
    switches: ClassVar[Mapping[str, Switch]] = {}
    parts: ClassVar[Mapping[str, Part]] = {}
    # By a dotted name, which `replace` takes too.
    nested_numbers: ClassVar[Mapping[str, Nested]] = {}
    _field_kind: ClassVar[str] = "parameter"
    _defaults: ClassVar[Mapping[str, Any]]
    _traced: ClassVar[tuple[str, ...]]
    _static: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls, field_kind: str = "") -> None:
        super().__init_subclass__()
        table: dict[str, Any] = {**cls.specs, **cls.switches, **cls.parts}
        for name, value in vars(cls).items():
            if isinstance(value, Spec | Switch | Part):
                if table.pop(name, None) is None and hasattr(super(cls, cls), name):
                    raise InputError(
                        f"{cls.__name__} cannot call a parameter {name!r}: it is taken"
                    )
                table[name] = value
            elif name in table:  # a subclass gives it another default
                table[name] = table[name]._replace(default=value)
        cls.specs = {name: row for name, row in table.items() if isinstance(row, Spec)}
        cls.switches = {name: row for name, row in table.items() if isinstance(row, Switch)}
        cls.parts = {name: row for name, row in table.items() if isinstance(row, Part)}
        cls.nested_numbers = {
            f"{feature or title}.{name}": Nested(tuple(filter(None, (title, feature, name))), spec)
            for title, row in cls.parts.items()
            for feature, record in row.features.items()
            for name, spec in record.specs.items()
        }
        cls._defaults = {name: row.default for name, row in table.items()}
        cls._static = (*(n for n, spec in cls.specs.items() if spec.is_static), *cls.switches)
        cls._traced = tuple(name for name in table if name not in cls._static)
        cls._field_kind = field_kind or cls._field_kind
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
        vars(self).update(self._defaults)
        self._assign({**self._defaults, **self.adjusted(values)})
        self.check_together(None)

    @classmethod
    def as_stored(cls, /, **values: Any) -> Self:
        """Return a record with each field checked alone, so that an older one still opens."""
        record = object.__new__(cls)
        record._assign({**cls._defaults, **values})
        return record

    def replace(self, /, **changes: Any) -> Self:
        """Return a copy with some fields changed."""
        changed = copy.copy(self)
        changed._assign(self.adjusted(changes))
        changed.check_together(self)
        return changed

    def with_unchecked(self, /, **changes: Any) -> Self:
        """Return a changed copy. Unlike `replace`, this neither checks, casts nor broadcasts."""
        changed = copy.copy(self)
        for name, value in self.adjusted(changes).items():
            if name in self.nested_numbers:
                changed._set_nested(name, value, Record.with_unchecked)
            else:
                vars(changed)[name] = value
        return changed

    @classmethod
    def all_specs(cls) -> dict[str, Spec]:
        """Return `specs`, and those of the numbers within its parts."""
        return {**cls.specs, **{name: each.spec for name, each in cls.nested_numbers.items()}}

    @classmethod
    def usual_name_of(cls, name: str) -> str:
        """Return a number's short name, such as `air.wind` for `arena.air.wind`."""
        title, _, rest = name.partition(".")
        return (
            rest
            if rest in cls.nested_numbers and cls.nested_numbers[rest].path[0] == title
            else name
        )

    def _set_nested(self, name: str, value: Any, replace: Callable[..., Any]) -> None:
        title, *inner = self.nested_numbers[name].path

        def changed(record: Any, field: str, *deeper: str) -> Any:
            if record is None:
                raise InputError(
                    f"{name} is not in this world, which has no {name.partition('.')[0]}: "
                    f"choose one that has with --{title}"
                )
            new = changed(getattr(record, field), *deeper) if deeper else value
            return replace(record, **{field: new})

        vars(self)[title] = changed(getattr(self, title), *inner)

    def __setattr__(self, name: str, value: Any) -> None:
        raise dataclasses.FrozenInstanceError(f"cannot assign to {name!r}: use replace")

    def adjusted(self, changes: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return changes that are about to be made, with any others that follow from them."""
        return changes

    def check_together(self, original: Self | None) -> None:
        """Refuse fields that are valid alone but not together. `original` is what was copied."""

    def faults_together(self) -> Mapping[str, Any]:
        """Return, by its message, whether the numbers have each fault. They may be traced."""
        return {}

    @property
    def shape(self) -> tuple[int, ...]:
        """() for one set of parameters, and (n,) for a set in each of n matches."""
        return np.broadcast_shapes(*{jnp.shape(value) for value in jax.tree.leaves(self)})

    def _assign(self, values: Mapping[str, Any]) -> None:
        fields = vars(self)
        # Last come the numbers within parts, since those parts may be given too.
        for name, value in sorted(values.items(), key=lambda item: "." in item[0]):
            if name not in self._defaults:
                if (short := self.usual_name_of(name)) not in self.nested_numbers:
                    known = (
                        self.nested_numbers
                        if "." in name and self.nested_numbers
                        else self._defaults
                    )
                    raise InputTypeError(unknown_name(self._field_kind, name, known))
                self._set_nested(short, value, Record.replace)
            elif name in self.parts:
                fields[name] = self.parts[name].read(value)
            elif name in self.switches:
                fields[name] = Switch.cast(name, value)
            else:
                left_out = value is None and self.specs[name].default is None
                fields[name] = None if left_out else self.specs[name].cast(name, value)

        shapes = {n: jnp.shape(a) for n in self._traced for a in jax.tree.leaves(fields[n])}
        try:
            shape = np.broadcast_shapes(*set(shapes.values()))
        except ValueError:
            batched = ", ".join(f"{name} {shape}" for name, shape in shapes.items() if shape)
            raise InputError(f"these shapes do not fit together: {batched}") from None
        for name in shapes:
            if shapes[name] != shape:
                fields[name] = jax.tree.map(lambda a: jnp.broadcast_to(a, shape), fields[name])

    def to_dict(self) -> dict[str, float]:
        """Return one set of its own numbers, as the shortest decimals that give the same float32
        again.
        """
        numbers = {name: float(str(np.float32(getattr(self, name)))) for name in self.specs}
        return numbers | self.switched()

    def switched(self) -> dict[str, bool]:
        """Return the switches that are not at their defaults."""
        return {n: not s.default for n, s in self.switches.items() if getattr(self, n) != s.default}

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!s}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"

    def differences(self, prefix: str = "") -> Iterator[str]:
        """Yield words such as "gravity=1.6" for each number that is not its default.

        A batch of numbers gives their range.
        """
        for name, spec in self.specs.items():
            values = np.asarray(getattr(self, name))
            if (values != np.float32(spec.default)).any():
                ends = (str(end).removesuffix(".0") for end in (values.min(), values.max()))
                yield f"{prefix}{name}={' to '.join(dict.fromkeys(ends))}"
        yield from (f"{prefix}{name}={is_on:d}" for name, is_on in self.switched().items())

    def _flatten(self) -> tuple[list[Any], tuple[int, ...]]:
        fields = vars(self)
        return [fields[n] for n in self._traced], tuple(fields[n] for n in self._static)

    def _flatten_with_keys(self) -> tuple[Iterable[tuple[Any, Any]], tuple[int, ...]]:
        leaves, counts = self._flatten()
        return list(zip(map(jax.tree_util.GetAttrKey, self._traced), leaves, strict=True)), counts

    @classmethod
    def _unflatten(cls, counts: tuple[int, ...], leaves: Iterable[Any]) -> Self:
        record = object.__new__(cls)
        vars(record).update(zip(cls._traced + cls._static, (*leaves, *counts), strict=True))
        return record
