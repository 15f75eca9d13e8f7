"""`rk.League`, through its public methods. Weights here are mostly the action to take."""

import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import rktbtl_jax as rk
from tests.helpers import KEY, finish, launch
from tests.ppo_runs import resolve_settings
from tests.sprint import Sprint
from training.running.run import Run

MATCHES = 16  # 4 of self-play, 2 against each of 4 rivals, and 4 against the fixed pilot
SHARES = {"opponents": ["idle"], "opponent_share": 0.25, "past_share": 2 / 3}


def constant(weights, key, observation):
    return jnp.full(len(observation), weights)


def league_of(params=None, act=constant, **given):
    return rk.League(params or Sprint(pedals=2), MATCHES, act=act, **SHARES | given)


@functools.partial(jax.jit, static_argnames="decisions")
def play(league, state, action=1, decisions=20):
    return lax.scan(
        lambda s, _: league.step(s, jnp.full(league.agents, action)), state, length=decisions
    )


def matches_of(state):
    return state.worlds[0].episodes.state


def test_an_agent_is_a_seat_that_learns():
    league = league_of()
    state, observation = league.reset(KEY, 0)
    assert (league.agents, league.fields, league.choices) == (MATCHES + 4, ("x", "other"), 4)
    x = matches_of(state).x
    np.testing.assert_array_equal(observation, np.concatenate([x, x[:4, ::-1]]))


def test_rewards_and_ends_follow_the_rules():
    league = league_of()
    state, first = league.reset(KEY, 0)
    _, steps = play(league, state)
    # At 0.12 for a decision, against a rival or a pilot that stands still.
    wins_at = np.ceil((1 - first[4:MATCHES, 0]) / 0.12) - 1
    for signal in (steps.reward, steps.done, steps.won, steps.restarted):
        np.testing.assert_array_equal(signal[:, 4:MATCHES].argmax(0), wins_at)
    assert steps.active.all()
    assert (steps.observation[steps.restarted] < 0.2).all()


