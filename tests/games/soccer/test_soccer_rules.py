"""Soccer's rules, against closed forms and a float64 solver."""

import collections
import functools
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rktbtl_jax as rk
from rktbtl_jax.core.engine import blank_state
from rktbtl_jax.games import soccer
from rktbtl_jax.games.soccer.state import Action, Ball, Ship
from rktbtl_jax.physics.vector import Vec, angle_of
from tests.games.soccer import soccer_oracle
from tests.games.soccer.soccer_helpers import (
    BATCH,
    DEFAULT,
    arrays,
    crowd,
    each_match,
    energy,
    gaps,
    mirrored,
    play,
    random_actions,
    reseated,
    stage,
    starts,
    swap_turns,
)
from tests.helpers import KEY, wrapped

USUAL = each_match(DEFAULT)
FREE = USUAL.replace(friction=0)
RNG = functools.partial(np.random.default_rng, 0)
SHARES = np.linspace(0, 1, BATCH)


def test_friction_slows_every_object_exponentially():
    params = USUAL.replace(friction=SHARES)
    state = play(stage([Ship(x=-100, vx=30)], Ball(x=-50, y=-50, vy=20), params), 100, params)
    kept = np.exp(-2 * SHARES)
    assert_allclose(state.ships[0].vx, 30 * kept, rtol=2e-5)
    assert_allclose(state.ball.vy, 20 * kept, rtol=2e-5)
    seconds = np.where(SHARES > 0, (1 - kept) / np.maximum(SHARES, 1e-9), 2)
    assert_allclose(state.ships[0].x, -100 + 30 * seconds, atol=2e-3)


def test_a_ship_turns_before_it_thrusts_and_both_turns_cancel():
    actions = [Action.LEFT | Action.THRUST, Action.RIGHT, Action.LEFT | Action.RIGHT]
    first, second, third = play(stage([Ship()]), 1, FREE, actions).ships[:3]
    turn = 1.5 * np.pi * 0.02
    assert_allclose(
        [first.heading[0], second.heading[0], third.heading[0]], [turn, -turn, 0], atol=1e-7
    )
    assert_allclose(first.vx + 1j * first.vy, 0.5 * np.exp(1j * turn), atol=1e-6)


def test_a_head_on_hit_follows_the_textbook():
    mass = np.geomspace(1, 100_000, BATCH)
    params = FREE.replace(ball_mass=mass)
    state = play(stage([Ship(x=-20.1, vx=30)], Ball(), params), 25, params)
    ship, ball, since = 30 * (200 - mass) / (200 + mass), 30 * 400 / (200 + mass), 0.5 - 12.1 / 30
    assert_allclose([state.ships[0].vx, state.ball.vx], [ship, ball], atol=1e-4)
    assert_allclose([state.ships[0].x, state.ball.x], [ship * since - 8, ball * since], atol=1e-3)


def test_glancing_hits_keep_momentum_and_energy():
    before = stage([Ship(x=-12, y=7.9 * (2 * SHARES - 1), vx=40)], Ball(vx=-5), FREE)
    after = play(before, 20, FREE)
    old, new = arrays(before, FREE), arrays(after, FREE)
    assert (abs(new.velocity - old.velocity)[:, 0] > 1).all()
    assert_allclose((new.mass * new.velocity).sum(-1), (old.mass * old.velocity).sum(-1), rtol=1e-6)
    assert_allclose(energy(after, FREE), energy(before, FREE), rtol=1e-6)


def test_two_ships_that_hit_the_ball_at_once_are_treated_alike():
    before = stage([Ship(x=-10, y=3, vx=20), Ship(x=10, y=3, vx=-20)], Ball(), FREE)
    after = play(before, 10, FREE)
    (first, second), ball = after.ships[:2], after.ball
    assert_allclose([first.vx, first.vy, ball.vx], [-second.vx, second.vy, 0 * ball.vx], atol=1e-5)
    assert (ball.vy < -10).all()
    assert_allclose(100 * ball.vy, -400 * first.vy, rtol=1e-6)
    assert_allclose(energy(after, FREE), energy(before, FREE), rtol=1e-6)


def test_a_bullet_ricochets_as_light_does():
    heading = 0.2 + 1.1 * SHARES
    state = play(stage([Ship(x=100, y=70, heading=heading)]), 1, FREE, [Action.FIRE])
    state = state.replace(ships=stage().ships)  # out of the way of a bullet that comes back
    bullet = play(state, 39, FREE).bullets[0][0]
    straight = 100 + 70j + (3 + 120 * 0.8) * np.exp(1j * heading)
    assert (straight.real > 140).any() and (straight.imag > 100).any()  # noqa: PT018
    assert_allclose(bullet.x, 140 - abs(140 - straight.real), atol=1e-3)
    assert_allclose(bullet.y, 100 - abs(100 - straight.imag), atol=1e-3)
    assert_allclose(np.hypot(bullet.vx, bullet.vy), 120, rtol=2e-6)


