"""Every traced number of a world can be set, randomised and varied, to any value that fits."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax.cli.options import chosen_params
from rktbtl_jax.league.chance import seeds_for
from rktbtl_jax.league.conditions import Conditions
from rktbtl_jax.league.episodes import start_episodes
from rktbtl_jax.worlds.tables import describe, game_tables
from tests.helpers import KEY
from tests.ppo_runs import resolve_settings, resumed_settings
from training import sweep
from training.config.resolving import to_toml
from training.running.compiled import Stretch, learn
from training.running.run import Run
from training.running.sweeps import _each_run

EVERYTHING = {"arena": "armed", "craft": "dart"}


def value_of(params, name):
    path = params.nested_numbers[name].path if name in params.nested_numbers else [name]
    for attribute in path:
        params = getattr(params, attribute)
    return params


def traced(game):
    return {name: spec for name, spec in game.all_specs().items() if not spec.is_static}


def nearby(spec):
    return spec.default + 1 if spec.dtype is np.int32 else min(spec.default * 1.01, spec.high)


@pytest.mark.parametrize("name", ["air.wind", "arena.air.wind"])
def test_the_flag_changes_that_number_alone(name):
    params = chosen_params([], None, None, [f"{name}=3"], "wild")
    assert describe(params) == "arena wild, air.wind=3"
    assert describe(chosen_params(["ranger"], None, None, [f"{name}=3"])) == describe(params)


@pytest.mark.parametrize(("game", "world"), [("duel", EVERYTHING), ("soccer", {})])
def test_all_of_them_can_be_set_and_varied(game, world):
    values = {name: nearby(spec) for name, spec in traced(rk.make(game)).items()}
    given = {"game": game, **world}
    (varied,) = _each_run(
        resolve_settings(None, given | {"vary": {n: [v] for n, v in values.items()}})
    )
    for params in (resolve_settings(None, given | {"physics": values}).params, varied.params):
        assert {name: float(value_of(params, name)) for name in values} == pytest.approx(values)


@pytest.mark.slow
@pytest.mark.parametrize(("game", "world"), [("duel", EVERYTHING), ("soccer", {})])
def test_a_round_can_be_traced_with_all_of_them_randomised(game, world):
    ranges = {name: sorted([s.default, nearby(s)]) for name, s in traced(rk.make(game)).items()}
    given = {"game": game, "preset": "smoke", "randomise": ranges, **world}
    run = Run(resolve_settings(None, given))

    def a_round():
        stretch = Stretch(1, 0.0, 0.0)
        return learn(run.begin(None).learner, run.algorithm, run.league, stretch, run.mesh)[0]

    assert jax.eval_shape(a_round).league.worlds[0].episodes.drawn.keys() == ranges.keys()


def starts_of(given, count):
    conditions = Conditions.of(resolve_settings(None, given))
    return start_episodes(seeds_for(KEY, jnp.arange(count)), jnp.uint32(0), conditions, 1.0)


@pytest.mark.slow
def test_each_match_meets_the_wind_that_it_drew():
    given = {"arena": {"air": True}, "randomise": {"air.wind": [0, 40]}, "preset": "smoke"}
    episodes = jax.jit(lambda: starts_of(given, 200))()
    blowing, most = abs(episodes.state.arena.wind.outward), episodes.drawn["air.wind"]
    assert (blowing <= most).all()
    assert blowing.max() > 20


@pytest.mark.slow
def test_a_whole_number_is_drawn_whole_and_evenly():
    given = {"game": "soccer", "physics": {"team_size": 1}, "randomise": {"goals_to_win": [1, 3]}}
    counts = np.bincount(jax.jit(lambda: starts_of(given, 3000).drawn["goals_to_win"])())
    np.testing.assert_allclose(counts, [0, 1000, 1000, 1000], rtol=0.1)


@pytest.mark.slow
def test_a_sweep_over_the_wind_trains_in_each():
    given = {"arena": {"air": True}, "vary": {"air.wind": [0, 30]}, "physics": {"time_limit": 1}}
    pilots, metrics, _ = sweep(preset="smoke", steps=640, quiet=True, **given)
    assert (
        [float(pilot.params.air.wind) for pilot in pilots]
        == metrics["air.wind"].tolist()
        == [0, 30]
    )
    assert metrics["value_loss"][0] != metrics["value_loss"][1]


def test_a_varied_width_moves_the_goals_as_a_given_one_does():
    runs = _each_run(resolve_settings(None, {"game": "soccer", "vary": {"width": [150, 400]}}))
    for run, width in zip(runs, (150, 400), strict=True):
        assert game_tables(run.params) == game_tables(rk.make("soccer", width=width))


def test_they_go_through_a_file_and_a_resume(tmp_path):
    (file := tmp_path / "mine.toml").write_text(
        'version = "1"\narena = "wild"\n[physics]\nair.wind = 3\n[randomise]\nair.drag = [0, 1]\n'
        "[vary.arena.air]\ncalm = [1, 2]\n"
    )
    settings = resolve_settings(file, {})
    assert (settings.params.air.wind, settings.randomise, settings.vary) == (
        3,
        {"air.drag": (0, 1)},
        {"air.calm": (1, 2)},
    )
    (stored := tmp_path / "settings.toml").write_text(text := to_toml(settings))
    for again in ((file, {}), (None, {"physics": {"air.wind": 3}}), (None, {})):
        assert to_toml(resumed_settings(stored, *again)) == text
    with pytest.raises(rk.InputError, match="resume it as it was"):
        resumed_settings(stored, None, {"physics": {"air.wind": 4}})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"physics": {"air.wind": 3}}, "air.wind is not in this world, which has no air"),
        ({"randomise": {"craft.leg": [1, 2]}}, "has no craft: choose one that has with --craft"),
        ({"arena": "wild", "physics": {"air.wnd": 3}}, "did you mean 'air.wind'"),
        ({"arena": "armed", "randomise": {"missiles.in_flight": [1, 2]}}, "is a count"),
        ({"physics": {"arena_half_width": 8}}, "the pads and the starts lie outside the arena"),
        ({"physics": {"pad_x": 1000}}, "must be under arena_half_width"),
        ({"physics": {"spawn_jitter": 6}}, "must be under arena_half_width"),
        ({"physics": {"arena_height": 20}}, "the starts lie above the ceiling"),
        ({"physics": {"start_y": 0.5}}, "the starts lie under the floor"),
        ({"physics": {"pad_y": 30}}, "the pads lie above the ceiling"),
        ({"randomise": {"pad_x": [5, 100]}}, "values given for pad_x: the pads"),
        ({"vary": {"pad_x": [10, 14], "arena_half_width": [12, 16]}}, "outside the arena"),
        ({"game": "soccer", "randomise": {"goal_x": [100, 200]}}, "outside the pitch"),
    ],
)
def test_a_world_that_cannot_be_played_is_refused(given, message):
    with pytest.raises(rk.InputError, match=message):
        resolve_settings(None, given)


def test_one_that_an_earlier_release_stored_still_takes_other_changes():
    stored = rk.Params.as_stored(arena_half_width=8)
    assert stored.replace(gravity=3).gravity == 3
    with pytest.raises(rk.InputError, match="above the ceiling"):
        stored.replace(start_y=50)
