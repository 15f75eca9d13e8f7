"""How craft fly, stand, hit and break, against closed forms and conservation laws."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from tests.games.duel.craft import craft_helpers as plain
from tests.helpers import KEY, absurd_params

pytestmark = pytest.mark.slow

COUNT = 2048  # for every batch, so that they share one compiled step
AWAY = {"x": -13.0, "y": 24.0, "death": rk.Death.RAM}
TABLE = "FFCFF\nL^.^L\n"
FEET_BELOW_ITS_CENTRE = 0.7 + 0.48 * (1 - 0.5 / 1.2)


@functools.cache
def grids(seed):
    rng = np.random.default_rng(seed)
    return [plain.random_grid(rng) for _ in range(COUNT)]


def each(value):
    return np.broadcast_to(value, COUNT)


def staged(craft, a, b=AWAY, **physics):
    params = rk.Params(craft=craft, **{"dt": each(1 / 60), **physics})
    a, b = ({name: each(value) for name, value in one.items()} for one in (a, b))
    return rk.place(rk.Rocket(**a), rk.Rocket(**b), params), params


def random_craft():
    return plain.designs_of(grids(0)), plain.designs_of(grids(1))


def flown(state, params, ticks, actions=(0, 0)):
    for _ in range(ticks):
        state = rk.step(state, np.broadcast_to(actions, (COUNT, 2)), params)
    return state


def first(tree):
    return jax.tree.map(lambda leaf: np.asarray(leaf)[0], tree)


def left_of(state, seat=0):
    """The first match's modules, as symbols in the order of their slots."""
    craft = first(state.craft[seat])
    return "".join(".CAFTL^v<>"[kind] for kind in craft.modules.kind[np.asarray(craft.has)])


def charge(seed, fastest, spin):
    """Two random craft, just clear of each other and closing."""
    rng, craft = np.random.default_rng(seed), random_craft()
    reach = sum(np.asarray(one.reach) for one in staged(craft, {"y": 9}, {})[0].craft)
    way, speed = np.exp(2j * np.pi * rng.random(COUNT)), rng.uniform(0, fastest, COUNT)
    offset, velocity = way * reach / 2, -way * speed / 2 * np.exp(1j * rng.normal(0, 0.15, COUNT))
    pair = [
        {
            "x": side * offset.real,
            "y": 500 + side * offset.imag,
            "vx": side * velocity.real,
            "vy": side * velocity.imag,
            "theta": rng.uniform(-3.14, 3.14, COUNT),
            "omega": rng.uniform(-spin, spin, COUNT),
        }
        for side in (1, -1)
    ]
    return craft, pair


def in_space(craft, pair, **physics):
    pair = [{**one, "y": one["y"] - 482} for one in pair]
    room = {"arena_half_width": 1000, "arena_height": 1000, "pad_x": 900}
    return staged(craft, *pair, gravity=0, **room, **physics)


def test_thrusters_give_newtons_accelerations_and_burn_fuel():
    lit = np.random.default_rng(0).integers(0, 256, COUNT)
    before, params = staged(random_craft(), {"y": 18})
    after = flown(before, params, 1, np.c_[lit, lit]).rockets[0]
    for index, grid in enumerate(grids(0)[:200]):
        rows, (mass, _, inertia) = plain.thrusters(grid), plain.bulk(grid)
        rows = rows[lit[index] >> np.arange(len(rows)) & 1 == 1]
        wanted = (rows.sum(0) * 29 / [mass, mass, inertia] - [0, 9, 0]) / 60
        found = [float(each[index]) for each in (after.vx, after.vy, after.omega)]
        assert found == pytest.approx(wanted, abs=1e-5)
        burnt = before.rockets[0].fuel[index] - after.fuel[index]
        assert burnt == pytest.approx((6.15 * len(rows) + 0.375) / 60, abs=1e-4)


def test_it_stands_on_its_springs_and_wins():
    state, params = staged(TABLE, {"x": 10, "y": 7.6 + FEET_BELOW_ITS_CENTRE}, leg_stiffness=500)
    state = first(flown(state, params, 150))
    assert state.outcome == rk.Outcome.SEAT_0_WINS
    sag = 1.2 * 1.4 * 9 / 1000
    assert state.rockets[0].y == pytest.approx(7.4 + FEET_BELOW_ITS_CENTRE - sag, abs=1e-4)