def test_a_blast_gives_all_within_its_radius_the_same_energy():
    distance = 10 + 4 * SHARES
    ships = [Ship(x=-40), Ship(x=-5, y=distance)]
    state = play(play(stage(ships, Ball()), 1, FREE, [Action.FIRE]), 14, FREE)
    assert_allclose(state.ball.vx, 2 * 2 * 120 / 102 + 20, rtol=1e-5)
    assert_allclose(100 * state.ships[1].vy ** 2, 20_000 * (distance < 12), rtol=1e-5)
    assert not state.bullets[0][0].flies.any()
    assert not state.ships[0].vx.any()  # there is no recoil


def test_two_blasts_at_one_moment_both_push():
    ships = [Ship(x=-40), Ship(y=-40, heading=np.pi / 2)]
    ball = play(play(stage(ships, Ball()), 1, FREE, [Action.FIRE] * 2), 14, FREE).ball
    assert_allclose([ball.vx, ball.vy], 2 * 2 * 120 / 102 + 20, rtol=1e-4)


@pytest.mark.parametrize(
    ("changes", "shots"),
    [({}, [0, 25, 50, 75]), ({"reload": 0.1}, [0, 5, 50, 55]), ({"reload": 0}, [0, 1, 50, 51])],
)
def test_a_gun_needs_its_reload_and_a_free_bullet(changes, shots):
    params, fired = USUAL.replace(**changes), []
    state = stage([Ship(x=-130, y=-50)])
    for tick in range(80):
        state = play(state, 1, params, [Action.FIRE])
        fired += [tick for bullet in state.bullets[0] if bullet.ticks_left[0] == 49]
    assert fired == shots


def test_a_ball_scores_if_it_touches_a_goal_at_any_moment():
    side, y = np.where(np.arange(BATCH) % 2, -1, 1), 19 + 2 * SHARES
    before = stage([], Ball(x=side * 94.0, y=y, vx=side * 2000.0))
    after = play(before, 1, USUAL)
    for team in range(2):
        assert (after.goals[team] == ((y < 20) & (side == 1 - 2 * team))).all()


def test_a_goal_leads_to_a_new_kick_off():
    before = starts(USUAL)
    after = play(before.replace(ball=before.ball.replace(x=before.ball.x + 100)), 1, USUAL, [12])
    for state in (before, after):
        seen = arrays(state, USUAL)
        assert not seen.velocity.any()
        assert not seen.at[:, 6:].any()
        assert not seen.is_there[:, 7:].any()
        assert (gaps(state, USUAL) > 0).all()
        for seat, ship in enumerate(state.ships):
            assert ((ship.x < -3) if seat < 3 else (ship.x > 3)).all()
            assert_allclose(wrapped(ship.heading - np.angle(-seen.at[:, seat])), 0, atol=2e-6)
            assert 4 < np.std(ship.y) < 5.3  # uniform within 8 m gives 4.6
    assert abs(np.corrcoef(before.ships[0].y, after.ships[0].y)[0, 1]) < 0.15


@pytest.mark.parametrize(
    ("tick", "goals", "scores", "outcome"),
    [
        (100, (2, 2), True, 1),
        (100, (1, 2), True, 0),
        (5998, (0, 1), False, 0),
        (5999, (0, 1), False, 2),
        (5999, (0, 1), True, 0),
        (7000, (1, 1), True, 1),
        (8998, (1, 1), False, 0),
        (8999, (1, 1), False, 3),
        (8999, (1, 1), True, 1),
    ],
)
def test_the_outcome(tick, goals, scores, outcome):
    state = stage([Ship(vx=9)], Ball(x=100.0 if scores else 50.0))
    state = state.replace(tick=state.tick + tick, goals=tuple(state.tick + g for g in goals))
    state = play(state, 1, USUAL, [15])
    assert (state.outcome == outcome).all()
    winners = [bool(state.won_by(seat)[0]) for seat in range(6)]
    assert winners == [outcome == 1] * 3 + [outcome == 2] * 3
    later = play(state, 2, USUAL, [13, 14])
    assert all(jax.tree.leaves(jax.tree.map(np.array_equal, state, later))) == (outcome != 0)


