"""Soccer in everything above a game: judging, replays, play, the adapters and the trainer."""

import json
import warnings

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test

import rktbtl_jax as rk
from rktbtl_jax import cli
from rktbtl_jax.adapters.pettingzoo import parallel_env
from rktbtl_jax.core.canvas import Canvas
from rktbtl_jax.games import soccer
from rktbtl_jax.league.rewards import shared_within_teams
from rktbtl_jax.playing.menu import menu_of
from rktbtl_jax.playing.session import Session
from rktbtl_jax.watching.page import to_json
from rktbtl_jax.watching.panel import panel
from rktbtl_jax.watching.readout import readout
from tests.games.soccer.soccer_helpers import DEFAULT
from tests.helpers import DATA, KEY, command
from tests.ppo_runs import resolve_settings
from training import train

SAMPLE = DATA / "formats" / "replay-v4-soccer.replay"
BRIEF = {"team_size": 2, "time_limit": 4.0, "extra_time": 1.0}


class Windy(soccer.Soccer):
    rules = "windy-soccer-v1"

    def step(self, state, actions):
        after = super().step(state, actions)
        return after.replace(ball=after.ball.replace(vy=after.ball.vy + 0.1))


def test_a_reward_moves_toward_the_mean_of_its_team():
    rewards = [4.0, 0.0, 1.0, -3.0]
    shared = [shared_within_teams(rk.make("soccer", **BRIEF), rewards, s) for s in (0, 0.5, 1)]
    assert shared == [rewards, [3, 1, 0, -2], [2, 2, -1, -1]]


def test_the_default_run_is_a_league_that_never_meets_the_chaser_or_the_squad():
    settings = resolve_settings(None, {"game": "soccer"})
    assert settings.opponents == ("striker",)
    assert min(settings.past_share, settings.team_spirit, 1 - settings.opponent_share) > 0


def test_a_scripted_team_brings_its_game():
    assert jax.eval_shape(lambda: rk.rollout("idle", "chaser", 2).deaths).shape == (2, 6)
    assert resolve_settings(None, {"exploit": "squad"}).params.name == "soccer"


def test_the_replay_sample_opens_and_is_drawn():
    match = rk.Replay.load(SAMPLE)
    assert (match.rules, match.names) == ("soccer-v1", ("striker", "chaser"))
    assert [goals[-1] for goals in match.states.goals] == [1, 0]
    assert "1 to 0" in repr(match)
    moved = np.any(match.frame(0, 320) != match.frame(50, 320), -1).mean()
    assert 0.005 < moved < 0.2


def test_the_clock_counts_down_extra_time():
    match, canvas = rk.Replay.load(SAMPLE), Canvas(["a", "b"])
    state = jax.tree.map(lambda leaf: leaf[0], match.states).replace(tick=np.int32(6500))
    panel(canvas, readout(state, jax.device_get(match.params)))
    assert [label.text for label in canvas.frame.labels[:2]] == ["extra time", "50.0"]


@pytest.mark.slow
def test_it_verifies_and_a_goal_that_was_not_scored_is_found(tmp_path):
    match = rk.Replay.load(SAMPLE)
    assert match.verify() is None
    match.states.goals[1][50:] += 1
    match.save(tmp_path / "changed.replay")
    difference = rk.Replay.load(tmp_path / "changed.replay").verify()
    assert (difference.tick, difference.field) == (50, "goals.1")


@pytest.mark.slow
@pytest.mark.long
def test_honest_replays_verify(tmp_path):
    params = DEFAULT.replace(time_limit=35, extra_time=0)
    results = rk.rollout("squad", "united", 24, 0, params, trajectories=True)
    assert sum(results.final.goals).sum() > 24
    for match in range(24):
        rk.Replay.from_rollout(results, match).save(path := tmp_path / f"{match}.replay")
        assert rk.Replay.load(path).verify() is None


@pytest.mark.slow
@pytest.mark.long
def test_it_keeps_the_contract():
    rk.check_game(rk.make("soccer", team_size=2, width=120, height=100, time_limit=20))


@pytest.mark.slow
def test_a_variant_has_its_own_step_and_stays_as_it_ended():
    params = Windy(team_size=1, time_limit=0.04, extra_time=0)
    states = [rk.reset(KEY, params)]
    for _ in range(3):
        states.append(rk.step(states[-1], [0, 0], params))
    assert [float(s.ball.vy) for s in states] == pytest.approx([0, 0.1, 0.1995, 0.1995], abs=1e-4)


