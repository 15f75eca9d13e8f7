"""`python -m benchmarks.h100`: compile for an H100 without having one, and count kernel launches.

It needs the `h100` extra. These are counts and not timings, and a real H100 may tune differently.
"""

import functools
import re
import sys
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import typer
from jax import lax
from jax.experimental import topologies

import rktbtl_jax as rk
from benchmarks import workloads
from benchmarks.cases import WORLDS
from benchmarks.workloads import make
from rktbtl_jax.speed.devices import mesh_of
from training.config.resolving import resolve_settings
from training.ppo import PPO
from training.running.compiled import Schedule, learn
from training.running.run import Run

MOST_KERNELS_IN_A_TICK = {"duel": 8, "soccer": 80}
_BATCHES = {"duel": (1024, 4096, 65_536, 1_048_576), "soccer": (65_536,)}
_MOST_IN_A_STEP = {"duel": 40, "wild": 300, "wasp": 700, "soccer": 400}
_STEPS = 8
_OLDER_GPUS = {"T4": (7, 5), "A100": (8, 0), "L4": (8, 9)}

# The H100 SXM5's public figures, as XLA's GpuTargetConfigProto.
_H100 = """
gpu_device_info {
  cuda_compute_capability { major: 9 minor: 0 }
  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
  registers_per_core_limit: 65536  registers_per_block_limit: 65536
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472  l2_cache_size: 52428800
  device_memory_size: 85899345920  memory_bandwidth: 3350000000000
}
platform_name: "CUDA"
device_description_str: "NVIDIA H100 80GB HBM3"
"""


@functools.cache
def _device(target: str) -> Any:
    return topologies.get_topology_desc(
        "h100", "cuda", target_config=target, topology="1x1x1"
    ).devices[0]


def compile_for_h100(function: Callable[..., Any], *arguments: Any, target: str = _H100) -> str:
    """The optimised HLO."""
    sharding = jax.sharding.make_single_device_sharding(_device(target))
    shapes = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), arguments
    )
    without_a_device: Any = {"xla_gpu_autotune_level": 0}
    return jax.jit(function).lower(*shapes).compile(without_a_device).as_text() or ""


def launches_in_loops(hlo: str) -> list[int]:
    """For each loop, the kernels and copies in one pass of its body, the counter's included.

    Of the loops within it, one of unknown length counts as one pass. Every branch counts as taken.
    """
    bodies = _computations(hlo)
    return [_launches(bodies, body) for body in re.findall(r" while\(.*body=%([\w.-]+)", hlo)]


def _computations(hlo: str) -> dict[str, str]:
    return dict(re.findall(r"^(?:ENTRY )?%(\S+) [^\n]*\{\n(.*?)^\}$", hlo, re.M | re.S))


def _launches(bodies: Mapping[str, str], name: str) -> int:
    count = 0
    for line in bodies[name].splitlines():
        if re.search(r" (?:fusion|custom-call|sort|copy)(?:-start)?\(", line):
            count += 1
        elif re.search(r" (?:call|call-start|async-start|while|conditional)\(", line):
            callees = re.findall(r"(?:calls|to_apply|body|_computations?)=(\{.*?\}|%[\w.-]+)", line)
            passes = re.search(r'known_trip_count":\{"n":"(\d+)', line)
            each = sum(_launches(bodies, c) for c in re.findall(r"%([\w.-]+)", " ".join(callees)))
            count += each * (int(passes[1]) if passes else 1)
    return count


def plain_launches(matches: int, game: str) -> int:
    given = jax.eval_shape(lambda: workloads.plain(matches, game).state)
    (launches,) = launches_in_loops(compile_for_h100(workloads.plain(1, game).run, given))
    return launches


def step_launches(world: str) -> int:
    """In an `Env.step` of 4 ticks, inside the caller's own loop."""
    params, env = make(world), rk.Env(65_536)

    def play(state: rk.EnvState, actions: jax.Array) -> Any:
        def step(state: rk.EnvState, own: jax.Array) -> Any:
            state, seen = env.step(state, own)
            return state, (seen.observation, seen.reward, seen.done, seen.active)

        return lax.scan(step, state, actions)

    state, _ = jax.eval_shape(env.reset, jax.random.key(0), params)
    actions = jax.ShapeDtypeStruct((_STEPS, env.matches, len(params.teams)), jnp.int32)
    return max(launches_in_loops(compile_for_h100(play, state, actions)))


def round_launches(world: str) -> int:
    """In one round of the `accelerator` preset: 32 decisions, and 32 gradient steps."""
    run = Run(resolve_settings(None, {"preset": "accelerator", **WORLDS[world]}), None, PPO)
    state = jax.eval_shape(run.begin, None)
    program = run.program._replace(
        sharding=run.program.sharding._replace(mesh=mesh_of([_device(_H100)]))
    )
    given = jax.eval_shape(lambda: (run.hp, run.lineup, Schedule(1, 0.5, 0.0)))
    hlo = compile_for_h100(lambda *each: learn(*each, program), state.learner, *given)
    return max(launches_in_loops(hlo))


def fused_programs() -> dict[str, str]:
    env = rk.Env(4096, fused=True)
    state, actions = env.reset(jax.random.key(0))[0], jnp.zeros((env.matches, 2), jnp.int32)

    def whole_matches(key: jax.Array, params: rk.Params) -> rk.Results:
        return rk.rollout("hunter", "lander", 4096, key, params, fused=True)

    return {
        "a decision": compile_for_h100(env.step, state, actions),
        "whole scripted matches": compile_for_h100(whole_matches, state.key, state.params),
    }


def refuses_to_fuse(major: int, minor: int) -> bool:
    """For an H100 that claims an older compute capability, on which the compiler would abort."""
    env, older = (
        rk.Env(128, fused=True),
        _H100.replace("major: 9 minor: 0", f"major: {major} minor: {minor}"),
    )
    state, actions = env.reset(jax.random.key(0))[0], jnp.zeros((env.matches, 2), jnp.int32)
    try:
        compile_for_h100(env.step, state, actions, target=older)
    except rk.InputError:
        return True
    return False


def main(
    rounds: Annotated[
        bool, typer.Option(help="Also count a training round, which takes minutes.")
    ] = False,
) -> None:
    """Count the kernels that an H100 would launch."""
    jax.config.update("jax_platforms", "cpu")
    passed = True
    for game, batches in _BATCHES.items():
        for matches in batches:
            launches = plain_launches(matches, game)
            print(f"plain path, {game}, {matches:,} matches: {launches} launches a tick")
            passed &= 1 <= launches <= MOST_KERNELS_IN_A_TICK[game]
    for world, most in _MOST_IN_A_STEP.items():
        print(f"Env.step, {world}: {(launches := step_launches(world))} launches")
        passed &= 1 <= launches <= most
        if rounds:
            print(f"a training round, {world}: {round_launches(world):,} launches")
    for name, hlo in fused_programs().items():
        kernels, loops = hlo.count('custom_call_target="mosaic_gpu'), len(launches_in_loops(hlo))
        print(f"fused path, {name}: {kernels} Pallas kernel, and {loops} loops around it")
        passed &= (kernels, loops) == (1, 0)
    if not passed:
        sys.exit("error: too many launches")
    for name, capability in _OLDER_GPUS.items():
        if not refuses_to_fuse(*capability):
            sys.exit(f"error: the fused path is not refused on the {name}")
        print(f"fused path: refused on the {name}")


if __name__ == "__main__":
    typer.run(main)
