"""From counts to a speed on an H100. docs/performance.md sets these beside what was measured."""

from collections.abc import Mapping

MATCHES = 65_536  # at which counts are taken
BATCHES = 4096, MATCHES, 1_048_576
ROUND_BATCHES = 16_384, MATCHES  # of training

# The counts of one pass of a loop, by name:
#   launches      kernels and copies
#   bytes         that those read and write for each match
#   operations    on single elements for each match, outside our own kernels
#   predicates    that the host must wait for
# and, if it has one of our own kernels:
#   instructions  that the mean warp issues in it
#   registers     of each thread
#   spilled       bytes that the mean match stores to the stack and loads from it
Figures = Mapping[str, int]

# These three are fitted by hand to the measured table.
_LAUNCH, _PREDICATE = 3e-6, 25e-6  # seconds
_BANDWIDTH = 1.2e12  # bytes a second
# Seconds that a scheduler takes for an instruction, with two warps to choose from. A kernel of
# 1,900 instructions a tick, with room for two, was measured at 10,492 million ticks a second.
_INSTRUCTION = 0.85e-9
_SCHEDULERS, _WARP = 132 * 4, 32


def per_second(figures: Figures, matches: int) -> float:
    """Matches times passes. Every spill is taken to miss the caches, and no instruction to."""
    waiting = figures["launches"] * _LAUNCH + figures["predicates"] * _PREDICATE
    moving = (figures["bytes"] + figures.get("spilled", 0)) * matches / _BANDWIDTH
    warps = max(matches / _WARP / _SCHEDULERS, 2)
    return matches / (waiting + moving + figures.get("instructions", 0) * warps * _INSTRUCTION)
