import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax.games.duel.pilots.attitude import braking_turn
from tests.helpers import KEY, from_rows, mirrored, reference, swap_bits, wrapped

MATCHES = 1000
# One shape of parameters for every test, so that each pairing compiles once.
DEFAULTS = rk.Params(mass=np.full(MATCHES, 1.4))


def play(pilot, opponent, params=DEFAULTS, **options):
    return rk.rollout(pilot, opponent, MATCHES, 0, params, **options)


@pytest.mark.parametrize("name", ["lander", "camper", "hunter", "dodger", "ambusher"])
@pytest.mark.slow
def test_it_lands_alone_also_in_a_mistuned_rocket(name):
    assert play(name, None).score().wins >= 0.99
    mass, thrust, inertia = np.random.default_rng(0).uniform(0.8, 1.2, (3, MATCHES))
    mistuned = rk.Params(mass=1.4 * mass, thrust=29 * thrust, inertia_scale=2.95 * inertia / mass)
    assert play(name, None, mistuned).score().wins >= 0.9


@pytest.mark.parametrize(
    "physics",
    [
        {"gravity": 3.0, "thrust": 10.0},
        {"gravity": 20.0, "thrust": 60.0},
        {"thrust": 12.0},
        {"inertia_scale": 1.0},
        {"pad_x": 20.0, "arena_half_width": 30.0, "pad_y": 2.0, "pad_width": 3.0},
        {"dt": 1 / 120},
    ],
)
@pytest.mark.slow
def test_the_lander_works_from_the_parameters(physics):
    assert play("lander", None, DEFAULTS.replace(**physics)).score().wins >= 0.9


@pytest.mark.slow
def test_the_lander_lands_beside_a_wreck():
    assert play("lander", "idle").score().wins >= 0.95


@pytest.mark.slow
def test_the_lander_finds_its_way_out_from_under_a_pad():
    def low_down(key, params):
        x = jax.random.uniform(key, minval=-14, maxval=14)
        return rk.place(rk.Rocket(x=x, y=4), rk.reset_solo(key, params).rockets[1], params)

    assert play("lander", None, start=low_down).score().wins >= 0.95


@pytest.mark.slow
def test_the_camper_holds_its_pad_while_the_other_lives():
    results = play("camper", "camper")
    for rocket, home in zip(results.final.rockets, (-10, 10), strict=True):
        assert rocket.alive.all()
        assert np.abs(rocket.x - home).max() < 2
        assert rocket.fuel.min() > 60


def test_the_hunter_rams_the_lander_and_wins():
    results = play("lander", "hunter")
    assert results.score(seat=1).wins >= 0.9
    assert (results.deaths[:, 0] == rk.Death.RAM).mean() >= 0.9


@pytest.mark.slow
def test_the_ambusher_rams_the_lander_and_wins():
    results = play("lander", "ambusher")
    assert results.score(seat=1).wins >= 0.9
    assert (results.deaths[:, 0] == rk.Death.RAM).mean() >= 0.9


@pytest.mark.slow
def test_the_dodger_steps_out_of_the_way_of_a_throw():
    def thrown(key, params):
        x = jax.random.uniform(key, minval=-0.2, maxval=0.2)
        return rk.place(rk.Rocket(x=x, y=12), rk.Rocket(y=25, theta=3.1, vy=-2), params)

    assert play("dodger", "idle", start=thrown).score().wins >= 0.95


@pytest.mark.parametrize(
    "name", ["idle", "random", "lander", "camper", "hunter", "dodger", "ambusher"]
)
@pytest.mark.slow
def test_it_flies_the_mirror_image_from_the_other_seat(name):
    states = from_rows(reference("ticks")["state"])
    keys = jax.random.split(KEY, len(states.tick))
    pilot = jax.jit(jax.vmap(rk.load_pilot(name), (0, 0, None, None)), static_argnums=2)
    actions = pilot(keys, states, 0, rk.Params())
    assert actions.dtype == jnp.int32
    assert set(actions.tolist()) == ({0} if name == "idle" else {0, 1, 2, 3})
    np.testing.assert_array_equal(pilot(keys, mirrored(states), 1, rk.Params()), swap_bits(actions))


def test_the_braking_turn_is_the_sum_of_its_ticks():
    params = rk.Params()
    kick = float(params.angular_authority) / 60
    for spin in np.linspace(0, 40, 97):
        summed = np.arange(spin - kick, 0, -kick).sum() / 60
        assert braking_turn(jnp.float32(-spin), params) == pytest.approx(
            -summed, rel=1e-5, abs=1e-7
        )


@pytest.mark.slow
def test_the_attitude_controller_stops_on_an_angle_in_near_least_time():
    rng = np.random.default_rng(0)
    target, scale = rng.uniform(-3, 3, MATCHES), rng.uniform(1, 6, MATCHES)
    params = rk.Params(inertia_scale=scale, gravity=0, arena_half_width=1e3, arena_height=1e3)

    def tick(state, _):
        action = rk.turn_to(target, state.rockets[0], params)
        state = rk.step(state, jnp.stack([action, action], -1), params)
        return state, state.rockets[0]

    start = rk.place(rk.Rocket(y=np.full(MATCHES, 500)), rk.Rocket(x=500, y=500), params)
    path = jax.lax.scan(tick, start, length=240)[1]
    past = np.sign(target) * wrapped(np.asarray(path.theta) - target)
    authority = np.asarray(params.angular_authority)
    resolution = authority / 60**2
    least_ticks = 2 * np.sqrt(np.abs(target) / authority) * 60

    assert (past <= 3.01 * resolution).all()
    arrived = np.arange(1, 241)[:, None] >= least_ticks + 3
    assert (np.abs(past) <= 3.01 * resolution)[arrived].all()
    assert (np.abs(path.omega) <= 1.01 * authority / 60)[arrived].all()


@pytest.mark.slow
def test_random_picks_all_actions_alike_and_independently():
    path = rk.rollout("random", "random", 256, trajectories=True, max_ticks=64).trajectories
    first, second = (np.asarray(rocket.action[:, 1:]) for rocket in path.rockets)
    neighbours = [(first[:, 1:], first[:, :-1]), (first[1:], first[:-1]), (first, second)]
    for one, other in neighbours:
        counts = np.bincount((4 * one + other).ravel(), minlength=16)
        # Chi-squared with 15 degrees of freedom passes 37.7 once in a thousand times.
        assert ((counts - counts.mean()) ** 2 / counts.mean()).sum() < 37.7
