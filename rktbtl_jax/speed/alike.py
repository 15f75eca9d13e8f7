"""Compiling the same work once for many seats. Nothing here changes a result.

A game's rules take one seat at a time, so a program would hold a copy of them for each seat. Here
each copy is traced, and those that differ only in their inputs become one `vmap`.
"""

import functools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal, subjaxprs

from rktbtl_jax.speed.fusion import stored
from rktbtl_jax.speed.kernel_choice import in_a_kernel
from rktbtl_jax.util.trees import Tree

Item = TypeVar("Item")

MANY = 8  # for fewer items, stacking their inputs usually costs more than it saves
MANY_PILOTS = 4  # a pilot or an observation is much code, and so repays it sooner
# Each call of a function such as `relu` wraps its rule anew. Its name and body are compared.
_JVP_RULE = "jvp_jaxpr_fun"


def map_alike(work: Callable[[Item], Tree], items: Iterable[Item], least: int = MANY) -> list[Tree]:
    """Return `[work(item) for item in items]`, where `work` is pure and gives arrays."""
    items = list(items)
    if len(items) < least or in_a_kernel():
        return [work(item) for item in items]
    traces = [_Trace.of(functools.partial(work, item)) for item in items]
    groups: dict[Hashable, list[int]] = {}
    for place, trace in enumerate(traces):
        groups.setdefault(trace.form, []).append(place)
    results: dict[int, Tree] = {}
    for places in groups.values():
        results.update(zip(places, _run_together([traces[p] for p in places]), strict=True))
    return [results[place] for place in range(len(items))]


class _Trace(NamedTuple):
    jaxpr: Any
    structure: Any  # of the results
    form: Hashable  # equal for two that do the same to their inputs
    inputs: list[Any]  # one for each reading of a constant or of a value from outside

    @classmethod
    def of(cls, work: Callable[[], Any]) -> "_Trace":
        closed, results = jax.make_jaxpr(work, return_shape=True)()
        jaxpr, structure = closed.jaxpr, jax.tree.structure(results)
        outside = dict(zip(jaxpr.constvars, closed.consts, strict=True))
        inputs: list[Any] = []

        def as_input(atom: Any) -> Hashable:
            inputs.append(atom.val if isinstance(atom, Literal) else outside[atom])
            return atom.aval

        form = _form(jaxpr, (), as_input), structure
        return cls(jaxpr, structure, object() if _reaches_outside(jaxpr) else form, inputs)

    def run(self, inputs: Sequence[Any]) -> list[Any]:
        waiting, known = iter(inputs), dict[Any, Any]()

        def read(atom: Any) -> Any:
            return next(waiting) if isinstance(atom, Literal) or atom not in known else known[atom]

        for equation in self.jaxpr.eqns:
            primitive, values = equation.primitive, list(map(read, equation.invars))
            with equation.ctx.manager:
                new = primitive.bind(*values, **primitive.get_bind_params(equation.params))
            new = new if primitive.multiple_results else [new]
            known.update(zip(equation.outvars, new, strict=True))
        return list(map(read, self.jaxpr.outvars))


def _reaches_outside(jaxpr: Any) -> bool:
    """Python code that a program calls would notice a further axis."""
    calls_python = any(equation.primitive.name == "pure_callback" for equation in jaxpr.eqns)
    return bool(jaxpr.effects) or calls_python or any(map(_reaches_outside, subjaxprs(jaxpr)))


def _form(jaxpr: Any, arguments: Sequence[Any], of_input: Callable[[Any], Hashable]) -> Hashable:
    """Return the equations, with a number in place of each variable."""
    numbers = {variable: number for number, variable in enumerate(arguments)}

    def names(atoms: Sequence[Any]) -> tuple[Hashable, ...]:
        return tuple(
            of_input(atom) if isinstance(atom, Literal) or atom not in numbers else numbers[atom]
            for atom in atoms
        )

    def equations() -> Iterator[Hashable]:
        for equation in jaxpr.eqns:
            own = equation.params
            params = tuple((name, _comparable(own[name])) for name in own if name != _JVP_RULE)
            yield equation.primitive, params, names(equation.invars)
            for variable in equation.outvars:
                numbers[variable] = len(numbers)

    return tuple(equations()), names(jaxpr.outvars)


def _comparable(param: Any) -> Hashable:
    """A branch or a loop is traced anew each time, so it is compared by what it does."""
    if type(param) in (tuple, list):
        return tuple(map(_comparable, param))
    if isinstance(param, ClosedJaxpr | Jaxpr):
        return _inner_form(param)
    return param if isinstance(param, Hashable) else id(param)


@functools.lru_cache(maxsize=1024)
def _inner_form(inner: Any) -> Hashable:
    jaxpr = getattr(inner, "jaxpr", inner)
    if jaxpr.constvars:
        return inner
    return _form(jaxpr, jaxpr.invars, lambda literal: (literal.aval, _identity(literal.val)))


def _identity(value: Any) -> Hashable:
    return id(value) if isinstance(value, jax.Array) else np.asarray(value).tobytes()


def _stacked(values: Sequence[Any], identities: Sequence[Hashable]) -> Any:
    """A seat's nth mate is one of two ships, and XLA compiles a choice quicker than a stack."""
    distinct = list(dict(zip(identities, values, strict=True)).values())
    if len(distinct) > 2:
        return jnp.stack(values)
    is_first = np.array([identity == identities[0] for identity in identities])
    return jnp.where(is_first.reshape(-1, *[1] * jnp.ndim(values[0])), *distinct)


def _run_together(traces: Sequence[_Trace]) -> list[Any]:
    first, stacks = traces[0], dict[Hashable, int]()
    differing: list[Any] = []  # each has a first axis of traces
    sources: list[int | None] = []  # for each input: its place among those, unless it is shared
    for values in zip(*(trace.inputs for trace in traces), strict=True):
        identities = tuple(map(_identity, values))
        if len(set(identities)) == 1:
            sources.append(None)
            continue
        if (key := (jax.typeof(values[0]), identities)) not in stacks:
            stacks[key] = len(differing)
            differing.append(_stacked(values, identities))
        sources.append(stacks[key])

    def run(own: list[Any]) -> list[Any]:
        pairs = zip(first.inputs, sources, strict=True)
        return first.run([shared if place is None else own[place] for shared, place in pairs])

    if len(traces) == 1:
        return [jax.tree.unflatten(first.structure, run([]))]
    results = stored(jax.vmap(run, axis_size=len(traces))(differing))
    rows = [jnp.unstack(result) for result in results]
    return [
        jax.tree.unflatten(first.structure, [each[place] for each in rows])
        for place in range(len(traces))
    ]
