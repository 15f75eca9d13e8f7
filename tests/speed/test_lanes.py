import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rktbtl_jax as rk
from rktbtl_jax.speed.lanes import repeat
from tests.helpers import difference, to_rows

MATCHES = 1000  # enough to be played in lanes


@jax.jit
def count_down(lengths, gains, ticks):
    def tick(matches, inputs):
        (left, total), (own, shared) = matches, inputs
        return left - (left > 0), total + (left > 0) * (own + shared)

    first = lengths, jnp.zeros_like(lengths)
    return repeat(tick, lambda matches: matches[0] > 0, first, (gains, jnp.int32(1)), ticks)


@settings(max_examples=50)
@given(st.integers(0, 1000), st.integers(0, 300), st.integers(1, 300) | st.just(2**31 - 1))
def test_every_match_gets_exactly_its_ticks(seed, longest, ticks):
    lengths, gains = np.random.default_rng(seed).integers(longest + 1, size=(2, MATCHES))
    left, total = count_down(lengths, gains, ticks)
    played = np.minimum(lengths, ticks)
    np.testing.assert_array_equal(left, lengths - played)
    np.testing.assert_array_equal(total, played * (gains + 1))


@pytest.mark.slow
def test_lanes_play_the_matches_that_a_recording_does():
    assert "scatter" in str(count_down.trace(*np.zeros((2, MATCHES), int), 1).jaxpr)
    params = rk.Params(time_limit=np.linspace(0.1, 2, MATCHES))
    in_lanes, at_once = (
        rk.rollout(
            "random", "random", MATCHES, 3, params, max_ticks=50, trajectories=recorded
        ).final
        for recorded in (False, True)
    )
    np.testing.assert_array_equal(in_lanes.tick, np.minimum(params.tick_limit, 50))
    assert difference(to_rows(in_lanes), to_rows(at_once)).max() < 1e-3