def solved(state, actions, params):
    """The oracle's tick for each match."""
    seen, (state, params) = arrays(state, params), jax.device_get((state, params))
    for match, held in enumerate(actions.tolist()):
        p = SimpleNamespace(
            **{n: float(np.broadcast_to(getattr(params, n), BATCH)[match]) for n in params.specs}
        )
        rows = (
            getattr(seen, name)[match].tolist() for name in ("at", "velocity", "radius", "mass")
        )
        bodies = map(soccer_oracle.Body, *rows)

        def body(each, bodies=bodies, match=match):
            own = next(bodies)
            own.heading = float(each.heading[match]) if isinstance(each, Ship) else 0
            own.ticks = int(
                getattr(each, "reload_ticks", getattr(each, "ticks_left", state.tick))[match]
            )
            return own if own.radius or own.ticks else None

        ships, ball = list(map(body, state.ships)), body(state.ball)
        bullets = [list(map(body, own)) for own in state.bullets]
        yield soccer_oracle.Tick(ships, ball, bullets, held, p)


def check_against_the_oracle(params, ticks):
    rng, counts = RNG(), collections.Counter()
    state = crowd(rng, params)
    for _ in range(ticks):
        actions = random_actions(rng, params)
        before, state = state, rk.step(state, actions, params)
        seen, goals = arrays(state, params), np.subtract(state.goals, before.goals)
        ships = jax.device_get(state.ships)
        for match, tick in enumerate(solved(before, actions, params)):
            if tick.contacts > 3 or tick.margin < 1e-3 or not before.playing[match]:
                counts["left out"] += 1
                continue
            assert goals[:, match].tolist() == [tick.scorer == 0, tick.scorer == 1]
            counts.update(
                {tick.contacts: 1, "blasts": tick.blasts, "goals": tick.scorer is not None}
            )
            if tick.scorer is None:
                bodies = [*tick.ships, tick.ball, *(b for own in tick.bullets for b in own)]
                there = seen.is_there[match]
                assert there.tolist() == [body is not None for body in bodies]
                at, velocity = np.transpose([(body.at, body.velocity) for body in bodies if body])
                assert abs(seen.at[match, there] - at).max() < 1e-3
                assert (
                    abs(seen.velocity[match, there] - velocity).max()
                    < 2e-4 * abs(velocity).max() + 1e-5
                )
                for ours, theirs in zip(ships, tick.ships, strict=True):
                    assert abs(wrapped(ours.heading[match] - theirs.heading)) < 1e-6
                    assert ours.reload_ticks[match] == theirs.ticks
    return counts


def test_ticks_with_up_to_three_contacts_are_exact():
    counts = check_against_the_oracle(
        USUAL.replace(height=100, dt=RNG().uniform(0.02, 0.05, BATCH)), 8
    )
    assert min(counts[kind] for kind in (0, 1, 2, 3, "blasts", "goals")) > 30, counts
    assert counts["left out"] < 0.15 * 8 * BATCH, counts


@pytest.mark.slow
@pytest.mark.parametrize(("team_size", "bullets"), [(1, 1), (3, 2), (5, 3)])
def test_they_are_exact_in_other_worlds(team_size, bullets):
    rng, kept = RNG(), ("team_size", "bullets", "goal_x", "goals_to_win")
    specs = {name: spec for name, spec in DEFAULT.specs.items() if name not in kept}
    values = {name: spec.default * rng.uniform(0.6, 1.4, BATCH) for name, spec in specs.items()}
    params = rk.make("soccer", team_size=team_size, bullets=bullets, **values)
    counts = check_against_the_oracle(params, 30)
    assert min(counts[kind] for kind in (0, 1, 2, "blasts")) > 30, counts
    assert counts["left out"] < 0.1 * 30 * BATCH, counts


def absurd(rng, **counts):
    """Each parameter at a limit, anywhere between or at its default, in worlds that are allowed."""
    worlds, base = [], rk.make("soccer", **counts)
    specs = {n: s for n, s in base.specs.items() if not s.is_static and n != "goals_to_win"}
    while len(worlds) < BATCH:
        values, share = {}, rng.random()
        for name, spec in specs.items():
            anywhere = np.exp(rng.uniform(np.log(max(spec.low, 1e-3)), np.log(spec.high)))
            wild = np.clip(rng.choice([spec.low, spec.high, anywhere]), spec.low, spec.high)
            values[name] = np.float32(wild if rng.random() < share else spec.default)
        values |= {"time_limit": np.float32(1e6)}
        try:
            base.with_unchecked(**values).check_together(None)
        except rk.InputError:
            continue
        worlds.append(values)
    columns = {name: np.array([world[name] for world in worlds]) for name in specs}
    return base.replace(**columns, goals_to_win=1_000_000)


