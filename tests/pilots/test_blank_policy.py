"""Making a pilot from any weights."""

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
import training
from rktbtl_jax.benchmarking.best_responses import starting_points
from rktbtl_jax.benchmarking.suite import load_suite
from tests.helpers import DATA, KEY
from tests.sprint import Sprint


class QNetwork(nn.Module):
    @nn.compact
    def __call__(self, observation):
        return nn.Dense(2, name="q")(observation)


class RecurrentQNetwork(nn.Module):
    def init_memory(self):
        return jnp.zeros(2)

    @nn.compact
    def __call__(self, observation, memory):
        return memory + nn.Dense(2, name="q")(observation), memory + jnp.array([0, 1])


def preferring(values):
    return {"q": {"kernel": np.zeros((2, 2)), "bias": np.array(values)}}


@pytest.mark.parametrize(
    "params",
    [rk.Params(), rk.Params(arena="armed"), rk.Params(throttle=True), Sprint()],
    ids=range(4),
)
@pytest.mark.slow
def test_it_fits_the_league_of_the_same_game(params):
    policy = rk.Policy.blank(params, hidden=[4])
    league = rk.League(params, 8, act=policy.act)
    assert league.blank_policy(hidden=[4]).description == policy.description
    state, observation = jax.eval_shape(league.reset, KEY, policy.weights)
    actions = jax.eval_shape(policy.act, policy.weights, KEY, observation)
    assert jax.eval_shape(league.step, state, actions)[1].observation == observation


def test_a_q_network_takes_its_best_action_and_goes_through_a_file(tmp_path):
    blank = rk.Policy.blank(Sprint(), QNetwork(), samples=False)
    rk.save_policy(blank.with_weights({"params": preferring([0.30, 0.31])}), tmp_path / "q")
    runner = rk.load_pilot(tmp_path / "q", network=QNetwork())
    assert runner.evaluate(np.zeros(2)).value == pytest.approx(0.31)
    for policy, wins in [(runner, 1), (blank.with_weights(preferring([0.31, 0.30])), 0)]:
        assert rk.rollout(policy, "idle", 8).score().wins == wins


def test_ppo_cannot_go_on_from_a_q_network_so_it_gets_one_kind_of_best_response():
    policy = rk.Policy.blank(Sprint(), QNetwork())
    with pytest.raises(rk.InputError, match=r"logits and \[n\] values, but"):
        training.train(preset="smoke", start_from=policy, network=QNetwork())
    assert list(starting_points(policy, load_suite("duel-1"))) == ["from_scratch"]


def test_a_q_network_may_have_a_memory():
    blank = rk.Policy.blank(Sprint(), RecurrentQNetwork(), samples=False)
    policy = blank.with_weights(preferring([1.5, 0]))  # it runs from its third decision on
    results = rk.rollout(policy, "idle", 8, trajectories=True, max_ticks=16)
    assert results.trajectories.actions[0][0, 1:].tolist() == [0] * 8 + [1] * 8
    state, _ = rk.League(Sprint(), 8, act=policy.act).reset(KEY, policy.weights)
    assert state.memory.shape[1:] == (2,)


def test_the_sample_with_layer_norm_gives_what_numpy_does():
    policy = rk.load_pilot(DATA / "formats" / "policy-v5.safetensors")
    weights, seen = jax.device_get(policy.weights), np.linspace(-1, 1, 28)
    x = seen @ weights["hidden_0"]["kernel"] + weights["hidden_0"]["bias"]
    x = (x - x.mean()) / np.sqrt(x.var() + 1e-5) * weights["norm_0"]["scale"] + weights["norm_0"][
        "bias"
    ]
    head = np.maximum(x, 0) @ weights["head"]["kernel"] + weights["head"]["bias"]
    assert policy.evaluate(seen).value == pytest.approx(head[-1], abs=1e-5)


def test_the_sample_with_gates_gives_what_numpy_does():
    policy = rk.load_pilot(DATA / "formats" / "policy-v5-gated.safetensors")
    weights, seen = jax.device_get(policy.weights), np.linspace(-1, 1, 28)

    def layer(name, x):
        return x @ weights[name]["kernel"] + weights[name]["bias"]

    head = layer("head", np.maximum(layer("hidden_0", seen), 0) * (1 + layer("gate_0", seen)))
    assert policy.evaluate(seen).value == pytest.approx(head[-1], abs=1e-5)


def test_the_key_decides_the_weights_and_a_league_records_its_opponents():
    first, again, other = (
        rk.Policy.blank(Sprint(), key=key).weights for key in (1, jax.random.key(1), 2)
    )
    chex.assert_trees_all_equal(first, again)
    assert (first["head"]["kernel"] != other["head"]["kernel"]).all()
    blank = rk.League(Sprint(), 8, act=print, opponents=["idle"]).blank_policy()
    assert blank.with_weights(other).trained_against == ("idle",)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rk.Policy.blank(Sprint(pedals=2), QNetwork()), r"\[n, 4\] logits"),
        (lambda: rk.Policy.blank(Sprint(), QNetwork(), hidden=[4]), "hidden shapes the usual"),
        (lambda: rk.Policy.blank(Sprint(), QNetwork(), gated=True), "gated shapes the usual"),
        (lambda: rk.Policy.blank(Sprint(), gated="no"), "gated must be true or false"),
        (lambda: rk.Policy.blank(Sprint(), hidden=4), "hidden must be a list"),
        (lambda: rk.Policy.blank(Sprint(), fields=["y"]), "unknown observation field"),
        (lambda: rk.Policy.blank("duel"), "params must be"),
        (lambda: rk.Policy.blank(Sprint()).with_weights(preferring([0, 1])), "do not fit"),
    ],
)
def test_what_does_not_fit_is_refused(call, message):
    with pytest.raises(rk.InputError, match=message):
        call()
