"""The public physics, against closed forms, conservation laws and brute force."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax.physics import Box, Capsule, Disc, Vec, move, touch, wall

DT = 1 / 60


@functools.partial(jax.jit, static_argnames="ticks")
def flown(bodies, ticks, gravity=0.0, **options):
    """Return the bodies after each tick."""

    def tick(bodies, _):
        bodies = move([b.accelerated(Vec(0.0, -gravity), DT) for b in bodies], DT, **options)
        return bodies, bodies

    batch = jnp.broadcast_shapes(*map(jnp.shape, jax.tree.leaves(bodies)))
    first = jax.tree.map(lambda leaf: jnp.full(batch, leaf, jnp.float32), tuple(bodies))
    return jax.lax.scan(tick, first, length=ticks)[1]


def crowd(discs, capsules, speed, matches=32):
    """Bodies of many sizes and masses, on a grid where none touches."""
    rng = np.random.default_rng(discs)

    def drawn(low, high):
        return rng.uniform(low, high, matches).astype(np.float32)

    def one(place):
        at = Vec(drawn(-0.1, 0.1) + 2 * (place % 4) - 3, drawn(-0.1, 0.1) + 2 * (place // 4) - 3)
        velocity = Vec(drawn(-speed, speed), drawn(-speed, speed)) - at * (speed / 3)
        own = {"velocity": velocity, "mass": drawn(0.2, 5)}
        if place < discs:
            return Disc(at, drawn(0.2, 0.8), **own)
        turning = {"angle": drawn(-3, 3), "spin": drawn(-5, 5)}
        return Capsule(at, drawn(0.15, 0.3), drawn(0.5, 1.1), **own, **turning)

    return [one(place) for place in range(discs + capsules)]


def energy(bodies):
    turning = (b.moment_of_inertia * b.spin**2 for b in bodies if isinstance(b, Capsule))
    return np.asarray(sum(b.mass * b.velocity.squared_length() for b in bodies) + sum(turning)) / 2


def test_a_head_on_hit_follows_the_closed_form():
    restitution = np.float32([0, 0.5, 1])
    a = Disc(Vec(np.zeros(3), 0.0), 0.5, velocity=Vec(3.0, 0.0), mass=2.0)
    a, b = flown([a, Disc(Vec(2.0, 0.0), 0.5)], 60, restitution=restitution)
    np.testing.assert_allclose(a.velocity.x[-1], 2 - restitution, rtol=1e-6)
    np.testing.assert_allclose(b.velocity.x[-1], 2 + 2 * restitution, rtol=1e-6)
    hit = touch(a, b)
    first = np.argmax(hit.gap[:, 0] <= 0)
    assert (hit.closing_speed[first, 0], hit.normal.x[first, 0]) == pytest.approx((3, -1))


def test_a_disc_that_hits_the_end_of_a_capsule_turns_it_by_the_closed_form():
    rod = Capsule(Vec(0.0, 0.0), 0.1, 2.0, mass=3.0, inertia=1.5)
    disc, rod = flown([Disc(Vec(-1.0, 0.9), 0.2, velocity=Vec(4.0, 0.0)), rod], 13)
    impulse = 2 * 4 / (1 + 1 / 3 + 0.9**2 / 1.5)
    found = disc.velocity.x[-1], rod.velocity.x[-1], rod.spin[-1]
    assert found == pytest.approx((4 - impulse, impulse / 3, -0.9 * impulse / 1.5), rel=1e-5)


def test_the_inertia_is_that_of_an_evenly_filled_capsule():
    x, y = np.meshgrid(np.linspace(-0.3, 0.3, 600), np.linspace(-0.8, 0.8, 1600))
    inside = np.hypot(x, y - np.clip(y, -0.5, 0.5)) <= 0.3
    capsule = Capsule(Vec(0.0, 0.0), 0.3, 1.0, mass=2.0)
    assert capsule.moment_of_inertia == pytest.approx(2 * (x**2 + y**2)[inside].mean(), rel=1e-3)


def test_a_thruster_pushes_and_turns_in_the_bodys_own_frame():
    lying = Capsule(Vec(0.0, 0.0), 0.1, 1.0, angle=np.pi / 2, mass=2.0, inertia=4.0)
    after = lying.thrust(Vec(0.0, 6.0), at=Vec(0.5, -0.5), dt=1.0)
    found = after.velocity.x, after.velocity.y, after.spin
    assert found == pytest.approx((-3, 0, 0.75), abs=1e-5)


@pytest.mark.parametrize("counts", [(2, 1), (8, 6)], ids=["spelt out", "stacked"])
@pytest.mark.slow
def test_a_crowd_keeps_its_momentum_gains_no_energy_and_has_no_order(counts):
    bodies = crowd(*counts, speed=4)
    after = flown(bodies, 90)
    for axis in "xy":
        momentum = np.asarray(sum(b.mass * getattr(b.velocity, axis) for b in after))
        np.testing.assert_allclose(momentum[-1], momentum[0], atol=2e-3)
    assert (np.diff(energy(after), axis=0) <= 1e-5 * energy(bodies)).all()
    assert np.mean(after[1].velocity.x[-1] != bodies[1].velocity.x) > 0.3

    # Rounding grows with each hit, so the two orders are compared one tick at a time.
    every_tick = jax.tree.map(np.ravel, after)
    forward, backward = (flown(every_tick[::way], 1)[::way] for way in (1, -1))
    for a, b in zip(*map(jax.tree.leaves, (forward, backward)), strict=True):
        np.testing.assert_allclose(a, b, atol=2e-4)


@pytest.mark.slow
def test_nothing_passes_a_wall_of_no_thickness_or_leaves_the_box_at_any_speed():
    speed = np.geomspace(1, 3000, 32)
    bodies = crowd(6, 2, speed)  # two rows: one below the wall, and one above it
    divider = wall(Vec(-9.0, -2.0), Vec(9.0, -2.0))
    after = flown(bodies, 240, gravity=30.0, fixed=[divider], box=Box(-4, -4, 4, 0))
    for place, body in enumerate(after):
        assert ((body.position.y > -2) == (place >= 4)).all()
        assert (touch(body, divider).gap > -0.76 * body.radius).all()
        assert (abs(body.position.x) <= 4 - 0.24 * body.radius).all()
        last_second = jax.tree.map(lambda leaf: np.diff(leaf[-60:], axis=0), body.position)
        distance, speed = last_second.length().sum(0), body.velocity.length()[-60:].mean(0)
        assert ((distance > 0.1 * speed) | (speed < 1)).all(), "it is jammed"


def test_bodies_in_a_row_never_change_places():
    rng = np.random.default_rng(0)
    speeds = rng.normal(size=(4, 512)) * np.geomspace(1, 3000, 512)
    row = [
        Disc(Vec(2.0 * place - 3, 0.0), 0.1, velocity=Vec(speed, 0.0), mass=10.0**place)
        for place, speed in enumerate(speeds)
    ]
    after = flown(row, 60, box=Box(-4, -1, 4, 1))
    assert (np.diff([each.position.x for each in after], axis=0) > 0).all()


def test_a_body_comes_to_rest_on_a_floor_and_slides_along_it_freely():
    rod = Capsule(Vec(0.0, 1.0), 0.1, 1.0, angle=np.pi / 2, velocity=Vec(1.0, 0.0))
    bodies = [rod, Disc(Vec(-3.0, 1.0), 0.2, velocity=Vec(1.0, 0.0))]
    floor = wall(Vec(-20.0, 0.0), Vec(20.0, 0.0))
    for body in flown(bodies, 180, gravity=10.0, fixed=[floor], restitution=0.0):
        np.testing.assert_allclose(body.position.y[-60:], body.radius[-60:], atol=2e-3)
        assert body.position.x[-1] - body.position.x[-61] == pytest.approx(1, abs=1e-3)


def test_two_discs_in_one_place_part_and_have_a_gradient():
    def gap(radius):
        return touch(*move([Disc(Vec(0.0, 0.0), radius)] * 2, DT)).gap

    value, slope = jax.jit(jax.value_and_grad(gap))(0.5)
    assert value == pytest.approx(0, abs=0.01)
    assert np.isfinite(slope)


def test_anything_else_is_refused():
    with pytest.raises(rk.InputError, match="bodies must be a list of discs and capsules"):
        move(Disc(Vec(0.0, 0.0), 1.0), DT)


def test_a_disc_bounces_out_of_a_corner_with_all_its_speed():
    disc = Disc(Vec(0.0, 0.0), 0.25, velocity=Vec(3.0, 3.0))
    (after,) = flown([disc], 30, box=Box(-1, -1, 1, 1))
    assert (after.velocity.x[-1], after.velocity.y[-1]) == pytest.approx((-3, -3))
