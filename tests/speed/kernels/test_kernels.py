"""Kernels, in Pallas's interpreter unless there is a GPU, against the plain path."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rktbtl_jax as rk
from benchmarks.agreement import are_alike
from rktbtl_jax.speed.kernel_choice import Kernels, choosing, runs_kernels
from rktbtl_jax.speed.kernels.per_match import per_match
from rktbtl_jax.speed.kernels.scheduling import schedule
from rktbtl_jax.speed.sparing import where_needed
from tests.crowds import agreement_in_kernels
from tests.doubles import Doubles, leaver
from tests.games.soccer.soccer_helpers import crowd
from tests.helpers import KEY, difference, from_rows, reference, reference_params, to_rows
from tests.speed.kernels import kernel_cases
from tests.sprint import TINY, Sprint, Track
from training.ppo import train

ROWS = jnp.arange(12.0).reshape(4, 3)


def kernels_in(function, *arguments):
    with choosing(Kernels.ALWAYS):
        lowered = jax.jit(function).trace(*arguments).lower(lowering_platforms=("cuda",))
    return [line for line in lowered.as_text().splitlines() if "custom_call @mosaic_gpu" in line]


def scaled(rows, scale):
    return per_match((len(rows),), lambda rows, scale: jnp.sin(rows) * scale, rows, scale)


@pytest.mark.slow
@pytest.mark.parametrize("name", kernel_cases.CASES)
def test_an_operation_means_what_it_does_in_jax(name):
    kernel_cases.check(name, choosing(Kernels.ALWAYS))


def test_only_the_entries_that_need_work_get_it():
    def halved(rows, limits):
        return where_needed(rows > limits[:, None], jnp.divide, (rows, limits), -rows)

    limits = jnp.array([9.0, 4, 2, 9])
    with choosing(Kernels.ALWAYS):
        found = jax.jit(lambda *given: per_match((4,), halved, *given, essential="it"))(
            ROWS, limits
        )
    np.testing.assert_allclose(
        found, [[0, -1, -2], [-3, -4, 1.25], [3, 3.5, 4], [-9, 10 / 9, 11 / 9]]
    )


@pytest.mark.parametrize("axes", [(0, 0), (0, None), (None, 0), (1, 0)])
def test_a_vmap_of_batches_is_one_kernel(axes):
    rows = ROWS if axes[0] is None else jnp.stack([ROWS, -ROWS], axes[0])
    given = rows, jnp.float32(2) if axes[1] is None else jnp.array([2.0, 3])
    with choosing(Kernels.ALWAYS):
        found = jax.jit(jax.vmap(scaled, axes))(*given)
    np.testing.assert_allclose(found, jax.vmap(scaled, axes)(*given), rtol=1e-6)
    assert len(kernels_in(jax.vmap(scaled, axes), *given)) == 1


def test_derivatives_take_the_plain_path():
    with choosing(Kernels.ALWAYS):
        slopes = jax.jit(jax.grad(lambda rows: scaled(rows, 2.0).sum()))(ROWS)
    np.testing.assert_allclose(slopes, 2 * np.cos(ROWS), rtol=1e-6)


def test_a_result_that_nothing_reads_is_not_written():
    def first(rows):
        return per_match((4,), lambda rows: (rows.sum(1), rows * rows), rows)[0]

    (kernel,) = kernels_in(first, ROWS)
    assert kernel.endswith("-> tensor<4x1xf32>")


def test_weights_with_as_many_rows_as_there_are_matches_stay_shared():
    def weighted(rows, weights):
        return per_match((4,), lambda a, b: a * b.sum(), rows, weights, shared=weights)

    with choosing(Kernels.ALWAYS):
        np.testing.assert_array_equal(jax.jit(weighted)(ROWS, jnp.ones(4)), 4 * ROWS)


def test_a_function_that_prints_still_does(capsys):
    def noisy(rows):
        jax.debug.print("{} matches", len(rows), ordered=True)
        return -rows

    with choosing(Kernels.ALWAYS):
        np.testing.assert_array_equal(jax.jit(lambda a: per_match((4,), noisy, a))(ROWS), -ROWS)
    jax.effects_barrier()
    assert capsys.readouterr().out == "4 matches\n"


def test_two_sums_over_the_same_values_advance_together():
    needs = {(name, at): [(name, at - 1), ("x", at)] for name in "ab" for at in range(1, 9)}
    needs |= {(name, 0): [("x", 0)] for name in "ab"}
    order = schedule([("a", 8), ("b", 8)], lambda step: needs.get(step, []))
    assert [at for _, at in order] == sorted([*range(9)] * 3)


@pytest.mark.parametrize(
    ("capability", "runs"), [("9.0", True), ("10.0", False), ("8.9", False), ("gfx942", False)]
)
def test_which_gpus_run_kernels(capability, runs):
    assert runs_kernels(type("Device", (), {"compute_capability": capability})) == runs


class Spectral(Sprint):
    rules = "spectral-v1"

    def step(self, state, actions):
        return Track(**vars(state) | {"x": state.x + 0.01 * abs(jnp.fft.fft(actions))})


def test_a_game_that_no_kernel_can_hold_is_named_when_fused_insists():
    with pytest.raises(
        rk.InputError, match=r"cannot put a tick of .*Spectral in a kernel, because"
    ):
        rk.rollout("idle", "idle", 4, 0, Spectral(), fused=True)


@pytest.mark.slow
def test_a_users_game_with_opponents_and_every_aid_of_the_view():
    options = {"opponents": [leaver, "random"], "opponent_share": 0.7, "noise": 0.1, "delay": 1}
    plain, fused = (rk.Env(10, period=25, fused=fused, **options) for fused in (False, True))
    state, _ = plain.reset(KEY, Doubles(gust=0.1))
    ended, actions = 0, np.arange(40).reshape(10, 4) % 16
    assert len(kernels_in(fused.step, state, actions)) == 1
    for _ in range(8):
        after, seen = fused.step(state, actions)
        state, wanted = plain.step(state, actions)
        assert are_alike(
            *((s.matches, s.memory, t) for s, t in ((after, seen), (state, wanted)))
        ).all()
        ended += wanted.match_done.sum()
    assert ended > 3


def test_a_scripted_rollout_is_one_kernel_and_a_networks_has_one_for_its_tick():
    def play(pilot):
        return lambda params: rk.rollout(pilot, "camper", 200, KEY, params)

    assert len(kernels_in(play("hunter"), rk.Params())) == 1
    # Its start, its tick, and what the network sees.
    assert len(kernels_in(play("rookie"), rk.Params())) >= 2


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


@pytest.mark.slow
def test_whole_fused_matches_end_alike():
    def both(ticks):
        return [rk.rollout("hunter", "lander", 200, max_ticks=ticks, fused=f) for f in (0, 1)]

    plain, fused = both(None)
    np.testing.assert_array_equal(fused.outcome, plain.outcome)
    # A pilot's thresholds magnify rounding, so the states are compared early on.
    plain, fused = both(120)
    assert difference(to_rows(fused.final), to_rows(plain.final)).max() < 1e-4


@pytest.mark.slow
def test_crowded_soccer_plays_as_single_matches_do():
    params = rk.make("soccer", team_size=1, bullets=1)
    share, _ = agreement_in_kernels(
        choosing(Kernels.ALWAYS), crowd(np.random.default_rng(0), params), params, 10
    )
    assert share > 0.999


@pytest.mark.slow
def test_training_in_kernels_gives_the_weights_of_the_plain_path():
    settings = TINY | {"steps": 2000, "opponents": ["runner"], "opponent_share": 0.25}
    plain, fused = (train(**settings, fused=fused)[0].weights for fused in (False, True))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-3), fused, plain)
