"""A dataset holds exactly what the pilot saw and chose."""

import dataclasses
import importlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from tests.hunt import Hunt
from tests.sprint import Sprint


def late_start(key, params):
    """At any tick from 0 to 6."""
    return params.reset(key).replace(tick=jax.random.randint(key, (), 0, 7))


@pytest.mark.parametrize(
    ("period", "delay", "noise", "throttle", "seat"),
    [(1, 0, 0.0, False, 0), (4, 2, 0.3, False, 1), (3, 1, 0.0, True, 1)],
)
def test_it_is_what_a_pilot_with_its_own_chance_was_given_and_gave(
    period, delay, noise, throttle, seat
):
    rng, heard = np.random.default_rng(0), {}

    def predict(observations):
        rows = len(observations)
        actions = (
            rng.normal(0.5, 1, (rows, 2)).astype("f") if throttle else rng.integers(4, size=rows)
        )
        for observation, action in zip(observations, actions, strict=True):
            heard.setdefault(tuple(observation.round(4)), []).append(action.tolist())
        return actions

    class Clocked(Sprint):
        def observe(self, state, seat):
            return super().observe(state, seat) | {"tick": state.tick / 10}

    pilot = rk.wrap_numpy_policy(predict, period=period, delay=delay, noise=noise)
    params = Clocked(pedals=2, throttle=throttle, time_limit=0.5)
    results = rk.rollout(
        pilot, "idle", 6, 0, params, team=seat, start=late_start, trajectories=True
    )
    data = jax.device_get(results.dataset(seat))
    first = np.asarray(results.trajectories.tick[:, 0])
    assert len(set(first % 4)) > 2
    due = [sum(tick % period == 0 for tick in range(start, 30)) for start in first]
    assert (data.active.sum(1).tolist(), data.done.sum(1).tolist()) == (due, [1] * 6)
    seen = np.array(list(heard))
    for observation, action in zip(
        data.observation[data.active], data.action[data.active], strict=True
    ):
        gaps = abs(seen - observation).max(1)
        assert gaps.min() < 1e-4
        assert [action.tolist()] == heard[tuple(seen[gaps.argmin()])]


@pytest.mark.slow
def test_choices_that_press_the_same_buttons_stay_apart():
    pilot = rk.wrap_policy(lambda key, seen: jnp.int32(7), control="intents")
    results = rk.rollout(pilot, "idle", 2, trajectories=True, max_ticks=20)
    assert (results.dataset().action == 7).all()


@pytest.mark.slow
def test_a_wrapped_policy_keeps_its_own_fields_in_a_world_that_has_more():
    pilot = rk.wrap_policy(lambda key, seen: jnp.int32(len(seen) == len(rk.OBSERVATION_FIELDS)))
    params = rk.Params(arena={"air": True})
    data = rk.rollout(pilot, "idle", 2, 0, params, trajectories=True, max_ticks=8).dataset()
    assert (data.action == 1).all()
    assert data.observation.shape == (2, 2, len(rk.OBSERVATION_FIELDS))


@pytest.mark.slow
def test_a_trained_policys_labels_are_its_own_choices():
    mechanic = rk.load_pilot("mechanic")
    greedy = rk.Policy(mechanic.weights, dataclasses.replace(mechanic.description, samples=False))
    data = rk.rollout(greedy, "idle", 8, 0, rk.Params(), trajectories=True, max_ticks=400).dataset()
    likeliest = greedy.evaluate(data.observation).probabilities.argmax(-1)
    assert len(np.unique(data.action[data.active])) > 4  # more than a rocket's buttons tell apart
    np.testing.assert_array_equal(data.action[data.active], likeliest[data.active])


def test_a_replay_gives_the_dataset_of_its_rollout(tmp_path):
    results = rk.rollout("random", "random", 1, 0, Hunt(), trajectories=True)
    (replay := rk.Replay.from_rollout(results)).save(tmp_path / "match.replay")
    for seat in (0, 2):
        found, expected = replay.dataset(seat), results.dataset(seat)
        assert set(found.action[0].tolist()) == {0, 1}
        for own, other in zip(found, expected, strict=True):
            np.testing.assert_allclose(own, other[:, : replay.ticks], atol=1e-6)
    sparse = rk.Replay.load(tmp_path / "match.replay").dataset(2, period=4)
    np.testing.assert_array_equal(sparse.action, found.action[:, ::4])
    assert sparse.done.sum() == 1


@pytest.mark.slow
def test_the_example_clones_a_pilot_from_its_replays():
    replays = [rk.watch("runner", "idle", seed, Sprint(time_limit=0.3)) for seed in range(2)]
    policy, agreement = importlib.import_module("cloning").clone(replays, steps=100)
    assert (agreement, rk.rollout(policy, "random", 16, 0, Sprint()).score().wins) == (1, 1)
