"""A batch on a CPU skips work by cheap bounds. It must still play as each match does alone."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from benchmarks.agreement import agreement, are_alike
from rktbtl_jax.core.batch import params_axes
from rktbtl_jax.speed.compiling import Effort, with_effort
from tests.crowds import BUSY_ARENA, scattered
from tests.helpers import KEY

MATCHES = 4000


def disagreements(state, params, ticks):
    """The share of ticks that differ, and the last state. Every tenth match has ended."""
    state = state.replace(outcome=jnp.where(jnp.arange(MATCHES) % 10 == 9, 3, 0))
    alone, rng = jax.jit(jax.vmap(rk.step, (0, 0, params_axes(params)))), np.random.default_rng(0)
    ended, differ = jax.tree.map(lambda leaf: np.asarray(leaf)[9::10], state), []
    for _ in range(ticks):
        actions = rng.integers(1024, size=(MATCHES, 2))
        state, wanted = rk.step(state, actions, params), alone(state, actions, params)
        differ.append(~are_alike(state, wanted))
    for each in (state, wanted):
        jax.tree.map(
            lambda a, b: np.testing.assert_array_equal(a[9::10], b), jax.device_get(each), ended
        )
    return np.mean(differ), state


@pytest.mark.slow
def test_rockets_of_any_shape_miss_no_contact():
    rng = np.random.default_rng(1)
    ranges = {"com": (0, 1), "height": (0.5, 3), "hull_radius": (0.1, 0.6), "pad_x": (0, 12)}
    ranges |= {"pad_width": (0.1, 8), "pad_thickness": (0.1, 3), "dt": (0.005, 0.03)}
    params = rk.Params(**{name: rng.uniform(*ends, MATCHES) for name, ends in ranges.items()})
    share, state = disagreements(scattered(params, MATCHES), params, 6)
    assert share < 2e-4
    assert min((state.rockets[0].death == d).sum() for d in (rk.Death.PAD, rk.Death.RAM)) > 20


@pytest.mark.slow
@pytest.mark.parametrize("craft", [None, "wasp"])
def test_a_busy_arena_misses_no_event(craft):
    params = rk.Params(arena=BUSY_ARENA, craft=craft)
    share, state = disagreements(scattered(params, MATCHES), params, 30)
    assert share < 5e-4
    scene = state.arena
    events = [scene.health[0] < 1, scene.boost_left[0] > 0, scene.transients[0].obstacle.right > 0]
    events += [state.rockets[0].death == rk.Death.OBSTACLE, scene.terrain[0].right < 1]
    events += [state.rockets[0].death == rk.Death.MISSILE]
    assert min(int(each.sum()) for each in events) >= 3


@pytest.mark.slow
@pytest.mark.parametrize("change", [{"mass": 1.5}, {"hull_radius": 0.23}])
def test_a_batch_of_craft_is_weighed_again_when_its_parameters_change(change):
    params = rk.Params(craft="wasp")
    state = jax.vmap(rk.reset, (0, None))(jax.random.split(KEY, 128), params)
    after = rk.step(state, np.zeros((128, 2), int), params.replace(**change))
    fresh = rk.reset(KEY, params.replace(**change)).craft[0]
    np.testing.assert_allclose(after.craft[0].bulk.inertia, fresh.bulk.inertia, rtol=1e-6)
    np.testing.assert_allclose(after.craft[0].reach, fresh.reach, rtol=1e-6)


@pytest.mark.slow
def test_an_env_in_tiles_plays_as_its_matches_do_alone(monkeypatch):
    monkeypatch.setattr("rktbtl_jax.speed.tiles._LARGEST_TILE", 3000)
    assert agreement("duel", 4096) > 0.9995


@pytest.mark.slow
@pytest.mark.parametrize("world", [{"craft": "wasp"}, {"arena": "wild"}, {"team_size": 1}], ids=str)
def test_the_forms_for_a_short_job_play_the_same(world):
    params = rk.make("soccer" if "team_size" in world else "duel", **world)
    env, rng, agrees = rk.Env(64), np.random.default_rng(0), []
    state, _ = env.reset(KEY, params)
    for _ in range(100):
        actions = rng.integers(env.choices(params), size=(64, 2))
        with with_effort(Effort.NONE):
            _, short = env.step(state, actions)
        state, full = env.step(state, actions)
        agrees.append(are_alike(short, full))
    assert np.mean(agrees) > 0.998
