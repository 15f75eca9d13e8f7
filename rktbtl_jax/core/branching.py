"""Marking the independent parts of a picture or a text, so that a page can be made of them.

Pictures and texts are plain Python, and in Python these helpers are plain calls and loops. To
export a page, the same code is traced once for each way through its `if`s. The ways through a part
that is marked here add to those of the others, where otherwise they would multiply.
"""

import contextvars
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ParamSpec, Protocol, TypeVar

import jax

Item = TypeVar("Item")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


class Tracing(Protocol):
    """What stands in for these helpers while a page is exported."""

    def separately(self, part: Callable[[], Any]) -> Any: ...

    def each(self, items: Sequence[Any], part: Callable[[Any], Any]) -> list[Any]: ...

    def joined(self, separator: str, texts: Iterable[str], prefix: str) -> str: ...


TRACING = contextvars.ContextVar[Tracing | None]("tracing", default=None)


def separately(part: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Mark a function that changes nothing but the canvas, and whose result no `if` looks at."""

    @functools.wraps(part)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        if tracing := TRACING.get():
            return tracing.separately(lambda: part(*arguments, **options))
        return part(*arguments, **options)

    return call


def each(items: Sequence[Item], part: Callable[[Item], Result | None]) -> list[Result]:
    """Return `part` of each item, leaving out None. The items are numbers, or like trees of them.

    A page has one copy of the code for all the items.
    """
    if tracing := TRACING.get():
        return tracing.each(items, part)
    return [result for result in map(part, items) if result is not None]


def joined(separator: str, texts: Iterable[str], prefix: str = "") -> str:
    """Return the texts that are not empty, joined and after the prefix. Without any, it is ""."""
    if tracing := TRACING.get():
        return tracing.joined(separator, texts, prefix)
    whole = separator.join(filter(None, texts))
    return whole and prefix + whole


def one_of(options: Iterable[Item], value: Any) -> Item:
    """Return the option that equals a number, as a plain value that can index a list or a dict."""
    *others, last = options
    return next((option for option in others if value == option), last)


def plain_numbers(tree: Any) -> Any:
    """Return a state with Python's numbers and lists, which are far quicker one at a time."""
    return tree if TRACING.get() else jax.tree.map(lambda leaf: leaf.tolist(), tree)
