"""Everything above a game works for a user's own, with any number of seats and teams."""

import json
import sys
import warnings

import gymnasium
import jax
import numpy as np
import pytest
from king_of_the_hill import KingOfTheHill
from pettingzoo.test import parallel_api_test
from sumo import Sumo

import rktbtl_jax as rk
from rktbtl_jax import cli, plots
from rktbtl_jax.adapters.pettingzoo import parallel_env
from rktbtl_jax.playing.form import form
from rktbtl_jax.playing.menu import menu_of
from rktbtl_jax.playing.session import Session
from rktbtl_jax.playing.setup import Setup
from rktbtl_jax.watching.page import to_json
from tests.doubles import Doubles, leaver
from tests.helpers import DATA, KEY, command
from training import ppo, train

POLICY, REPLAY = (DATA / "formats" / name for name in ("policy-v2.safetensors", "replay-v4.replay"))
GAME = "--game", "sumo:Sumo"


def test_the_first_pilot_flies_one_team_and_the_second_all_the_others():
    results = rk.rollout("idle", leaver, 4, 0, Sumo(), team=2)
    assert results.deaths.tolist() == [[1, 1, 0]] * 4
    assert (results.score(2)[:3], results.score(0)[:3]) == ((1, 0, 0), (0, 1, 0))


@pytest.mark.slow
def test_judging_gives_the_first_pilot_each_team_in_turn():
    def loses_seat_1(key, state, seat, params):
        return leaver(key, state, seat, params) * (seat == 1)

    result = rk.duel(loses_seat_1, leaver, 100, 0, Sumo())
    assert result.matches == 102
    assert 2 / 3 <= result.wins.value < 0.9
    assert result.pilot.deaths["OUT"] == pytest.approx(1 - result.wins.value)
    ratings, duels, _ = rk.tournament({"stays": "idle", "leaves": leaver}, 30, 0, Sumo())
    assert list(ratings) == ["stays", "leaves"]
    # Alone against two that stay, leaving decides nothing.
    assert (duels["stays", "leaves"].wins.value, duels["leaves", "stays"].no_winner.value) == (1, 1)
    table, duel = rk.payoffs(rk.stack_pilots([POLICY]), matches=30), rk.duel(POLICY, POLICY, 30)
    assert (table.wins[0, 0], table.losses[0, 0]) == pytest.approx(
        (duel.wins.value, duel.losses.value)
    )


@pytest.mark.slow
def test_a_seat_that_is_out_shares_in_the_win_of_its_team():
    env = rk.Env(2, period=30, opponents=[leaver], opponent_share=0.5)
    state, observation = env.reset(KEY, Doubles())
    assert observation.shape == (2, 4, 20)
    out = state.matches.is_out.at[:, 2].set(True)
    state, steps = state._replace(matches=state.matches.replace(is_out=out)), []
    for _ in range(5):
        state, step = env.step(state, np.zeros((2, 4), int))
        steps.append(step)
    assert steps[0].active.tolist() == [[True] * 4, [True, False, True, False]]
    end = next(step for step in steps if step.match_done.any())
    assert end.reward.tolist() == [[0] * 4, [1, 0, 1, 0]]
    assert end.done.tolist() == [[False] * 4, [True, False, True, False]]


def test_zero_sum_adds_up_to_nothing_among_three():
    before = rk.reset(KEY, Sumo())
    after = before.replace(outcome=np.int32(rk.Outcome.SEAT_1_WINS))
    assert [rk.rewards.zero_sum(before, after, s, Sumo()) for s in range(3)] == [-0.5, 1, -0.5]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (
            lambda: rk.duel("champion", "idle", 6, 0, Sumo()),
            "champion was made for the game duel, and cannot play sumo:Sumo",
        ),
        (lambda: rk.rollout("idle", "lander", 6, 0, Sumo()), "lander was made for the game duel"),
        (
            lambda: rk.rollout(POLICY, "idle", 6, 0, rk.Params()),
            "game sumo:Sumo, and cannot play duel",
        ),
        (lambda: rk.watch(POLICY, "rookie"), "rookie was made for the game duel"),
        (lambda: rk.Env(2, opponents=["hunter"]).reset(KEY, Sumo()), "hunter was made for"),
        (lambda: rk.load_pilot(POLICY)(KEY, rk.reset(KEY), 0), "made for the game sumo:Sumo"),
        (lambda: train(game=Sumo, opponents=["camper"]), "camper was made for"),
        (lambda: train(game=Sumo, solo=True), "has no solo task"),
        (lambda: train(game=Sumo, arena="wild"), "sumo:Sumo has no arena"),
        (lambda: train(game=Sumo, randomise={"discs": [2, 3]}), "discs is a count"),
        (lambda: rk.rollout("idle", None, 2, 0, Sumo()), "has no solo task"),
        (lambda: rk.Replay.load(REPLAY, "duel"), "of the game sumo:Sumo, and not of duel"),
    ],
)
def test_what_is_of_another_game_is_refused_by_name(misuse, message):
    with pytest.raises(rk.InputError, match=message):
        misuse()


@pytest.mark.parametrize(
    "arguments",
    [["duel", POLICY, "idle"], ["verify", REPLAY], ["watch", REPLAY, "--out", "a.html"]],
)
def test_a_file_never_makes_us_import_its_game(monkeypatch, arguments):
    monkeypatch.delitem(sys.modules, "sumo")
    assert "give --game sumo:Sumo" in command(cli.main, monkeypatch, *arguments)
    assert "sumo" not in sys.modules


