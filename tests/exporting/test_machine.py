"""Programs for a page, run in a real browser and held to JAX and to Python."""

import itertools
import json
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from sumo import Sumo

from rktbtl_jax.core.branching import each, joined, separately
from rktbtl_jax.exporting.page.compiling import Compiler
from rktbtl_jax.exporting.page.stand_ins import standing_in
from rktbtl_jax.watching.page import read_web_files
from tests.browsers import quiet_page

pytestmark = pytest.mark.slow

RUN = """([program, cases]) => {
  const machine = new Machine(JSON.parse(program));
  return JSON.parse(cases).map((numbers) => (machine.input("x").set(numbers), machine.call("f")));
}"""
REALS = [0, 0.5, -0.5, 1, 1.5, 2.5, -2.5, -7.3, 0.1, 30, 3e9, -3e9]
WHOLES = [0, 1, -1, 2, 7, -7, 8, 31, 32, 100, -128, 40_000, 2**31 - 1, -(2**31)]
OF_ANY = [lax.add, lax.sub, lax.mul, lax.div, lax.rem, lax.max, lax.min]
OF_ANY += [lax.eq, lax.ne, lax.lt, lax.le, lax.gt, lax.ge]
OF_A_REAL = "neg abs sign floor ceil round sqrt rsqrt cbrt exp exp2 expm1 log log1p logistic"
OF_A_REAL += " sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
OF_WHOLES = [lax.bitwise_and, lax.bitwise_or, lax.bitwise_xor, lax.shift_left]
OF_WHOLES += [lax.shift_right_logical]
INTEGERS = ["int32", "uint32", "int16", "uint16", "int8", "uint8"]


@pytest.fixture(scope="module")
def in_a_page(browser):
    def run(function, cases):
        compiler = Compiler({"x": jax.ShapeDtypeStruct(cases.shape[1:], cases.dtype)})
        compiler.add("f", lambda given, explorer: function(given.x, explorer))
        assert not compiler.left_out
        with quiet_page(browser) as page:
            script = read_web_files("packing.js", "machine.js") + compiler.javascript()
            page.add_script_tag(content=script)
            return page.evaluate(RUN, [json.dumps(compiler.program()), json.dumps(cases.tolist())])

    return run


def assert_as_in_jax(in_a_page, function, cases, rtol=0):
    found = in_a_page(lambda x, _: function(x), cases)
    for place, wanted in enumerate(jax.jit(jax.vmap(function))(cases)):
        own = np.array([results[place] for results in found], float)
        np.testing.assert_allclose(own, np.array(wanted, float), rtol, rtol, err_msg=str(place))


def test_arithmetic_on_reals(in_a_page):
    def results(x):
        a, b = x
        found = [each(a, b) for each in (*OF_ANY, lax.atan2, lax.pow)]
        found += [getattr(lax, name)(a) for name in OF_A_REAL.split()]
        return [*found, jnp.round(a), *(a.astype(dtype) for dtype in ("bool", *INTEGERS))]

    assert_as_in_jax(in_a_page, results, np.float32([*itertools.product(REALS, REALS)]), 1e-5)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_arithmetic_on_integers_is_exact(in_a_page, dtype):
    def results(x):
        a, b = x
        found = [each(a, b) for each in OF_ANY + OF_WHOLES] + [a >> b, ~a, -a, abs(a)]
        found += [lax.clz(a), lax.population_count(a), a.astype("float32").view("int32")]
        return [*found, *(a.astype(other) for other in ("bool", *INTEGERS))]

    assert_as_in_jax(
        in_a_page, results, np.array([*itertools.product(WHOLES, WHOLES)]).astype(dtype)
    )


def test_loops_branches_indices_and_chance(in_a_page):
    weights = np.random.default_rng(0).normal(size=(4, 40)).astype(np.float32)

    def results(x):
        def step(carry):
            count, a, b = carry
            inner = lambda: lax.fori_loop(0, count, lambda i, c: c + x[i % 4], a)  # noqa: E731
            return count + 1, b, lax.cond(count % 2, inner, lambda: a * x[0])

        key, place = jax.random.key(x[0].view("int32")), jnp.argmax(x)
        return [
            jnp.stack(
                lax.while_loop(lambda carry: carry[0] < 2 * place, step, (0, x[1], x[2]))[1:]
            ),
            lax.switch(place, [jnp.sort, jnp.cumsum, lambda x: jnp.tanh(x @ weights)[:4]], x),
            x.at[place].set(0)[::-1],
            x @ weights,
            jax.random.normal(key, (3,)),
            jax.random.permutation(key, 5),
        ]

    assert_as_in_jax(
        in_a_page, results, np.random.default_rng(1).normal(size=(40, 4)).astype("f4"), 1e-5
    )


@separately
def side_of(number):
    return "" if abs(number) < 1 else "left" if number < 0 else "right"


class Wordy(Sumo):
    """Its module gets the stand-ins."""


def words(x):
    a, b = x
    numbers = (
        f"{a:.1f}|{b:+.2f}|{a:g}|{b:.3g}|{a:6.0%}|{int(a):03d}|{round(b)}|{a > b}|{'s' * (a > 1)}"
    )
    small = each(range(4), lambda count: count if count < max(a, math.hypot(a, b) / 2) else None)
    return [numbers, joined(", ", map(side_of, x), prefix=": "), small]


def test_plain_python_branches_and_writes_as_it_does_in_python(in_a_page):
    def traced(x, explorer):
        with standing_in(Wordy), explorer.active():
            return explorer.explored(lambda: words(x))

    cases = np.float32([*itertools.product([0, 0.7, -1.3, 2.6, 41], repeat=2)])
    assert in_a_page(traced, cases) == list(map(words, cases.tolist()))
    with pytest.raises(jax.errors.TracerBoolConversionError):
        jax.jit(side_of)(2.0)
    assert "max" not in globals()
