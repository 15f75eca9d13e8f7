"""Loading a reward, and paying it for as long as an episode lasts."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.core.batch import params_axes
from rktbtl_jax.core.engine import each_match
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState
from rktbtl_jax.rewards import shaped, win, zero_sum
from rktbtl_jax.util.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.util.importing import MODULE_AND_FUNCTION, ByIdentity, blaming, import_function

Pay = Callable[[Any, Any, int, Game], Array]
RewardSource = str | Pay


REWARDS: Mapping[str, Pay] = {"win": win, "zero_sum": zero_sum, "shaped": shaped}


@dataclass(frozen=True, eq=False)
class Reward(ByIdentity):
    """A reward function, and the episodes that it is paid in."""

    pay: Pay
    source: str = ""  # `module:function`, if we imported it
    is_the_games: bool = False

    @property
    def is_sparse(self) -> bool:
        """Whether it pays so seldom that training should add the shaping."""
        return self.pay is win or self.pay is zero_sum or self.is_the_games

    def lasts(self, state: GameState, seat: int, params: Game) -> Array:
        """Return whether the seat's episode goes on, in one match or a batch.

        It does while its team can still win, so a seat that is out gets its share of that.
        """
        if self.pay is zero_sum:  # a loser is charged only once another has won
            return state.playing
        mates = params.seats_of(params.teams[seat])
        return each_match(params, lambda own, s: own.any_alive(s, mates), state) & state.playing

    def paid(self, before: GameState, after: GameState, seat: int, params: Game) -> Array:
        """Return a seat's reward in each of n matches. Nothing is paid after an episode's end."""
        each = jax.vmap(functools.partial(self.amount, seat), (0, 0, params_axes(params)))
        return jnp.where(self.lasts(before, seat, params), each(before, after, params), 0)

    def amount(self, seat: int, before: GameState, after: GameState, params: Game) -> Array:
        duty = "pay as reward(before, after, seat, params) under jit"
        with blaming(f"{self.source} cannot {duty}", self.source):
            return _checked(self.pay(before, after, seat, params))


def load_reward(source: RewardSource) -> Reward:
    """Return the reward of a bundled name, of `module:function`, or of a function."""
    if callable(source):
        return Reward(source)
    if not isinstance(source, str):
        raise InputTypeError(f"a reward is a name or a function, not {source!r}")
    if MODULE_AND_FUNCTION.fullmatch(source):
        return Reward(import_function(source, "reward"), source)
    if source in REWARDS:
        return Reward(REWARDS[source])
    if source not in (of_games := _names_from(Game)):
        raise InputError(unknown_name("reward", source, [*REWARDS, *sorted(of_games)]))
    return Reward(_of_the_game(source), is_the_games=True)


def _names_from(game: type[Game]) -> set[str]:
    return set(game.rewards).union(*map(_names_from, game.__subclasses__()))


@functools.cache
def _of_the_game(name: str) -> Pay:
    """Return what looks a reward up as it pays, since an `Env` learns its game only at reset."""

    def pay(before: GameState, after: GameState, seat: int, params: Game) -> Array:
        if name not in params.rewards:
            known = ", ".join([*REWARDS, *params.rewards])
            raise InputError(f"{params.name} has no reward {name!r}: choose from {known}")
        return params.rewards[name](before, after, seat, params)

    return pay


def _checked(amount: Array) -> Array:
    if not isinstance(amount, (Array, np.ndarray, np.generic, int, float)) or jnp.ndim(amount):
        found = f"shape {amount.shape}" if hasattr(amount, "shape") else repr(amount)
        raise InputError(f"a reward must be one number, for one seat of one match, not {found}")
    return jnp.asarray(amount, jnp.float32)
