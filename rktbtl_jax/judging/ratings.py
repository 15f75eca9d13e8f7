"""Ratings for a game that both sides can lose."""

import math

import numpy as np

_POINTS = 400 / math.log(10)  # as Elo's: 400 more is ten times the odds
_NOBODY = 1000.0
# Each pilot is granted this many wins and as many losses against "nobody", so all stay finite.
_PRIOR = 0.5


def rate(wins: np.ndarray, matches: int) -> np.ndarray:
    """Return ratings from `wins[i, j]`, which are i's wins over j. The diagonal is ignored.

    A match goes to one pilot, to the other, or to nobody, with odds in proportion to their three
    strengths. These are the likeliest strengths. Only wins enter, so to take the other down with
    you counts just as a loss does.
    """
    from scipy import optimize  # slow to import

    others = 1 - np.eye(len(wins))
    won, scale = (wins * others).sum(axis=1) + _PRIOR, matches * len(wins)

    def cost_and_slope(logs: np.ndarray) -> tuple[float, np.ndarray]:
        alone = np.logaddexp(logs, 0)
        paired = np.logaddexp(alone[:, None], logs)
        cost = matches * (others * paired).sum() / 2 + 2 * _PRIOR * alone.sum() - won @ logs
        expected = matches * (others * np.exp(logs[:, None] - paired)).sum(axis=1)
        return cost / scale, (expected + 2 * _PRIOR * np.exp(logs - alone) - won) / scale

    best = optimize.minimize(cost_and_slope, np.zeros(len(wins)), jac=True, tol=1e-12)
    return _NOBODY + _POINTS * best.x
