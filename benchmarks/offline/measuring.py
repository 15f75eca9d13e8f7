"""All the counts of one stage of one world, on either path."""

import functools
from typing import Any, NamedTuple
from unittest import mock

import jax
import numpy as np

import rktbtl_jax as rk
from benchmarks.agreement import are_alike
from benchmarks.offline.assembling import assembled
from benchmarks.offline.compiling import compiled, device, lowered
from benchmarks.offline.counting import Counts, counts_in_loops
from benchmarks.offline.emulating import emulated_gpu
from benchmarks.offline.predicting import MATCHES, KernelCounts
from benchmarks.offline.stages import Stage, in_a_loop
from benchmarks.workloads import make
from rktbtl_jax.speed.compiling import Effort, big_program, with_effort
from rktbtl_jax.speed.kernels.choosing import Kernels, choosing
from rktbtl_jax.speed.kernels.program import Program

_EMULATED, _DECISIONS = 500, 200  # matches, and how long they are first played on the CPU


class Measured(NamedTuple):
    counts: Counts
    kernel: KernelCounts | None = None
    agreement: float | None = None  # the share of matches that the kernel plays as the CPU does


def of_main_loop(*program: Any) -> Counts:
    """The counts of one pass, for a function and its arguments."""
    return max(counts_in_loops(compiled(lowered(*program)).hlo), key=lambda each: each.launches)


def plainly(world: str, stage: Stage) -> Measured:
    with choosing(Kernels.NEVER):
        return Measured(of_main_loop(*in_a_loop(stage, make(world), MATCHES)))


def by_default(world: str, stage: Stage) -> Measured:
    """The kernel's own counts come from emulating it, in matches of all ages with random actions."""
    # What surrounds a kernel does not depend on its body, which need not be compiled twice.
    with mock.patch.object(Program, "run", _one_store_each):
        counts = of_main_loop(*in_a_loop(stage, make(world), MATCHES))
    env, state, actions = _aged(world)

    def outcome(state: rk.EnvState, actions: Any) -> Any:
        after, kept = stage.run(env, state, actions)
        return after.matches, kept

    with with_effort(Effort.NONE):
        wanted = big_program("the reference")(outcome)(state, actions)
    with emulated_gpu() as kernels:
        agreement = are_alike(jax.jit(outcome)(state, actions), wanted).mean()
    ((ptx, (activity,)),) = kernels
    code = assembled(ptx)
    own = KernelCounts(
        instructions=round(sum(code.instructions[b] * n for b, n in activity.warps.items())),
        registers=code.registers,
        spilled_bytes=round(sum(code.spilled_bytes[b] * n for b, n in activity.sectors.items())),
    )
    return Measured(counts, own, float(agreement))


def kernels_on(capability: tuple[int, int], env: rk.Env) -> int:
    """How many of our kernels a step of the duel has, on a GPU of this compute capability."""
    state, _ = jax.eval_shape(rk.Env(env.matches).reset, jax.random.key(0))
    program = lowered(env.step, state, np.zeros((env.matches, 2), "i4"), target=device(capability))
    return program.as_text().count("custom_call @mosaic_gpu")


def _one_store_each(program: Program, apply: Any, load: Any, zero: Any, store: Any, _: Any) -> None:
    for number, row in program.written.items():
        store(number, 0, [row[0].dtype.type(0)])


@functools.cache
def _aged(world: str) -> tuple[rk.Env, rk.EnvState, np.ndarray]:
    params, env = make(world), rk.Env(_EMULATED)
    shape = _DECISIONS + 1, env.matches, len(params.teams)
    *earlier, last = np.random.default_rng(0).integers(env.choices(params), size=shape, dtype="i4")
    step = big_program("a step")(lambda state, actions: env.step(state, actions)[0])
    with with_effort(Effort.NONE):
        state = big_program("a reset")(lambda params: env.reset(jax.random.key(0), params)[0])(params)
        return env, functools.reduce(step, earlier, state), last
