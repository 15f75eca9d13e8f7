"""What every adapter wraps: episodes with no automatic reset, since each library has its own."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypedDict, Unpack

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.env import Env, by_seat
from rktbtl_jax.game.batch import Start, start_each
from rktbtl_jax.game.control import Control, is_no_move
from rktbtl_jax.game.observation import observation_fields, read_fields
from rktbtl_jax.game.params import Params, params_for
from rktbtl_jax.game.start import reset, reset_solo
from rktbtl_jax.game.state import SEATS, State
from rktbtl_jax.physics.fusion import as_rows
from rktbtl_jax.pilots.loading import PilotSource
from rktbtl_jax.rewards import RewardSource
from rktbtl_jax.trees import nan_where

AGENTS = tuple(f"rocket_{seat}" for seat in SEATS)


class Options(TypedDict, total=False):
    """What every adapter takes. All but `params`, `arena` and `craft` are as for `Env`."""

    params: Params | Mapping[str, float] | None
    arena: str | Mapping[str, Any]
    craft: Any
    control: str
    period: int
    fields: Sequence[str]
    reward: RewardSource
    start: Start


class Seen(NamedTuple):
    """n matches, as the seats that learn see them."""

    observation: Array  # float32[n, seats, fields]
    terminated: Array  # bool[n, seats]: the episode is over, and stays so
    won: Array  # bool[n, seats]
    death: Array  # int32[n, seats]
    outcome: Array  # int32[n]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Task:
    """Every method is pure, and takes a batch of `env.matches`."""

    env: Env
    params: Params
    seats: tuple[int, ...] = dataclasses.field(metadata={"static": True})  # those that learn

    @classmethod
    def for_both_seats(cls, matches: int, **options: Unpack[Options]) -> Self:
        return cls._of(matches, SEATS, **options)

    @classmethod
    def for_one_seat(
        cls, matches: int, opponent: PilotSource | None, **options: Unpack[Options]
    ) -> Self:
        """Seat 0, against a pilot. With None, it is the solo task."""
        options.setdefault("start", reset_solo if opponent is None else reset)
        return cls._of(matches, (0,), opponents=[] if opponent is None else [opponent], **options)

    @classmethod
    def _of(
        cls,
        matches: int,
        seats: tuple[int, ...],
        params: Any = None,
        arena: Any = None,
        craft: Any = None,
        **options: Any,
    ) -> Self:
        params = Params(**params) if isinstance(params, Mapping) else params
        batch = () if matches == 1 else (matches,)
        parts = {
            name: part for name, part in (("arena", arena), ("craft", craft)) if part is not None
        }
        params = params_for(batch, params_for(batch, params).replace(**parts))
        options.setdefault("fields", observation_fields(params))
        return cls(Env(matches, **options), params, seats)

    @property
    def choices(self) -> int:
        return self.env.choices(self.params)

    def reset(self, keys: Array) -> State:
        return start_each(self.env.start, keys, self.params)

    def step(self, keys: Array, before: State, actions: Array) -> tuple[State, Array]:
        """Hold int[n, seats] for one period. Gives the matches, and float32[n, seats] of reward."""
        held = [actions[:, seat] if seat in self.seats else 0 * before.tick for seat in SEATS]
        after, reward = self.env.play(before, held, self.params, keys), self.env.reward
        paid = by_seat([reward.paid(before, after, seat, self.params) for seat in self.seats])
        if self.env.control is Control.INTENTS:
            paid = nan_where(is_no_move(actions).any(-1), paid)
        return after, paid

    def look(self, state: State) -> Seen:
        def each(of_seat: Callable[[int], Array]) -> Array:
            return jnp.stack([of_seat(seat) for seat in self.seats], axis=1)

        return Seen(
            observation=each(
                lambda seat: as_rows(read_fields(state, seat, self.params, self.env.fields))
            ),
            terminated=each(lambda seat: ~self.env.reward.lasts(state, seat)),
            won=each(state.won_by),
            death=each(lambda seat: state.rockets[seat].death),
            outcome=state.outcome,
        )


def for_one_match(method: Callable[..., Any], *arguments: Any) -> Any:
    """Call a method of a `Task` of one match without the batch's axis."""
    results = method(*jax.tree.map(lambda leaf: leaf[None], arguments))
    return jax.tree.map(lambda leaf: leaf[0], results)
