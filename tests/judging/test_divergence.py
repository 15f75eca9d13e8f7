"""A pilot that gives NaN harms only itself, and judging says that it happened."""

import json

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax import cli
from rktbtl_jax.benchmarking.suite import load_suite
from tests.helpers import KEY, command
from tests.sprint import Sprint


def diverging(key, state, seat, params):
    """From tick 5 on, in a game with one button."""
    return jnp.where(state.tick >= 5, jnp.nan, jnp.ones(1))


def broken(policy):
    return jax.tree.map(lambda leaf: leaf * np.nan, policy)


@pytest.mark.parametrize(
    "params",
    [
        lambda: rk.Params(throttle=True),
        pytest.param(lambda: rk.make("soccer", team_size=1, throttle=True), marks=pytest.mark.slow),
        pytest.param(lambda: rk.Params(throttle=True, craft="dart"), marks=pytest.mark.slow),
    ],
)
def test_a_level_that_is_nan_leaves_its_button_up(params):
    state = rk.reset(KEY, params := params())
    levels = np.full((2, len(params.button_bits)), 0.75)
    steps = []
    for level in (np.nan, 0):
        levels[1, 0] = level
        steps.append(rk.step(state, levels, params))
    chex.assert_trees_all_equal(*steps)


@pytest.mark.slow
def test_its_opponent_still_wins_the_duel():
    def nan(key, state, seat, params):
        return jnp.array([jnp.nan, 0.0])

    results = rk.rollout("hunter", nan, 20, 0, rk.Params(throttle=True))
    assert results.diverged.tolist() == [[False, True]] * 20
    with pytest.warns(rk.PilotWarning, match="team 1 diverged in 100% of the matches"):
        assert results.score().wins == 1


@pytest.mark.parametrize(
    "pilot",
    [
        diverging,
        rk.wrap_policy(lambda key, seen: jnp.sqrt(0.3 - seen[:1]), delay=1),
        rk.wrap_numpy_policy(lambda seen: np.where(seen[:, :1] > 0.3, np.nan, 1.0), period=2),
    ],
    ids=["function", "wrapped", "numpy"],
)
def test_a_duel_names_the_pilot_that_diverged(pilot):
    with pytest.warns(rk.PilotWarning, match="diverged in 100%") as warned:
        result = rk.duel("runner", pilot, 4, params=Sprint(throttle=True))
    assert len(warned) == 1
    assert (result.wins.value, result.pilot.diverged, result.opponent.diverged) == (1, 0, 1)


def test_the_commands_say_so(monkeypatch, capsys):
    name, flags = f"{__name__}:diverging", ["--game=tests.sprint:Sprint", "--physics=throttle=1"]
    for words in (
        ["duel", "runner", name],
        ["tournament", "runner", name],
        ["duel", name, "runner", "--json"],
    ):
        assert command(cli.main, monkeypatch, *words, *flags, "--matches=4") == 0
        printed = capsys.readouterr()
        assert f"warning: {name} diverged in 100% of the matches" in printed.err
    document = json.loads(printed.out)
    assert (document["pilot"]["diverged"], document["opponent"]["diverged"]) == (1, 0)


@pytest.mark.slow
def test_a_network_of_nan_is_noticed_although_its_actions_are_whole_numbers():
    policy, params = rk.load_pilot("rookie"), rk.Params(time_limit=0.5)
    with pytest.warns(rk.PilotWarning, match="a policy diverged"):
        table = rk.payoffs(rk.stack_pilots([policy, broken(policy)]), matches=4, params=params)
    assert table.diverged.tolist() == [[0, 1], [1, 1]]
    suite = load_suite("duel-1")._replace(matches=4, ladder={"idle": ""})
    with pytest.warns(rk.PilotWarning, match="policy diverged in 100%"):
        assert rk.bench(broken(policy), suite).diverged == 1
