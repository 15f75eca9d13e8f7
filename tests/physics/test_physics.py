"""The physics layer, against closed forms, brute force and conservation laws."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rktbtl_jax.physics.body import Body, CapsuleShape, up_axis
from rktbtl_jax.physics.contact import bounce, closing_speed, find_contact
from rktbtl_jax.physics.geometry import Segment, squared_distance
from rktbtl_jax.physics.vector import Vec, direction, small_direction, wrap
from tests.helpers import wrapped


def floats(low, high):
    return st.floats(low, high, allow_subnormal=False)


@pytest.mark.parametrize(("function", "limit"), [(direction, np.pi), (small_direction, np.pi / 4)])
def test_sine_and_cosine(function, limit):
    angle = np.linspace(-limit, limit, 100_001).astype(np.float32)
    unit = function(jnp.asarray(angle))
    np.testing.assert_allclose(unit.x, np.cos(angle.astype(float)), rtol=0, atol=1e-6)
    np.testing.assert_allclose(unit.y, np.sin(angle.astype(float)), rtol=0, atol=1e-6)


@given(floats(-1e30, 1e30) | floats(-50, 50))
def test_wrap(angle):
    result = float(wrap(jnp.float32(angle)))
    assert -np.pi <= result <= np.pi
    assert abs(wrapped(result - angle)) <= 1e-6 + 3e-7 * abs(angle)


angles = floats(-np.pi, np.pi) | st.sampled_from([0, 1e-7, 1e-4, np.pi / 2, np.pi])
segments = st.tuples(floats(-3, 3), floats(-3, 3), angles, floats(0, 2.5))


@jax.jit
def distance(*segments):
    lines = [Segment(Vec(x, y), direction(angle), -half, half) for x, y, angle, half in segments]
    return jnp.sqrt(squared_distance(*lines))


@given(segments, segments)
def test_closest_points_agree_with_brute_force(a, b):
    points = [
        complex(x, y) + np.exp(1j * angle) * np.linspace(-half, half, 501)
        for x, y, angle, half in (a, b)
    ]
    brute = np.abs(points[0][:, None] - points[1]).min()
    found = distance(*(tuple(map(np.float32, segment)) for segment in (a, b)))
    assert brute - (a[3] + b[3]) / 500 - 1e-5 <= found <= brute + 1e-5


# x, y, vx, vy, angle, spin, mass, inertia
bodies = st.tuples(
    *[floats(-0.6, 0.6)] * 2, *[floats(-20, 20)] * 2, angles, floats(-20, 20), *[floats(0.2, 5)] * 2
)


@jax.jit
def collide(a, b, restitution):
    a, b = (
        Body(Vec(x, y), Vec(vx, vy), angle, up_axis(angle), spin, 1 / mass, 1 / inertia)
        for x, y, vx, vy, angle, spin, mass, inertia in (a, b)
    )
    contact = find_contact(
        a, CapsuleShape(-0.4, 1, 0.3), b, CapsuleShape(-1, 1, 0.5), 0.02, Vec.of(1, 0)
    )
    after = bounce(a, b, contact, restitution)
    speeds = closing_speed(a, b, contact), closing_speed(*after, contact)
    rows = [[*vars(r.position).values(), *vars(r.velocity).values(), r.spin] for r in after]
    return jnp.array(rows), speeds


@given(bodies, bodies, floats(0, 1) | st.just(1.0))
def test_contact_conserves_momentum_and_adds_no_energy(a, b, restitution):
    given = np.array([a, b], np.float32)
    rows, (closing, closing_after) = collide(*given, np.float32(restitution))
    rows, given = np.asarray(rows, float), given.astype(float)
    position, mass, inertia = given[:, :2], given[:, 6], given[:, 7]

    def totals(velocity, spin):
        orbit = position[:, 0] * velocity[:, 1] - position[:, 1] * velocity[:, 0]
        energy = (mass @ (velocity**2).sum(-1) + inertia @ spin**2) / 2
        return [*(mass @ velocity), mass @ orbit + inertia @ spin], energy

    momenta, energy = totals(given[:, 2:4], given[:, 5])
    momenta_after, energy_after = totals(rows[:, 2:4], rows[:, 4])
    np.testing.assert_allclose(momenta_after, momenta, rtol=0, atol=2e-4)
    np.testing.assert_allclose(mass @ rows[:, :2], mass @ position, rtol=0, atol=1e-5)
    assert energy_after <= energy * (1 + 1e-5) + 1e-9
    if closing > 0:
        assert abs(closing_after + restitution * closing) < 1e-4
