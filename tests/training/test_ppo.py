"""The parts of PPO."""

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rktbtl_jax.pilots.categorical import Categorical
from rktbtl_jax.pilots.network import ActorCritic, initial_weights, weight_shapes
from rktbtl_jax.pilots.normal import Normal
from rktbtl_jax.runtime.devices import AXIS
from rktbtl_jax.util.trees import named
from tests.helpers import KEY, row_of
from tests.ppo_runs import resolve_settings, run_of
from training import ppo
from training.ppo import Batch, Model
from training.running.run import Run
from training.running.sweeps import Sweep

PPO = run_of(fields=["x", "y", "vx"]).algorithm.replace(chunks=4, used_share=(1, 1))


def test_advantages_are_the_discounted_sum_of_errors_within_an_episode():
    rng = np.random.default_rng(0)
    reward, values = rng.normal(size=(12, 5)), rng.normal(size=(13, 5))
    done = rng.random((12, 5)) < 0.2
    errors = reward + 0.9 * values[1:] * ~done - values[:-1]
    expected = np.zeros((12, 5))
    for start, agent in np.ndindex(12, 5):
        for step in range(start, 12):
            expected[start, agent] += (0.9 * 0.8) ** (step - start) * errors[step, agent]
            if done[step, agent]:
                break
    found = ppo.gae(reward, values[:-1], done, jnp.asarray(values[-1]), 0.9, 0.8)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def random_batch(seed):
    rng, shape = np.random.default_rng(seed), (1, 48)
    return Batch(
        observation=rng.normal(size=(*shape, 3)),
        action=rng.integers(4, size=shape),
        log_prob=np.log(rng.uniform(0.1, 0.5, shape)),
        advantage=rng.normal(size=shape),
        target=rng.normal(size=shape),
        alive=np.random.default_rng(0).random(shape) < 0.6,
        active=np.random.default_rng(0).random(shape) < 0.6,
        weight=np.ones(shape),
        restarted=np.zeros(shape, bool),
        memory=(),
        extras={},
    )


def fresh_weights():
    return initial_weights(KEY, PPO.actor.network, row_of(3))


def loss_of(weights, batch, algorithm=PPO, progress=0.0):
    return algorithm.loss(weights, algorithm.forward(weights, batch), batch, progress)


@jax.jit
def updated(model, batch, algorithm=PPO):
    return jax.vmap(lambda: algorithm.update(model, batch, KEY, 0.0), axis_name=AXIS, axis_size=1)()


def test_the_loss_of_a_uniform_policy_has_its_closed_form():
    batch = random_batch(1)
    loss, metrics = loss_of(jax.tree.map(jnp.zeros_like, fresh_weights()), batch)
    _, _, log_prob, advantage, target, *_ = (leaf[batch.active] for leaf in batch[:5])
    ratio = 0.25 / np.exp(log_prob)
    gain = np.where(advantage > 0, np.minimum(ratio, 1.2), np.maximum(ratio, 0.8)) * advantage
    count = batch.active.sum()
    assert loss / count == pytest.approx(
        -gain.mean() + 5 * np.mean(target**2) - 0.02 * np.log(4), rel=1e-5
    )
    assert metrics["clip_fraction"] / count == pytest.approx(np.mean(np.abs(ratio - 1) > 0.2))


@pytest.mark.parametrize(("progress", "share"), [(0.0, 1.0), (0.5, 0.625), (1.0, 0.25)])
def test_the_entropy_bonus_falls_to_its_floor(progress, share):
    batch, uniform = random_batch(1), jax.tree.map(jnp.zeros_like, fresh_weights())
    without, full = (
        loss_of(uniform, batch, PPO.replace(**given), progress)[0]
        for given in ({"entropy_weight": 0.0}, {"entropy_weight": 2.0, "entropy_floor": 0.25})
    )
    assert (without - full) / batch.alive.sum() == pytest.approx(2 * share * np.log(4), rel=1e-4)


def test_the_magnet_adds_the_divergence_from_it_and_follows_the_weights():
    pulling = PPO.replace(has_magnet=True, magnet_weight=3.0, magnet_rate=0.25)
    batch, uniform = random_batch(1), jax.tree.map(jnp.zeros_like, fresh_weights())
    choices = np.array([0.1, 0.2, 0.3, 0.4], np.float32)
    magnet = {**uniform, "head": {**uniform["head"], "bias": np.pad(np.log(choices), (0, 1))}}
    batch = batch._replace(extras={"magnet_logits": PPO.forward(magnet, batch).logits})
    pulled, free = (loss_of(uniform, batch, each)[0] for each in (pulling, PPO))
    divergence = np.mean(np.log(0.25 / choices))
    assert (pulled - free) / batch.alive.sum() == pytest.approx(3 * divergence, rel=1e-3)

    after, _ = updated(pulling.init(KEY, uniform)._replace(magnet=magnet), batch, pulling)
    expected = jax.tree.map(lambda old, new: 0.75 * old + 0.25 * new, magnet, after.weights)
    chex.assert_trees_all_close(after.magnet, expected, atol=1e-6)
    assert type(PPO.init(KEY, uniform)) is Model


