"""What a game may give to make it easier to learn."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Generic, NamedTuple

import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.state import State
from rktbtl_jax.physics.vector import Vec


class StartMix(NamedTuple):
    """The league's settings for its starts, as far as they have not faded."""

    easy: Array  # the chance of a start that is close to a win
    scattered: Array  # of the others, the chance of one that is anywhere
    wild_share: float  # of those, the chance of one that is fast or tumbling
    solo: bool


class TrainingAids(Generic[State]):
    """The part of `Game` that `League` and the trainer read. None of it changes the rules."""

    pilots: ClassVar[Mapping[str, Callable[..., Any]]] = {}  # scripted ones, by name
    rewards: ClassVar[Mapping[str, Callable[..., Array]]] = {}  # its own sparse ones, by name
    training_opponents: ClassVar[tuple[str, ...]] = ("random",)  # a league's fixed pilots
    eval_opponent: ClassVar[str] = "random"  # in the trainer's reports
    # Sets of like things, with the numbers of their members. With {"mate": range(1, 3)}, a network
    # can encode the fields `mate_1_x` and `mate_2_x` alike.
    field_groups: Any = {}  # noqa: RUF012

    def training_defaults(self, randomised: bool) -> dict[str, Any]:
        """Return the settings that suit this game, with or without randomised parameters."""
        # Half the matches are self-play, since only there does the network fly the other teams.
        return {"opponent_share": 0.25, "past_share": 1 / 3}

    def shaping(self, before: State, after: State, seat: int) -> Array:
        """Return a reward for the seat's progress toward a win, between two states."""
        return jnp.zeros_like(after.tick, jnp.float32)

    def training_start(self, key: Array, start: State, mix: StartMix) -> State:
        """Return a start for training, which may be easier than the true one, `start`."""
        return start

    def shown_to_rival(self, state: State, truce: Array, feint: Vec) -> State:
        """Return the state that a snapshot sees, so that it stops fighting or flies off its mark.

        With no truce and a feint of 0, this must be `state` as it is.
        """
        return state
