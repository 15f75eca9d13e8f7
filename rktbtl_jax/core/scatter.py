"""Chance for pictures. It follows from a seed by plain arithmetic, so that it can be traced."""

from typing import Any

_PRIME = 46_337  # the largest whose square fits an int32
_SHIFT = 12_347


class Scatter:
    """A short stream of numbers that look random. The same whole numbers give the same stream."""

    def __init__(self, *seeds: Any) -> None:
        self._last: Any = _SHIFT
        for seed in seeds:
            self._last = (self._next() + seed % _PRIME * _SHIFT) % _PRIME

    def uniform(self, low: Any = 0.0, high: Any = 1.0) -> Any:
        return low + (high - low) / _PRIME * self._next()

    def _next(self) -> Any:
        self._last = (self._last * self._last + _SHIFT) % _PRIME
        return self._last
