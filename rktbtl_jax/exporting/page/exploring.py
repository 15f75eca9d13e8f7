"""Tracing plain Python, which may branch on traced numbers and write them into texts.

A function is run once for each way through its `if`s, and what the runs give becomes a tree of
`Fork`s. A text holds a token in place of each part that is not yet known.
"""

import contextlib
import re
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple
from unittest import mock

import jax
import jax.numpy as jnp
from jax import Array
from jax.core import Tracer

from rktbtl_jax.core.branching import TRACING
from rktbtl_jax.exporting.page.templates import Fork, Formatted, Joined, Repeat
from rktbtl_jax.util.errors import InputError

MOST_WAYS = 512  # through one part
MOST_LOOPS = 1024
FORMAT = re.compile(r"(\+?)(0?\d*)(?:\.(\d+))?([dfg%]?)")  # what `web/machine.js` can write
_TOKEN = re.compile("\0(\\d+)\1")
_LIBRARIES = "jax.", "numpy.", "contextlib", __name__.rpartition(".")[0]


class _Outcome(NamedTuple):
    value: Any
    effects: list[Any]


class Explorer:
    """Runs the parts of `core/branching.py` while they are traced. `rows` count their loops."""

    def __init__(self, rows: Array) -> None:
        self.effects: list[Any] = []  # what the present way has drawn so far
        self.left_out: dict[str, None] = {}  # why each part that failed did so
        self._rows, self._loops = rows, 0
        self._unknown_texts: list[Any] = []
        self._assumed: dict[int, tuple[Any, bool]] = {}  # by the id of a condition
        self._plan: list[bool] = []
        self._asked: list[Any] = []

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        """Let Python branch on JAX's tracers and format them, in this thread."""

        def only_here(name: str, own: Callable[..., Any]) -> Callable[..., Any]:
            usual = getattr(Tracer, name)
            return lambda *given: (own if TRACING.get() is self else usual)(*given)

        methods: dict[str, Any] = {
            "__bool__": self._decide,
            "__index__": self._as_index,
            "__format__": self._formatted,
            "__str__": lambda number: self._formatted(number, ""),
        }
        methods = {name: only_here(name, own) for name, own in methods.items()}
        with mock.patch.multiple(Tracer, **methods):
            before = TRACING.set(self)
            try:
                yield
            finally:
                TRACING.reset(before)

    def separately(self, part: Callable[[], Any]) -> Any:
        """Return what a part gives on all its ways. One that cannot be traced gives None."""
        try:
            return self.explored(part)
        except Exception as error:
            self.left_out[where_and_why(error)] = None
            return None

    def explored(self, part: Callable[[], Any]) -> Any:
        value, effects = self._all_ways(part)
        self.effects += effects
        is_text = isinstance(value, Fork) and all(isinstance(end, str) for end in _ends(value))
        return self._token(value) if is_text else value

    def each(self, items: Sequence[Any], part: Callable[[Any], Any]) -> list[Any]:
        if not items:
            return []
        row, self._loops = self._loops, self._loops + 1
        if row >= MOST_LOOPS:
            raise InputError(f"it has over {MOST_LOOPS} loops")
        number = self._rows[row]
        if isinstance(items, range):
            item = items.start + items.step * number
        else:
            item = jax.tree.map(lambda *leaves: jnp.stack(leaves)[number], *items)
        value, effects = self._all_ways(lambda: part(item))
        self.effects += [Repeat(row, len(items), effects)] if effects else []
        return [] if value is None else [Repeat(row, len(items), value)]

    def joined(self, separator: str, texts: Iterable[str], prefix: str) -> str:
        return self._token(Joined(separator, list(texts), prefix))

    def parts_of(self, text: str) -> list[Any]:
        """Return a text's known parts, and between them the templates of the others."""
        parts: list[Any] = _TOKEN.split(text)
        parts[1::2] = [self._unknown_texts[int(index)] for index in parts[1::2]]
        return parts

    def _all_ways(self, part: Callable[[], Any]) -> _Outcome:
        ways = 0

        def walk(plan: list[bool]) -> _Outcome:
            nonlocal ways
            asked, outcome = self._run(part, plan)
            if (ways := ways + 1) > MOST_WAYS:
                raise InputError(
                    f"it has over {MOST_WAYS} ways through: mark its parts with rk.separately"
                )
            for depth in reversed(range(len(plan), len(asked))):
                other = walk([*plan, *[True] * (depth - len(plan)), False])
                outcome = _either(asked[depth], outcome, other)
            return outcome

        return walk([])

    def _run(self, part: Callable[[], Any], plan: list[bool]) -> tuple[list[Any], _Outcome]:
        """Take one way: as planned, and then with True for every further condition."""
        outside, start = (self._plan, self._asked, self._assumed), len(self.effects)
        self._plan, self._asked, self._assumed = plan, [], dict(self._assumed)
        try:
            value = part()
            return self._asked, _Outcome(value, self.effects[start:])
        finally:
            self._plan, self._asked, self._assumed = outside
            del self.effects[start:]

    def _decide(self, condition: Any) -> bool:
        if condition.size != 1:
            raise InputError("an array of several numbers is neither true nor false")
        if id(condition) not in self._assumed:
            if (depth := len(self._asked)) > MOST_WAYS:
                raise InputError("the length of a loop depends on the state")
            self._assumed[id(condition)] = condition, self._plan[depth : depth + 1] != [False]
            self._asked.append(condition.reshape(()))
        return self._assumed[id(condition)][1]

    def _as_index(self, number: Any) -> int:
        if number.dtype != bool:
            raise InputError("a number of the state indexes a list, or gives a length")
        return int(self._decide(number))

    def _formatted(self, number: Any, spec: str) -> str:
        if number.ndim or not FORMAT.fullmatch(spec):
            raise InputError(f"a page cannot write a number of shape {number.shape} as {spec!r}")
        if number.dtype == bool and not spec:
            return self._token(Fork(number, "True", "False"))
        return self._token(Formatted(number, spec or "d" * (number.dtype.kind != "f")))

    def _token(self, template: Any) -> str:
        self._unknown_texts.append(template)
        return f"\0{len(self._unknown_texts) - 1}\1"


def _either(condition: Any, one: _Outcome, other: _Outcome) -> _Outcome:
    value = one.value if one.value is other.value else Fork(condition, one.value, other.value)
    has_effects = one.effects or other.effects
    return _Outcome(value, [Fork(condition, one.effects, other.effects)] if has_effects else [])


def _ends(value: Any) -> list[Any]:
    return [*_ends(value.if_true), *_ends(value.if_false)] if isinstance(value, Fork) else [value]


def where_and_why(error: Exception) -> str:
    places = [
        f"{frame.f_code.co_filename}, line {line}: "
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_globals.get("__name__", "").startswith(_LIBRARIES)
    ]
    return "".join(places[-1:]) + str(error).partition("\n")[0]
