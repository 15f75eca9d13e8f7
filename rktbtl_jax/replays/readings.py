"""What a trained policy made of each state in which it decided: its probabilities and its value."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState
from rktbtl_jax.pilots.crew import pilot_for
from rktbtl_jax.pilots.home_world import without_worlds
from rktbtl_jax.pilots.network import blank_memory
from rktbtl_jax.pilots.pilot import can_fly
from rktbtl_jax.pilots.policy import Policy
from rktbtl_jax.speed.compiling import Effort, big_program, with_effort
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.files import check_version, entry
from rktbtl_jax.util.promotion import usual_promotion

VERSION = 1
MOST_CHOICES = 6  # that are kept of each decision: the likeliest
_CHUNK = 128  # decisions in one call, so that matches of any length share a program
_DIGITS = 3


class Reading(NamedTuple):
    """One seat's decisions. Decision d was made in state number `first + d * period`."""

    seat: int
    first: int
    period: int
    is_throttle: bool  # if so, the shares are mean levels, and else probabilities
    names: list[str]  # of the choices
    value: list[float]  # [decisions]
    choices: list[list[int]]  # [decisions, kept], in the order of `names`
    shares: list[list[float]]


def readings_of(pilots: Sequence[Any], states: GameState, params: Game) -> list[Reading]:
    """Return what each seat's policy made of a match, from each tick's state and parameters."""
    flown = {s: p for s, p in enumerate(pilots) if p is not None and can_fly(p, s, params)}
    members = {seat: pilot_for(pilot, seat, params) for seat, pilot in flown.items()}
    with with_effort(Effort.NONE):
        return [
            _reading(without_worlds(pilot), seat, states, params)
            for seat, pilot in members.items()
            if isinstance(pilot, Policy) and len(states.tick) > pilot.period
        ]


def to_entry(readings: Sequence[Reading]) -> dict[str, Any]:
    return {"version": VERSION, "seats": [each._asdict() for each in readings]}


def from_entry(table: Any, seats: int) -> list[Reading]:
    check_version(entry(table, "version", int), VERSION)
    kinds = int, int, int, bool, list, list, list, list
    readings = [
        Reading(*(entry(row, *pair) for pair in zip(Reading._fields, kinds, strict=True)))
        for row in entry(table, "seats", list)
    ]
    if not all(_is_valid(each, seats) for each in readings):
        raise InputError("its readings do not fit together")
    return readings


def _reading(policy: Policy, seat: int, states: GameState, params: Game) -> Reading:
    about, due = policy.description, np.flatnonzero(states.tick[:-1] % policy.period == 0)
    memory, found = blank_memory(about.network), []
    for begin in range(0, len(due), _CHUNK):
        places = np.resize(due[begin : begin + _CHUNK], _CHUNK)
        given = jax.tree.map(lambda leaf, places=places: leaf[places], (states, params))
        memory, results = _evaluated(policy, *given, memory, seat)
        found.append(jax.device_get(results))
    shares, value = (np.concatenate(each)[: len(due)] for each in zip(*found, strict=True))
    state, first_params = jax.tree.map(lambda leaf: leaf[0], (states, params))
    names = first_params.look.choice_names(about.control, about.choices, state, seat)
    # Choices that press the same buttons count as one, as a shot does where there is no gun.
    distinct = list(dict.fromkeys(names))
    shares = shares[:, : len(names)] @ np.equal.outer(np.array(names), np.array(distinct))
    most = len(distinct) if about.is_continuous else MOST_CHOICES
    kept = np.sort(np.argsort(-shares, kind="stable")[:, :most])
    value, shares = (
        each.astype(float).round(_DIGITS).tolist()
        for each in (value, np.take_along_axis(shares, kept, 1))
    )
    return Reading(
        seat,
        int(due[0]),
        policy.period,
        about.is_continuous,
        distinct,
        value,
        kept.tolist(),
        shares,
    )


@big_program("the policy's readings", static_argnames="seat")
@usual_promotion()
def _evaluated(policy: Policy, states: GameState, params: Game, memory: Any, seat: int) -> Any:
    def decide(memory: Any, observation: Array) -> Any:
        found = policy.evaluate(observation, memory)
        shares = found.probabilities if found.mean is None else jnp.clip(found.mean, 0, 1)
        return found.memory, (shares, found.value)

    spec, fields = policy.description.spec._replace(noise=0.0), policy.description.fields
    return lax.scan(decide, memory, spec.observe_one(params, states, seat, fields, None))


def _is_valid(reading: Reading, seats: int) -> bool:
    try:
        value, choices, shares = map(np.array, reading[-3:])
    except ValueError:  # ragged
        return False
    return bool(
        0 <= reading.seat < seats
        and reading.first >= 0
        and reading.period > 0
        and all(isinstance(name, str) for name in reading.names)
        and (value.dtype.kind, choices.dtype.kind, shares.dtype.kind) == ("f", "i", "f")
        and choices.ndim == 2
        and (choices.shape, value.shape) == (shares.shape, shares.shape[:1])
        and np.isin(choices, range(len(reading.names))).all()
        and np.isfinite(np.append(value, shares)).all()
    )