def test_legs_never_add_energy_whatever_their_spring():
    rng, designs = (
        np.random.default_rng(0),
        jax.tree.map(lambda a: a[:COUNT], rk.catalogue("random")),
    )
    springs = {
        "leg_stiffness": 10 ** rng.uniform(3, 7, COUNT),
        "leg_damping": 10 ** rng.uniform(1.3, 5, COUNT),
    }
    state, params = staged(designs, {"y": 18}, **springs)
    below = rk.observe(state, params, ["stance_below"])[:, 0, 0]
    state, params = staged(designs, {"x": 10, "y": 7.45 + below}, **springs)
    for _ in range(50):
        state = flown(state, params, 4)
        assert (state.rockets[0].y <= 7.4501 + below).all()
    stance = rk.observe(state, params, ["stance_left", "stance_right"])[:, 0].min(-1)
    # A drop of 5 cm cannot lift the centre of mass of these over a foot.
    is_steady = np.hypot(stance, below) - below > 0.06
    assert is_steady.mean() > 0.5
    assert state.won_by(0)[is_steady].all()


@pytest.mark.parametrize(("speed", "left"), [(4.5, "^^FFCFFLL"), (5.5, "^^FFCFF")])
def test_a_hard_landing_costs_the_legs(speed, left):
    start = {"x": 10, "y": 7.41 + FEET_BELOW_ITS_CENTRE, "vy": -speed}
    assert left_of(flown(*staged(TABLE, start, gravity=0), 3)) == left


@pytest.mark.parametrize(
    ("tip", "speed", "left"),
    [("F", 2.9, "FFC"), ("F", 3.1, "FC"), ("T", 3.1, "FC"), ("A", 3.1, "AFC"), ("A", 80, "AFC")],
)
def test_a_hard_hit_destroys_the_module_that_was_hit_unless_it_is_armour(tip, speed, left):
    pair = {"y": 15, "vy": speed}, {"y": 17.3}
    state = flown(*staged((f"{tip}\nF\nC\n", "C\nA\n"), *pair, gravity=0), 30 if speed < 9 else 2)
    assert (left_of(state), left_of(state, 1)) == (left, "CA")
    assert first(state).rockets[1].vy > speed / 3


def test_a_flat_hit_favours_neither_end():
    drop = {"x": 10, "y": 8.2, "vy": -4, "theta": 1e-5}
    state = flown(*staged("ACA\nF.F\n", drop, gravity=0), 10)
    assert left_of(state) == "ACA"
    assert abs(first(state).rockets[0].omega) < 0.01


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ({"y": 0.3, "vy": -1}, rk.Death.GROUND),
        ({"y": 27.7, "vy": 1}, rk.Death.CEILING),
        ({"x": 15.7, "y": 15, "vx": 1}, rk.Death.WALL),
        ({"x": 10, "y": 7.8, "vy": -4}, rk.Death.PAD),
        ({"x": 10, "y": 7.8, "vy": -2}, rk.Death.NONE),
        ({"x": -13, "y": 23.4, "vy": 4}, rk.Death.RAM),
    ],
)
def test_what_kills_a_bare_core(start, cause):
    assert first(flown(*staged("C\n", start, gravity=0), 10)).rockets[0].death == cause


def test_a_lost_thruster_burns_on_for_a_moment_and_debris_ends_at_a_solid():
    state, params = staged(TABLE, {"x": 10, "y": 12}, thrust=2.1, gravity=0)
    state = flown(state, params, 1, (1, 0))
    state = rk.knock_out(state, 0, 0b11, params)
    before, after = (first(s.craft[0].debris) for s in (state, flown(state, params, 40)))
    gained = np.hypot(after.velocity.x - before.velocity.x, after.velocity.y - before.velocity.y)
    assert gained[:2] == pytest.approx([2.1 / 0.21 * 0.25, 0], abs=1e-3)

    fallen = first(flown(state, params.replace(gravity=9), 90).craft[0].debris)
    assert not fallen.flies[1]
    assert 7.5 < fallen.position.y[1] < 7.8