def check_the_promises(state, params, ticks, rng):
    p = jax.device_get(params)
    rounding = 1e-6 * np.maximum(p.width, p.height)[:, None]
    for tick in range(ticks):
        actions = random_actions(rng, params) if tick % 10 == 0 else actions  # noqa: F821
        state = rk.step(state, actions, params)
        seen = arrays(state, params)
        assert np.isfinite([seen.at, seen.velocity]).all()
        assert (abs(seen.at.real) + seen.radius <= p.width[:, None] / 2 + rounding).all()
        assert (abs(seen.at.imag) + seen.radius <= p.height[:, None] / 2 + rounding).all()
        assert (gaps(state, params).min(-1) > -2 * rounding).all()
    return state


@pytest.mark.parametrize(
    ("team_size", "ticks"),
    [
        (3, 150),
        *(
            pytest.param(*case, marks=[pytest.mark.slow, pytest.mark.long])
            for case in [(1, 3000), (3, 2000), (10, 300)]
        ),
    ],
)
def test_over_the_whole_limits_nothing_is_nan_or_outside_or_overlapped(team_size, ticks):
    params = absurd(rng := RNG(), team_size=team_size)
    state = check_the_promises(starts(params), params, ticks, rng)
    assert np.isfinite(rk.observe(state, params, ["vx", "ball_x", "bullet_1_near", "aim"])).all()


def test_a_pile_up_keeps_its_energy_and_never_overlaps():
    params = FREE.replace(dt=0.1, ball_mass=np.geomspace(1, 1e5, BATCH), goal_x=21)
    state = crowd(RNG(), params, speed=300)
    first = energy(state, params)
    for _ in range(20):
        state = play(state, 1, params)
        no_goal = np.asarray(sum(state.goals) == 0)
        assert_allclose(energy(state, params)[no_goal], first[no_goal], rtol=3e-5)
        assert gaps(state, params).min() > -3e-4
    assert no_goal.sum() > 100


def test_nothing_passes_through_anything():
    """On one line, the order of the objects could change only if one passed through another."""
    rng = RNG()
    params = FREE.replace(
        dt=0.1,
        ball_radius=0.5,
        ship_radius=0.5,
        ball_mass=np.geomspace(1, 1e5, BATCH),
        bullet_speed=2000,
    )
    speeds = rng.normal(0, 1, (7, BATCH)) * rng.permutation(np.geomspace(1, 3000, BATCH))
    ships = [Ship(x=10.0 * seat - 25, y=60, vx=speeds[seat]) for seat in range(6)]
    state = stage(ships, Ball(x=35, y=60, vx=speeds[6]), params)
    for _ in range(60):
        state = play(state, 1, params, [Action.FIRE] * 6)
        seen = arrays(state, params)
        assert (seen.at.imag[:, :7] == 60).all()
        assert (np.diff(seen.at.real[:, :7]) > 1 - 3e-4).all()
        for seat, own in enumerate(jax.device_get(state.bullets)):
            for bullet in own:
                assert (~bullet.flies | (bullet.x > seen.at.real[:, seat])).all()
                assert (~bullet.flies | (bullet.x < seen.at.real[:, seat + 1])).all()


def test_a_jam_does_not_hold_up_the_rest_of_the_pitch():
    params = FREE.replace(ball_mass=1)
    ships = [Ship(x=126.9, y=-60, vx=30), Ship(x=-100, vx=50), Ship(x=-130, y=50, vx=-40)]
    state = play(stage(ships, Ball(x=135, y=-60)), 50, params, [Action.THRUST])
    assert_allclose(state.ships[1].x, -50, atol=1e-3)
    assert_allclose(state.ships[2].x, -104, atol=0.81)  # it may wait at the wall for a tick


def test_objects_that_were_placed_in_each_other_part():
    state = stage([Ship(x=SHARES), Ship(), Ship(x=50, y=99), Ship(x=50, y=97)], Ball())
    state = play(state, 60, USUAL)
    assert gaps(state, USUAL).min() > -3e-4
    assert not energy(state, USUAL).any()


