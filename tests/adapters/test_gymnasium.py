import copy
import pickle
import warnings

import numpy as np
import pytest

import rktbtl_jax as rk
from tests.adapters.core_episode import (
    a_crash_and_then_a_win,
    assert_observed,
    core_states,
    some_actions,
)
from tests.helpers import PARKED, POSIX_ONLY, absurd_params, finish, launch, stage

gym = pytest.importorskip("gymnasium")
adapter = pytest.importorskip("rktbtl_jax.adapters.gymnasium")

LANDING, DUEL = "RktBtl/Landing-v1", "RktBtl/Duel-v1"


@pytest.mark.parametrize("name", [LANDING, DUEL])
def test_gymnasiums_own_checks_pass_without_a_warning(name):
    from gymnasium.utils.env_checker import check_env

    with warnings.catch_warnings(action="error"):
        check_env(gym.make(name, render_mode="rgb_array").unwrapped)


@pytest.mark.parametrize(("name", "opponent"), [(LANDING, None), (DUEL, "lander")])
def test_it_plays_as_the_core_does(name, opponent):
    env, params = gym.make(name, params={"thrust": 20}), rk.Params(thrust=20)
    observation, _ = env.reset(seed=3)
    start, actions = env.unwrapped.match, some_actions(12) * [1, 0]
    assert start.rockets[1].alive == (name == DUEL)
    assert_observed(observation, start, 0, params)
    for (action, _), state in zip(
        actions, core_states(start, actions, params, opponent), strict=True
    ):
        assert_observed(env.step(action)[0], state, 0, params)


def test_a_win_pays_once_and_terminates():
    env = gym.make(LANDING)
    env.reset(options={"state": a_crash_and_then_a_win()})
    _, rewards, terminated, truncated, infos = zip(*(env.step(0) for _ in range(16)), strict=True)
    assert rewards == (0,) * 14 + (1, 0)
    assert (terminated.index(True), any(truncated)) == (14, False)
    assert infos[14] == {"is_success": True, "death": 0, "outcome": rk.Outcome.SEAT_0_WINS}


def test_a_death_terminates_while_the_opponent_flies_on():
    env = gym.make(DUEL)
    env.reset(options={"state": stage({"y": 0.5, "vy": -3.0}, PARKED)})
    info = {"is_success": False, "death": rk.Death.GROUND, "outcome": rk.Outcome.PLAYING}
    assert env.step(0)[1:] == (0, True, False, info)


def test_the_clock_terminates_and_only_an_outside_limit_truncates():
    for options, ending in [
        ({"params": {"time_limit": 0.1}}, (True, False)),
        ({"max_episode_steps": 2}, (False, True)),
    ]:
        env = gym.make(LANDING, **options)
        env.reset(seed=0)
        assert [env.step(0)[2:4] for _ in range(2)] == [(False, False), ending]


def test_a_picture_shows_the_match():
    env = gym.make(DUEL, render_mode="rgb_array")
    env.reset(seed=0)
    np.testing.assert_array_equal(env.render(), rk.render(env.unwrapped.match))
    assert env.metadata["render_fps"] == 15


@pytest.mark.parametrize(
    "mode", ["NextStep", "SameStep", pytest.param("Disabled", marks=pytest.mark.slow)]
)
@pytest.mark.slow
def test_the_native_vector_plays_as_gymnasiums_own_of_single_ones(mode):
    from gymnasium.utils.env_checker import data_equivalence

    # Low starts, so that some episodes crash and others reach the limit.
    options = {"params": {"start_y": 1.6, "pad_x": 0}, "max_episode_steps": 9, "opponent": None}
    native = gym.make_vec(DUEL, 8, autoreset_mode=mode, **options)
    sync = gym.make_vec(DUEL, 8, "sync", {"autoreset_mode": mode}, **options)
    assert type(native) is adapter.RocketVectorEnv
    assert native.metadata["autoreset_mode"] is gym.vector.AutoresetMode(mode)
    assert (native.observation_space, native.action_space) == (
        sync.observation_space,
        sync.action_space,
    )

    def check(ours, theirs):
        assert data_equivalence(widened(ours), widened(theirs))

    check(native.reset(seed=5), sync.reset(seed=5))
    endings = np.zeros(2, int)
    for actions in np.random.default_rng(0).choice(4, (40, 8), p=[0.85, 0.05, 0.05, 0.05]):
        check(results := native.step(actions), sync.step(actions))
        endings += np.sum(results[2:4], axis=1)
        if mode == "Disabled" and (ended := results[2] | results[3]).any():
            ours, theirs = (e.reset(options={"reset_mask": ended}) for e in (native, sync))
            check(ours, theirs)
    assert endings.min() > 3


def widened(results):
    """Gymnasium makes an int64 of a plain number."""
    if isinstance(results, dict):
        return {name: widened(value) for name, value in results.items()}
    if isinstance(results, tuple):
        return tuple(map(widened, results))
    return results.astype(np.int64) if results.dtype == np.int32 else results