@pytest.mark.parametrize(
    "drift", [{"x": 14.5, "y": 15, "vx": 1}, {"y": 1.5, "vy": -1}, {"x": 10, "y": 8.6, "vy": -1}]
)
def test_slow_debris_does_not_creep_through_anything(drift):
    state, params = staged("C\nF\n", drift, gravity=0)
    state = rk.knock_out(state, 0, 0b10, params)
    state = state.replace(rockets=(state.rockets[0].replace(vx=0, vy=0), state.rockets[1]))
    debris = first(flown(state, params, 120).craft[0].debris)
    assert not debris.flies[1]
    assert debris.position.x[1] < 16
    assert debris.position.y[1] > (7.2 if drift["y"] == 8.6 else 0)


def test_momentum_is_conserved_through_hits_and_breaks():
    start, params = in_space(*charge(0, 20, 5))
    state = start
    for _ in range(30):
        state, before = flown(state, params, 1), state
        (linear, _, energy), (new_linear, _, new_energy) = map(plain.momenta, (before, state))
        assert abs(new_linear - linear).max() < 2e-4
        assert (new_energy <= energy * (1 + 1e-5) + 1e-4).all()
    lost = [
        (s.attached != e.attached).mean() for s, e in zip(start.craft, state.craft, strict=True)
    ]
    assert min(lost) > 0.4


def test_a_mirrored_match_plays_the_mirror_image():
    def mirrored(state):
        rockets = [
            r.replace(**{name: -getattr(r, name) for name in ("x", "vx", "theta", "omega")})
            for r in state.rockets[::-1]
        ]
        return state.replace(
            rockets=tuple(rockets), craft=tuple(c.mirrored() for c in state.craft[::-1])
        )

    craft, pair = charge(1, 20, 5)
    state, params = staged(
        craft, *({**one, "x": one["x"] + 8, "y": one["y"] - 488} for one in pair)
    )
    rng, odd, start = np.random.default_rng(0), 0, state
    for _ in range(120):
        actions = rng.integers(0, 256, (COUNT, 2))
        twin = mirrored(flown(mirrored(state), params, 1, actions[:, ::-1]))
        state = flown(state, params, 1, actions)
        leaves = zip(*(jax.tree.leaves((s.rockets, s.craft)) for s in (state, twin)), strict=True)
        agree = [np.isclose(a, b, 1e-3, 5e-3).reshape(COUNT, -1).all(1) for a, b in leaves]
        odd += np.sum(~np.all(agree, 0))
    # Rounding tips the odd hit over a threshold.
    assert odd <= 1e-4 * 120 * COUNT
    assert (state.craft[0].attached != start.craft[0].attached).mean() > 0.8


def test_a_design_typed_the_other_way_round_flies_the_mirrored_path():
    turned = {rk.Intent(a): rk.Intent(b) for a, b in [(4, 8), (8, 4), (16, 32), (32, 16)]}
    paths = []
    for side, these in ((1, grids(0)), (-1, map(plain.flipped, grids(0)))):
        state, params = staged(
            plain.designs_of(these), {"x": 3 * side, "y": 18}, thrust=3, gravity=1
        )
        for intent in rk.Intent:
            lit = rk.thrusters_for(
                intent if side > 0 else turned.get(intent, intent), state, 0, params
            )
            state = flown(state, params, 8, np.c_[lit, lit])
        rocket = state.rockets[0]
        paths.append([side * rocket.x, rocket.y, side * rocket.omega])
    np.testing.assert_allclose(*paths, atol=1e-3)
    assert np.std(paths[0][2]) > 0.1


def poses_between(before, after, seat):
    """Where the modules that were attached are, at 16 moments of a tick. NaN for the others."""
    was, has = plain.module_motion(before, seat)[::4]
    centre = before.rockets[seat].x + 1j * np.asarray(before.rockets[seat].y, float)
    turn = np.angle(np.exp(1j * np.asarray(after.rockets[seat].theta - before.rockets[seat].theta)))
    core = np.asarray(before.craft[seat].modules.kind == rk.Module.CORE)
    end = plain.module_motion(after, seat)[0][core] - (was[core] - centre) * np.exp(1j * turn)
    for share in np.linspace(0, 1, 17)[1:]:
        arm = (was - centre[:, None]) * np.exp(1j * share * turn)[:, None]
        yield np.where(has, (centre + share * (end - centre))[:, None] + arm, np.nan)