@pytest.mark.parametrize(
    ("change", "change_actions"),
    [
        (mirrored, lambda actions: swap_turns(np.roll(actions, 3, 1))),
        (lambda state: reseated(state, [2, 0, 1, 4, 3, 5]), lambda a: a[:, [2, 0, 1, 4, 3, 5]]),
    ],
)
def test_mirroring_or_reseating_changes_nothing(change, change_actions):
    rng, params = RNG(), USUAL.replace(dt=0.05)
    state = crowd(rng, params)
    for _ in range(10):
        actions = random_actions(rng, params)
        other = rk.step(change(state), change_actions(actions), params)
        state = rk.step(state, actions, params)
        assert np.array_equal(other.goals, change(state).goals)
        ours, theirs = arrays(change(state), params), arrays(other, params)
        no_goal = np.asarray(sum(state.goals) == 0)
        assert np.array_equal(ours.is_there, theirs.is_there)
        assert_allclose(ours.at[no_goal], theirs.at[no_goal], atol=5e-3)


def test_one_match_is_branchless():
    program = str(jax.make_jaxpr(rk.step)(blank_state(DEFAULT), np.zeros(6, np.int32), DEFAULT))
    assert "select_n" in program
    assert not any(f"{name}[" in program for name in ("cond", "while", "scan"))


@pytest.mark.slow
def test_a_batch_plays_as_each_match_does_alone():
    rng = RNG()
    state = play(crowd(rng, USUAL), 2, USUAL, [Action.FIRE] * 3)
    actions = random_actions(rng, USUAL)
    ours, theirs = (
        arrays(step(state, actions, USUAL), USUAL) for step in (rk.step, jax.vmap(rk.step))
    )
    assert_allclose(ours.at, theirs.at, atol=1e-3)
    assert_allclose(ours.velocity, theirs.velocity, atol=0.02)


@pytest.mark.slow
def test_gradients_flow_through_a_hit():
    def ball_speed(mass):
        params = rk.make("soccer", team_size=1, friction=0, ball_mass=mass)
        state = soccer.place([Ship(x=-8.1, vx=30), Ship(y=50)], Ball(), params)
        return rk.step(state, [0, 0], params).ball.vx

    assert_allclose(jax.grad(ball_speed)(100.0), -30 * 400 / 300**2, rtol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_it_lowers_for_accelerators_without_a_branch(platform):
    state = jax.eval_shape(starts, DEFAULT)
    traced = jax.jit(rk.step).trace(state, np.zeros((BATCH, 6), np.int32), DEFAULT)
    text = traced.lower(lowering_platforms=(platform,)).as_text()
    assert "stablehlo.select" in text
    assert "stablehlo.while" not in text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ball_radius": 100}, "the ball does not fit on the pitch"),
        ({"ship_radius": 34}, "the ships overlap at kick-off"),
        ({"team_size": 10, "width": 100, "ship_radius": 8}, "the ships overlap at kick-off"),
        ({"goal_x": 141}, "the goals lie outside the pitch"),
        ({"goal_radius": [15, 110]}, "the ball touches a goal at kick-off"),
        ({"team_size": 11}, "team_size must be from 1 to 10"),
        ({"goals_to_win": 2.5}, "whole number"),
    ],
)
def test_impossible_parameters_are_refused(changes, message):
    for make in (DEFAULT.replace, soccer.Soccer):
        with pytest.raises(rk.InputError, match=message):
            make(**changes)


def test_the_goals_follow_the_width_unless_they_are_given():
    assert rk.make("soccer", width=100, height=100, team_size=10).goal_x == 25
    assert rk.make("soccer", width=400, goal_x=100).replace(width=500).goal_x == 150
    assert jax.jit(lambda width: DEFAULT.with_unchecked(width=width).goal_x)(1000.0) == 475


def test_place_works_under_jit_and_vmap_and_names_what_is_wrong():
    params = rk.make("soccer", team_size=1)
    placed = jax.jit(jax.vmap(lambda x: soccer.place([Ship(x=x), Ship(heading=4)], Ball(), params)))
    state = placed(jnp.arange(3))
    assert state.ships[0].x.tolist() == [0.0, 1.0, 2.0]
    assert_allclose(state.ships[1].heading, 4 - 2 * np.pi, atol=1e-6)
    assert jax.tree.structure(state) == jax.tree.structure(rk.reset(KEY, params))
    for ships, message in [
        ([Ship()], "1 a side takes 2 ships, not 1"),
        ([Ship(), Ball()], "a list of soccer.Ship"),
        ([Ship(), Ship(x=141)], "ship 1 is outside the pitch"),
        ([Ship(vx=np.nan), Ship()], "ship 0 must be finite"),
        ([Ship(x="far"), Ship()], "x must be a number"),
    ]:
        with pytest.raises(rk.InputError, match=message):
            soccer.place(ships, Ball(), params)


def test_the_angle_of_a_vector():
    angles = np.linspace(-3.14, 3.14, 10_001)
    assert_allclose(angle_of(Vec.of(7 * np.cos(angles), 7 * np.sin(angles))), angles, atol=1e-6)
