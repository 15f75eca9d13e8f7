"""What holds for all missiles, over thousands of random shots and matches."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from tests.games.duel.arena.arena_helpers import capsules, to_segment
from tests.games.duel.arena.missile_helpers import FIRE, SHIELD, armed, with_missile
from tests.helpers import KEY, centreline, to_rows

pytestmark = pytest.mark.slow
SHOTS = 6000
KEYS = jax.random.split(KEY, SHOTS)
_DOUBT = 0.01  # metres: nearer calls than this are left out


def scattered_shots(rng, dt, fastest):
    """Rockets at rest, and a missile that is roughly on its way to seat 1 or to anywhere."""
    params = armed({"dt": dt}, missiles={"range": 1e4})
    x, y = rng.uniform(-14, 14, (3, SHOTS)), rng.uniform(2, 26, (3, SHOTS))
    rockets = [rk.Rocket(x=x[s], y=y[s], theta=rng.uniform(-3, 3, SHOTS)) for s in (0, 1)]
    state = rk.place(*rockets, params, arena_key=KEYS)
    speed, heading = fastest ** rng.uniform(0.5, 1, SHOTS), rng.uniform(0, 2 * np.pi, SHOTS)
    velocity = speed * np.array([np.cos(heading), np.sin(heading)])
    goal = np.where(rng.random(SHOTS) < 0.5, rng.normal([x[1], y[1]], 1), [x[2], y[2]])
    start = np.clip(goal - velocity * dt * rng.random(SHOTS), [[-15.9], [0.1]], [[15.9], [60]])
    return with_missile(state, *start, *velocity), params, start.T, velocity.T * dt


@pytest.mark.parametrize(("dt", "fastest"), [(1 / 60, 40), (1 / 60, 1000), (0.1, 1000)])
def test_no_missile_tunnels_and_splash_is_as_plain_geometry_says(dt, fastest):
    state, params, start, shift = scattered_shots(np.random.default_rng(0), dt, fastest)
    after = jax.device_get(rk.step(state, np.zeros((SHOTS, 2), int), params))
    rows, one = to_rows(state), np.ones((SHOTS, 1))
    solids = [
        (a, b, np.where(stands & (kind != rk.Kind.HAZARD), radius, -1))
        for a, b, radius, kind, stands in capsules(state.arena.terrain)
    ]
    solids += [(one * [7.6 * s, 7.2], one * [12.4 * s, 7.2], 0.2) for s in (1, -1)]
    hulls = [(*centreline(rows[:, seat]), 0.24) for seat in (0, 1)]

    def gap(points, things):
        return np.min([to_segment(points, a, b) - radius for a, b, radius in things], 0)

    def clearance(points):
        to_the_bounds = np.minimum(16 - abs(points[..., 0]), points[..., 1])
        return np.minimum(gap(points, solids + hulls), to_the_bounds)

    missile = after.arena.missiles[0][0]
    end = np.stack([missile.x, missile.y], -1)
    is_fair = (clearance(start) > _DOUBT) & (to_rows(after)[..., :6] == rows[..., :6]).all((1, 2))
    # It met nothing on the way, and it burst on a surface, or else flew the whole of its path.
    path = start + np.linspace(0, 1, 500)[:, None, None] * (end - start)
    assert clearance(path).min(0)[is_fair].min() > -2e-3
    burst, flew = is_fair & ~missile.flies, is_fair & missile.flies
    assert abs(clearance(end)[burst]).max() < 2e-3
    np.testing.assert_allclose(end[flew], (start + shift)[flew], atol=1e-4)

    to_hull = gap(end, hulls[1:])
    sight = gap(end + np.linspace(0, 1, 300)[10:, None, None] * (rows[:, 1, :2] - end), solids).min(
        0
    )
    share = np.select([to_hull < 2e-3, sight < 0, to_hull < 1.3, to_hull < 2.6], [1, 0, 0.75, 0.5])
    is_plain = (abs(sight) > _DOUBT) & (abs(to_hull[:, None] - [1.3, 2.6]).min(-1) > _DOUBT)
    is_plain &= burst
    hazards = [
        (a, b, np.where(k == rk.Kind.HAZARD, r, -1))
        for a, b, r, k, _ in capsules(state.arena.terrain)
    ]
    is_plain &= gap(rows[:, 1, :2], hazards) > _DOUBT
    np.testing.assert_allclose(
        1 - after.arena.health[1][is_plain], 0.3 * share[is_plain], atol=1e-6
    )
    assert min((is_plain & (share == each)).sum() for each in (0, 0.5, 0.75, 1)) >= 3


def test_a_fast_rocket_cannot_slip_past_a_slow_missile():
    x = np.linspace(-5, -1, SHOTS)
    state = rk.place(rk.Rocket(x=-14, y=2), rk.Rocket(x=x, y=27 - 0 * x, vx=80), params := armed())
    state = with_missile(state.replace(arena=without_obstacles(state.arena)), 0, 27, 0, 0)
    for _ in range(5):
        state = rk.step(state, np.zeros((SHOTS, 2), int), params)
    np.testing.assert_allclose(state.arena.health[1], 0.7)


def without_obstacles(scene):
    return scene._replace(
        terrain=tuple(
            each._replace(right=0 * each.right, left=0 * each.left) for each in scene.terrain
        )
    )


def test_the_seats_see_and_do_the_same_in_a_mirrored_fight():
    params = armed(
        {"gravity": 2}, air={"wind": 5}, jars={"interval": 0.3}, missiles={"reload": 0.2}
    )
    rng = np.random.default_rng(1)
    numbers = rng.uniform([-14, 9, -5, -5, -3], [14, 26, 5, 5, 3], (2, SHOTS, 5)).astype(np.float32)

    def staged(pair):
        names = "x", "y", "vx", "vy", "theta"
        rockets = (rk.Rocket(**dict(zip(names, each.T, strict=True))) for each in pair)
        return rk.place(*rockets, params, arena_key=KEYS)

    state, mirror = staged(numbers), staged(numbers[::-1] * [-1, 1, -1, 1, -1])
    for _ in range(90):
        actions = rng.choice([0, 1, 2, 3, FIRE, FIRE + 1], (SHOTS, 2))
        actions |= SHIELD * (rng.random((SHOTS, 2)) < 0.01)
        state = rk.step(state, actions, params)
        mirror = rk.step(mirror, rk.mirror_action(actions[:, ::-1], 1), params)
    seen, mirrored = rk.observe(state, params), rk.observe(mirror, params)[:, ::-1]
    assert (abs(seen - mirrored).max((1, 2)) > 1e-2).mean() < 0.005
    assert (state.arena.health[0] < 1).mean() > 0.05
    assert np.isfinite(seen).all()


def test_missiles_change_nothing_else_that_a_key_decides():
    def jars_and_scene(arena):
        params = rk.Params(gravity=0, arena={"preset": arena, "jars": {"interval": 0.05}})
        state = jax.vmap(rk.reset, (0, None))(KEYS, params)
        for _ in range(20):
            state = rk.step(state, np.zeros((SHOTS, 2), int), params)
        return jax.device_get(state), params

    (wild, _), (state, params) = jars_and_scene("wild"), jars_and_scene("armed")
    for name in ("terrain", "wind", "transients"):
        chex.assert_trees_all_close(
            getattr(wild.arena, name), getattr(state.arena, name), atol=1e-5
        )
    jar, plain = state.arena.supply.jars[0], wild.arena.supply.jars[0]
    chex.assert_trees_all_close(jar[1:7], plain[1:7], atol=1e-5)
    kinds = np.select([jar.boosts, jar.surges, jar.overdrives], [1, 2, 3])[jar.right]
    np.testing.assert_allclose(np.bincount(kinds) / len(kinds), 0.25, atol=0.04)

    # Each kind shows in its own fields alone.
    names = "jar_nearness", "jar_boosts", "surge_nearness", "overdrive_nearness"
    alone = jar.right & ~(state.arena.supply.jars[1].right | state.arena.supply.jars[1].left)
    seen = np.array(params.read(state, 0, names)).T[alone] > 0
    wanted = np.stack([~jar.arms, jar.boosts, jar.surges, jar.overdrives], -1)[alone]
    assert len(wanted) > 100
    np.testing.assert_array_equal(seen, wanted)


@pytest.mark.parametrize("craft", [None, "dart"])
def test_both_aimed_shots_hit_a_moving_target_in_the_wind(craft):
    rng = np.random.default_rng(2)
    physics = {"gravity": 9, "arena_half_width": 900, "arena_height": 900, "pad_x": 800}
    params = rk.Params(
        **physics, craft=craft, arena={"air": True, "missiles": {"speed": 20, "range": 20}}
    )
    x, y, vx, vy = rng.uniform(-1, 1, (4, 2, SHOTS)) * np.reshape([12, 10, 6, 6], (4, 1, 1))
    shooter, target = (rk.Rocket(x=x[s], y=500 + y[s], vx=vx[s], vy=vy[s]) for s in (0, 1))
    wreck = rk.Rocket(x=-800, y=800, death=rk.Death.RAM)

    def staged(rocket):
        return rk.place(rocket, wreck, params, arena_key=KEYS)

    low, high = rk.aim(staged(shooter), 0, params, target)
    for shot in (low, high):
        assert 0.3 < shot.exists.mean() < 1
        fired = rk.step(
            staged(shooter.replace(theta=shot.angle)), jnp.full((SHOTS, 2), FIRE), params
        )
        missile, left = fired.arena.missiles[0][0], shot.seconds - params.dt
        miss = np.hypot(
            missile.x + missile.vx * left - (target.x + target.vx * shot.seconds),
            missile.y + missile.vy * left - 4.5 * left**2 - (target.y + target.vy * shot.seconds),
        )
        assert miss[shot.exists].max() < 0.01
        assert (abs(missile.vx * shot.seconds)[shot.exists] < 20.001).all()
    both = low.exists & high.exists
    assert (low.seconds < high.seconds)[both].all()


def test_aim_agrees_with_the_closed_form_and_says_when_nothing_hits():
    # With the centre of mass at the nose, a missile leaves from there.
    params = rk.Params(com=1, arena={"missiles": {"speed": 20, "range": 100}})
    distances = np.array([5, 30, 44.3, 44.6, -30], np.float32)
    state = rk.place(rk.Rocket(y=10), rk.Rocket(x=distances, y=10), params)
    low, high = rk.aim(state, 0, params)
    assert low.exists.tolist() == high.exists.tolist() == [True, True, True, False, True]
    elevation = np.arcsin(np.minimum(abs(distances) * 9 / 400, 1)) / 2
    for shot, wanted in ((low, elevation), (high, np.pi / 2 - elevation)):
        theta = np.sign(distances) * (wanted - np.pi / 2)
        np.testing.assert_allclose(shot.angle, theta * shot.exists, atol=1e-4)
        np.testing.assert_allclose(shot.seconds, 40 * np.sin(wanted) / 9 * shot.exists, atol=1e-3)
    low, high = rk.aim(state, 0, params.replace(gravity=0))
    assert (low.exists.all(), high.exists.any()) == (True, False)
    with pytest.raises(rk.InputError, match="nothing to aim"):
        rk.aim(rk.reset(KEY), 0, rk.Params())


def test_a_direct_hit_destroys_a_module_unless_it_is_armour_or_shielded():
    params = rk.Params(gravity=0, craft="wasp", arena={"missiles": True})
    state = rk.place(rk.Rocket(x=-14, y=25), rk.Rocket(x=np.zeros(SHOTS), y=15), params)
    craft, slots = (
        jax.tree.map(lambda leaf: np.asarray(leaf)[0], state.craft[1]),
        np.arange(SHOTS) % 16,
    )
    cell, centre = craft.modules.cell, craft.bulk.centre
    at = cell.x[slots] * 0.48 - centre.x, 15 + cell.y[slots] * 0.48 - centre.y
    is_shielded = np.arange(SHOTS) >= SHOTS // 2
    actions = np.stack([0 * slots, SHIELD * is_shielded], -1)
    after = jax.device_get(rk.step(with_missile(state, *at, 0, 0.1), actions, params))

    is_hit = craft.has[slots] & ~is_shielded
    kinds, stays = craft.modules.kind[slots], after.craft[1].attached >> slots & 1 == 1
    is_armour, is_core = kinds == rk.Module.ARMOUR, kinds == rk.Module.CORE
    assert (is_hit & is_armour).any()
    np.testing.assert_array_equal(stays[is_hit], (is_armour | is_core)[is_hit])
    np.testing.assert_array_equal(
        after.rockets[1].death[is_hit], rk.Death.MISSILE * is_core[is_hit]
    )
    np.testing.assert_allclose(after.arena.health[1][is_hit], 0.7)
    assert (after.craft[1].attached[is_shielded] == craft.attached).all()
    assert (after.arena.health[1][is_shielded] == 1).all()