@pytest.mark.parametrize("crush_speed", [3, 1e6])
def test_no_module_passes_through_another(crush_speed):
    state, params = in_space(*charge(2, 80, 40), crush_speed=crush_speed)
    least = np.inf
    for _ in range(12):
        state, before = flown(state, params, 1), state
        for a, b in zip(*(poses_between(before, state, seat) for seat in (0, 1)), strict=True):
            least = np.minimum(least, np.nanmin(abs(a[:, :, None] - b[:, None]), (1, 2)))
    # To slip between two neighbours, it would have to come within a radius of one.
    assert least.min() > 0.24
    assert (least < 0.48).mean() > 0.7


@pytest.mark.parametrize("crush_speed", [3, 1e6])
def test_no_module_passes_through_a_pad_or_the_bounds(crush_speed):
    craft, (one, _) = charge(3, 160, 40)
    reach = staged(craft, {})[0].craft[0].reach + 0.2
    start = {**one, "x": 10 + one["x"], "y": 7.2 - np.sign(one["vy"]) * reach}
    state, params = staged(craft, start, crush_speed=crush_speed)
    least = np.inf
    for _ in range(30):
        state, before = flown(state, params, 1), state
        for at in poses_between(before, state, 0):
            across = np.maximum(abs(abs(at.real) - 10) - 2.4, 0)
            least = np.minimum(least, np.nanmin(np.hypot(across, at.imag - 7.2), 1))
            assert not ((abs(at.real) > 16.24) | (abs(at.imag - 14) > 14.24)).any()
    assert least.min() > 0.05
    assert (least < 0.4401).mean() > 0.6  # they did touch


def test_nothing_goes_non_finite_at_any_limit():
    rng = np.random.default_rng(0)
    fleet = rk.Params(craft=random_craft()).craft
    ends = {n: rng.choice([s.low, s.default, s.high], COUNT) for n, s in fleet.specs.items()}
    params = absurd_params(rng, COUNT).replace(craft=fleet.replace(**ends))
    state = rk.place(*(rk.Rocket(x=rng.choice([0, 1.0], COUNT), y=each(9.0)) for _ in "ab"), params)
    for _ in range(150):
        state = flown(state, params, 2, rng.integers(0, 256, (COUNT, 2)))
    for leaf in jax.tree.leaves((state, rk.observe(state, params))):
        assert np.isfinite(leaf).all()


def test_a_batch_plays_as_its_matches_do_under_vmap_which_has_no_branch():
    craft, pair = charge(4, 20, 5)
    state, params = staged(
        craft, *({**one, "x": one["x"] + 8, "y": one["y"] - 488} for one in pair)
    )
    actions, step = jnp.full((COUNT, 2), 5), jax.jit(jax.vmap(rk.step))
    text = str(jax.make_jaxpr(step)(state, actions, params))
    assert "cond" not in text
    assert "while" not in text
    for _ in range(6):
        state = flown(state, params, 10, actions)
        both = step(state, actions, params), rk.step(state, actions, params)
        for a, b in zip(*map(jax.tree.leaves, both), strict=True):
            assert np.isclose(a, b, 1e-3, 1e-3).mean() > 0.999


def test_gradients_are_finite_and_right_in_flight():
    def rise(thrust):
        params = rk.Params(craft="dart", thrust=thrust)
        return rk.step(rk.reset(KEY, params), jnp.array([3, 0]), params).rockets[0].vy

    assert jax.jit(jax.grad(rise))(29.0) == pytest.approx(2 / (1.7 * 1.4) / 60, rel=1e-4)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_an_accelerator_gets_the_plain_form(platform):
    state, params = staged(random_craft(), {"y": 18})
    traced = jax.jit(rk.step).trace(state, jnp.zeros((COUNT, 2), int), params)
    assert "scatter" not in traced.lower(lowering_platforms=(platform,)).as_text()


@pytest.mark.filterwarnings("error::FutureWarning")
def test_every_leaf_keeps_32_strong_bits_even_with_64_enabled():
    with jax.enable_x64():
        env = rk.Env(128, control="intents", opponents=["lander"])
        state, _ = jax.eval_shape(env.reset, KEY, rk.Params(craft="dart", arena="wild"))
        after, seen = jax.eval_shape(env.step, state, jnp.zeros((128, 2), int))
    leaves = jax.tree.leaves((state.matches, after.matches, seen))
    assert {(leaf.dtype.itemsize, leaf.weak_type) for leaf in leaves} == {(1, False), (4, False)}
