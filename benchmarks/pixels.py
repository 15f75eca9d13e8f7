"""`python -m benchmarks.pixels`: `rk.pixels` beside `rk.render`, both 64 pixels wide."""

import sys
import time
from collections.abc import Callable

import jax

import rktbtl_jax as rk

_MATCHES, _SIZE, _SECONDS = 64, 64, 2.0
_WORLDS: dict[str, Callable[[], rk.Game]] = {
    "duel": rk.Params,
    "armed": lambda: rk.Params(arena="armed"),
    "wasp": lambda: rk.Params(craft="wasp"),
    "soccer": lambda: rk.make("soccer"),
}


def calls_a_second(call: Callable[[], object]) -> float:
    jax.block_until_ready(call())
    began, calls = time.perf_counter(), 0
    while (seconds := time.perf_counter() - began) < _SECONDS:
        jax.block_until_ready(call())
        calls += 1
    return calls / seconds


def compare(params: rk.Game) -> str:
    states = jax.vmap(rk.reset, (0, None))(jax.random.split(jax.random.key(0), _MATCHES), params)
    one = jax.device_get(jax.tree.map(lambda leaf: leaf[0], states))
    drawn = _MATCHES * len(params.teams) * calls_a_second(lambda: rk.pixels(states, params, _SIZE))
    rendered = calls_a_second(lambda: rk.render(one, params, _SIZE))
    return f"{drawn:,.0f} a second against {rendered:,.0f}, or {drawn / rendered:.0f} times"


if __name__ == "__main__":
    for name in sys.argv[1:] or _WORLDS:
        print(f"{name}: {compare(_WORLDS[name]())}")
