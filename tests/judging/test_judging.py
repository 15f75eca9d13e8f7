"""Duels, tournaments, ratings and payoff matrices."""

import json
import re
import sys

import jax
import jax.numpy as jnp
import matplotlib.image
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rktbtl_jax as rk
from rktbtl_jax import cli
from rktbtl_jax.judging.ratings import rate
from rktbtl_jax.judging.shares import share_of
from tests.helpers import ROOT, command
from tests.sprint import Sprint

OLD = [ROOT / "benchmarks" / "policies" / f"default-seed-{seed}.safetensors" for seed in range(3)]
BOT = """
import rktbtl_jax as rk

def kamikaze(key, state, seat, params):
    return rk.Action.BOTH.value

def careless(key, state, seat, params):
    if state.rockets[seat].y > 10:
        return 0

number = 3
"""


@pytest.fixture
def bot(tmp_path, monkeypatch):
    (tmp_path / "my_bot.py").write_text(BOT)
    (tmp_path / "broken_bot.py").write_text("\nimport no_such_library")
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("my_bot", None)


@given(st.integers(1, 300), st.floats(0, 1))
def test_starts_whose_two_matches_always_agree_count_once(starts, share):
    wins = round(share * starts)
    happened = (np.arange(starts) < wins)[:, None].repeat(2, axis=1)
    expected = stats.binomtest(wins, starts).proportion_ci(method="wilson")
    assert share_of(happened) == pytest.approx((wins / starts, *expected), abs=1e-9)


@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
@pytest.mark.parametrize("agreement", [0, 0.6, 1])
def test_the_interval_covers_the_truth_and_is_no_wider_than_it_need_be(share, agreement):
    rng = np.random.default_rng(0)
    happened = rng.random((8000, 300, 2)) < share
    happened[..., 1] = np.where(rng.random((8000, 300)) < agreement, *happened.transpose(2, 0, 1))
    covered = [found.low <= share <= found.high for found in map(share_of, happened)]
    assert 0.93 < np.mean(covered) < 0.975
    assert {type(number) for each in happened[:50] for number in share_of(each)} == {float}


def test_ratings_recover_the_strengths_behind_the_results():
    ratings = np.array([400, 1000, 1200, 1900])
    strengths = 10 ** ((ratings - 1000) / 400)
    wins = 10**6 * strengths[:, None] / (strengths[:, None] + strengths + 1)
    np.testing.assert_allclose(rate(wins, 10**6), ratings, atol=0.5)


def test_taking_the_other_down_too_earns_nothing():
    loses = np.array([[0, 90, 60], [5, 0, 5], [30, 90, 0]])
    rams = loses * [1, 0, 1]  # all of its losses become matches without a winner
    before, after = rate(loses, 100), rate(rams, 100)
    assert after[1] <= before[1]
    assert (after[[0, 2]] < before[[0, 2]]).all()
    assert np.isfinite(rate(np.array([[0, 100], [0, 0]]), 100)).all()


def test_a_duel_tells_how_each_side_died_and_how_long_a_win_took():
    # On the last of ten starts, the clock runs out before anything happens.
    params = rk.Params(time_limit=np.array([60] * 9 + [0.5]))
    result = rk.duel("idle", "lander", 20, 0, params)
    assert (result.wins.value, result.losses.value, result.no_winner.value) == (0, 0.9, 0.1)
    assert result.out_of_time == 0.1
    assert {cause: share for cause, share in result.pilot.deaths.items() if share} == {"FEET": 0.9}
    assert not any(result.opponent.deaths.values())
    assert result.pilot.seconds_to_win is None
    ticks = rk.rollout("lander", "idle", 10, 0, params).ticks[:9]
    assert result.opponent.seconds_to_win.median == pytest.approx(np.median(ticks) / 60, rel=0.05)


@pytest.mark.slow
def test_payoffs_agree_with_a_tournament_and_each_compiles_once(compilations):
    stack, key = rk.stack_pilots(OLD), jax.random.key(3)
    rk.reset(key)  # a process compiles tiny programs for its first constants
    compilations.clear()
    table = rk.payoffs(stack, matches=200, key=key)
    assert len(compilations) == 1
    wins, losses, no_winner = jax.device_get((table.wins, table.losses, table.no_winner))
    np.testing.assert_array_equal(wins, losses.T)
    np.testing.assert_allclose(wins + losses + no_winner, 1, 1e-6)

    result = rk.tournament(dict(enumerate(OLD)), 200, key)
    assert list(result.ratings) == np.argsort(-(wins.sum(1) - wins.diagonal())).tolist()
    for pair, duel in result.duels.items():
        # The starts are the same, and only rounding can part the matches.
        assert wins[pair] == pytest.approx(duel.wins.value, abs=0.03)
    assert np.ptp(wins) > 0.3

    compilations.clear()
    rk.tournament(OLD[::-1], 200, key)
    rk.payoffs(rk.stack_pilots(OLD[::-1]), matches=200, key=key)
    assert not compilations


