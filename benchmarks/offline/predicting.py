"""From counts to a time on an H100. docs/performance.md sets these beside what was measured."""

from typing import NamedTuple

from benchmarks.offline.counting import Counts

MATCHES = 65_536  # at which all counts are taken

_LAUNCH, _PREDICATE = 3e-6, 15e-6  # seconds
_BANDWIDTH = 1.5e12  # bytes a second
_SCHEDULERS, _WARP, _REGISTERS_OF_A_SCHEDULER = 132 * 4, 32, 16_384
# Seconds for an instruction, of a warp by itself and of a scheduler that always has one ready. They
# are from a kernel of 1,955 operations a tick, which ran at 601 million ticks a second with 4,096
# matches and at 10,492 million with 1,048,576.
_ALONE, _BUSY = 3.5e-9, 0.82e-9


class KernelCounts(NamedTuple):
    """Of one launch of our own kernel."""

    instructions: int  # that the mean warp issues
    registers: int
    spilled_bytes: int  # that the mean match stores to the stack and loads from it


def seconds(counts: Counts, kernel: KernelCounts | None, matches: int) -> float:
    moved, computing = counts.bytes / MATCHES, 0.0
    if kernel:
        moved += kernel.spilled_bytes  # as if they missed every cache
        resident = _REGISTERS_OF_A_SCHEDULER // (_WARP * kernel.registers)
        each_scheduler = matches / _WARP / _SCHEDULERS
        computing = kernel.instructions * max(_ALONE, each_scheduler * max(_BUSY, _ALONE / resident))
    waiting = counts.launches * _LAUNCH + counts.predicates * _PREDICATE
    return waiting + computing + moved * matches / _BANDWIDTH
