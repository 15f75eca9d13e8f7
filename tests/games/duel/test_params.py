"""`Params` and `Rocket`: what they accept, and what they refuse."""

import copy
import dataclasses
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from tests.helpers import ROOT, reference


def test_the_defaults_are_the_original_games():
    ticks, defaults = reference("ticks"), rk.Params().to_dict()
    assert [defaults[name] for name in ticks["param_names"]] == ticks["param_sets"][0].tolist()


def test_derived_figures():
    params = rk.Params()
    assert params.inertia == pytest.approx(1.0777, abs=1e-4)
    assert params.thrust_to_weight == pytest.approx(4.6, abs=0.01)
    assert params.angular_authority == pytest.approx(7.5, abs=0.05)
    assert params.replace(thrust=58).thrust_to_weight == 2 * params.thrust_to_weight


@pytest.mark.parametrize(
    "value", [3, 3.0, np.float64(3), np.int8(3), np.array(3.0), jnp.asarray(3.0), jnp.bfloat16(3)]
)
def test_values_become_strong_float32(value):
    for params in (rk.Params(mass=value), rk.Params().replace(mass=value)):
        assert (params.mass, params.mass.dtype, params.mass.weak_type) == (3, jnp.float32, False)


def test_traced_values_become_strong_float32_too():
    mass = jax.jit(lambda value: rk.Params(mass=value))(3.0).mass
    assert (mass.dtype, mass.weak_type) == (jnp.float32, False)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"mass": -1}, "mass must be from 0.01 to 1000 kg, not -1"),
        ({"mass": 0}, "mass must be from"),
        ({"gravity": float("nan")}, "gravity must be from .* not nan"),
        ({"thrust": float("inf")}, "thrust must be from .* not inf"),
        ({"thrust": 1e300}, r"thrust must be from .* not 1e\+300"),
        ({"com": 1.2}, "com must be from 0 to 1, not 1.2"),
        ({"com": jnp.array([0.5, -0.1])}, "com must be from 0 to 1, not -0.1"),
        ({"mass": "heavy"}, "mass must be a number, not 'heavy'"),
        ({"mass": "2"}, "mass must be a number"),
        ({"mass": None}, "mass must be a number"),
        ({"mass": True}, "mass must be a number"),
        ({"mass": [1, [2, 3]]}, "mass must be a number"),
        ({"thurst": 30}, "unknown parameter 'thurst': did you mean 'thrust'"),
        ({"self": 1}, "unknown parameter 'self'"),
        ({"mass": [1, 2], "thrust": [1, 2, 3]}, r"mass \(2,\), thrust \(3,\)"),
    ],
)
def test_impossible_parameters_are_named(values, message):
    for make in (rk.Params, rk.Params().replace):
        with pytest.raises(rk.InputError, match=message):
            make(**values)


def test_concrete_values_are_checked_under_jit_too():
    with pytest.raises(rk.InputError, match="mass"):
        jax.jit(lambda thrust: rk.Params(thrust=thrust, mass=-1))(30.0)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"x": float("nan")}, "x must be from"),
        ({"fuel": -1}, "fuel must be from 0"),
        ({"death": 10}, "death must be from 0 to 9"),
        ({"stable_ticks": 1.5}, "stable_ticks must be a whole number"),
        ({"thetta": 1}, "unknown rocket field 'thetta': did you mean 'theta'"),
    ],
)
def test_impossible_rockets_are_named(values, message):
    with pytest.raises(rk.InputError, match=message):
        rk.Rocket(**values)


def test_both_limits_of_every_parameter_are_allowed_and_survive_a_round_trip():
    for side in ("low", "high"):
        values = {name: getattr(spec, side) for name, spec in rk.Params.specs.items()}
        build = rk.Params.as_stored  # all at once, they would put the starts outside the arena
        assert build(**build(**values).to_dict()).to_dict() == values


@pytest.mark.parametrize("record", [rk.Params, rk.Rocket])
def test_records_are_keyword_only_and_frozen(record):
    with pytest.raises(TypeError):
        record(1.0)
    with pytest.raises(dataclasses.FrozenInstanceError):
        record().fuel = 1


def test_unflattening_checks_nothing():
    assert jax.tree.map(lambda leaf: -leaf, rk.Params()).mass == np.float32(-1.4)
    assert jax.grad(lambda params: params.thrust_to_weight)(rk.Params()).mass < 0
    assert copy.deepcopy(rk.Params(mass=2)).mass == 2


def test_one_array_gives_every_parameter_its_shape():
    params = rk.Params(thrust=[20, 30, 40])
    assert {leaf.shape for leaf in jax.tree.leaves(params)} == {params.shape} == {(3,)}


def test_importing_starts_no_backend_and_changes_no_flags():
    program = (
        "import os, sys; before = dict(os.environ); import rktbtl_jax, jax\n"
        "assert 'XLA_FLAGS' in before or 'XLA_FLAGS' not in os.environ\n"
        "assert 'training' not in sys.modules\n"
        # JAX refuses this once a backend has started.
        "jax.config.update('jax_num_cpu_devices', 3); assert len(jax.devices('cpu')) == 3"
    )
    subprocess.run([sys.executable, "-c", program], check=True, cwd=ROOT)
