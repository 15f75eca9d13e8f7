"""Running a jaxpr on arrays of `Scalar`s, which unrolls its arrays and keeps its control flow.

A random key is held as its words, along one more axis.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import JaxprEqn, Literal

from rktbtl_jax.speed.kernels import arrays, indexing
from rktbtl_jax.speed.kernels.arrays import Scalars, constants, each
from rktbtl_jax.speed.kernels.graph import BOOL, FLOAT, INT, Graph, Scalar, UnsupportedError
from rktbtl_jax.speed.kernels.keys import as_words, is_key, on_words
from rktbtl_jax.speed.kernels.operations import ELEMENTWISE
from rktbtl_jax.speed.kernels.stand_ins import STAND_INS, float_remainder

_RULES = arrays.RULES | indexing.RULES
# The parameter that holds the function, for each primitive that only calls one.
_CALLS = {
    "jit": "jaxpr",
    "checkpoint": "jaxpr",
    "remat2": "jaxpr",
    "closed_call": "call_jaxpr",
    "custom_jvp_call": "call_jaxpr",
    "custom_vjp_call": "call_jaxpr",
    "custom_vmap_call": "call",
}


def scalarise(graph: Graph, program: Any, arguments: Sequence[Scalars]) -> list[Scalars]:
    """Return the results of a jaxpr, open or closed, as scalars of `graph`."""
    jaxpr = getattr(program, "jaxpr", program)
    fixed = [_constant(graph, value) for value in getattr(program, "consts", ())]
    known = dict(zip((*jaxpr.constvars, *jaxpr.invars), (*fixed, *arguments), strict=True))

    def read(name: Any) -> Scalars:
        return _constant(graph, name.val, name.aval) if isinstance(name, Literal) else known[name]

    for equation in jaxpr.eqns:
        results = _run(graph, equation, list(map(read, equation.invars)))
        for name, result in zip(equation.outvars, results, strict=True):
            known[name] = np.asarray(result, object)
    return list(map(read, jaxpr.outvars))


def _constant(graph: Graph, value: Any, kind: Any = None) -> Scalars:
    if is_key(kind or value):
        with jax.ensure_compile_time_eval():
            value, kind = as_words(value), None
    return constants(graph, value, (kind or jax.typeof(value)).dtype)


def _run(graph: Graph, equation: JaxprEqn, inputs: list[Scalars]) -> Sequence[Any]:
    primitive, name = equation.primitive, equation.primitive.name
    params = {key: value for key, value in equation.params.items() if "sharding" not in key}
    if name in _CALLS:
        return scalarise(graph, params[_CALLS[name]], inputs)
    if name in _NESTING:
        return _NESTING[name](graph, equation, inputs)
    given: list[Any] = [variable.aval for variable in equation.invars]
    made: list[Any] = [variable.aval for variable in equation.outvars]
    if any(map(is_key, (*given, *made))):
        return _in_place_of(graph, on_words(equation), equation, inputs)
    if name in STAND_INS:
        return _in_place_of(graph, _with_params(STAND_INS[name], name, params), equation, inputs)
    if primitive is lax.rem_p and made[0].dtype == FLOAT:
        return _in_place_of(graph, float_remainder, equation, inputs)
    if not any(kind.size for kind in made):
        return [np.empty(kind.shape, object) for kind in made]
    if primitive in ELEMENTWISE:
        pairs, dtype = tuple(params.items()), made[0].dtype
        return [each(functools.partial(_apply, graph, primitive, pairs, dtype), *inputs)]
    if given and not any(kind.size for kind in given):  # such as a sum of nothing
        with jax.ensure_compile_time_eval():
            nothing = (jnp.zeros(kind.shape, kind.dtype) for kind in given)
            return [_constant(graph, primitive.bind(*nothing, **equation.params))]
    if name not in _RULES:
        raise UnsupportedError(f"it uses JAX's {name}")
    results = _with_params(graph.own_rules.get(name, _RULES[name]), name, params)(graph, *inputs)
    return results if primitive.multiple_results else [results]


def _apply(graph: Graph, primitive: Any, params: Any, dtype: Any, *inputs: Scalar) -> Scalar:
    if primitive is lax.select_n_p and inputs[0].dtype != BOOL:
        which, chosen = inputs[:2]
        for place, case in enumerate(inputs[2:], 1):
            chosen = graph.where(graph.equals(which, place), case, chosen)
        return chosen
    # Of all parameters, only this one changes a result, beyond its type.
    params = params if primitive is lax.round_p else ()
    return graph.apply(primitive, *inputs, dtype=dtype, params=params)


def _with_params(rule: Callable[..., Any], name: str, params: dict[str, Any]) -> Any:
    """A later JAX may give a primitive a parameter whose meaning we do not know."""
    try:
        _signature(rule).bind_partial(**params)
    except TypeError:
        raise UnsupportedError(f"it uses a form of JAX's {name} that is new to us") from None
    return functools.partial(rule, **params)


_signature = functools.cache(inspect.signature)


def _in_place_of(
    graph: Graph, function: Callable[..., Any], equation: JaxprEqn, inputs: list[Scalars]
) -> list[Scalars]:
    """Return the results of `function`, which is traced once for all equations like this one."""
    given = tuple(variable.aval for variable in equation.invars)
    key = equation.primitive, tuple(equation.params.items()), given
    if key not in graph.traced:
        kinds = (jax.eval_shape(as_words, kind) if is_key(kind) else kind for kind in given)
        graph.traced[key] = jax.make_jaxpr(function)(*kinds)
    return scalarise(graph, graph.traced[key], inputs)


def _flat(values: Sequence[Scalars]) -> list[Scalar]:
    return [scalar for value in values for scalar in value.flat]


def _shaped(scalars: Sequence[Scalar], shapes: Sequence[tuple[int, ...]]) -> list[Scalars]:
    rest = iter(scalars)
    return [np.fromiter(rest, object, np.prod(shape, dtype=int)).reshape(shape) for shape in shapes]


def _cond(graph: Graph, equation: JaxprEqn, inputs: list[Scalars]) -> list[Scalars]:
    branches, index, given = equation.params["branches"], inputs[0].item(), inputs[1:]
    if platforms := equation.params.get("branches_platforms"):
        ours = next(at for at, names in enumerate(platforms) if names is None or "cuda" in names)
        return scalarise(graph, branches[ours], given)
    shapes: list[tuple[int, ...]] = []

    def run(place: int) -> list[Scalar]:
        results = scalarise(graph, branches[place], given)
        shapes[:] = [result.shape for result in results]
        return _flat(results)

    def up_to(last: int) -> list[Scalar]:
        if not last:
            return run(0)
        return graph.branch(graph.equals(index, last), lambda: run(last), lambda: up_to(last - 1))

    return _shaped(up_to(len(branches) - 1), shapes)


def _while(graph: Graph, equation: JaxprEqn, inputs: list[Scalars]) -> list[Scalars]:
    params = equation.params
    middle, end = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
    shapes = [value.shape for value in inputs[end:]]

    def run(program: Any, fixed: list[Scalars], carry: list[Scalar]) -> list[Scalar]:
        return _flat(scalarise(graph, program, [*fixed, *_shaped(carry, shapes)]))

    def goes_on(carry: list[Scalar]) -> Scalar:
        # Under `vmap` there is a condition for each element, and each stops by itself.
        return graph.fold(lax.or_p, run(params["cond_jaxpr"], inputs[:middle], carry))

    def step(carry: list[Scalar]) -> list[Scalar]:
        after = run(params["body_jaxpr"], inputs[middle:end], carry)
        before = _shaped(carry, shapes)
        (which,) = scalarise(graph, params["cond_jaxpr"], [*inputs[:middle], *before])
        if which.size == 1:
            return after
        pairs = zip(_shaped(after, shapes), before, strict=True)
        return _flat([each(graph.where, which.T, new.T, old.T).T for new, old in pairs])

    return _shaped(graph.loop(goes_on, step, _flat(inputs[end:])), shapes)


def _scan(graph: Graph, equation: JaxprEqn, inputs: list[Scalars]) -> list[Scalars]:
    """Scalarise a scan: as a loop if it only carries values, and unrolled if it has rows."""
    body, length = equation.params["jaxpr"], equation.params["length"]

    def count_whole(outside: Sequence[Any], inside: Sequence[Any]) -> int:
        return sum(a.aval.ndim == b.ndim for a, b in zip(outside, inside, strict=True))

    end = count_whole(equation.invars, body.in_avals)
    carried = count_whole(equation.outvars, body.out_avals)
    fixed, carry, rows = inputs[: end - carried], inputs[end - carried : end], inputs[end:]
    if length > 1 and not rows and carried == len(equation.outvars):
        shapes, one = [value.shape for value in carry], graph.constant(1, INT)

        def step(now: list[Scalar]) -> list[Scalar]:
            after = scalarise(graph, body, [*fixed, *_shaped(now[1:], shapes)])
            return [graph.apply(lax.sub_p, now[0], one), *_flat(after)]

        start = [graph.constant(length, INT), *_flat(carry)]
        return _shaped(
            graph.loop(lambda now: graph.apply(lax.ge_p, now[0], one), step, start)[1:], shapes
        )
    written = [
        np.empty(jax.eval_shape(as_words, v.aval).shape, object) for v in equation.outvars[carried:]
    ]
    for at in range(length)[:: -1 if equation.params["reverse"] else 1]:
        graph.reserve(1)
        results = scalarise(graph, body, [*fixed, *carry, *(row[at, ...] for row in rows)])
        carry = results[:carried]
        for whole, row in zip(written, results[carried:], strict=True):
            whole[at, ...] = row
    return [*carry, *written]


def _sort(graph: Graph, equation: JaxprEqn, inputs: list[Scalars]) -> list[Scalars]:
    keys = equation.params["num_keys"]

    def is_less(left: list[Any], right: list[Any]) -> Any:
        less = jnp.bool_(False)
        for a, b in reversed(list(zip(left, right, strict=True))):
            less = STAND_INS["lt_to"](a, b) | (STAND_INS["eq_to"](a, b) & less)
        return less

    kinds = [jax.ShapeDtypeStruct((), array.flat[0].dtype) for array in inputs[:keys]]
    program = jax.make_jaxpr(is_less)(kinds, kinds)

    def less(left: list[Scalar], right: list[Scalar]) -> Scalar:
        given = [np.asarray(scalar, object) for scalar in (*left[:keys], *right[:keys])]
        return scalarise(graph, program, given)[0].item()

    return arrays.sort(graph, less, inputs, equation.params["dimension"])


_NESTING: dict[str, Callable[[Graph, JaxprEqn, list[Scalars]], list[Scalars]]] = {
    "cond": _cond,
    "while": _while,
    "scan": _scan,
    "sort": _sort,
    "platform_index": lambda graph, *_: [constants(graph, 0, INT)],  # `_cond` ignores it
}
