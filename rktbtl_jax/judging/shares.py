"""A share of matches, with its confidence interval."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

CONFIDENCE = 0.95
_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


class Share(NamedTuple):
    value: float
    low: float
    high: float


def share_of(happened: np.ndarray) -> Share:
    """From bool[starts, matches from each start].

    Matches from one start are not independent. So this is Wilson's interval for as many independent
    ones as would vary as much: at least one for each start, and at most all of them.
    """
    by_start, share = happened.mean(axis=1), float(happened.mean())
    starts = len(by_start)
    count = float(starts)
    if 0 < share < 1 and starts > 1:
        variance = max(by_start.var(ddof=1), share * (1 - share) / happened.shape[1])
        count = max(starts * share * (1 - share) / variance, starts)
    middle = (share * count + _Z**2 / 2) / (count + _Z**2)
    half = _Z * math.sqrt(count * share * (1 - share) + _Z**2 / 4) / (count + _Z**2)
    # To rounding, the ends already lie in this order.
    return Share(share, max(min(middle - half, share), 0.0), min(max(middle + half, share), 1.0))
