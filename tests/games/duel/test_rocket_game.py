"""`rk.RocketGame` with four rockets, against the duel and against conservation laws."""

import ast

import jax
import numpy as np
import pytest
from doubles import Doubles
from tag import Tag

import rktbtl_jax as rk
from rktbtl_jax import physics
from tests.helpers import ROOT

MATCHES = 256


@jax.jit
def flown(rockets, actions, params):
    def one(rockets, actions):
        state = rk.RocketState(rockets=tuple(map(params.placed, rockets)))
        state = rk.step(state, actions[0], params)
        return jax.lax.scan(lambda s, a: (rk.step(s, a, params), None), state, actions[1:])[0]

    return jax.vmap(one)(rockets, actions).rockets


def scattered(seed, x, y, reach, speed):
    rng = np.random.default_rng(seed)
    x, y = (middle + rng.uniform(-reach, reach, MATCHES) for middle in (x, y))
    vx, vy, theta, omega = rng.uniform(-1, 1, (4, MATCHES))
    return rk.Rocket(x=x, y=y, vx=speed * vx, vy=speed * vy, theta=3 * theta, omega=3 * omega)


@pytest.mark.slow
def test_two_rockets_apart_from_the_others_fly_as_in_the_duel():
    a, b = (scattered(seed, 10, 8.6, 1, 5) for seed in (0, 1))
    aloof = [scattered(2, x, 20, 1, 0) for x in (-10, 0)]
    actions = np.random.default_rng(0).integers(4, size=(MATCHES, 3, 4))
    found = flown([a, aloof[0], b, aloof[1]], actions, Doubles())[::2]
    duel = rk.place(a, b)
    for tick in range(3):
        duel = rk.step(duel, actions[:, tick, ::2])
    assert {rk.Death.RAM, rk.Death.PAD, rk.Death.FEET} <= set(duel.rockets[0].death.tolist())
    goes_on = np.asarray(duel.playing)
    for own, expected in zip(*map(jax.tree.leaves, (found, duel.rockets)), strict=True):
        np.testing.assert_allclose(own[goes_on], expected[goes_on], atol=2e-3)


@pytest.mark.slow
def test_a_pile_of_four_keeps_its_momentum_gains_no_energy_and_favours_no_seat():
    params, rockets = Doubles(gravity=0), [scattered(seed, 0, 20, 0.6, 3) for seed in range(4)]
    nothing = np.zeros((MATCHES, 3, 4), int)[:, :1]
    after, backward = (flown(rockets[::way], nothing, params)[::way] for way in (1, -1))

    def energy(each):
        return sum(params.mass * (r.vx**2 + r.vy**2) + params.inertia * r.omega**2 for r in each)

    for name in ("vx", "vy"):
        totals = (sum(getattr(r, name) for r in each) for each in (after, rockets))
        np.testing.assert_allclose(*totals, atol=1e-4)
    assert (energy(after) <= energy(rockets) * (1 + 1e-5)).all()
    assert np.mean(energy(after) < 0.99 * energy(rockets)) > 0.5
    for own, other in zip(*map(jax.tree.leaves, (after, backward)), strict=True):
        np.testing.assert_allclose(own, other, atol=1e-3)


@pytest.mark.parametrize("name", ["tag", "doubles"])
def test_the_examples_import_only_documented_names(name):
    source = (ROOT / "docs" / "examples" / f"{name}.py").read_text(encoding="utf-8")
    page = (ROOT / "docs" / "physics.md").read_text(encoding="utf-8")
    imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom)]
    assert {node.module for node in imports} == {"rktbtl_jax.physics"}
    assert {alias.name for node in imports for alias in node.names} <= set(physics.__all__)
    assert [each for each in physics.__all__ if f"`{each}" not in page] == []


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize("game", [Tag, Doubles])
def test_the_examples_keep_every_promise(game):
    rk.check_game(game(time_limit=6), 128)
