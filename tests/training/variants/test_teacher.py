"""A run that imitates a teacher, and one that starts from a smaller policy."""

import jax
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax.pilots.network import ActorCritic, evaluate
from tests.helpers import DATA, KEY
from tests.ppo_runs import resolve_settings
from training import train
from training.config.resolving import to_toml
from training.networks.starting_weights import starting_weights
from training.variants.teacher import Teacher


def rows(settings):
    return np.random.default_rng(0).normal(0, 0.3, (50, len(settings.fields))).astype(np.float32)


def as_it_reads(policy, settings, seen):
    return policy.evaluate(seen[:, [settings.fields.index(f) for f in policy.description.fields]])


@pytest.mark.parametrize("hidden", [[136, 160], [136, 160, 128, 144]])
@pytest.mark.usefixtures("full_precision")
@pytest.mark.slow
def test_a_larger_network_starts_out_the_same_and_its_new_units_can_learn(hidden):
    settings = resolve_settings(None, {"start_from": "rookie", "hidden": hidden})
    network, seen = ActorCritic(settings.hidden, 4), rows(settings)
    weights = starting_weights(rk.load_pilot("rookie"), settings, network)
    logits, value, _ = evaluate(network, weights, seen)
    before = as_it_reads(rk.load_pilot("rookie"), settings, seen)
    np.testing.assert_allclose(jax.nn.softmax(logits), before.probabilities, atol=1e-4)
    np.testing.assert_allclose(value, before.value, atol=1e-4)
    slopes = jax.jit(jax.grad(lambda w: evaluate(network, w, seen).value.sum()))(weights)
    assert np.any(slopes["head"]["kernel"][128:])
    assert np.any(slopes["hidden_1"]["kernel"][128:, :128])


@pytest.mark.parametrize("was_gated", [False, True])
@pytest.mark.usefixtures("full_precision")
@pytest.mark.slow
def test_a_larger_gated_network_with_more_fields_starts_out_the_same(was_gated):
    old = rk.Policy.blank(hidden=[5], gated=was_gated, fields=["vx", "vy"])
    rng = np.random.default_rng(0)
    old = old.with_weights(jax.tree.map(lambda a: rng.normal(size=a.shape), old.weights))
    larger = {"hidden": [7, 8], "fields": ["vy", "x", "vx"], "gated": True}
    settings = resolve_settings(None, {"start_from": old, **larger})
    network, seen = ActorCritic(settings.hidden, 4, gated=True), rows(settings)
    value = evaluate(network, starting_weights(old, settings, network), seen).value
    np.testing.assert_allclose(value, as_it_reads(old, settings, seen).value, atol=1e-5)


@pytest.mark.parametrize("hidden", [[128], [128, 64], [128, 128, 64]])
def test_a_network_that_cannot_hold_the_old_one_is_refused(hidden):
    settings = resolve_settings(None, {"start_from": "rookie", "hidden": hidden})
    with pytest.raises(rk.InputError, match="start_from has other layers"):
        starting_weights(rk.load_pilot("rookie"), settings, ActorCritic(settings.hidden, 4))


@pytest.mark.usefixtures("full_precision")
def test_a_teacher_gives_its_probabilities_to_the_choices_that_press_the_same():
    settings = resolve_settings(None, {"teacher": "champion", "control": "armed_intents"})
    assert 'teacher = "champion-0.5"' in to_toml(settings)
    seen, state = rows(settings), rk.reset(KEY)
    taught = np.asarray(Teacher.of(rk.load_pilot("champion"), settings, None).probabilities(seen))
    press = jax.vmap(lambda choice: settings.action_space.action(choice, state, 0))
    by_action = taught @ (press(np.arange(36))[:, None] == np.arange(4))
    own = as_it_reads(rk.load_pilot("champion"), settings, seen).probabilities
    np.testing.assert_allclose(by_action, own, atol=1e-5)
    np.testing.assert_allclose(taught.sum(-1), 1, atol=1e-5)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"teacher": "lander"}, "teacher needs a trained policy"),
        ({"teacher": "united"}, "made for the game soccer"),
        ({"teacher": "rookie", "period": 2}, "needs period = 4"),
        ({"teacher": "rookie", "fields": ["vx"]}, "reads target_dx.*leave out fields"),
        ({"teacher": "rookie", "throttle": True}, "no throttle"),
        ({"teacher": "marksman"}, "has choices that the control boosters lacks"),
        ({"teacher": DATA / "formats" / "policy-v3.safetensors"}, "the teacher .*policy-v3"),
        ({"worlds": [{"teacher": "rookie"}], "pixels": 16}, "no pixels"),
    ],
)
def test_a_teacher_that_cannot_teach_is_refused(given, message):
    with pytest.raises(rk.InputError, match=message):
        train(preset="smoke", quiet=True, **given)


@pytest.mark.slow
def test_a_run_comes_to_choose_as_its_teacher_does():
    teacher = rk.load_pilot("veteran")
    given = {"preset": "smoke", "teacher": "veteran", "hidden": [32, 32], "epochs": 4}
    given |= {"steps": 50_000, "minibatches": 8, "learning_rate": 0.02, "reports": 1, "quiet": True}
    pilots = [train(**given, teacher_weight=weight).pilot for weight in (10, 0)]
    assert {"veteran", "lander"} < set(pilots[0].trained_against)

    states = rk.rollout(pilots[0], "idle", 16, trajectories=True, max_ticks=100).trajectories
    wanted = teacher.evaluate(teacher.observe(states)).probabilities

    def distance(pilot):
        return abs(pilot.evaluate(pilot.observe(states)).probabilities - wanted)[..., 0, :].mean()

    assert distance(pilots[0]) < 0.7 * distance(pilots[1])