def test_the_divergence_of_two_throttles_is_the_integral():
    first, second = (Normal.of(jnp.array(logits)) for logits in ([0.3, -1.0], [-0.1, 0.5]))
    levels, width = np.linspace(-2, 3, 2001, retstep=True)
    own, other = (np.asarray(each.log_prob(levels[:, None])) for each in (first, second))
    integral = np.sum(np.exp(own) * (own - other)) * width
    assert first.kl_divergence(second) == pytest.approx(integral, rel=1e-4)


def test_a_sweep_may_compare_a_magnet_with_none():
    sweep = resolve_settings(None, {"preset": "smoke", "vary": {"magnet_weight": [0, 0.1]}})
    algorithms = Sweep(sweep)._numbers.algorithm
    assert algorithms.has_magnet
    assert algorithms.magnet_weight[:2].tolist() == pytest.approx([0, 0.1])


def test_the_steps_of_dead_agents_change_nothing():
    batch, other = random_batch(1), random_batch(2)
    mixed = jax.tree.map(lambda a, b: np.where(batch.active.T, a.T, b.T).T, batch, other)
    model = PPO.init(KEY, fresh_weights())
    first, second, third = (updated(model, each) for each in (batch, mixed, other))
    chex.assert_trees_all_equal(first, second)
    assert (first[0].weights["head"]["bias"] != third[0].weights["head"]["bias"]).any()


def test_a_dead_agent_whose_episode_goes_on_teaches_only_the_value():
    batch = random_batch(1)._replace(alive=np.zeros((1, 48), bool))
    gradient, _ = jax.grad(loss_of, has_aux=True)(fresh_weights(), batch)
    assert (gradient["head"]["bias"] != 0).tolist() == [False] * 4 + [True]


def test_each_epoch_takes_every_decision_once():
    batch = random_batch(1)._replace(alive=np.ones((1, 48), bool), active=np.ones((1, 48), bool))
    thrice = PPO.replace(epochs=3, learning_rate=0.0)
    weights = jax.tree.map(jnp.zeros_like, fresh_weights())
    _, metrics = updated(thrice.init(KEY, weights), batch, thrice)
    assert metrics["value_loss"] == pytest.approx(np.mean(batch.target**2), rel=1e-5)


@pytest.mark.parametrize(
    ("decay_share", "progress", "share_of_the_rate"),
    [(1.0, 0.0, 1.0), (1.0, 0.75, 0.25), (0.4, 0.6, 1.0), (0.4, 0.9, 0.25), (0.4, 1.0, 0.0)],
)
def test_the_step_size_holds_and_then_falls(decay_share, progress, share_of_the_rate):
    adam = PPO.replace(optimiser="adam", learning_rate=0.01, decay_share=decay_share)
    optimiser, gradient = adam.make_optimiser(progress), jnp.array([0.3])
    step, _ = optimiser.update(gradient, optimiser.init(gradient))
    assert step[0] == pytest.approx(-0.01 * share_of_the_rate, abs=1e-6)


def test_the_distribution_is_the_softmax():
    logits = jax.random.normal(KEY, (50, 4)) * jnp.logspace(-1, 3, 50)[:, None]
    distribution, logs = Categorical.of(logits), np.asarray(jax.nn.log_softmax(logits))
    action = np.arange(50) % 4
    np.testing.assert_allclose(distribution.log_prob(action), logs[range(50), action], atol=1e-6)
    np.testing.assert_allclose(distribution.entropy(), -(np.exp(logs) * logs).sum(-1), atol=1e-6)
    found = jax.grad(lambda x: Categorical.of(x).log_prob(action).sum())(logits)
    np.testing.assert_allclose(found, np.eye(4)[action] - np.exp(logs), atol=1e-6)


class TwoHeads(nn.Module):
    """Its hidden layers are as wide as its logits, and a path leads around one of them."""

    @nn.compact
    def __call__(self, observation):
        x = nn.relu(nn.Dense(4, name="first")(observation))
        x += nn.relu(nn.Dense(4, name="second")(x))
        return nn.Dense(4, name="logits")(x), nn.Dense(1, name="value")(nn.Dense(8, name="own")(x))


@pytest.mark.parametrize(
    ("given", "network", "hidden"),
    [
        (
            {"craft": "dart", "control": "thrusters"},
            ActorCritic((64, 64), 256),
            {"hidden_0", "hidden_1"},
        ),
        ({}, TwoHeads(), {"first", "second", "own"}),
    ],
)
def test_muon_takes_the_hidden_layers_whatever_their_width(given, network, hidden):
    settings = resolve_settings(None, given | {"preset": "smoke"})
    optimiser = Run(settings, network).algorithm.make_optimiser()
    names = named(jax.eval_shape(optimiser.init, weight_shapes(network, settings.observation)))
    assert {name.split(".")[-2] for name in names if ".muon." in name and ".mu." in name} == hidden
