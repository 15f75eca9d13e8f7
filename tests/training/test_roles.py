"""Training a game with roles, or with one team, and with frozen pilots."""

import chex
import jax
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax.pilots.network import evaluate, initial_weights
from tests.helpers import KEY, PowerCut, cut_the_power, on_call
from tests.hunt import HOP, RUN, Hunt, Tandem, eager, pressing
from tests.ppo_runs import run_of
from training import train
from training.running.run import Run

HUNT = {"preset": "smoke", "game": Hunt, "quiet": True}


def lineups(**given):
    run = run_of(game=Hunt, **given)
    return [(side.team, side.own_seats, side.other_seats) for side in run.sides], run


def test_the_learner_plays_from_the_side_of_each_role():
    assert lineups()[0] == [(0, [0, 1], [2]), (1, [2], [0, 1])]
    sides, run = lineups(frozen={"hare": "eager"})
    assert (sides, run.reporter.label) == ([(0, [0, 1], [])], "with hare=eager frozen")
    assert lineups(frozen="1=idle")[0] == [(0, [0], [2]), (1, [2], [0])]
    sides, run = lineups(exploit=pressing("hound", 1))
    assert (sides, [part.role for part in run.network.module.parts]) == (
        [(1, [2], [0, 1])],
        ["hare"],
    )
    pilots = [len(side.pilots) for side in lineups(opponents=["hare=eager", "idle"])[1].sides]
    assert pilots == [2, 1]


@pytest.mark.usefixtures("full_precision")
def test_a_roles_saved_policy_acts_as_the_trained_network_does_in_its_rows():
    run = run_of(game=Hunt)
    module, settings = run.network.module, run.settings
    weights = jax.tree.map(
        lambda leaf: 30 * leaf, initial_weights(KEY, module, settings.observation)
    )
    crew, seen = run.network.pilot(settings, weights, ()), rk.observe(rk.reset(KEY, Hunt()), Hunt())
    logits, value, _ = evaluate(module, weights, seen)
    for seat, (role, button) in enumerate(zip(Hunt.roles, (RUN, RUN, HOP), strict=True)):
        columns = [settings.fields.index(name) for name in Hunt().fields_of(role)]
        own = crew[role].evaluate(seen[seat, np.array(columns)])
        presses = jax.nn.softmax(logits[seat])[np.arange(4) & button > 0].sum()
        expected = own.probabilities[1], own.value
        np.testing.assert_allclose((presses, value[seat]), expected, atol=1e-5)


@pytest.mark.slow
def test_a_frozen_pilot_flies_its_seat_in_every_match():
    def stand(weights, key, observation):
        return np.zeros(len(observation), np.int32)

    league = rk.League(
        Hunt(), 16, act=stand, frozen={1: pressing("hound", 1, delay=1)}, opponents=["idle"]
    )
    state, observation = league.reset(KEY, ())
    assert set(league.agent_seats) == {0, 2}
    np.testing.assert_array_equal(observation[:, -1], league.agent_seats == 2)
    after = state
    for _ in range(3):
        after, _ = league.step(after, np.zeros(league.agents, int))
    for first, last in zip(state.worlds, after.worlds, strict=True):
        moved = last.episodes.state.x - first.episodes.state.x
        np.testing.assert_allclose(moved, np.tile([0, 0.24, 0], (len(moved), 1)), atol=1e-6)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"frozen": ["eager"]}, "would fly every seat: write ROLE=eager"),
        ({"frozen": ["hare"]}, "frozen hare needs start_from"),
        ({"frozen": ["hair=idle"]}, "did you mean 'hare'"),
        ({"frozen": {"hare": "idle", "hound": "idle"}}, "every seat is frozen"),
        (
            {"frozen": "hare=idle", "exploiters": 1, "fields": ["ears"]},
            "none of fields is observed by the hound",
        ),
        ({"opponents": ["0=idle"]}, "0=idle cannot fly seat 2"),
        ({"eval_opponent": "0=idle"}, "0=idle cannot fly seat 2"),
        ({"start_from": "hare=idle"}, "start_from needs a trained policy"),
    ],
)
def test_roles_that_cannot_train_are_refused(given, message):
    with pytest.raises(rk.InputError, match=message):
        train(**HUNT, **given)


def test_a_run_starts_from_the_roles_that_a_pilot_has():
    hare = pressing("hare", 1)
    weights = run_of(game=Hunt, start_from=hare).starting_weights()
    chex.assert_trees_all_equal(weights["hare"], hare.weights)
    assert weights.keys() == {"hound", "hare"}
    shared = run_of(game=Hunt, start_from=rk.Policy.blank(Hunt()))
    assert shared.settings.shared_network
    with pytest.raises(rk.InputError, match="has its networks by role: leave out shared_network"):
        run_of(game=Hunt, start_from=hare, shared_network=True).starting_weights()


def test_a_roles_teacher_teaches_that_role_alone():
    ((teacher,),) = run_of(game=Hunt, teacher=pressing("hare", 1)).algorithm.teachers
    taught = teacher.probabilities(rk.observe(rk.reset(KEY, Hunt()), Hunt()))
    np.testing.assert_allclose(taught, [[0] * 4, [0] * 4, np.arange(4) == HOP], atol=1e-3)


@pytest.mark.slow
def test_each_role_learns_its_own_button_and_one_can_then_be_frozen(tmp_path, monkeypatch):
    first, second = tmp_path / "first", tmp_path / "second"
    given = {**HUNT, "steps": 60_000, "opponents": ["idle"], "replays": 1, "samples": False}
    crew, metrics = train(**given, out=first, central_critic=True)
    assert metrics["wins_as_hound"][-1] == metrics["mean_return_as_hare"][-1] == 1
    assert crew["hare"].description.fields == ("x", "ears")
    (replay,) = map(rk.Replay.load, first.glob("replays/*"))
    assert replay.verify() is None
    assert [reading.names for reading in replay.readings] == [["nothing", "run"]] * 2

    on_call(monkeypatch, Run, "learn", 3, cut_the_power)
    with pytest.raises(PowerCut):
        train(**HUNT, out=second, start_from=first, frozen=["hound"], replays=1)
    first.rename(tmp_path / "gone")
    again, metrics = train(out=second, resume=True, quiet=True)
    assert "wins_as_hound" not in metrics
    stored = rk.load_pilot(second)
    chex.assert_trees_all_equal(stored["hound"].weights, crew["hound"].weights)
    chex.assert_trees_all_equal(stored["hare"].weights, again["hare"].weights)
    (replay,) = map(rk.Replay.load, second.glob("replays/*"))
    assert (replay.names[1].startswith("after"), len(replay.readings)) == (True, 3)


@pytest.mark.slow
def test_a_best_response_to_one_role_trains_the_other_with_memory():
    crew, metrics = train(**HUNT, exploit="hound=idle", memory=2, steps=30_000, samples=False)
    assert (crew.roles, metrics["wins_as_hare"][-1]) == (("hare",), 1)


@pytest.mark.slow
def test_a_cooperative_game_trains_with_a_given_partner_and_reports_its_return():
    given = {"preset": "smoke", "game": Tandem, "quiet": True, "samples": False}
    pilot, metrics = train(**given, frozen={1: eager}, team_spirit=0.0)
    score = rk.rollout([pilot, eager], None, 256, reward="ground").score()
    assert (metrics["wins"][-1], score.wins) == (1, 1)
    assert metrics["mean_return"][-1] == pytest.approx(score.mean_return, abs=0.04)