def test_the_replay_sample_verifies_and_a_changed_number_is_found(tmp_path):
    match = rk.Replay.load(REPLAY)
    assert (match.verify(), match.names) == (None, ("sample", "random", "random"))
    match.states.velocity[20, 1, 0] += 0.1
    match.save(tmp_path / "changed.replay")
    difference = rk.Replay.load(tmp_path / "changed.replay").verify()
    assert (difference.tick, difference.field) == (20, "velocity.1.0")
    sand = (match.frame(0) == [0x8A, 0x6F, 0x4D]).all(-1).mean()
    assert 0.3 < sand < 0.5


def test_a_person_plays_one_seat_and_a_pilot_the_others():
    setup = Setup(menu := menu_of([], Doubles(gust=0.01)))
    offered = json.loads(to_json(form(setup, menu)))
    assert [each["label"] for each in offered["opponents"]] == ["random", "idle", "leaver"]
    assert [title for _, title in offered["games"]] == ["Doubles", "RKT.BTL", "Soccer"]
    session = Session(setup.opponent, setup.params)
    session.hold([8, 0])
    session.hold([0, 0])
    views = [json.loads(to_json(view)) for view in iter(session.advance, None)]
    assert views[-1]["banner"]["title"] == "player wins"
    recording = session.match.recording()
    assert recording.states.actions[0][:3].tolist() == [0, 8, 0]
    assert recording.states.is_out[-1, 1::2].all()


@pytest.mark.parametrize(
    "game", ["sumo:Sumo", pytest.param("king_of_the_hill:KingOfTheHill", marks=pytest.mark.slow)]
)
def test_pettingzoos_own_check_passes(game):
    with warnings.catch_warnings(action="error"):
        parallel_api_test(env := parallel_env(game=game), 1000)
    assert len(env.possible_agents) == len(rk.make(game).teams)


@pytest.mark.slow
def test_the_other_adapters_take_a_game():
    from rktbtl_jax.adapters.gymnax import RocketEnv
    from rktbtl_jax.adapters.jaxmarl import MultiAgentDuel

    env = gymnasium.make(
        "rktbtl_jax.adapters.gymnasium:RktBtl/Game-v1", game=Doubles, opponent="leaver", period=200
    )
    env.reset(seed=0)
    assert env.step(0)[1:3] == (1, True)
    env = RocketEnv(leaver, params=Sumo(), period=200)
    assert env.step(KEY, env.reset(KEY)[1], 0)[2:4] == (1, True)
    env = MultiAgentDuel(game="sumo:Sumo", params={"discs": 4})
    observations, state = env.reset(KEY)
    assert list(observations) == [f"player_{seat}" for seat in range(4)]
    assert env.step(KEY, state, dict.fromkeys(env.agents, 2))[1].match.actions == (2,) * 4


@pytest.mark.slow
def test_the_commands_take_a_game(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        assert command(cli.main, monkeypatch, *arguments, *GAME) == 0
        return capsys.readouterr().out

    assert "stiffness" in run("params")
    report = json.loads(run("duel", POLICY, "random", "--matches=30", "--physics=ring=6", "--json"))
    assert (report["game"], report["physics"]["ring"]) == ("sumo:Sumo", 6)
    assert report["wins"]["value"] > 0.6
    run("watch", POLICY, "random", "--out=a.replay", "--out=a.html")
    assert "Confirmed" in run("verify", "a.replay")
    run("plot", "telemetry", "a.replay", "--out=a.png")
    results = rk.rollout("idle", leaver, 4, 0, Sumo(), trajectories=True, max_ticks=200)
    assert len(plots.flights(results).axes[0].collections) == 3
    titles = [axes.get_title("left") for axes in plots.deaths(results, ["a", "b"]).axes]
    assert titles == ["a died in 0 of 4 matches", *["b died in 4 of 4 matches"] * 2]


@pytest.mark.slow
@pytest.mark.parametrize(("game", "steps"), [(Sumo, 3e6), (KingOfTheHill, 3e6)])
@pytest.mark.long
def test_an_example_learns_to_beat_random(tmp_path, monkeypatch, capsys, game, steps):
    flags = "--game", game.name, "--steps", steps, "--reports=1", "--replays=1", "--out", tmp_path
    assert command(ppo.main, monkeypatch, *flags) == 0
    assert capsys.readouterr().out.endswith(f"play {tmp_path} --game {game.name}\n")
    assert rk.judge(tmp_path, "random", 600).wins > 0.8
    assert rk.Replay.load(*(tmp_path / "replays").iterdir()).verify() is None


@pytest.mark.slow
def test_teams_train_in_the_league_and_resume(tmp_path):
    given = {"preset": "smoke", "opponents": ["leaver"], "randomise": {"gust": [0, 0.1]}}
    pilot, metrics = train(game="tests.doubles:Doubles", out=tmp_path, quiet=True, **given)
    assert np.isfinite(metrics["value_loss"]).all()
    assert 0 < metrics["alive_share"].min() < 1
    again = train(out=tmp_path, resume=True, quiet=True).pilot
    jax.tree.map(np.testing.assert_array_equal, again, pilot)
    with pytest.raises(
        rk.InputError, match=r"is of the game tests\.doubles:Doubles, not sumo:Sumo"
    ):
        train(out=tmp_path, resume=True, game=Sumo)
