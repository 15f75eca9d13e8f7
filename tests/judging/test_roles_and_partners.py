"""Results by role, mean returns, and cross-play."""

import json

import numpy as np
import pytest
from PIL import Image

import rktbtl_jax as rk
from rktbtl_jax import cli
from tests.helpers import KEY, command
from tests.hunt import Hunt, Tandem, pressing


@pytest.mark.parametrize("period", [1, 4, 7])
def test_a_return_is_the_sum_of_what_env_pays(period):
    params = Tandem(lead=0.3)

    def start(key, params):
        return rk.reset(KEY, params)

    results = rk.rollout(
        "runner+idle", None, 1, 0, params, start=start, reward="ground", period=period
    )
    env = rk.Env(1, period=period, reward="ground", start=start)
    state, total = env.reset(KEY, params)[0], 0
    for _ in range(decisions := -(-60 // period)):
        state, step = env.step(state, [[1, 0]])
        total += step.reward
    assert step.match_done.all()
    np.testing.assert_allclose(results.returns, total, atol=1e-5)
    np.testing.assert_allclose(total[0], np.array([1.8, 0]) - 0.01 * decisions, atol=1e-5)
    assert results.score().mean_return == pytest.approx(total.mean())


def test_a_duel_gives_its_results_by_role():
    result = rk.duel({"hound": "idle", "hare": "eager"}, "idle", 8, 0, Hunt(), reward="zero_sum")
    own, other = result.pilot, result.opponent
    assert {role: wins.value for role, wins in own.wins_by_role.items()} == {"hound": 0, "hare": 1}
    assert (own.returns_by_role, own.mean_return) == ({"hound": 0, "hare": 1}, 0.5)
    assert (other.returns_by_role, other.mean_return) == ({"hound": -1, "hare": 0}, -0.5)


def test_one_roles_policy_plays_only_its_own_side():
    result = rk.duel(pressing("hare", 1), pressing("hound", 0), 7)
    assert (result.matches, result.wins.value, result.pilot.teams) == (7, 1, (1,))
    assert (list(result.pilot.wins_by_role), list(result.opponent.wins_by_role)) == (
        ["hare"],
        ["hound"],
    )
    with pytest.raises(rk.InputError, match="cannot fly seat 0, the hound"):
        rk.duel(pressing("hare", 1), pressing("hare", 0))
    with pytest.raises(rk.InputError, match="hare=idle cannot fly seat 0"):
        rk.tournament(["hare=idle", "idle"], params=Hunt())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["idle"], None, 2, 0, Tandem()), "cross-play takes a list or a dict of 2"),
        ((["idle", "random"], "idle", 2, 0, Tandem()), "has one team, so leave out the opponent"),
        ((["idle", "random"],), "need a team of several seats, and duel has none"),
    ],
)
def test_cross_play_that_cannot_be_played_is_refused(arguments, message):
    with pytest.raises(rk.InputError, match=message):
        rk.cross_play(*arguments)


@pytest.mark.slow
def test_the_commands_show_roles_and_partners(tmp_path, monkeypatch, capsys):
    def printed(*arguments):
        assert command(cli.main, monkeypatch, *arguments, "--matches", 8) == 0
        return capsys.readouterr().out

    hunt, tandem = "--game=tests.hunt:Hunt", "--game=tests.hunt:Tandem"
    assert "as hare" in printed("duel", "eager", "idle", hunt)
    assert "wins as hound" in printed("tournament", "eager", "idle", hunt)
    roles = json.loads(printed("duel", "eager", "idle", hunt, "--json"))["pilot"]["roles"]
    assert roles["hare"]["wins"]["value"] == roles["hound"]["mean_return"] == 1
    assert "mean return 0.750" in printed("solo", "runner+idle", tandem)
    assert (
        json.loads(printed("duel", "idle", "idle", tandem, "--json"))["opponent"]["mean_return"]
        is None
    )

    picture = tmp_path / "partners.png"
    assert "and with a stranger 0.750" in printed(
        "partners", "runner", "idle", tandem, "--picture", picture
    )
    assert Image.open(picture).width > 400
    found = json.loads(
        printed("partners", "eager", "hound=idle", hunt, "--opponent=idle", "--json")
    )
    assert (found["wins"], found["opponent"]) == ([[1, 0], [0, 0]], "idle")
