"""The compiler hints change no result, and still have their effect."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from benchmarks.limit import operations_in_a_tick
from rktbtl_jax.speed import fusion
from tests.helpers import KEY
from tests.ppo_runs import resolve_settings
from training.running.compiled import Stretch, learn
from training.running.run import Run

FLOATS = jnp.array([0.0, -0.0, 1 / 3, -1e30, 1e-30, jnp.inf, jnp.nan, 7])


def test_one_loop_keeps_every_bit():
    def stage(floats, integers):
        return -floats, ~integers, integers > 0, jnp.float32(2), floats

    given = FLOATS, jnp.array([0, -7, 2**31 - 1, -(2**31), 1, 2, 3, 4])
    for plain, fused in zip(stage(*given), jax.jit(fusion.one_loop(stage))(*given), strict=True):
        assert np.asarray(plain).tobytes() == np.asarray(fused).tobytes()


def hinted(x, scale, over):
    (scale,) = fusion.spread((scale,), over)
    return fusion.as_rows(fusion.one_loop(lambda x: (x * scale, x**2, scale + 1))(x))


def unhinted(x, scale, over):
    return jnp.stack(jnp.broadcast_arrays(x * scale, x**2, scale + 1, over)[:3], axis=-1)


@pytest.mark.parametrize("inner", [(0, None, 0), (0, 0, 0), (None, 0, None), (0, None, None)])
@pytest.mark.parametrize("outer", [(0, None, 0), (-1, -1, -1), (None, 0, None)])
def test_hints_pass_through_vmap_and_derivatives(inner, outer):
    def argument(index):
        shape = [6] * (inner[index] is not None)
        if outer[index] is not None:
            shape.insert(len(shape) if outer[index] else 0, 4)
        return jnp.arange(np.prod(shape, dtype=int)).reshape(shape) + index

    x, scale, over = argument(0) / 3, argument(1) / 5, argument(2)

    def results(function):
        def batched(x, scale):
            return jax.vmap(jax.vmap(function, inner), outer)(x, scale, over)

        value, back = jax.vjp(batched, x, scale)
        return jax.jvp(batched, (x, scale), (scale.sum() * x, scale)), back(value)

    found, expected = (jax.jit(results, static_argnums=0)(f) for f in (hinted, unhinted))
    chex.assert_trees_all_close(found, expected, rtol=1e-5)


def test_the_gpu_form_of_spread_is_a_broadcast():
    over = jnp.array([0, 1, -1, 2**31 - 1, -(2**31), 2, -2, 3600])
    found = fusion._spread_on_a_gpu(over, FLOATS[2], FLOATS, FLOATS[3])
    np.testing.assert_array_equal(found, jnp.broadcast_arrays(FLOATS[2], FLOATS, FLOATS[3]))


def test_the_hints_export_with_an_open_batch_size():
    shape = jax.export.symbolic_shape("matches")
    given = [jax.ShapeDtypeStruct(shape, dtype) for dtype in (jnp.float32, jnp.float32, jnp.int32)]
    exported = jax.export.export(jax.jit(hinted), platforms=["cpu", "cuda", "tpu"])(*given)
    arguments = FLOATS, FLOATS[::-1], jnp.arange(8)
    np.testing.assert_array_equal(exported.call(*arguments), unhinted(*arguments))


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="counts the work of a CPU")
def test_the_compiled_step_repeats_little_of_its_work():
    # Without `one_loop` there are over 20,000. JAX 0.10.2 counts 1,955, and 0.12.2 counts 1,880.
    assert 1860 < operations_in_a_tick() < 1975


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_the_environment_and_ppo_lower_for_accelerators_without_the_cpu_forms(platform):
    def lowered(function, *arguments):
        return function.trace(*arguments).lower(lowering_platforms=(platform,)).as_text()

    env = rk.Env(8)
    state = jax.eval_shape(env.reset, KEY)[0]
    env_step = lowered(jax.jit(env.step), state, np.zeros((8, 2), np.int32))
    assert "stablehlo.sqrt" in env_step
    assert "stablehlo.reduce(" not in env_step
    assert ("optimization_barrier" in env_step) == (platform == "cuda")

    run = Run(resolve_settings(None, {"preset": "smoke"}))
    given = run.algorithm, run.league
    learner = jax.eval_shape(run.begin, None).learner
    assert "dot_general" in lowered(learn, learner, *given, Stretch(1, 0.0, 0.0), run.mesh)
