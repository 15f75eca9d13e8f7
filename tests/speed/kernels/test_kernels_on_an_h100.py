"""The very PTX that an H100 would be given, run in an emulator."""

import jax
import numpy as np
import pytest
from jax.sharding import PartitionSpec

import rktbtl_jax as rk
from benchmarks.offline.compiling import device, lowered
from benchmarks.offline.emulating import emulated_gpu
from benchmarks.offline.rows import of_vmap
from rktbtl_jax.runtime.devices import mesh_of
from tests.crowds import BUSY_ARENA, agreement_in_kernels, scattered
from tests.games.soccer.soccer_helpers import crowd
from tests.helpers import KEY
from tests.speed.kernels import kernel_cases

pytestmark = pytest.mark.h100


def step_of(env, params=None, target=None):
    state, _ = jax.eval_shape(rk.Env(env.matches).reset, KEY, params)
    return lowered(env.step, state, np.zeros((env.matches, 2), "i4"), target=target)


def count_kernels(program):
    return program.as_text().count("custom_call @mosaic_gpu")


@pytest.mark.parametrize("name", kernel_cases.CASES)
def test_an_operation_means_what_it_does_in_jax(name):
    kernel_cases.check(name, emulated_gpu())


def test_craft_in_a_busy_arena_play_as_single_matches_do():
    params = rk.Params(arena=BUSY_ARENA, craft="wasp")
    share, state = agreement_in_kernels(emulated_gpu(), scattered(params, 512), params, 12)
    assert share > 0.999
    deaths = np.concatenate([rocket.death for rocket in state.rockets])
    causes = rk.Death.OBSTACLE, rk.Death.RAM, rk.Death.MISSILE
    assert min((deaths == cause).sum() for cause in causes) >= 3
    assert (state.craft[0].debris.flies.sum(-1) > 2).sum() > 10


def test_crowded_soccer_plays_as_single_matches_do():
    params = rk.make("soccer", team_size=2)
    share, _ = agreement_in_kernels(
        emulated_gpu(), crowd(np.random.default_rng(0), params), params, 10
    )
    assert share > 0.999


@pytest.mark.parametrize("capability", [(7, 5), (8, 0), (8, 9)], ids=["T4", "A100", "L4"])
def test_an_older_gpu_takes_the_plain_path_and_refuses_fused(capability):
    assert count_kernels(step_of(rk.Env(128), target=device(capability))) == 0
    with pytest.raises(rk.InputError, match=r"needs an NVIDIA GPU of compute capability 9\.0"):
        step_of(rk.Env(128, fused=True), target=device(capability))


def test_a_newer_gpu_gets_kernels_only_if_fused_insists():
    programs = (
        step_of(rk.Env(128, fused=fused), target=device((10, 0))) for fused in (False, True)
    )
    assert list(map(count_kernels, programs)) == [0, 1]


def test_a_users_own_vmap_of_the_duel_is_one_of_xlas_kernels():
    # One more packs the parameters, and one counts the loop.
    assert of_vmap("duel")["launches"] == 3


@pytest.mark.parametrize(
    ("game", "matches", "most"),
    [("duel", 1024, 8), ("duel", 4096, 8), ("duel", 1_048_576, 8), ("soccer", 65_536, 80)],
)
def test_a_users_own_vmap_takes_few_launches(game, matches, most):
    assert 1 <= of_vmap(game, matches)["launches"] <= most


def test_a_variable_turns_kernels_off(monkeypatch):
    assert count_kernels(step_of(rk.Env(128))) == 1
    monkeypatch.setenv("RKTBTL_NO_KERNELS", "1")
    assert count_kernels(step_of(rk.Env(128))) == 0


def test_a_step_inside_shard_map_is_a_kernel_as_in_the_trainer():
    env, params = rk.Env(128), rk.Params(arena={"air": True, "jars": True})
    state, _ = jax.eval_shape(env.reset, KEY, params)
    whole, mesh = PartitionSpec(), mesh_of([device()])
    step = jax.shard_map(env.step, mesh=mesh, in_specs=whole, out_specs=whole, check_vma=False)
    assert count_kernels(lowered(step, state, np.zeros((128, 2), "i4"))) == 1
