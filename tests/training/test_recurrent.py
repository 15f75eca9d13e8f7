"""Training with memory, and with a central critic."""

import dataclasses

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax.league.lineup import Lineup
from rktbtl_jax.pilots.actor import Actor
from rktbtl_jax.pilots.network import ActorCritic, check_network, evaluate, initial_weights
from rktbtl_jax.playing.live_match import LiveMatch, Opponent
from tests.helpers import DATA, KEY, ROOT, read_policy, row_of
from tests.ppo_runs import resolve_settings
from tests.sprint import Sprint
from training import train
from training.networks.starting_weights import starting_weights

POLICIES = ROOT / "benchmarks" / "policies"
SMALL = {"preset": "smoke", "steps": 4000, "reports": 2, "replays": 0, "quiet": True}


class Lstm(nn.Module):
    def init_memory(self):
        return jnp.zeros(8), jnp.ones(8)

    @nn.compact
    def __call__(self, observation, memory):
        memory, x = nn.LSTMCell(8)(memory, observation)
        return nn.Dense(4)(x), nn.Dense(1)(x), memory


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"central_critic": True}, "central_critic needs a team .* the game duel"),
        ({"central_critic": True, "game": "soccer", "physics": {"team_size": 1}}, "team_size is 1"),
        ({"central_critic": True, "game": "soccer", "pixels": 32}, "central_critic and pixels"),
        ({"throttle": True, "control": "intents"}, "throttle .* the control intents"),
        ({"throttle": True, "start_from": "rookie"}, "throttle .* start_from"),
        ({"throttle": True, "game": "sumo:Sumo"}, "Sumo has no throttle"),
        ({"control": "throttle"}, "the control throttle needs .* throttle=1"),
        ({"randomise": {"throttle": [0, 1]}}, "throttle is a switch, so randomise"),
        ({"pixels": 32, "noise": 0.1}, "pixels and noise"),
        ({"pixels": 32, "fields": ["x"]}, "pixels and fields"),
        ({"pixels": 512}, "matches times horizon .* with pixels = 512"),
        ({"sight": 4, "game": "sumo:Sumo"}, "Sumo cannot limit sight"),
        ({"memory": 8, "network": Lstm()}, "memory and network"),
        ({"on_report": "log"}, "on_report must be a function"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_compiles(given, message, compilations):
    with pytest.raises(rk.InputError, match=message):
        train(**given)
    assert compilations == []


def test_a_recurrent_network_must_hand_its_memory_back():
    class Forgetful(Lstm):
        def __call__(self, observation, memory):
            return super().__call__(observation, memory)[:2]

    with pytest.raises(rk.InputError, match=r"must return \(logits, value, memory\)"):
        check_network(Forgetful(), row_of(3), 4)


def test_the_critic_sees_its_own_row_and_then_its_mates():
    given = {"game": "soccer", "matches": 4, "opponents": [], "past_share": 0.5, "rivals": 1}
    lineup = Lineup.of(resolve_settings(None, given), 0, [], None)
    rows = np.array(
        [10 * seat + m for seat, count in lineup.learning.items() for m in range(count)]
    )
    teams = lineup.with_mates(rows[:, None]).tolist()
    assert (teams[1], teams[7], teams[-1]) == ([1, 11, 21], [13, 23, 3], [51, 31, 41])


@pytest.mark.slow
@pytest.mark.usefixtures("full_precision")
def test_the_core_is_flaxs_gru():
    network, rng = ActorCritic((5,), 4, memory=3), np.random.default_rng(0)
    shapes = initial_weights(KEY, network, row_of(2))
    w = jax.tree.map(lambda leaf: rng.normal(size=leaf.shape).astype(np.float32), shapes)
    seen, memory = rng.normal(size=(6, 2)), rng.normal(size=(6, 3)).astype(np.float32)
    cell = {
        side + gate: {name: np.split(leaf, 3, -1)[index] for name, leaf in w[layer].items()}
        for side, layer in (("i", "gru_input"), ("h", "gru_memory"))
        for index, gate in enumerate("zrn")
    }
    for gate in "zr":
        cell[f"i{gate}"]["bias"] = cell[f"i{gate}"]["bias"] + cell[f"h{gate}"].pop("bias")
    x = np.maximum(seen @ w["hidden_0"]["kernel"] + w["hidden_0"]["bias"], 0)
    expected, _ = nn.GRUCell(3).apply({"params": cell}, memory, x)
    np.testing.assert_allclose(evaluate(network, w, seen, memory).memory, expected, atol=1e-5)


@pytest.mark.slow
def test_a_sequence_remembers_back_to_its_last_restart_and_no_further():
    weights, restarted = initial_weights(KEY, Lstm(), row_of(2)), jnp.arange(6)[:, None] == 1
    first = jnp.ones((1, 8)), jnp.ones((1, 8))
    unroll = Actor(Lstm(), is_continuous=False, samples=True).unroll
    reach = jax.grad(lambda seen: unroll(weights, seen, first, restarted).value[4, 0])
    assert reach(jnp.ones((6, 1, 2)))[:, 0].any(-1).tolist() == [0, 0, 1, 1, 1, 0]


@pytest.mark.slow
def test_the_update_sees_what_the_rollout_saw_with_an_own_recurrent_network(tmp_path):
    """At a learning rate of 0, any other memory or observation would show as a divergence."""
    given = {"physics": {"time_limit": 0.7}, "learning_rate": 0, "noise": 0.3, "delay": 1}
    pilot, metrics = train(**SMALL, **given, network=Lstm(), out=tmp_path)
    assert np.abs(metrics["kl"]).max() < 1e-7
    again = rk.load_pilot(tmp_path, network=Lstm())
    assert again.description == pilot.description
    seen = again.observe(rk.reset(KEY), key=KEY)
    first = again.evaluate(seen)
    assert (
        np.abs(again.evaluate(seen, first.memory).probabilities - first.probabilities).max() > 0.01
    )


@pytest.mark.slow
def test_a_run_with_everything_on_resumes_exactly_and_its_policy_plays(tmp_path):
    given = SMALL | {
        "game": "soccer",
        "physics": {"team_size": 2, "time_limit": 1, "extra_time": 0},
    }
    given |= {"memory": 8, "central_critic": True, "throttle": True, "magnet_weight": 0.1}
    given |= {"noise": 0.1, "delay": 2, "sight": 60, "fields": ["vx", "ball_x", "mate_1_y"]}
    whole = train(**given).pilot

    def stop(metrics, policy):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        train(**given, out=tmp_path, on_report=stop)
    train(out=tmp_path, resume=True, quiet=True)
    policy = rk.load_pilot(tmp_path)
    chex.assert_trees_all_equal(policy, whole)
    assert policy.description.spec == (0.1, 2, 60, 0)
    assert "central_critic" not in policy.weights

    live = LiveMatch(Opponent("", ("a", "b"), policy), 0, 0, policy.params, {})
    held = []
    for _ in range(9):
        live.tick([4, 0], policy.params, {})
        held.append(bool(live.now.last_action(2).any()))
    assert held == [False] * 8 + [True]
    assert live.now.last_action(0).tolist() == [0, 0, 1, 0]


@pytest.mark.slow
def test_a_recurrent_run_trains_exploiters_and_its_snapshots_stack(tmp_path):
    given = {"memory": 4, "hidden": [80, 8], "exploiters": 1, "exploiter_steps": 500}
    _, metrics = train(**SMALL, **given, game=Sprint, out=tmp_path)
    assert "exploiter_wins" in metrics
    assert len(rk.tournament([tmp_path], 4).ratings) == 2


@pytest.mark.slow
def test_a_policy_that_gains_a_memory_flies_as_before():
    old, settings = (
        rk.load_pilot("rookie"),
        resolve_settings(None, {"start_from": "rookie", "memory": 8}),
    )
    network = old.description.network.clone(memory=8)
    about = dataclasses.replace(old.description, network=network, fields=settings.fields)
    new, state = (
        rk.Policy(starting_weights(old, settings, network), about),
        rk.reset(KEY),
    )
    before, after = (each.evaluate(each.observe(state)) for each in (old, new))
    np.testing.assert_allclose(after.probabilities, before.probabilities, atol=1e-6)
    assert after.memory.any()


@pytest.mark.slow
def test_the_sample_of_version_3_opens_whole(tmp_path):
    policy = rk.load_pilot(path := DATA / "formats" / "policy-v3.safetensors")
    about = policy.description
    assert (about.network.memory, about.is_continuous, about.spec) == (4, True, (0.05, 1, 12, 0))
    rk.save_policy(policy, tmp_path / "again")
    (header, tensors), (old_header, old_tensors) = map(read_policy, (tmp_path / "again", path))
    assert header == old_header | {"digest": header["digest"]}
    np.testing.assert_equal(tensors, old_tensors)
    mean = policy.evaluate(np.ones(len(about.fields))).mean
    assert mean.tolist() == pytest.approx([0.490673, 0.459170], abs=1e-5)


class Recall(Sprint):
    """The start is seen only at the first decision. The fifth must say which half it was in."""

    runners, time_limit = 1, 20 / 60

    def step(self, state, actions):
        return state

    def has_won(self, state, team):
        is_right = (state.actions[0] == 1) == (state.x[0] > 0.1)
        return (state.tick >= self.tick_limit) & is_right

    def observe(self, state, seat):
        return {"half": jnp.where(state.tick == 0, jnp.sign(state.x[0] - 0.1), 0)}


@pytest.mark.slow
def test_only_a_memory_learns_what_is_no_longer_in_sight():
    given = {"preset": "smoke", "game": Recall, "steps": 1e5, "eval_matches": 400, "quiet": True}
    recurrent, plain = (train(**given, memory=width).metrics["wins"][-1] for width in (8, 0))
    assert recurrent >= 0.9
    assert plain < recurrent - 0.3