@pytest.mark.parametrize("matches", [MATCHES, 256], ids=["all at once", "by chunks"])
@pytest.mark.slow
def test_every_restart_gets_a_start_and_parameters_of_its_own(matches):
    ranges = {"lead": [0, 0.5]}
    league = rk.League(Sprint(time_limit=0.05), matches, act=constant, randomise=ranges)
    state, first = league.reset(KEY, 0)
    after, steps = play(league, state, decisions=6)
    assert steps.restarted.all()
    starts = np.concatenate([first[None], steps.observation])[:, :matches]
    assert len(np.unique(starts.reshape(-1, 2), axis=0)) == 7 * matches
    old, new = (each.worlds[0].episodes.drawn["lead"] for each in (state, after))
    assert (old != new).all()
    assert ((steps.observation[-1, :matches, 0] - new) // 0.2 == 0).all()


def test_a_match_keeps_its_parameters_to_its_end():
    league = league_of(randomise={"lead": [0, 0.5]})
    state, _ = league.reset(KEY, 0)
    after, steps = play(league, state, decisions=6)
    old, new = (each.worlds[0].episodes.drawn["lead"] for each in (state, after))
    restarted = steps.restarted.any(0)[:MATCHES]
    assert 0 < restarted.sum() < MATCHES
    np.testing.assert_array_equal(old != new, restarted)


@pytest.mark.parametrize("runners", [2, 3])
def test_each_rival_flies_its_own_snapshot(runners):
    league = league_of(Sprint(pedals=2, runners=runners), pool_size=4)
    state, _ = league.reset(KEY, 0)
    for place in range(4):
        state = league.update(state, place, (place + 1) / 4)
    assert state.pools[0].members.tolist() == [0, 1, 2, 3]
    state = state._replace(pools=(state.pools[0].fielding(jnp.array([3, 0, 1, 2])),))
    state, _ = league.step(state, jnp.full(league.agents, 2))
    for seat in range(1, runners):
        assert (
            matches_of(state).actions[seat].tolist() == [2] * 4 + [3, 3, 0, 0, 1, 1, 2, 2] + [0] * 4
        )


def test_a_rival_is_credited_with_its_own_results():
    league = league_of(pool_size=2, exploiters=1)
    state, _ = league.reset(KEY, 0)
    state = league.with_exploiter(league.update(state, 1, 1.0), 0)
    state = state._replace(pools=(state.pools[0].fielding(jnp.array([0, 1, 1, 2])),))
    state, steps = play(league, state, action=0)
    ended = steps.done[:, 4:12].sum(0).reshape(4, 2).sum(1)
    state = league.update(state, 1, 1.0)
    played = [ended[0], ended[1] + ended[2], ended[3]]
    assert state.pools[0].played.tolist() == played
    # Only the runner wins, but an exploiter also gets credit for a match that nobody wins.
    assert state.pools[0].won.tolist() == [0, *played[1:]]
    assert min(played) > 0


@pytest.mark.slow
def test_a_skipped_landing_is_not_learned_from_and_counts_as_played():
    league = league_of(Sprint(runners=1), skip_landings=1.0)  # a lone team has always outlived all
    state = league.update(league.reset(KEY, 0)[0], 0, 0.5)
    _, steps = play(league, state, action=0, decisions=2)
    assert steps.restarted.all(1).tolist() == [True, False]
    assert steps.active.any(1).tolist() == [False, True]
    assert not steps.done.any()

    (world,) = league_of().worlds
    own = (
        league_of()
        .reset(KEY, 0)[0]
        .worlds[0]
        ._replace(is_skipped=np.isin(range(MATCHES), [0, 5, 10, 11]))
    )
    assert world.results_by_rival(own, False).tolist() == [[1, 0, 0, 2], [0, 0, 0, 0]]


class Shaped(Sprint):
    rules = "shaped-sprint-v1"

    def shaping(self, before, after, seat):
        return jnp.float32(1)


def test_the_shaping_fades_with_the_progress():
    league = league_of(Shaped(), shaping=2.0, fade=0.5)
    state, _ = league.reset(KEY, 0)
    states = [state, *(league.update(state, 0, progress) for progress in (0.25, 0.75))]
    assert [league.step(each, [0] * 20)[1].reward.mean() for each in states] == [2, 1, 0]


def counting(weights, key, observation, memory):
    return memory["count"] % 4, {"count": memory["count"] + 1}


def test_memory_lasts_until_a_restart_for_agents_and_rivals():
    league = league_of(Sprint(pedals=2, time_limit=0.2), counting, memory={"count": 0})
    state, _ = league.reset(KEY, ())
    counts, pressed = [], []
    for _ in range(5):
        memory = {"count": state.memory["count"] + 10}
        state, _ = league.step(state, jnp.zeros(league.agents, int), memory)
        counts += set(state.memory["count"].tolist())
        pressed += set(matches_of(state).actions[1][4:12].tolist())
    assert (counts, pressed) == ([10, 20, 0, 10, 20], [0, 1, 0, 0, 1])


def test_the_rivals_draw_apart_from_each_other_and_anew_each_time():
    def at_random(_, key, observation):
        return jax.random.randint(key, observation.shape[:1], 0, 256)

    league = league_of(Sprint(pedals=8), at_random)
    state, _ = league.reset(KEY, None)
    pressed, keys = [], []
    for _ in range(4):
        keys.append(jax.random.key_data(league.agent_keys(state)))
        state, _ = league.step(state, jnp.zeros(league.agents, int))
        pressed.append(matches_of(state).actions[1][4:12])
    assert len(np.unique(pressed)) > 26
    assert len(np.unique(np.concatenate(keys), axis=0)) == 4 * league.agents


@pytest.mark.slow
def test_several_worlds_have_their_own_agents_and_settings():
    ahead = {"params": Sprint(pedals=2, lead=0.5), "matches": 8, "opponent_share": 1.0}
    league = league_of(worlds=[ahead, Sprint(pedals=2, runners=3)])
    state, observation = league.reset(KEY, 0)
    assert league.agent_blocks == [slice(0, 20), slice(20, 28), slice(28, 52)]
    assert np.flatnonzero(observation[:, 0] >= 0.5).tolist() == list(range(20, 28))
    assert play(league, state)[1].won[:, 20:28].any(0).all()
    assert [float(each.lead) for each in league.blank_policy().worlds] == [0, 0.5, 0]


@pytest.mark.parametrize(
    "params", [rk.Params(), rk.Params(craft="dart"), rk.make("soccer"), Sprint()], ids=range(4)
)
def test_the_defaults_are_those_of_the_trainer(params):
    (world,) = rk.League(params, 1024, act=constant).worlds
    settings = resolve_settings(None, {"physics": params, "round_to": 1, "preset": "laptop"})
    (trainers,) = Run(settings).league.worlds
    assert jax.tree.structure(world.lineup) == jax.tree.structure(trainers.lineup)
    chex.assert_trees_all_equal(world.conditions, trainers.conditions)


def test_numbers_may_be_traced():
    def first_reward(shaping):
        league = league_of(Shaped(), shaping=shaping)
        return league.step(league.reset(KEY, 0)[0], jnp.zeros(20, int))[1].reward[0]

    assert jax.jit(jax.vmap(first_reward))(jnp.array([0.5, 3.0])).tolist() == [0.5, 3]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"past_shar": 0.5}, "unknown setting of a league 'past_shar': did you mean 'past_share'"),
        ({"learning_rate": 0.1}, "unknown setting of a league"),
        ({"past_share": 2}, "past_share must be from 0 to 1"),
        ({"opponents": "idle"}, "opponents must be a list"),
        ({"opponents": ["lander"]}, "lander was made for the game duel"),
        ({"fields": ["y"]}, "unknown observation field 'y'"),
        ({"act": 3}, "act must be a function"),
        ({"solo": True, "opponents": None, "opponent_share": None}, "has no solo task"),
        ({"randomise": {"runners": [1, 2]}}, "runners decides shapes"),
        ({"randomise": {"lead": [1, 0]}}, "must start with its lowest"),
        ({"worlds": [rk.Params()]}, "each of worlds is a game of"),
        ({"worlds": [Sprint()]}, "has from 2 to 4 choices"),
        ({"worlds": [{"params": Sprint(), "period": 2}]}, "period is the same in all worlds"),
    ],
)
def test_bad_options_are_refused(given, message):
    with pytest.raises(rk.InputError, match=message):
        league_of(**given)


def test_bad_calls_are_refused():
    league, nothing = league_of(), jnp.zeros(20, int)
    state, _ = league.reset(KEY, 0)
    for call, message in [
        (lambda: league.step(state, nothing[:16]), r"shape \(20,\), not \(16,\)"),
        (lambda: league.step(league.reset(KEY, 0), nothing), "step takes the state alone"),
        (lambda: league.step(state, nothing, nothing), "must be shaped as state.memory is"),
        (lambda: league.update(state, {"other": 0}, 0.5), "weights must keep their shapes"),
        (lambda: league.with_exploiter(state, 0), "no place for an exploiter"),
        (lambda: league.part(4, "devices"), "give round_to = 4"),
        (lambda: league_of(act=lambda w, k, seen: seen).step(state, nothing), "that act gives"),
    ]:
        with pytest.raises(rk.InputError, match=message):
            call()


@pytest.mark.slow
def test_it_works_under_shard_map():
    finish(launch(["-m", "tests.league.on_devices"], 2))
