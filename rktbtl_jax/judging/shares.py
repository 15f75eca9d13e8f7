"""A share of matches, with its confidence interval."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

CONFIDENCE = 0.95
_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


class Share(NamedTuple):
    value: float
    low: float
    high: float


def share_of(happened: np.ndarray) -> Share:
    """Return a share with its interval, from bool[starts, matches from each start].

    Matches from one start are not independent. So this is Wilson's interval for as many independent
    ones as would vary as much: at least one for each start, and at most all of them.
    """
    by_start, share = happened.mean(axis=1), float(happened.mean())
    starts = len(by_start)
    count = float(starts)
    if 0 < share < 1 and starts > 1:
        variance = max(float(by_start.var(ddof=1)), share * (1 - share) / happened.shape[1])
        count = max(starts * share * (1 - share) / variance, starts)
    middle = (share * count + _Z**2 / 2) / (count + _Z**2)
    half = _Z * math.sqrt(count * share * (1 - share) + _Z**2 / 4) / (count + _Z**2)
    # To rounding, the ends already lie in this order.
    return Share(share, max(min(middle - half, share), 0.0), min(max(middle + half, share), 1.0))


def mean_over_runs(happened: np.ndarray) -> Share:
    """Return the mean share of several runs, with Student's interval over them.

    `happened` is bool[runs, starts, matches from each start].

    All runs get the same starts, so their spread leaves out the luck of those. The interval is
    therefore never narrower than that of all their matches together.
    """
    pooled = share_of(np.concatenate(happened, axis=1))
    if (runs := len(happened)) == 1:
        return pooled
    half = float(students_margin(happened.mean(axis=(1, 2)).std(ddof=1), runs))
    low, high = max(pooled.value - half, 0.0), min(pooled.value + half, 1.0)
    return Share(pooled.value, min(low, pooled.low), max(high, pooled.high))


def students_margin(deviation: Any, count: int) -> Any:
    """Return half the width of the interval of a mean, from the sample's standard deviation."""
    from scipy.special import stdtrit  # slow to import

    return stdtrit(count - 1, (1 + CONFIDENCE) / 2) * deviation / math.sqrt(count)