@pytest.mark.slow
def test_payoffs_between_two_stacks_of_any_kind_of_pilot():
    def lands_if(willing, key, state, seat, params):
        return rk.load_pilot("lander")(key, state, seat, params) * willing

    rows, columns = (jax.tree_util.Partial(lands_if, jnp.array(w)) for w in ([1, 0], [0, 0, 1]))
    table = jax.jit(rk.payoffs, static_argnums=2)(rows, columns, 20)
    assert table.wins[:, :2].tolist() == [[1, 1], [0, 0]]
    assert table.losses[1].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: rk.tournament(["idle"]), "2 to 100 pilots"),
        (lambda: rk.tournament(["idle", "idle"]), "both called 'idle'"),
        (lambda: rk.stack_pilots([OLD[0], "champion"]), "pilot 1 cannot be stacked"),
        (lambda: rk.stack_pilots(["idle"]), "pilot 0 cannot be stacked"),
        (lambda: rk.payoffs(OLD), "takes stacks of policies"),
        (lambda: rk.payoffs(rk.load_pilot(OLD[0])), "takes stacks of policies"),
        (lambda: rk.load_pilot("no_bot:fly"), "cannot import no_bot:fly: .*No module named"),
        (lambda: rk.load_pilot("my_bot:fyl"), "has no attribute 'fyl'"),
        (lambda: rk.load_pilot("my_bot:number"), "is no pilot"),
        (lambda: rk.load_pilot("broken_bot:fly"), r"no_such_library.*broken_bot.py, line 2\)$"),
        (lambda: rk.rollout("my_bot.py:careless", None), r"(?m)cannot fly.*my_bot.py, line 8\)$"),
    ],
)
def test_misuse_is_named(bot, misuse, message):
    with pytest.raises(rk.InputError, match=message):
        misuse()


@pytest.mark.slow
def test_the_tournament_command_gives_tables_json_and_a_picture(bot, tmp_path, monkeypatch, capsys):
    odd = "[red]$\\x$"
    rk.save_policy(rk.load_pilot(OLD[0]), odd)
    arguments = ["tournament", "my_bot:kamikaze", odd, "idle", "--matches", 20]
    assert command(cli.main, monkeypatch, *arguments, "--picture", "cross.png") == 0
    first, *_ = rows = [line.split() for line in capsys.readouterr().out.splitlines()[3:]]
    assert first[0] == odd
    assert ["died", "of", "ground", "ceiling", "wall", "feet", "pad", "ram"] in rows
    assert sum(map(float, next(row for row in rows[::-1] if row[:1] == ["idle"])[1:])) == 100
    assert matplotlib.image.imread(tmp_path / "cross.png").std() > 0.05

    assert command(cli.main, monkeypatch, *arguments, "--json") == 0
    document = json.loads(capsys.readouterr().out)
    assert (document["rules"], document["physics"]["mass"]) == ("duel-v1", 1.4)
    assert f"{document['ratings'][odd]:.0f}" == first[1]
    assert len(document["duels"]) == 3
    assert document["duels"][0]["wins"]["value"] >= 0.8
    refusal = command(cli.main, monkeypatch, *arguments, "--picture", odd)
    assert "must end in .png" in refusal


@pytest.mark.slow
def test_the_other_commands(monkeypatch, capsys, tmp_path):
    def printed(*arguments):
        assert command(cli.main, monkeypatch, *arguments) == 0
        return capsys.readouterr().out

    duel = "duel", "idle", "idle", "--matches", 4
    assert printed(*duel, "--picture", tmp_path / "duel.svg").startswith(
        "idle against idle, 4 matches of duel-v1: wins 0.0%, losses 0.0%, no winner 100.0%, "
        "mean return 0.000\n"
    )
    assert json.loads(printed(*duel, "--json"))["opponent"]["deaths"]["FEET"] == 1

    (tmp_path / "weak.toml").write_text("steps = 5\n[physics]\nthrust = 0")
    solo = "solo", "lander", "--settings", tmp_path / "weak.toml"
    assert printed(*solo).startswith("lander alone, 1,000 matches of duel-v1 (thrust=0): wins 0.0%")
    assert "wins 100.0%" in printed(*solo, "--physics", "thrust=29")
    table = printed("params")
    assert all(name in table for name in rk.Params.specs)


def test_each_sides_wins_are_given_apart(monkeypatch, capsys):
    result = rk.duel("runner", "runner", 200, params=Sprint(lead=0.5))
    for side in (result.pilot, result.opponent):
        assert [share.value for share in (side.wins, *side.wins_by_team)] == [0.5, 1, 0]
    flags = "--game=tests.sprint:Sprint", "--physics=lead=0.5", "--matches=200"
    assert command(cli.main, monkeypatch, "duel", "runner", "runner", *flags) == 0
    assert re.search(r"as team 0 +100\.0 \(.*\n +as team 1 +0\.0 \(", capsys.readouterr().out)
    assert command(cli.main, monkeypatch, "duel", "runner", "runner", *flags, "--json") == 0
    shares = json.loads(capsys.readouterr().out)["pilot"]["wins_by_team"]
    assert [share["value"] for share in shares] == [1, 0]
