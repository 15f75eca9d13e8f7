"""Pilots with memory, wherever a pilot is taken."""

import functools

import gymnasium
import jax.numpy as jnp
import numpy as np
import pytest
from sumo import Sumo

import rktbtl_jax as rk
from rktbtl_jax.playing.live_match import LiveMatch, Opponent
from tests.doubles import leaver
from tests.helpers import KEY
from training import train
from training.records.checkpoints import newest_checkpoint

BRIEF = Sumo(time_limit=8 / 60, push=0)


class Counter:
    """Presses the number of decisions that it has made in this match and seat."""

    def __init__(self, period=1):
        self.period = period

    def init_memory(self, params):
        return 0

    def __call__(self, key, state, seat, params, memory):
        return memory, memory + 1


def from_zero(params):
    return {"count": jnp.zeros(2, int)}


def counting(key, observation, memory):
    return memory["count"][0], {"count": memory["count"] + 1}


def counting_in_numpy(observations, memory):
    return memory["count"][:, 0], {"count": memory["count"] + 1}


@pytest.mark.parametrize(
    "pilot",
    [
        Counter(2),
        rk.wrap_policy(counting, period=2, init_memory=from_zero),
        rk.wrap_numpy_policy(counting_in_numpy, period=2, init_memory=from_zero),
    ],
)
def test_each_seat_counts_its_own_decisions(pilot):
    results = rk.rollout("idle", pilot, 2, 0, BRIEF, trajectories=True)
    for actions in results.trajectories.actions[1:]:
        assert actions[:, 1:].tolist() == [[0, 0, 1, 1, 2, 2, 3, 3]] * 2


def test_a_match_that_takes_over_a_lane_starts_afresh():
    lengths = np.arange(2000) % 15 + 1
    results = rk.rollout(Counter(), "idle", 2000, 0, Sumo(time_limit=lengths / 60, push=0))
    np.testing.assert_array_equal(results.final.actions[0], lengths - 1)


def test_an_opponent_in_an_env_forgets_at_each_restart():
    env = rk.Env(4, opponents=["idle", Counter()])
    (state, _), pressed = env.reset(KEY, BRIEF), []
    for _ in range(4):
        state, step = env.step(state, np.zeros((4, 3), int))
        pressed.append(step.final_state.actions[2].tolist())
    assert pressed == [[0, 0, 3, 3], [0, 0, 7, 7]] * 2


def test_a_live_match_keeps_it_for_each_seat():
    match = LiveMatch(Opponent("", ("a", "b"), rk.load_pilot(Counter())), 0, 0, BRIEF, {})
    for _ in range(4):
        match.tick((0, 0), BRIEF, {})
    assert match.now.actions == (0, 3, 3)


class Patient:
    """Leaves the ring once it has counted to ten."""

    def init_memory(self, params):
        return jnp.int32(0)

    def __call__(self, key, state, seat, params, memory):
        return leaver(key, state, seat, params) * (memory >= 10), memory + 1


@pytest.mark.slow
def test_duels_tournaments_and_watching():
    pilots, game = {"idle": "idle", "patient": Patient(), "leaver": leaver}, Sumo(discs=2)
    duels = rk.tournament(pilots, 20, 0, game).duels
    late, soon = (duels["idle", name].pilot.seconds_to_win.median for name in ("patient", "leaver"))
    assert late - soon == pytest.approx(10 / 60, abs=1e-5)
    assert rk.watch(f"{__name__}:Counter", "idle", 0, BRIEF).states.actions[0][-1] == 7


@pytest.mark.slow
def test_the_single_agent_adapters():
    from rktbtl_jax.adapters.gymnax import RocketEnv

    env = gymnasium.make(
        "rktbtl_jax.adapters.gymnasium:RktBtl/Game-v1", params=BRIEF, opponent=Counter()
    )
    for _ in range(2):
        env.reset(seed=0)
        assert [env.step(0) and env.unwrapped.match.actions[1] for _ in range(2)] == [3, 7]
    env = RocketEnv(Counter(), params=BRIEF, period=3)
    state, pressed = env.reset(KEY)[1], []
    for _ in range(4):
        state = env.step(KEY, state, 0)[1]
        pressed.append(state.match.actions[1])
    assert pressed == [2, 5, 0, 2]


@pytest.mark.slow
def test_the_fused_kernel():
    final = rk.rollout(Counter(), "idle", 2, max_ticks=7, fused=True).final
    assert final.rockets[0].action.tolist() == [6 & 3] * 2


@pytest.mark.slow
def test_the_league_keeps_it_across_rounds_and_in_checkpoints(tmp_path):
    given = {"preset": "smoke", "opponents": [Counter()], "opponent_share": 0.5, "replays": 0}
    train(physics=Sumo(push=0, time_limit=3), out=tmp_path, quiet=True, **given)
    arrays = newest_checkpoint(tmp_path / "checkpoints")[0].arrays
    ticks = arrays["learner.league.worlds.0.episodes.state.tick"].ravel()[16:]
    assert ticks.max() > 0
    np.testing.assert_array_equal(arrays["learner.league.worlds.0.pilot_memory.1.2"].ravel(), ticks)


class Forgetful:
    def __init__(self, change):
        self.count, self.seen, self.totals, self.change = 0, [], np.zeros(2), change

    def __call__(self, key, state, *_):
        self.change(self, state)
        return 0


@pytest.mark.parametrize(
    "change",
    [
        lambda pilot, _: setattr(pilot, "count", pilot.count + 1),
        lambda pilot, state: setattr(pilot, "last", state),
        lambda pilot, state: pilot.seen.append(state),
        lambda pilot, _: np.add.at(pilot.totals, 0, 1),
    ],
)
@pytest.mark.parametrize(
    "wrap", [lambda p: p, lambda p: p.__call__, functools.partial, rk.wrap_policy]
)
def test_a_pilot_that_changes_itself_is_refused(change, wrap):
    with pytest.raises(rk.InputError, match=r"changes its own attribute.*init_memory"):
        rk.rollout(wrap(Forgetful(change)), "idle", 2, 0, BRIEF)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda memory: 0, r"return \(action, memory\)"),
        (lambda m: (0, m / 2), "int32.. to float32"),
    ],
)
def test_a_bad_memory_is_named(answer, message):
    pilot = type("Bad", (Counter,), {"__call__": lambda *given: answer(given[-1])})()
    with pytest.raises(rk.InputError, match=message):
        rk.rollout(pilot, "idle", 2, 0, BRIEF)
