"""Compiling Python functions of some named inputs into a program for `web/machine.js`."""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np

from rktbtl_jax.exporting.page.assembling import Assembler
from rktbtl_jax.exporting.page.exploring import MOST_LOOPS, Explorer
from rktbtl_jax.exporting.page.layers import PageGraph
from rktbtl_jax.exporting.page.templates import Fork, Formatted, Joined, Repeat, WhenChanged
from rktbtl_jax.speed.kernel_choice import Kernels, choosing
from rktbtl_jax.speed.kernels.graph import Scalar
from rktbtl_jax.speed.kernels.keys import as_words, from_words
from rktbtl_jax.speed.kernels.scalarising import scalarise
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.promotion import usual_promotion

Function = Callable[[Any, Explorer], Any]  # of the inputs, as attributes; it returns a template


def flat(tree: Any) -> Any:
    """Return a tree's numbers in the order in which an input of that shape holds them."""
    return [as_words(leaf).reshape(-1) for leaf in jax.tree.leaves(tree)]


class Compiler:
    """`inputs` gives the shapes and dtypes of each input, as a tree. All functions share them."""

    def __init__(self, inputs: Mapping[str, Any]) -> None:
        self._like = {**inputs, "rows": jax.ShapeDtypeStruct((MOST_LOOPS,), np.int32)}
        self._graph = PageGraph()
        self._assembler, self._functions = Assembler(self._graph), dict[str, Any]()
        self._words = jax.eval_shape(lambda like: jax.tree.map(as_words, like), self._like)
        self._scalars: list[np.ndarray] = []
        self._places = {name: self._place(tree) for name, tree in sorted(self._words.items())}
        self.left_out: dict[str, None] = {}

    def add(self, name: str, function: Function) -> None:
        """Compile a function. If that fails, the program stays usable without it."""
        plain: list[Any] = []

        def traced(words: Any) -> list[Any]:
            given = SimpleNamespace(**jax.tree.map(from_words, words, self._like))
            explorer, numbers = Explorer(given.rows), list[Any]()
            plain.append(_as_json(function(given, explorer), explorer, numbers))
            self.left_out |= explorer.left_out
            return numbers

        # As in a kernel, one match takes real branches, and skips the work that it does not need.
        with choosing(Kernels.INSIDE), usual_promotion():
            results = scalarise(self._graph, jax.make_jaxpr(traced)(self._words), self._scalars)
        self._functions[name] = self._scoped(plain[0], results)

    def javascript(self) -> str:
        return self._assembler.javascript()

    def program(self) -> dict[str, Any]:
        return {"inputs": self._places, "functions": self._functions, **self._assembler.program()}

    def _place(self, tree: Any) -> tuple[int, int]:
        """Give an input its cells, and return the first and their number."""
        own: list[Scalar] = []
        for leaf in jax.tree.leaves(tree):
            own += (scalars := self._assembler.inputs([leaf.dtype] * leaf.size))
            self._scalars.append(np.array(scalars, object).reshape(leaf.shape))
        return (self._assembler.cell(own[0]) if own else 0), len(own)

    def _scoped(self, template: Any, results: list[np.ndarray]) -> Any:
        """Return a template with cells for its numbers, after the instructions that fill them."""
        assembler = self._assembler

        def wanted(node: Any) -> list[Scalar]:
            if isinstance(node, _Result):
                return list(results[node].flat)
            children = (
                node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
            )
            return [scalar for child in children for scalar in wanted(child)]

        def placed(node: Any) -> Any:
            if isinstance(node, _Result):
                cells = np.frompyfunc(assembler.cell, 1, 1)(results[node])
                return {"cells": np.asarray(cells).tolist()}
            if isinstance(node, _Lazy):
                return self._scoped(node.template, results)
            if isinstance(node, dict):
                return {name: placed(child) for name, child in node.items()}
            return list(map(placed, node)) if isinstance(node, list) else node

        with assembler.scope():
            start, end = assembler.compute(wanted(template))
            return (
                {"run": [start, end], "then": placed(template)} if end > start else placed(template)
            )


class _Result(int):
    """The place of a traced array among a function's results."""


class _Lazy:
    """A template whose numbers are worked out only if it is reached."""

    def __init__(self, template: Any) -> None:
        self.template = template


def _as_json(template: Any, explorer: Explorer, numbers: list[Any]) -> Any:
    """Return a template in the form that `web/machine.js` reads, and collect its traced arrays."""

    def convert(node: Any) -> Any:
        match node:
            case jax.core.Tracer():
                numbers.append(node)
                return _Result(len(numbers) - 1)
            case np.ndarray() | np.generic() | jax.Array():
                return node.tolist()
            case str() if len(parts := explorer.parts_of(node)) > 1:
                return {"text": [convert(part) for part in parts if part != ""]}
            case str() if "\0" in node or "\1" in node:
                raise InputError("it cuts a text short within a number")
            case None | str() | int() | float():
                return node
            case list() | tuple():
                return list(map(convert, node))
            case Mapping():
                return {"entries": [[convert(k), convert(v)] for k, v in node.items()]}
            case Fork(condition, if_true, if_false):
                return {"if": convert(condition), "yes": lazy(if_true), "no": lazy(if_false)}
            case Repeat(row, count, item):
                return {"row": row, "count": count, "item": lazy(item)}
            case Formatted(number, spec):
                return {"format": spec, "number": convert(number)}
            case Joined(separator, texts, prefix):
                return {"join": separator, "texts": convert(texts), "prefix": prefix}
            case WhenChanged(name, sizes, value):
                return {"changed": convert(name), "sizes": convert(sizes), "value": lazy(value)}
        raise InputError(f"a page cannot hold a {type(node).__name__}")

    def lazy(node: Any) -> _Lazy:
        return _Lazy(convert(node))

    return convert(template)