@pytest.mark.slow
def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        assert command(cli.main, monkeypatch, *arguments) == 0
        return capsys.readouterr().out

    world = "--physics=team_size=1", "--physics=goals_to_win=2", "--physics=time_limit=60"
    report = json.loads(run("duel", "striker", "idle", "--matches=8", "--json", *world))
    assert (report["game"], report["rules"], report["wins"]["value"]) == ("soccer", "soccer-v1", 1)
    assert [report[side]["tallies"]["goals"] for side in ("pilot", "opponent")] == [2, 0]
    table = run("tournament", "striker", "idle", "--matches=8", *world)
    assert "goals" in table
    assert "died" not in table
    assert "2 to 0" in run("watch", "striker", "idle", "--out=a.replay", "--out=a.html", *world)
    assert "Confirmed" in run("verify", "a.replay")
    run("plot", "telemetry", "a.replay", "--out=a.png")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["duel", "striker", "lander"], "lander was made for the game duel"),
        (["duel", "united", "idle", "--game=duel"], "united was made for the game soccer"),
        (["duel", "squad", "idle", "--physics=ball_radius=150"], "the ball does not fit"),
        (["duel", "squad", "idle", "--physics=team_size=11"], "team_size"),
        (["duel", "squad", "idle", "--arena=wild"], "soccer has no arena"),
        (["watch", "squad", "--out=a.html"], "soccer has no solo task"),
    ],
)
def test_misuse_is_named(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in command(cli.main, monkeypatch, *arguments)


@pytest.mark.slow
def test_a_person_flies_one_ship_and_a_pilot_the_others():
    params = rk.make("soccer", **BRIEF)
    offered = menu_of([], params).opponents(params)
    labels = [each.label for each in offered.values()]
    assert labels == ["random", "idle", "chaser", "striker", "squad", "united"]
    session = Session(offered["bundled chaser"], params)
    session.hold([8, 0])
    views = [json.loads(to_json(view)) for view in iter(session.advance, None)]
    assert len(views) >= 200
    match = session.match.recording()
    assert set(match.states.actions[0][1:]) == {8}
    assert all((own & 4).any() and not (own & 8).any() for own in match.states.actions[1:])


@pytest.mark.slow
def test_pettingzoos_and_gymnasiums_own_checks_pass():
    with warnings.catch_warnings(action="error"):
        parallel_api_test(env := parallel_env(game="soccer", params=BRIEF, reward="goals"), 200)
        single = gymnasium.make("rktbtl_jax.adapters.gymnasium:RktBtl/Soccer-v1", params=BRIEF)
        check_env(single.unwrapped, skip_render_check=True)
    assert env.possible_agents == ["ship_0", "ship_1", "ship_2", "ship_3"]
    assert (single.observation_space.shape, single.action_space.n) == ((57,), 16)


@pytest.mark.slow
def test_the_jax_adapters_pay_for_a_goal():
    from rktbtl_jax.adapters.gymnax import RocketEnv
    from rktbtl_jax.adapters.jaxmarl import MultiAgentDuel

    def open_goal(key, params):
        return params.reset(key).replace(ball=soccer.Ball(x=94.0, vx=50.0))

    options = {"game": "soccer", "params": BRIEF, "reward": "goals", "start": open_goal}
    env = RocketEnv("idle", **options)
    assert env.step(KEY, env.reset(KEY)[1], 0)[2:4] == (1, False)
    env = MultiAgentDuel(**options)
    rewards = env.step(KEY, env.reset(KEY)[1], dict.fromkeys(env.agents, 0))[2]
    assert rewards == {"ship_0": 1, "ship_1": 1, "ship_2": -1, "ship_3": -1}


@pytest.mark.slow
def test_a_policy_that_reads_its_mates_also_flies_alone():
    params = rk.make("soccer", team_size=1, time_limit=30)
    assert rk.rollout("united", "idle", 8, 0, params).score().wins == 1


@pytest.mark.slow
def test_it_trains_resumes_and_flies_another_team_size(tmp_path):
    given = {"preset": "smoke", "physics": BRIEF, "randomise": {"ball_mass": [50, 200]}}
    pilot, metrics = train(game="soccer", out=tmp_path, quiet=True, replays=0, **given)
    assert np.isfinite(metrics["value_loss"]).all()
    again = train(out=tmp_path, resume=True, quiet=True).pilot
    jax.tree.map(np.testing.assert_array_equal, again, pilot)
    params = rk.make("soccer", team_size=4)
    actions = jax.vmap(lambda key: pilot(key, rk.reset(key, params), 7, params))(
        jax.random.split(KEY, 64)
    )
    assert len(jnp.unique(actions)) > 4
