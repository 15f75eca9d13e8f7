"""What a ship sees and is paid, and how the bundled teams play."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rktbtl_jax as rk
from rktbtl_jax.games import soccer
from rktbtl_jax.games.soccer import Action, Ball, Ship
from rktbtl_jax.games.soccer.fields import FIELDS
from rktbtl_jax.judging.duels import Paying, load_roster, play_duel
from rktbtl_jax.sim.paying import load_reward
from tests.games.soccer.soccer_helpers import (
    BATCH,
    DEFAULT,
    arrays,
    crowd,
    mirrored,
    play,
    random_actions,
    reseated,
    stage,
    starts,
    swap_turns,
)
from tests.helpers import KEY
from training import train

ALONE = rk.make("soccer", team_size=1)
SCRIPTED = "chaser", "striker", "squad"


@pytest.fixture(scope="module")
def melee():
    """Ships close together, with bullets in flight."""
    state = crowd(rng := np.random.default_rng(0), DEFAULT, speed=20)
    for _ in range(6):
        state = rk.step(state, random_actions(rng, DEFAULT), DEFAULT)
    return state.replace(goals=(state.goals[0] + 1, state.goals[1]))


def seen_by(seat, state, params=DEFAULT):
    """In SI units, by name."""
    values = np.asarray(rk.observe(state, params, fields=list(FIELDS)))[..., seat, :]
    return {name: values[..., i] * field.scale for i, (name, field) in enumerate(FIELDS.items())}


def test_a_view_worked_out_by_hand():
    ships = [Ship(x=10.0, y=20.0, vx=3.0, heading=np.pi / 2), Ship(x=-30.0, y=20.0, vy=4.0)]
    state = soccer.place(ships, Ball(x=10.0, y=45.0, vy=-5.0), ALONE)
    state = state.replace(goals=(jnp.int32(2), jnp.int32(1)), tick=jnp.int32(500))
    blue = {"vx": 0, "vy": -3, "ball_x": 25, "ball_y": 0, "ball_vx": -5, "ball_vy": 3}
    blue |= {"ball_near": 0.5, "goal_x": -20, "goal_y": -105, "own_goal_y": 125, "upfield_y": -1}
    blue |= {"far_wall": 130, "own_wall": 150, "top_wall": 80, "bottom_wall": 120}
    blue |= {"reload": 0, "free_bullets": 2, "goals_for": 2, "goals_against": 1, "time_left": 110}
    blue |= {"opponent_1_x": 0, "opponent_1_y": 40, "opponent_1_vx": 4, "opponent_1_vy": 3}
    blue |= {"to_ball_x": 1, "mates_nearer": 0, "aim": 25 * 3 / np.hypot(125, 3) / 5}
    # Red faces its own goal, and its left and right are swapped.
    red = {"vy": -4, "ball_x": 40, "ball_y": -25, "goal_x": -85, "goal_y": 20, "upfield_x": -1}
    red |= {"far_wall": 110, "top_wall": 80, "goals_for": 1, "goals_against": 2}
    for seat, wanted in enumerate([blue, red]):
        seen = seen_by(seat, state, ALONE)
        assert {name: seen[name] for name in wanted} == pytest.approx(wanted, abs=1e-3)
        absent = [name for name in seen if name.startswith(("mate_", "opponent_2", "bullet_"))]
        assert not any(seen[name] for name in absent)


@pytest.mark.parametrize(("kind", "others"), [("mate", [3, 5]), ("opponent", [0, 1, 2])])
@pytest.mark.slow
def test_other_ships_come_nearest_first(melee, kind, others):
    at, seen = arrays(melee, DEFAULT).at, seen_by(4, melee)
    given = [np.hypot(seen[f"{kind}_{n}_x"], seen[f"{kind}_{n}_y"]) for n in (1, 2, 3)]
    wanted = np.sort(abs(at[:, others] - at[:, 4:5]))
    assert_allclose(np.transpose(given[: len(others)]), wanted, atol=0.022)  # ties are that wide


def test_the_nearest_bullets_are_seen_and_no_others(melee):
    each, seen = arrays(melee, DEFAULT), seen_by(1, melee)
    distances = np.where(each.is_there, abs(each.at - each.at[:, 1:2]), np.inf)[:, each.solids :]
    wanted = np.sort(distances)[:, :4]
    assert 0.05 < np.isinf(wanted).mean() < 0.9
    given = [np.hypot(seen[f"bullet_{n}_x"], seen[f"bullet_{n}_y"]) for n in (1, 2, 3, 4)]
    assert_allclose(np.transpose(given), np.nan_to_num(wanted, posinf=0), atol=0.022)


def test_a_view_does_not_depend_on_the_side_or_the_seat(melee):
    def views(state):
        return np.asarray(rk.observe(state, DEFAULT, fields=list(FIELDS)))

    order = [2, 0, 1, 4, 3, 5]
    assert_allclose(views(reseated(melee, order)), views(melee)[:, order], atol=1e-5)
    assert_allclose(np.roll(views(mirrored(melee)), 3, 1), views(melee), atol=1e-4)
    actions = np.arange(16)
    assert [DEFAULT.mirror_action(actions, seat).tolist() for seat in (2, 3)] == [
        actions.tolist(),
        swap_turns(actions).tolist(),
    ]


def test_every_team_size_has_the_same_fields():
    games = [rk.make("soccer", team_size=size, bullets=size % 3 + 1) for size in (1, 3, 10)]
    assert len({(game.fields, game.default_fields) for game in games}) == 1


def test_the_rewards_for_a_goal_and_for_a_win():
    before = stage(ball=Ball(x=-94.5, vx=-50.0))
    before = before.replace(goals=(before.goals[0], before.goals[1] + np.arange(BATCH) % 3))
    after = play(before, 1)

    def paid(name):
        reward = load_reward(name).pay
        by_seat = jax.vmap(lambda b, a: jnp.stack([reward(b, a, s, DEFAULT) for s in range(6)]))
        return by_seat(before, after)[1:3].tolist()

    assert paid("goals") == [[-1, -1, -1, 1, 1, 1]] * 2
    assert paid("win") == [[0] * 6, [0, 0, 0, 1, 1, 1]]
    assert paid("shaped") == [[-1, -1, -1, 1, 1, 1], [-1, -1, -1, 2, 2, 2]]
    assert [bool(after.won_by(seat)[2]) for seat in range(6)] == [False] * 3 + [True] * 3


def test_shaping_pays_for_progress_and_nothing_for_a_round_trip():
    def at(ship_x, ball_x):
        return soccer.place([Ship(x=ship_x), Ship(y=80.0)], Ball(x=ball_x), ALONE)

    trip = [at(-66.0, 0.0), at(-20.0, 0.0), at(3.0, 23.0), at(-66.0, 0.0)]
    paid = [ALONE.shaping(a, b, 0) for a, b in itertools.pairwise(trip)]
    assert_allclose(paid, [0.2, 0.1, -0.3], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", SCRIPTED)
def test_a_scripted_team_flies_alike_from_either_side(melee, name):
    pilot = rk.load_pilot(name)
    fly = jax.jit(jax.vmap(lambda s: jnp.stack([pilot(KEY, s, n, DEFAULT) for n in range(6)])))
    for state in (melee, starts(DEFAULT)):
        actions, other = np.asarray(fly(state)), np.roll(fly(mirrored(state)), 3, 1)
        assert (swap_turns(other) == actions).mean() > 0.995  # rounding tips a few thresholds
    assert (fly(melee) & Action.FIRE.value).any() == (name != "chaser")


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize("name", SCRIPTED)
def test_a_scripted_team_copes_with_other_physics(name):
    worlds = [{}, {"ball_mass": 5000}, {"thrust": 100}, {"friction": 0}, {"width": 500}]
    for changes in worlds:
        assert rk.judge(name, "idle", 32, 0, DEFAULT.replace(**changes)).wins > 0.9, changes


@pytest.mark.slow
def test_the_striker_banks_a_shot_off_a_wall():
    # It is between the ball and the goal, so a straight shot would send the ball the wrong way.
    ships = [Ship(x=-105.0, y=22.0, heading=-2.6), Ship(x=100.0, y=80.0)]
    start = soccer.place(ships, Ball(x=-128.0, y=40.0), ALONE)
    match = rk.watch("striker", "idle", params=ALONE.replace(time_limit=3), start=lambda *_: start)
    ball, bullets = match.states.ball, match.states.bullets[0]
    hit = np.argmax(ball.vx != 0)
    assert ball.vx[hit] > 15
    assert any(((b.vx[: hit - 1] < 0) & (b.vx[1:hit] > 0)).any() for b in bullets)


@pytest.mark.slow
def test_the_squad_keeps_one_ship_near_its_goal():
    def distance_home(name):
        params = DEFAULT.replace(time_limit=10, extra_time=0)
        states = rk.rollout(name, "chaser", 32, 0, params, trajectories=True).trajectories
        return np.median(np.min([np.hypot(s.x + 115, s.y) for s in states.ships[:3]], 0))

    assert distance_home("squad") < 0.6 * distance_home("striker")


@pytest.mark.slow
@pytest.mark.long
def test_united_beats_every_scripted_team():
    united, *teams = load_roster(["united", *SCRIPTED], DEFAULT)[0]
    assert (
        min(
            play_duel(united, team, 100, 0, DEFAULT, Paying("win", 4), [0, 1]).wins.value
            for team in teams
        )
        > 0.85
    )


@pytest.mark.slow
@pytest.mark.long
def test_a_twelfth_of_the_default_run_beats_the_chaser():
    _, metrics = train(game="soccer", steps=10_000_000, reports=1, eval_matches=128, quiet=True)
    assert metrics["wins"][-1] > 0.8
