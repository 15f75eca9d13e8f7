"""Parameters, ranges and settings that follow a schedule."""

import tomllib

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rktbtl_jax as rk
from rktbtl_jax.league.schedules import value_at
from tests.helpers import KEY
from tests.ppo_runs import resolve_settings, run_of
from tests.sprint import TINY, Sprint
from training import Algorithm, Trainer, setting
from training.config.resolving import to_toml


def stand(weights, key, observation):
    return jnp.zeros(len(observation), jnp.int32)


@settings(max_examples=30)
@given(st.lists(st.floats(-9, 9), min_size=2, max_size=6), st.floats(0, 1))
def test_a_schedule_is_a_straight_line_between_its_values(values, progress):
    expected = np.interp(progress, np.linspace(0, 1, len(values)), values)
    assert value_at(values, progress) == pytest.approx(expected, abs=1e-4)


def test_a_match_draws_its_parameters_from_the_range_as_it_stands_at_its_start():
    schedule = {"lead": [0.1, (0.5, 0.9)], "time_limit": [0.1, 0.1]}
    league = rk.League(Sprint(), 256, act=stand, schedule=schedule)
    state, _ = league.reset(KEY, ())
    state, leads = league.update(state, (), 0.5), []
    for _ in range(2):
        state, _ = league.step(state, np.zeros(league.agents, int))
        leads.append(state.worlds[0].episodes.drawn["lead"])
    np.testing.assert_allclose(leads[0], 0.1)
    assert (leads[1].min(), leads[1].max()) == pytest.approx((0.3, 0.5), abs=0.01)


def test_a_schedule_takes_the_place_of_an_aids_fading():
    conditions = run_of(schedule={"shaping": [0, 2]}).league.worlds[0].conditions.at(0.75)
    assert (conditions.shaping_at(0.75), conditions.start_mix_at(0.75).easy) == (1.5, 0.125)


def test_a_schedule_is_stored_and_its_end_is_the_world_of_the_reports(tmp_path):
    text = "[schedule]\ngravity = [1, 5]\nmass = [1.4, [1, 2]]\nlearning-rate = [1e-3, 0]\n"
    (path := tmp_path / "run.toml").write_text(text)
    first = resolve_settings(path, {})
    assert (first.params.gravity, first.params.mass, first.preset) == (5, np.float32(1.4), "laptop")
    assert tomllib.loads(to_toml(first))["schedule"]["mass"] == [[1.4, 1.4], [1, 2]]
    path.write_text(to_toml(first))
    assert resolve_settings(path, {}).schedule == first.schedule


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"schedule": {"horizon": [8, 16]}}, "horizon decides the program's shape"),
        ({"schedule": {"throttle": [0, 1]}}, "throttle decides the program's shape"),
        ({"schedule": {"gravty": [1, 2]}}, "did you mean 'gravity'"),
        ({"schedule": {"gravity": [1]}}, "must list 2 to 64 values"),
        ({"schedule": {"gravity": [1, -2]}}, "gravity must be from"),
        ({"schedule": {"gravity": [1, [3, 2]]}}, r"a range is \[lowest, highest\]"),
        ({"schedule": {"clip": [0.1, [0.1, 0.2]]}}, "clip must be a number"),
        ({"schedule": {"pad_x": [100, 10]}}, "values given for pad_x"),
        (
            {"schedule": {"mass": [1, 2]}, "randomise": {"mass": [1, 2]}},
            "schedule its range instead",
        ),
        ({"schedule": {"clip": [1, 2]}, "vary": {"clip": [1, 2]}}, "clip follows a schedule"),
    ],
)
def test_a_bad_schedule_is_named(asked, message):
    with pytest.raises(rk.InputError, match=message):
        resolve_settings(None, asked)


@pytest.mark.slow
def test_an_algorithm_finds_its_settings_as_they_stand():
    class Echo(Algorithm):
        warmth: float = setting(0.0, "Anything.", 0, 100)

        def init(self, key, weights):
            return weights

        def policy_weights(self, model):
            return model

        def iterate(self, model, league, state, key, progress):
            return model, state, {"warmth": self.warmth, "progress": progress}

    _, metrics = Trainer(Echo).train(**TINY, schedule={"warmth": [10, 30]}, quiet=True)
    np.testing.assert_allclose(metrics["warmth"], 10 + 20 * metrics["progress"], rtol=1e-5)
    assert metrics["progress"][-1] > 0.7
