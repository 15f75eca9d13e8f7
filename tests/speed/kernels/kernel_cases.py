"""Small functions of one match that between them use all that a kernel supports."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, random

from rktbtl_jax.speed.kernels.per_match import per_match

MATCHES = 150  # more than one block of threads, and not a whole number of them
_ODD = [0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5, 1, -1, np.inf, -np.inf, np.nan, 3e9, -3e9, 1e5]


def inputs():
    chance = np.random.default_rng(0)
    return {
        "x": chance.normal(0, 2, (MATCHES, 5)).astype(np.float32),
        "odd": chance.choice(_ODD, (MATCHES, 5)).astype(np.float32),
        "grid": chance.normal(0, 2, (MATCHES, 3, 4)).astype(np.float32),
        "i": chance.integers(-7, 8, (MATCHES, 5), np.int32),
        "word": chance.integers(0, 2**32, (MATCHES, 2), np.uint32),
        "flag": chance.random((MATCHES, 3)) < 0.5,
        "key": random.split(random.key(1), MATCHES),
    }


def _compared(a):
    b = a[::-1]
    return a < b, a <= b, a > b, a >= b, a == b, a != b, jnp.maximum(a, b), jnp.minimum(a, b)


def _collatz(n):
    def step(now):
        return jnp.where(now[0] % 2, 3 * now[0] + 1, now[0] // 2), now[1] + 1, now[2]

    return lax.while_loop(lambda now: now[0] > 1, step, (abs(n), 0, n))


def _branch_in_a_loop(x, i):
    def step(count, total):
        return lax.cond(
            total > x[0], lambda: total - x[1] * count, lambda: _collatz(i[0])[1] + total
        )

    return lax.fori_loop(0, i[1], step, x[2])


def _shifts(value, by):
    by = (5 * abs(by)).astype(value.dtype)  # up to 35
    names = "shift_left", "shift_right_logical", "shift_right_arithmetic"
    return [
        getattr(lax, name)(value, amount) for name in names for amount in (by, by.dtype.type(3))
    ]


_FUNCTIONS = [
    "exp",
    "exp2",
    "expm1",
    "sin",
    "cos",
    "tan",
    "tanh",
    "sinh",
    "cosh",
    "arctan",
    "arcsinh",
    "cbrt",
    "square",
]

CASES = {
    "rounding": lambda odd, **_: [
        f(odd) for f in (jnp.floor, jnp.ceil, jnp.round, lax.round, jnp.sign, jnp.isfinite, abs)
    ],
    "functions": lambda x, **_: [getattr(jnp, name)(x[0]) for name in _FUNCTIONS],
    "functions of positives": lambda x, **_: [
        f(abs(x[0]))
        for f in (jnp.sqrt, jnp.log, jnp.log1p, lax.rsqrt, lambda a: jnp.arccosh(1 + a))
    ],
    "functions of fractions": lambda x, **_: [
        f(x[0] / 9) for f in (jnp.arcsin, jnp.arccos, jnp.arctanh, lax.erf, lax.erfc, lax.erf_inv)
    ],
    "powers": lambda x, i, **_: (x**3, x**-2, i**2, abs(x[0]) ** x[1], jnp.hypot(x[0], x[1])),
    "two floats": lambda x, **_: (x[0] / x[1], jnp.arctan2(x[0], x[1]), 1e6 * x[0] % 1.7),
    "activations": lambda x, **_: (jax.nn.sigmoid(x), jax.nn.relu(x), jax.nn.softmax(x)),
    "comparisons": lambda odd, i, word, flag, **_: list(map(_compared, (odd, i, word, flag))),
    "division": lambda i, word, **_: (i // i[0], i % i[1], lax.rem(i[2], i[3]), word // word[0]),
    "shifts": lambda i, word, **_: (_shifts(i[0], i[1]), _shifts(word[0], i[1])),
    "bits": lambda i, word, flag, **_: (
        *(~i, ~flag, i & 5, word ^ word[0], flag ^ flag[0], abs(i), -i, -word, jnp.sign(i)),
        *(lax.population_count(i), lax.clz(word), jnp.clip(i, -2, 3)),
    ),
    "conversions": lambda odd, i, word, flag, **_: [
        each.astype(dtype) for each in (odd, i, word, flag) for dtype in (bool, "i4", "u4", "f4")
    ],
    "signedness": lambda i, word, flag, **_: (
        lax.bitcast_convert_type(i, jnp.uint32) > 3,
        lax.bitcast_convert_type(word, jnp.int32) / 2,
        jnp.where(flag, -1, 1) * 0.5,
        lax.cond(flag[0], lambda: word[0].astype(jnp.int32), lambda: -1) < 0,
    ),
    "shapes": lambda grid, x, **_: (
        *(grid.T, grid.reshape(6, 2), grid[::-1, 1::2], jnp.tile(x, 2), jnp.roll(x, 2)),
        *(jnp.split(x, [2]), jnp.stack(jnp.unstack(grid), 1), jnp.eye(3) * x[0], x[:0]),
        lax.pad(grid, x[0], [(1, -1, 1), (-1, 2, 0)]),
    ),
    "reductions": lambda grid, odd, flag, i, **_: (
        *(grid.sum(0), grid.max(), grid.min(1), i.prod(), flag.any(), flag.all(), grid.mean()),
        *(odd.argmax(), odd.argmin(), grid.argmax(0), flag.argmax(), odd.max()),
        *(grid.cumsum(1), lax.cummax(i, reverse=True), grid[:0].sum(0), (grid[:0] > 0).all()),
    ),
    "products": lambda grid, x, **_: (
        grid @ x[:4],
        jnp.einsum("ab,cb->bca", grid, grid[:2]),
        jnp.linalg.norm(x),
    ),
    "sorting": lambda odd, i, grid, **_: (jnp.sort(odd), jnp.argsort(i), jnp.sort(grid, 0)),
    "reading": lambda x, grid, i, **_: (
        *(x[i[0]], x[i], grid[i[0], i[1]], grid[:, i[:2]], jnp.arange(5.0)[i[0]]),
        x.at[i].get(mode="fill", fill_value=9),
        jnp.take_along_axis(grid, abs(i[:3, None]) % 4, 1),
        lax.dynamic_slice(grid, (i[0], i[1]), (2, 2)),
    ),
    "writing": lambda x, grid, i, **_: (
        *(x.at[i[0]].set(1), x.at[i].add(x), x.at[i].max(x[0], mode="clip"), x.at[1].mul(2)),
        grid.at[:, i[0]].set(x[:3]),
        lax.dynamic_update_slice(grid, grid[:2, :1], (i[0], i[1])),
    ),
    "branches": lambda x, i, **_: (
        lax.switch(i[0], [lambda: x, lambda: -x, lambda: x * x]),
        lax.select_n(abs(i[0]) % 3, x[0], x[1], x[2]),
    ),
    "loops": lambda x, i, **_: (
        *(_collatz(i[0]), jax.vmap(_collatz)(i), _branch_in_a_loop(x, i)),
        lax.scan(lambda total, each: (total / 2 + each, total), x[0], x, reverse=True),
        lax.scan(lambda pair, _: (pair[::-1], None), (x[0], x[1]), length=3)[0],
    ),
    "chance": lambda key, i, word, **_: (
        *(random.uniform(key, (3,)), random.normal(key), random.randint(key, (2,), -3, 9)),
        *(random.bits(random.split(key, 3)[i[0]]), random.bits(random.fold_in(key, word[0]))),
        *(random.bernoulli(word), random.permutation(key, 4), random.bits(random.key(i[0]))),
        *(random.categorical(key, jnp.zeros(3)), random.key_data(key)),
    ),
}


def check(name, kernels):
    """Compare a case under `kernels` with plain JAX, exactly but for the rounding of floats."""
    each = jax.vmap(lambda given: CASES[name](**given))
    wanted = jax.jit(each)(inputs())
    with kernels:
        found = jax.jit(lambda given: per_match((MATCHES,), each, given, essential=name))(inputs())
    for place, (a, b) in enumerate(zip(*map(jax.tree.leaves, (found, wanted)), strict=True)):
        if a.dtype.kind == "f":
            np.testing.assert_allclose(a, b, 2e-5, 2e-5, err_msg=f"leaf {place}", strict=True)
        else:
            np.testing.assert_array_equal(a, b, err_msg=f"leaf {place}", strict=True)
