"""The Pallas kernel, in its interpreter unless there is a GPU, against the plain path."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from rktbtl_jax.speed.kernel import repeat_in_kernel
from tests.helpers import DATA, KEY, difference, from_rows, reference, reference_params, to_rows


def test_the_kernel_runs_each_match_with_its_own_and_shared_inputs():
    def tick(match, inputs):
        left, total, odd = match
        way = jnp.where(odd, -1, 1)
        added = way * jnp.floor(inputs["own"]) + jnp.sqrt(inputs["shared"])
        return left - (left > 0), jnp.where(left > 0, total + added, total), odd

    left, own = jnp.arange(300) // 5, jnp.linspace(-9, 9, 300)
    matches, inputs = (left, jnp.zeros(300), left % 2 == 1), {"own": own, "shared": jnp.float32(4)}
    after = jax.jit(lambda *given: repeat_in_kernel(tick, lambda m: m[0] > 0, *given, 37))(
        matches, inputs
    )
    played = np.minimum(left, 37)
    np.testing.assert_array_equal(after[0], left - played)
    expected = played * ((1 - 2 * (left % 2)) * np.floor(own) + 2)
    np.testing.assert_allclose(after[1], expected, rtol=1e-6, atol=1e-4)


@pytest.mark.slow
def test_a_fused_decision_agrees_on_the_reference_ticks():
    data, params = reference("ticks"), reference_params()
    state = rk.EnvState(from_rows(data["state"], params), params, KEY)
    plain, fused = (
        rk.Env(len(data["state"]), period=2, fused=fused).step(state, data["action"])[1].final_state
        for fused in (False, True)
    )
    assert (plain.tick == 2).mean() > 0.8
    np.testing.assert_array_equal(fused.outcome, plain.outcome)
    assert difference(to_rows(fused), to_rows(plain)).max() < 1e-3


def test_a_scripted_rollout_lowers_to_one_kernel():
    def play(params):
        return rk.rollout("hunter", "camper", 200, KEY, params, fused=True)

    lowered = jax.jit(play).trace(rk.Params()).lower(lowering_platforms=("cuda",)).as_text()
    assert lowered.count("custom_call @mosaic_gpu") == 1
    assert "stablehlo.while" not in lowered


@pytest.mark.parametrize("pilot", ["random", DATA / "formats" / "policy-v1.safetensors"])
def test_pilots_that_no_kernel_can_hold_are_refused(pilot):
    with pytest.raises(rk.InputError, match="no networks, arrays or random keys"):
        rk.rollout(pilot, "idle", 8, fused=True)


def test_it_records_no_trajectories():
    with pytest.raises(rk.InputError, match="records no trajectories"):
        rk.rollout("idle", "idle", 8, fused=True, trajectories=True)


@pytest.mark.slow
def test_whole_fused_matches_end_alike():
    plain, fused = (rk.rollout("hunter", "lander", 200, fused=fused) for fused in (False, True))
    np.testing.assert_array_equal(fused.outcome, plain.outcome)
    # A pilot's thresholds magnify rounding, so only most matches are the very same.
    assert np.mean(fused.ticks == plain.ticks) > 0.5


@pytest.mark.slow
def test_opponents_fly_inside_the_kernel():
    options = {"period": 30, "opponents": ["lander"], "opponent_share": 0.5}
    state, actions = rk.Env(8).reset(KEY)[0], np.arange(16).reshape(8, 2) % 3
    plain, fused = (
        rk.Env(8, fused=fused, **options).step(state, actions)[0].matches for fused in (False, True)
    )
    assert difference(to_rows(fused), to_rows(plain)).max() < 1e-4
