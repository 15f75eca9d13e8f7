import chex
import jax
import numpy as np
import pytest

import rktbtl_jax as rk
from tests.helpers import KEY, PARKED, difference, stage, swap_bits, to_rows

ENV = rk.Env(8)
OFF = np.zeros((8, 2), np.int32)


def staged(a, b, params=None):
    state, _ = ENV.reset(KEY, params)
    match = stage(a, b, params)
    return state._replace(matches=jax.tree.map(lambda leaf: leaf[None].repeat(8), match))


def run(env, state, decisions):
    transitions = []
    for _ in range(decisions):
        state, transition = env.step(state, OFF)
        transitions.append(transition)
    return jax.tree.map(lambda *leaves: np.stack(leaves), *transitions)


def test_a_decision_is_four_ticks_of_the_mirrored_action():
    state, observation = ENV.reset(KEY)
    np.testing.assert_allclose(observation, rk.observe(state.matches), atol=1e-6)
    actions = np.arange(16).reshape(8, 2) // 2 % 4
    expected = state.matches
    for _ in range(4):
        expected = rk.step(expected, np.stack([actions[:, 0], swap_bits(actions[:, 1])], -1))
    after, seen = ENV.step(state, actions)
    assert difference(to_rows(after.matches), to_rows(expected)).max() < 1e-5
    # The same action in both seats turns both rockets the same way, as each sees it.
    omega = seen.observation[..., rk.OBSERVATION_FIELDS.index("omega")]
    assert omega[:, 0].tolist() == omega[:, 1].tolist()
    assert omega[1, 0] < 0


def test_a_death_ends_one_episode_and_a_win_pays_the_other_once():
    seen = run(ENV, staged(PARKED, {"y": 0.5, "vy": -3.0}), 17)
    reward, done, active = (flags[:, 0].tolist() for flags in (seen.reward, seen.done, seen.active))
    assert reward == [[0, 0]] * 14 + [[1, 0]] + [[0, 0]] * 2
    assert done == [[0, 1]] + [[0, 0]] * 13 + [[1, 0]] + [[0, 0]] * 2
    assert active == [[1, 1]] + [[1, 0]] * 14 + [[1, 1]] * 2
    assert np.flatnonzero(seen.match_done[:, 0]).tolist() == [14]
    assert seen.final_state.outcome[14, 0] == rk.Outcome.SEAT_0_WINS


@pytest.mark.slow
def test_the_zero_sum_reward_charges_the_dead_pilot_when_the_other_lands():
    seen = run(rk.Env(8, reward="zero_sum"), staged(PARKED, {"y": 0.5, "vy": -3.0}), 17)
    assert seen.reward[:, 0].tolist() == [[0, 0]] * 14 + [[1, -1]] + [[0, 0]] * 2
    assert seen.done[:, 0].tolist() == [[0, 0]] * 14 + [[1, 1]] + [[0, 0]] * 2
    assert seen.active.all()
    with pytest.raises(rk.InputError, match="unknown reward 'elo': choose from win, zero_sum"):
        rk.Env(8, reward="elo")


def test_the_clock_ends_both_episodes_without_reward():
    seen = run(ENV, ENV.reset(KEY, rk.Params(time_limit=0.1))[0], 2)
    assert seen.done[:, 0].tolist() == [[0, 0], [1, 1]]
    assert seen.final_state.tick[1, 0] == 6
    assert not seen.reward.any()


def test_the_last_observation_survives_the_reset():
    _, seen = ENV.step(staged(PARKED | {"stable_ticks": 58}, {"y": 0.24, "death": 1}), OFF)
    final = dict(zip(ENV.fields, seen.final_observation[0, 0].tolist(), strict=True))
    fresh = dict(zip(ENV.fields, seen.observation[0, 0].tolist(), strict=True))
    assert (final["landing"], final["opponent_alive"], final["x"]) == (1, 0, 1)
    assert (fresh["landing"], fresh["opponent_alive"], fresh["time_left"]) == (
        0,
        1,
        pytest.approx(1),
    )


def test_every_reset_draws_a_new_start():
    seen = run(ENV, ENV.reset(KEY, rk.Params(time_limit=0.05))[0], 10)
    assert seen.match_done.all()
    assert len(np.unique(seen.observation[:, :, 0, :2].reshape(80, 2), axis=0)) == 80


@pytest.mark.slow
def test_matches_that_end_together_each_get_their_own_terrain():
    env, off = rk.Env(1024), np.zeros((1024, 2), int)
    state, _ = env.reset(KEY, rk.Params(arena="obstacles", time_limit=0.05))
    places = []
    for _ in range(2):
        state, seen = env.step(state, off)
        assert seen.match_done.all()
        places += [np.c_[state.matches.rockets[0].x, state.matches.arena.terrain[0].x]]
    assert min(len(np.unique(column)) for column in np.vstack(places).T) > 2040
    assert len(np.unique(np.vstack(places), axis=0)) == 2048


