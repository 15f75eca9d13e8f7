"""The original engine's recorded ticks and flights."""

import functools

import jax
import numpy as np
import pytest

import rktbtl_jax as rk
from tests.games.duel import oracle
from tests.helpers import (
    LEGS_OUT,
    difference,
    from_rows,
    reference,
    reference_params,
    replay,
    to_rows,
)

TICKS = reference("ticks")


@functools.cache
def stepped():
    params = reference_params()
    step = jax.jit(jax.vmap(rk.step, in_axes=(0, 0, 0)))
    return step(from_rows(TICKS["state"], params), TICKS["action"], params)


@pytest.mark.parametrize("kind", sorted(set(TICKS["kind"].tolist())))
def test_single_ticks(kind):
    cases = TICKS["kind"] == kind
    error = difference(to_rows(stepped()), TICKS["next_state"])[cases]
    assert error[..., :LEGS_OUT].max() <= 5e-4
    assert not error[..., LEGS_OUT:].any()
    np.testing.assert_array_equal(stepped().outcome[cases], TICKS["outcome"][cases])


def test_whole_flights_win_on_the_same_tick():
    flights = reference("flights")
    states = replay(from_rows(flights["start"]), flights["action"].swapaxes(0, 1))
    rows = to_rows(states).swapaxes(0, 1)
    for flight, length in enumerate(flights["length"]):
        assert difference(rows[flight], flights["states"][flight])[:length].max() <= 1e-2
    np.testing.assert_array_equal(states.tick[-1], flights["length"])
    np.testing.assert_array_equal(states.outcome[-1], flights["outcome"])


def test_the_oracle_is_itself_the_original_game():
    for case, rows in enumerate(TICKS["state"].tolist()):
        values = TICKS["param_sets"][TICKS["param_set"][case]].tolist()
        params = dict(zip(TICKS["param_names"].tolist(), values, strict=True))
        tick = oracle.Tick(rows, TICKS["action"][case].tolist(), **params)
        assert difference(tick.rows, TICKS["next_state"][case]).max() < 1e-6
        assert tick.outcome == TICKS["outcome"][case]
        assert not tick.differs
