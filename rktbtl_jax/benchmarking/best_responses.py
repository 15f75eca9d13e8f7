"""Best responses to a pilot, each trained by the recipe and the budget that a suite freezes."""

import importlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rktbtl_jax.benchmarking.entrants import Entrant
from rktbtl_jax.benchmarking.playing import Row, play, row_of
from rktbtl_jax.benchmarking.suite import Suite
from rktbtl_jax.pilots.network import ActorCritic, gives_values
from rktbtl_jax.pilots.pilot import Pilot
from rktbtl_jax.pilots.policy import Policy

ATTACKERS, MAX_ATTACKERS = 3, 100  # of each kind
# The trainer is built on this package, so it is found by name, and only when it is asked for.
_TRAINER = "training"
_CURVE = {"reports": 20, "eval_matches": 512}


class Attacker(NamedTuple):
    """One best response to one pilot."""

    target: str  # the pilot's name
    kind: str  # from_scratch or from_own_weights
    seed: int
    shares: Row  # the pilot's, against the finished attacker
    curve: dict[int, float]  # the share of its matches that the attacker won, by its steps

    @property
    def steps_to_half(self) -> int | None:
        """The steps at the first report in which it won half its matches, if there was one."""
        return next((steps for steps, wins in self.curve.items() if wins >= 0.5), None)

    @property
    def harm(self) -> tuple[float, float]:
        """What attackers are ranked by: the pilot's losses, and then its lack of wins."""
        return self.shares.losses.value, -self.shares.wins.value


def attack(
    entrants: Sequence[Entrant], suite: Suite, count: int, quiet: bool
) -> tuple[list[Attacker], dict[str, Row]]:
    """Train `count` attackers of each kind against each entrant.

    Return them all and, by kind, the entrants' mean shares against their own worst attackers.
    """
    attackers: list[Attacker] = []
    against_the_worst: dict[str, list[np.ndarray]] = {}
    for entrant in entrants:
        for kind in starting_points(entrant.pilot, suite):
            trained = list(_trained(entrant, kind, suite, count, quiet))
            attackers += [attacker for attacker, _ in trained]
            _, outcomes = max(trained, key=lambda pair: pair[0].harm)
            against_the_worst.setdefault(kind, []).append(outcomes)
    return attackers, {kind: row_of(np.stack(each)) for kind, each in against_the_worst.items()}


def worst_of(attackers: Iterable[Attacker]) -> Attacker:
    return max(attackers, key=lambda attacker: attacker.harm)


def starting_points(target: Pilot, suite: Suite) -> dict[str, dict[str, Any]]:
    """Return the settings of each kind of attacker.

    One starts from scratch and, if PPO can train the target's network, one from its weights.
    """
    starts: dict[str, dict[str, Any]] = {"from_scratch": dict(suite.from_scratch)}
    if isinstance(target, Policy) and gives_values(target.network, target.description.observation):
        network = target.network
        own = {} if type(network) is ActorCritic else {"network": network}
        starts["from_own_weights"] = {"start_from": target, **own}
    return starts


def _trained(
    entrant: Entrant, kind: str, suite: Suite, count: int, quiet: bool
) -> Iterator[tuple[Attacker, np.ndarray]]:
    """Yield each attacker of one kind, with the outcomes of the entrant's matches against it."""
    train, params = importlib.import_module(_TRAINER).train, suite.params
    start = starting_points(entrant.pilot, suite)[kind]
    settings = {**suite.best_response, **start, **_CURVE}
    first = settings.pop("seed")
    for seed in range(first, first + count):
        policy, metrics = train(
            exploit=entrant.pilot, physics=params, seed=seed, quiet=quiet, **settings
        )
        outcomes, _ = play(entrant.pilot, policy, suite, params)
        curve = dict(zip(metrics["steps"].tolist(), metrics["wins"].tolist(), strict=True))
        yield Attacker(entrant.name, kind, seed, row_of(outcomes[None]), curve), outcomes
