"""Users' own rewards, policies from elsewhere, and extras that they have not installed."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax.games.duel.shaping import shaping
from rktbtl_jax.pilots.network import evaluate
from rktbtl_jax.sim.paying import load_reward
from tests.adapters.core_episode import a_crash_and_then_a_win, core_states
from tests.helpers import KEY, ROOT, mirrored
from tests.ppo_runs import resolve_settings
from training import train

LIBRARIES = ["gymnasium", "gymnax", "jaxmarl", "pettingzoo"]


def fuel_saved(before, after, seat, params):
    return after.rockets[seat].fuel / params.fuel


def paid_in_an_episode(reward, seat):
    states = [start := a_crash_and_then_a_win(), *core_states(start, [(0, 0)] * 16)]
    before, after = (jax.tree.map(lambda *a: np.stack(a), *s) for s in (states[:-1], states[1:]))
    return before, after, load_reward(reward).paid(before, after, seat, rk.Params())


def test_the_shaped_reward_is_the_true_one_and_shaping_until_the_episode_ends():
    before, after, paid = paid_in_an_episode("shaped", 0)
    extra = shaping(before, after, 0, rk.Params())
    np.testing.assert_allclose(paid - extra, [0] * 14 + [1, 0], atol=1e-6)


def test_a_reward_of_your_own_is_paid_until_the_episode_ends():
    _, _, paid = paid_in_an_episode(lambda before, after, seat, params: 2, 1)
    assert paid.tolist() == [2, 2] + [0] * 14
    assert paid.dtype == np.float32


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        ("shape", "did you mean 'shaped'"),
        (3, "a name or a function, not 3"),
        ("no_such_module:pay", "cannot import no_such_module:pay"),
        ("math:sqrt", r"cannot pay as reward\(before, after, seat, params\)"),
        (lambda *_: jnp.zeros(2), r"must be one number, .* not shape \(2,\)"),
        (lambda *_: None, "must be one number, .* not None"),
    ],
)
def test_a_bad_reward_is_named(reward, message):
    with pytest.raises(rk.InputError, match=message):
        paid_in_an_episode(reward, 0)


@pytest.mark.parametrize(
    ("reward", "weight"),
    [("win", 1), ("zero_sum", 1), ("shaped", 0), (fuel_saved, 0), (f"{__name__}:fuel_saved", 0)],
)
def test_the_trainer_adds_shaping_only_to_the_sparse_rewards_unless_asked(reward, weight):
    assert resolve_settings(None, {"reward": reward}).shaping == weight
    assert resolve_settings(None, {"reward": reward, "shaping": 0.5}).shaping == 0.5


@pytest.mark.slow
def test_the_trainer_learns_what_a_reward_of_your_own_pays_for(tmp_path):
    def left_booster(before, after, seat, params):
        return after.rockets[seat].action == rk.Action.LEFT

    given = {"preset": "smoke", "solo": True, "steps": 100_000, "discount": 0, "samples": False}
    pilot, _ = train(out=tmp_path, reward=left_booster, quiet=True, **given)
    assert pilot(KEY, rk.reset_solo(KEY), 0) == rk.Action.LEFT
    replay = rk.Replay.load(min((tmp_path / "replays").iterdir()))
    assert not replay.states.rockets[1].alive.any()
    with pytest.raises(rk.InputError, match=r"reward held a function .* give it again"):
        train(out=tmp_path, resume=True)
    train(out=tmp_path, resume=True, reward=left_booster, quiet=True)


@pytest.mark.parametrize("clash", [{"exploit": "idle"}, {"opponents": ["lander"]}])
def test_solo_has_no_opponent(clash):
    with pytest.raises(rk.InputError, match="solo has no opponent, so leave out"):
        resolve_settings(None, {"solo": True, **clash})


def test_a_wrapped_policy_sees_its_fields_and_is_mirrored_back():
    pilot = rk.wrap_policy(lambda key, seen: jnp.where(seen[0] > 0, 1, 0), fields=["vx"], period=2)
    state = rk.place(rk.Rocket(y=9, vx=1, action=3), rk.Rocket(x=5, y=9, vx=1))
    assert [pilot(KEY, state, seat) for seat in (0, 1)] == [rk.Action.LEFT, rk.Action.OFF]
    assert pilot(KEY, mirrored(state), 1) == rk.Action.RIGHT
    assert pilot(KEY, state.replace(tick=jnp.int32(1)), 0) == 3


@pytest.mark.slow
def test_a_numpy_policy_enters_a_tournament_and_flies_as_its_jax_twin():
    veteran = rk.load_pilot("veteran")
    weights, about = jax.device_get(veteran.weights), veteran.description

    def predict(rows):
        for name in ("hidden_0", "hidden_1"):
            rows = np.maximum(rows @ weights[name]["kernel"] + weights[name]["bias"], 0)
        return (rows @ weights["head"]["kernel"] + weights["head"]["bias"])[:, :4].argmax(1)

    def act(key, observation):
        return evaluate(about.network, veteran.weights, observation)[0].argmax()

    pilots = {
        "numpy": rk.wrap_numpy_policy(predict, fields=about.fields),
        "jax": rk.wrap_policy(act, fields=about.fields),
    }
    duels = rk.tournament(pilots | {"lander": "lander"}, 200).duels
    assert min(duels[name, "lander"].wins.value for name in pilots) > 0.95
    times = [duels[name, "lander"].pilot.seconds_to_win.median for name in pilots]
    assert times[0] == pytest.approx(times[1], abs=0.1)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (
            lambda: rk.wrap_numpy_policy(lambda rows: rows[:, :4])(KEY, rk.reset(KEY), 0),
            r"not float32 of shape \(3, 4\)",
        ),
        (lambda: rk.wrap_numpy_policy("model.zip"), "must be a function, not a str"),
        (lambda: rk.wrap_policy(lambda key, seen: 0.5)(KEY, rk.reset(KEY), 0), "must be integers"),
    ],
)
def test_a_bad_policy_is_named(misuse, message):
    with pytest.raises(rk.InputError, match=message):
        misuse()


@pytest.mark.slow
def test_the_package_imports_no_adapters_library_and_a_missing_one_is_named():
    program = f"""
import importlib, sys
import rktbtl_jax.cli, training.ppo
rktbtl_jax.speed_up()  # which it is too late for, if importing has computed anything
assert not sys.modules.keys() & {{*{LIBRARIES}, "torch"}}
sys.modules.update(dict.fromkeys({LIBRARIES}))
for name in {LIBRARIES}:
    try:
        importlib.import_module("rktbtl_jax.adapters." + name)
    except ImportError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    commands = [line.partition("run ")[2] for line in done.stdout.splitlines()]
    assert commands == [f'pip install ".[{name}]"' for name in LIBRARIES]
