"""Declaring settings, with their defaults, limits and help, and checking the values for them."""

import dataclasses
import functools
import inspect
import math
import os
import types
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self, cast, get_args, get_origin

from rktbtl_jax.util.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.util.trees import is_traced


class Setting(NamedTuple):
    """One row of a table of settings. The limits are inclusive."""

    default: Any
    meaning: str
    low: float
    high: float
    choices: tuple[str, ...]
    group: str  # its heading in `--help` and in the docs
    is_main: bool  # `--help` lists it first
    is_static: bool  # though it is a float, another value needs another program
    by_world: bool  # each of several worlds may have its own value
    names: str  # "pilot" or "reward", if it names one. From Python, the thing itself will do.
    kind: Any = None  # its type, from the annotation or else the default

    @property
    def is_traced(self) -> bool:
        """Whether another value compiles nothing anew, so that it can vary within a sweep."""
        return self.kind is float and not self.is_static

    def checked(self, name: str, value: Any) -> Any:
        """Return the value in this setting's type, if it is a valid one."""
        if get_origin(self.kind) is tuple:
            if not isinstance(value, list | tuple):
                raise InputTypeError(f"{name} must be a list, not {value!r}")
            item = self._replace(kind=get_args(self.kind)[0])
            return tuple(item.checked(name, each) for each in value)
        if (self.names and callable(value)) or (self.is_traced and is_traced(value)):
            return value
        if self.kind is str and isinstance(value, str | os.PathLike):
            if self.choices and value not in self.choices:
                raise InputError(unknown_name(name, str(value), self.choices))
            return value if self.names or isinstance(value, str) else os.fspath(value)
        if self.kind is bool and isinstance(value, bool):
            return value
        if self.kind in {int, float} and isinstance(value, Real) and not isinstance(value, bool):
            if not self.low <= cast(float, value) <= self.high:
                limits = f"{self.low:,.10g} to {self.high:,.10g}"
                raise InputError(f"{name} must be from {limits}, not {value}")
            if self.kind is float or value % 1 == 0:
                return self.kind(value)
        raise InputTypeError(f"{name} must be {_KINDS[self.kind]}, not {value!r}")


_KINDS = {str: "text", bool: "true or false", int: "a whole number", float: "a number"}


def setting(
    default: Any,
    meaning: str,
    low: float = 0,
    high: float = math.inf,
    *,
    choices: Iterable[str] = (),
    group: str = "",
    main: bool = False,
    static: bool = False,
    by_world: bool = False,
    names: str = "",
) -> Any:
    """Declare a setting: a number from `low` to `high`, a bool, text, or a tuple of one of those.

    A float is traced unless it is `static`. Text may be limited to some `choices`.
    """
    return Setting(
        default, meaning, low, high, tuple(choices), group, main, static, by_world, names
    )


class Configurable:
    """A frozen object whose attributes are declared with `setting`.

    A subclass may give an inherited setting another default, as a plain value.
    """

    declared: ClassVar[Mapping[str, Setting]] = {}
    _own: ClassVar[Mapping[str, Setting]] = {}

    def __init_subclass__(cls, title: str = "") -> None:
        """`title` is the group of those settings that name none. By default it is the class's."""
        own, hints = {}, inspect.get_annotations(cls)
        inherited = {
            n: row for base in cls.__mro__[:0:-1] for n, row in vars(base).get("_own", {}).items()
        }
        for name, value in vars(cls).items():
            if isinstance(value, Setting):
                kind = value.kind or _kind_of(name, value.default, hints.get(name))
                own[name] = value._replace(kind=kind, group=value.group or title or cls.__name__)
            elif name in inherited:
                own[name] = inherited[name]._replace(default=inherited[name].checked(name, value))
        cls._own, cls.declared = own, inherited | own

    def __init__(self, /, **values: Any) -> None:
        """The values are not checked here. Those that are no settings become attributes too."""
        vars(self).update({name: row.default for name, row in self.declared.items()}, **values)

    def replace(self, /, **changes: Any) -> Self:
        """Return a copy with some attributes changed."""
        kept = {name: value for name, value in vars(self).items() if not self._is_cached(name)}
        return type(self)(**kept | changes)

    def __setattr__(self, name: str, value: Any) -> None:
        raise dataclasses.FrozenInstanceError(f"cannot assign to {name!r}: use replace")

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={getattr(self, name)!r}" for name in self.declared)
        return f"{type(self).__name__}({values})"

    @classmethod
    def _is_cached(cls, name: str) -> bool:
        return isinstance(getattr(cls, name, None), functools.cached_property)


def _kind_of(name: str, default: Any, hint: Any) -> Any:
    if hint in (float, "float"):  # the default may still be written as 1
        return float
    is_list = isinstance(default, tuple)
    kind = (type(default[0]) if default else str) if is_list else type(default)
    if kind not in _KINDS:
        raise InputTypeError(
            f"the default of {name} must be a number, a bool, text or a tuple, not {default!r}"
        )
    return types.GenericAlias(tuple, (kind, ...)) if is_list else kind
