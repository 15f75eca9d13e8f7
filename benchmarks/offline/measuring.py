"""All the counts of one stage of one world, on either path."""

import functools
from typing import Any, NamedTuple
from unittest import mock

import jax
import numpy as np

import rktbtl_jax as rk
from benchmarks.agreement import are_alike
from benchmarks.offline.assembling import assembled
from benchmarks.offline.compiling import compiled, lowered
from benchmarks.offline.counting import counts_in_loops
from benchmarks.offline.emulating import emulated_gpu
from benchmarks.offline.predicting import MATCHES, Figures
from benchmarks.offline.stages import STAGES, STEP, Stage, in_a_loop
from benchmarks.workloads import make
from rktbtl_jax.speed.compiling import Effort, big_program, with_effort
from rktbtl_jax.speed.kernel_choice import Kernels, choosing
from rktbtl_jax.speed.kernels.program import Program

_EMULATED, _DECISIONS = 500, 200  # matches, and how long they are first played on the CPU


class Measured(NamedTuple):
    figures: Figures
    agreement: float | None = None  # the share of matches that the kernel plays as the CPU does


def of_main_loop(*program: Any, matches: int = MATCHES) -> dict[str, int]:
    """The counts of one pass, for a function and its arguments, but for the work in our kernels."""
    # What surrounds a kernel does not depend on its body, which is slow to compile.
    with mock.patch.object(Program, "run", _one_store_each):
        loops = counts_in_loops(compiled(lowered(*program)).hlo)
    return max(loops, key=lambda each: each.launches).for_each(matches)


def plainly(world: str, stage: Stage) -> Measured:
    with choosing(Kernels.NEVER):
        return Measured(of_main_loop(*in_a_loop(stage, make(world), MATCHES)))


def by_default(world: str, stage: Stage) -> Measured:
    """The kernel's own counts come from emulating it, in random play at all ages of a match."""
    around = of_main_loop(*in_a_loop(stage, make(world), MATCHES))
    env, state, actions = _aged(world)

    with with_effort(Effort.NONE):
        after, kept = _program(stage)(env, state, actions)
    with emulated_gpu() as kernels:
        found, found_kept = jax.jit(functools.partial(stage, env))(state, actions)
        agreement = are_alike((found.matches, found_kept), (after.matches, kept)).mean()
    ((ptx, (activity,)),) = kernels
    code = assembled(ptx)
    inside = {
        "instructions": round(sum(code.instructions[b] * n for b, n in activity.warps.items())),
        "registers": code.registers,
        "spilled": round(sum(code.spilled_bytes[b] * n for b, n in activity.sectors.items())),
    }
    return Measured(around | inside, float(agreement))


@functools.cache
def _program(stage: Stage) -> Any:
    """On the CPU, where it compiles with little effort."""
    return big_program("the reference")(stage)


def _one_store_each(program: Program, apply: Any, load: Any, zero: Any, store: Any, _: Any) -> None:
    for number, row in program.written.items():
        store(number, 0, [row[0].dtype.type(0)])


@functools.cache
def _aged(world: str) -> tuple[rk.Env, rk.EnvState, np.ndarray]:
    params, env = make(world), rk.Env(_EMULATED)
    shape = _DECISIONS + 1, env.matches, len(params.teams)
    *earlier, last = np.random.default_rng(0).integers(env.choices(params), size=shape, dtype="i4")
    with with_effort(Effort.NONE):
        state, _ = big_program("the start")(rk.Env.reset)(env, jax.random.key(0), params)
        for actions in earlier:
            state, _ = _program(STAGES[STEP])(env, state, actions)
    return env, state, last