def test_seeds_repeat_and_every_episode_has_a_new_start():
    env = gym.make_vec(LANDING, 8, max_episode_steps=1)

    def starts(seed):
        first = env.reset(seed=seed)[0]
        return np.vstack([first, *(env.step(np.zeros(8, int))[0] for _ in range(6))])[:, :2]

    np.testing.assert_array_equal(starts(2**70), starts(2**70))
    assert len(np.unique(np.vstack([starts(0), starts(100), starts(None)]), axis=0)) == 3 * 7 * 8


@pytest.mark.slow
def test_gymnasiums_vector_wrappers_take_it():
    wrappers = gym.wrappers.vector
    options = {"opponent": "champion", "reward": "shaped", "max_episode_steps": 5}
    env = gym.make_vec(DUEL, 8, render_mode="rgb_array", **options)
    env = wrappers.RecordEpisodeStatistics(wrappers.NormalizeObservation(env))
    env.reset(seed=0)
    _, rewards, *_, infos = zip(*(env.step(np.full(8, 3)) for _ in range(11)), strict=True)
    assert infos[-1]["episode"]["l"].tolist() == [5] * 8
    np.testing.assert_allclose(infos[-1]["episode"]["r"], sum(rewards[6:]))
    assert np.all(rewards[6:])
    assert [picture.shape for picture in env.render()] == [(628, 640, 3)] * 8


@pytest.mark.slow
def test_observations_stay_in_their_space_under_any_physics():
    rng = np.random.default_rng(0)
    env = gym.make_vec(DUEL, 2000, params=absurd_params(rng, 2000))
    assert env.reset(seed=0)[0] in env.observation_space
    for actions in rng.integers(4, size=(200, 2000)):
        assert env.step(actions)[0] in env.observation_space


def begins(env, **options):
    return env.reset(**options)[0].tolist()


@pytest.mark.parametrize(
    "make", [gym.make, lambda name: gym.make_vec(name, 8)], ids=["one", "vector"]
)
def test_np_random_decides_each_episode(make):
    env = make(LANDING)
    first, second = begins(env), begins(env)
    assert [begins(env, seed=env.np_random_seed), begins(env)] == [first, second]
    drawn = []
    for seed in (1, 1, 2):
        env.np_random = np.random.default_rng(seed)
        drawn.append(begins(env))
    assert drawn[0] == drawn[1] != drawn[2]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_by_itself(clone):
    env = begun(gym.make(DUEL))
    env.step(3)
    twin = clone(env)
    ours, theirs = ([each.step(1)[0].tolist(), begins(each)] for each in (env, twin))
    assert ours == theirs


def test_the_vector_names_its_autoreset_mode():
    env = gym.make_vec(LANDING, 8, autoreset_mode="SameStep")
    assert env.autoreset_mode is gym.vector.AutoresetMode.SAME_STEP
    assert type(env).metadata["autoreset_mode"] is gym.vector.AutoresetMode.NEXT_STEP


@pytest.mark.slow
@POSIX_ONLY
def test_forked_workers_play_as_one_process_does():
    script = """
import gymnasium as gym, numpy as np, rktbtl_jax as rk, rktbtl_jax.adapters.gymnasium
options = {"params": rk.Params(thrust=20), "opponent": rk.load_pilot("rookie")}
options["reward"] = lambda before, after, seat, params: after.rockets[seat].y
def play(envs):
    envs.reset(seed=0)
    results = [np.c_[envs.step(np.array([1, 3]))[:2]] for _ in range(5)]
    results.append([match.rockets[0].x for match in envs.get_attr("match")])
    envs.close()
    return results
here = play(gym.make_vec("RktBtl/Duel-v1", 2, "sync", **options))
forked = play(gym.make_vec("RktBtl/Duel-v1", 2, "async", {"context": "fork"}, **options))
np.testing.assert_equal(forked, here)
"""
    finish(launch(["-c", script]))


def begun(env):
    env.reset(seed=0)
    return env


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: adapter.RocketEnv().step(0), "call reset first"),
        (lambda: begun(adapter.RocketEnv()).step(4), "an action is from 0 to 3, not 4"),
        (lambda: begun(adapter.RocketEnv()).step(1.5), "takes one integer, not float64"),
        (lambda: adapter.RocketEnv().reset(options={"state": 1}), "must be an rk.State"),
        (lambda: gym.make(DUEL, opponent="champon"), "did you mean 'champion'"),
        (lambda: gym.make(DUEL, params={"trust": 1}), "did you mean 'thrust'"),
        (lambda: adapter.RocketEnv(render_mode="ansi"), "unknown render mode 'ansi'"),
        (lambda: gym.make_vec(DUEL, 8, autoreset_mode="samestep"), "did you mean 'SameStep'"),
        (lambda: gym.make_vec(DUEL, 8).reset(seed=[1, 2]), "a list of 8"),
        (lambda: gym.make_vec(DUEL, 8).reset(seed=[-1] * 8), "a seed must be"),
        (lambda: gym.make_vec(DUEL, 8).step([0]), r"integers of shape \(8,\)"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(rk.InputError, match=message):
        misuse()