@pytest.mark.parametrize("action", [9, -1, rk.Intent.TURN_LEFT, rk.Intent.STRAFE_LEFT])
def test_what_is_no_index_of_a_move_is_refused(action):
    env = rk.Env(8, control="intents")
    with pytest.raises(rk.InputError, match=r"an index into rk\.MOVES"):
        env.step(ENV.reset(KEY)[0], [[action, 0]] * 8)


@pytest.mark.slow
def test_under_jit_it_spoils_that_match_alone():
    env = rk.Env(8, control="intents")
    _, seen = jax.jit(env.step)(env.reset(KEY)[0], np.c_[[9, -1, *range(3, 9)], OFF[:, 0]])
    for values in (seen.reward, seen.observation[..., 0]):
        assert np.isnan(values).all(-1).tolist() == [True] * 2 + [False] * 6


@pytest.mark.parametrize("name", ["win", "zero_sum", "shaped"])
@pytest.mark.parametrize("outcome", [rk.Outcome.SEAT_0_WINS, rk.Outcome.NO_WINNER])
def test_the_repeated_end_of_a_trajectory_pays_nothing(name, outcome):
    before, pay = stage(PARKED), getattr(rk.rewards, name)
    end = before.replace(outcome=np.int32(outcome))
    assert [pay(end, end, seat, rk.Params()) for seat in (0, 1)] == [0, 0]
    assert (pay(before, end, 0, rk.Params()) == 1) == (outcome == rk.Outcome.SEAT_0_WINS)


def test_resetting_takes_no_conditional():
    program = str(jax.make_jaxpr(ENV.step)(ENV.reset(KEY)[0], OFF))
    assert "scan[" in program
    assert "cond[" not in program


@pytest.mark.slow
def test_given_starts_replace_only_the_ended_matches():
    state, _ = ENV.reset(KEY, rk.Params(time_limit=[0.05, 60] * 4))
    starts = staged({"x": 1.0, "y": 15.0}, {"x": 4.0, "y": 15.0}).matches
    after, _ = ENV.step(state, OFF, starts)
    assert after.matches.tick.tolist() == [0, 4] * 4
    assert (after.matches.rockets[0].x == 1).tolist() == [True, False] * 4


def test_it_compiles_once_and_the_same_key_gives_the_same_run(compilations):
    first = run(ENV, ENV.reset(KEY)[0], 1)
    compilations.clear()
    run(rk.Env(8), ENV.reset(KEY, rk.Params(mass=2))[0], 3)
    assert not compilations
    chex.assert_trees_all_equal(run(ENV, ENV.reset(KEY)[0], 1), first)


@pytest.mark.slow
def test_the_solo_task_has_one_episode():
    env = rk.Env(8, period=60, start=rk.reset_solo)
    seen = run(env, env.reset(KEY)[0], 4)
    assert seen.active[..., 0].all()
    assert seen.done[..., 0].sum() == seen.match_done.sum() == 16
    assert not seen.active[..., 1].any()
    assert not seen.done[..., 1].any()


def test_opponents_fly_seat_1_of_their_share_on_every_tick():
    def left(key, state, seat, params):
        return 1

    def by_the_tick(key, state, seat, params):
        return state.tick

    env = rk.Env(8, opponents=[left, by_the_tick], opponent_share=0.5)
    after, seen = env.step(env.reset(KEY)[0], OFF)
    assert after.matches.rockets[1].action.tolist() == [0, 0, 0, 0, 1, 1, 3, 3]
    assert seen.active[:, 1].tolist() == [True] * 4 + [False] * 4


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: rk.Env(0), "matches must be a whole number from 1"),
        (lambda: rk.Env(10**12), "matches must be a whole number from 1"),
        (lambda: rk.Env(8, period=2.5), "period must be a whole number"),
        (lambda: rk.Env(8, opponents="lander"), "opponents must be a list"),
        (lambda: rk.Env(8, opponent_share=2), "opponent_share must be from 0 to 1"),
        (lambda: ENV.reset(KEY, rk.Params(mass=[1, 2])), r"params has shape \(2,\)"),
        (lambda: ENV.step(ENV.reset(KEY)[0], OFF[:, 0]), r"shape \(8, 2\), not \(8,\)"),
        (lambda: ENV.step(ENV.reset(KEY)[0], OFF * 1.0), "actions must be integers"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(rk.InputError, match=message):
        misuse()
