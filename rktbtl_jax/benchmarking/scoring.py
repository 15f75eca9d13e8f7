"""A pilot's score on a suite: the share of its matches against the whole ladder that it wins."""

import contextlib
import platform
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import metadata
from typing import Any, NamedTuple

import jax
import numpy as np

from rktbtl_jax.benchmarking.best_responses import ATTACKERS, MAX_ATTACKERS, Attacker, attack
from rktbtl_jax.benchmarking.entrants import Entrant, load_entrants
from rktbtl_jax.benchmarking.playing import Row, play, row_of
from rktbtl_jax.benchmarking.suite import Suite, load_suite, suite_for
from rktbtl_jax.core.batch import check_count
from rktbtl_jax.core.state import win_code
from rktbtl_jax.judging.duels import load_roster
from rktbtl_jax.judging.shares import Share, mean_over_runs
from rktbtl_jax.pilots.home_world import home_world
from rktbtl_jax.pilots.loading import PilotSource
from rktbtl_jax.pilots.pilot import check_plays, members_of
from rktbtl_jax.pilots.policy import UNRECORDED, Policy
from rktbtl_jax.sim.rollouts import warn_if_diverged
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.version import __version__
from rktbtl_jax.worlds.registry import GAMES


class Benchmark(NamedTuple):
    suite: str
    digest: str
    score: Share
    opponents: dict[str, Row]  # the ladder, from the easiest
    runs: list[tuple[str, Share]]  # each pilot's own score
    trained_against: tuple[str, ...]  # members of the ladder that any of the runs has met
    is_training_known: bool  # or else it may have met others too
    best_responses: dict[str, Row]  # against the worst attacker of each kind, with `exploit`
    versions: dict[str, str]
    diverged: float = 0.0  # the share of the matches against the ladder in which it gave NaN
    attackers: Sequence[Attacker] = ()


def bench(
    pilot: PilotSource | Sequence[PilotSource],
    suite: str | Suite | None = None,
    *,
    exploit: bool = False,
    attackers: int = ATTACKERS,
    quiet: bool = True,
    progress: Callable[[Sequence[Any]], Iterable[Any]] = iter,
) -> Benchmark:
    """Score a pilot on a suite, which is that of its world if left out.

    A list of pilots are runs of one method, and give the mean and its interval over seeds.
    `exploit` also trains best responses to each: so many `attackers` from scratch, and as many
    from its own weights. Their progress is shown unless it is `quiet`.
    """
    attackers = check_count("attackers", attackers, MAX_ATTACKERS)
    entrants = load_entrants(pilot)
    for entrant in entrants:
        _check_has_a_suite(entrant)
    if suite is None:
        suite = suite_for((name, home_world([(name, each)])) for name, each, _ in entrants)
    suite = suite if isinstance(suite, Suite) else load_suite(suite)
    params, names = suite.params, list(suite.ladder)
    for name, each, _ in entrants:
        check_plays(each, params, name)
        if isinstance(each, Policy) and each.description.is_continuous and not params.has_throttle:
            raise InputError(
                f"{name} has a throttle, and {suite.name} is flown with buttons: "
                "rktbtl duel judges it in its own world"
            )

    with _default_random_bits():
        ladder, _ = load_roster(suite.opponents(), params, names)
        pairs = [(entrant.pilot, opponent) for entrant in entrants for opponent in ladder]
        played = [play(own, other, suite, params) for own, other in progress(pairs)]
        trained, responses = attack(entrants, suite, attackers, quiet) if exploit else ([], {})
    outcomes, diverged = (
        np.reshape(each, (len(entrants), len(names), -1)).swapaxes(1, 2)
        for each in zip(*played, strict=True)
    )
    for entrant, own in zip(entrants, diverged, strict=True):
        warn_if_diverged(entrant.name, own.mean())
    wins = outcomes == win_code(0)  # [runs, starts, opponents]
    met = {name for entrant in entrants for name in entrant.trained_against}
    return Benchmark(
        suite=suite.name,
        digest=suite.digest,
        score=mean_over_runs(wins),
        opponents={name: row_of(outcomes[..., index]) for index, name in enumerate(names)},
        runs=[(each.name, mean_over_runs(wins[[run]])) for run, each in enumerate(entrants)],
        trained_against=tuple(name for name in names if name in met),
        is_training_known=UNRECORDED not in met,
        best_responses=responses,
        versions=_versions(),
        diverged=float(diverged.mean()),
        attackers=trained,
    )


def _check_has_a_suite(entrant: Entrant) -> None:
    games = {each.game for each in members_of(entrant.pilot) if isinstance(each, Policy)}
    for game in games - GAMES.keys():
        raise InputError(
            f"{entrant.name} plays {game}, and there are suites only for {' and '.join(GAMES)}: "
            "rktbtl duel and rktbtl tournament judge a game of your own"
        )


@contextlib.contextmanager
def _default_random_bits() -> Iterator[None]:
    """Use JAX's default generator, so that a user's choice of another changes no start."""
    with jax.default_prng_impl("threefry2x32"), jax.threefry_partitionable(True):
        yield


def _versions() -> dict[str, str]:
    return {
        "rktbtl-jax": __version__,
        **{name: metadata.version(name) for name in ("jax", "jaxlib", "flax", "optax")},
        "python": platform.python_version(),
        "machine": platform.machine(),
        "device": jax.devices()[0].device_kind,
    }
