"""Matches from a suite's starts, and the shares that they give."""

from typing import Any, NamedTuple

import numpy as np

from rktbtl_jax.benchmarking.suite import Suite
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import Outcome, win_code
from rktbtl_jax.judging.shares import Share, mean_over_runs
from rktbtl_jax.pilots.pilot import Pilot
from rktbtl_jax.runtime.devices import on_every_host
from rktbtl_jax.sim.rollouts import rollout


class Row(NamedTuple):
    """The pilot's shares against one opponent. For several runs, their means."""

    wins: Share
    losses: Share
    no_winner: Share


def play(pilot: Pilot, opponent: Pilot, suite: Suite, params: Game) -> tuple[Any, Any]:
    """Return each match's outcome, and whether `pilot` diverged in it.

    On team 0 alone: no side is favoured, and another would take as long again to compile.
    """
    results = rollout(pilot, opponent, suite.matches, suite.seed, params)
    outcome, diverged = on_every_host((results.outcome, results.diverged))
    return outcome, diverged[:, params.seats_of(0)].any(-1)


def row_of(outcomes: np.ndarray) -> Row:
    """Return the shares against one opponent, from the outcomes as [runs, starts]."""
    wins, no_winner = outcomes == win_code(0), outcomes == Outcome.NO_WINNER
    return Row(*(mean_over_runs(each[..., None]) for each in (wins, ~wins & ~no_winner, no_winner)))
