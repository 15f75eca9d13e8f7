"""The batched environment for reinforcement learning."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.errors import InputError
from rktbtl_jax.fused import fly_fused
from rktbtl_jax.game.batch import (
    MAX_MATCHES,
    Start,
    check_count,
    counted_on,
    restarted,
    sliced,
    start_each,
)
from rktbtl_jax.game.control import Control, is_no_move
from rktbtl_jax.game.observation import check_fields, observation_fields, observe
from rktbtl_jax.game.omission import started_with, unless_omitted
from rktbtl_jax.game.params import Params, params_for
from rktbtl_jax.game.start import reset
from rktbtl_jax.game.state import SEATS, State
from rktbtl_jax.game.step import Actions, check_actions, play_tick
from rktbtl_jax.own_code import check_params_are_passed_on
from rktbtl_jax.physics.promotion import usual_promotion
from rktbtl_jax.physics.sparing import by_handfuls
from rktbtl_jax.pilots.home_world import without_worlds
from rktbtl_jax.pilots.loading import PilotSource, load_pilot
from rktbtl_jax.pilots.pilot import MAX_PERIOD, Pilot, ask
from rktbtl_jax.rewards import Reward, RewardSource, load_reward
from rktbtl_jax.trees import nan_where

_MATCHES_FOR_A_START, _LEAST_HANDFUL = 128, 16


class EnvState(NamedTuple):
    matches: State  # [n]
    params: Params  # [] or [n]
    key: Array


class Transition(NamedTuple):
    """What one decision led to, in n matches of 2 seats."""

    observation: Array  # float32[n, 2, fields]: to decide on next, so of a new match after an end
    reward: Array  # float32[n, 2]: by default 1 for a win, else 0
    active: Array  # bool[n, 2]: this step is part of an episode; learn from no other
    done: Array  # bool[n, 2]: this pilot's episode ended
    match_done: Array  # bool[n]: the match ended, and has been replaced by a new one
    final_observation: Array  # float32[n, 2, fields]: before any replacement
    final_state: State  # [n]: before any replacement, with the outcome and causes of death


@dataclasses.dataclass(frozen=True)
class _Layout:
    matches: int
    period: int
    fields: tuple[str, ...] | None
    start: Start
    own_matches: int  # the first ones, in which the caller flies both seats
    fused: bool
    reward: Reward
    control: Control


@jax.tree_util.register_pytree_node_class
class Env:
    """`matches` matches at once, with a decision every `period` ticks and automatic reset.

    Observations and actions are both in each seat's mirrored view, so one network can fly either.
    `start(key, params)` makes a new match: `reset_solo` gives the solo task. `opponents` are pilots
    that share out the last `opponent_share` of the matches, and fly seat 1 there. `fused` plays all
    the ticks of a decision in one GPU kernel. `reward` is a name in `rewards`, or a function.
    With `control="intents"`, an action is an index into `MOVES`, and not a mask of thrusters.
    """

    def __init__(
        self,
        matches: int,
        *,
        period: int = 4,
        fields: Sequence[str] | None = None,
        start: Start = reset,
        opponents: Sequence[PilotSource] = (),
        opponent_share: float = 1.0,
        fused: bool = False,
        reward: RewardSource = "win",
        control: str = Control.THRUSTERS,
    ) -> None:
        matches = check_count("matches", matches, MAX_MATCHES)
        if not isinstance(opponents, list | tuple):
            raise InputError(f"opponents must be a list of pilots, not {opponents!r}")
        if not 0 <= opponent_share <= 1:
            raise InputError(f"opponent_share must be from 0 to 1, not {opponent_share}")
        self.opponents = without_worlds(tuple(map(load_pilot, opponents)))
        self._layout = _Layout(
            matches=matches,
            period=check_count("period", period, MAX_PERIOD),
            fields=None if fields is None else check_fields(fields),
            start=start,
            own_matches=matches - (round(opponent_share * matches) if opponents else 0),
            fused=fused,
            reward=load_reward(reward),
            control=Control.named(control),
        )

    @property
    def matches(self) -> int:
        return self._layout.matches

    @property
    def period(self) -> int:
        return self._layout.period

    @property
    def fields(self) -> tuple[str, ...]:
        """Those that were asked for, or else the classic duel's. See `fields_for`."""
        return self.fields_for(None)

    def fields_for(self, params: Params | None) -> tuple[str, ...]:
        """Unless some were asked for, an arena and craft add their own."""
        return self._layout.fields or observation_fields(params)

    @property
    def start(self) -> Start:
        return self._layout.start

    @property
    def reward(self) -> Reward:
        return self._layout.reward

    @property
    def control(self) -> Control:
        return self._layout.control

    def choices(self, params: Params | None = None) -> int:
        """How many actions there are."""
        return self._layout.control.choices(params)

    @property
    def own_matches(self) -> int:
        """How many matches, from the first, have no opponent pilot."""
        return self._layout.own_matches

    @property
    def blocks(self) -> list[slice]:
        """The matches without an opponent pilot, and then those of each one."""
        count, shared = len(self.opponents), self.matches - self.own_matches
        edges = [self.own_matches + shared * index // max(count, 1) for index in range(count + 1)]
        return [slice(*pair) for pair in itertools.pairwise([0, *edges])]

    def part(self, parts: int) -> Self:
        """The environment of one of `parts` equal shares of every block."""
        matches, own = self.matches // parts, self.own_matches // parts
        layout = dataclasses.replace(self._layout, matches=matches, own_matches=own)
        return self.tree_unflatten(layout, self.opponents)

    def reset(self, key: Array, params: Params | None = None) -> tuple[EnvState, Array]:
        """New matches, and their observation. The state carries `params` from here on."""
        own = params_for((self.matches,), params)
        check_params_are_passed_on(self.opponents, self.reward, params)
        state, observation = self._reset(key, own)
        matches, observation = unless_omitted((state.matches, observation), state.matches, params)
        return state._replace(matches=matches), observation

    def step(
        self, state: EnvState, actions: Actions, starts: State | None = None
    ) -> tuple[EnvState, Transition]:
        """Hold `actions`, int[n, 2], for one period.

        A match that ends gives way to its own one of `starts`, which are drawn afresh if left out.
        """
        held = check_actions(actions, (self.matches, len(SEATS)))
        self.control.check(actions)
        return self._step(state, held, starts)

    @usual_promotion()
    def play(
        self, before: State, actions: Sequence[Array], params: Params, pilot_keys: Array
    ) -> State:
        """One period with no reset, from each seat's mirrored actions and a key for each match."""
        first, second = (self._layout.control.action(actions[s], before, s, params) for s in SEATS)
        blocks = list(zip(self.blocks, (None, *self.opponents), strict=True))
        if self._layout.fused:
            return _joined(
                fly_fused(
                    sliced(before, block),
                    (first[block], second[block] if pilot is None else pilot),
                    sliced(params, block),
                    self.period,
                )
                for block, pilot in blocks
                if block.start < block.stop
            )

        def tick(matches: State, _: None) -> tuple[State, None]:
            def seat_1(block: slice, pilot: Pilot | None) -> Array:
                keys, states, their_params = sliced((pilot_keys, matches, params), block)
                return second[block] if pilot is None else ask(pilot, keys, states, 1, their_params)

            flown = _joined(seat_1(block, pilot) for block, pilot in blocks)
            return play_tick(matches, (first, flown), params), None

        return lax.scan(tick, before, length=self.period)[0]

    @jax.jit
    def _reset(self, key: Array, params: Params) -> tuple[EnvState, Array]:
        key, start_key = jax.random.split(key)
        matches = start_each(self._layout.start, jax.random.split(start_key, self.matches), params)
        return EnvState(matches, params, key), observe(matches, params, self.fields_for(params))

    @jax.jit
    @usual_promotion()
    def _step(
        self, state: EnvState, actions: Array, starts: State | None
    ) -> tuple[EnvState, Transition]:
        before, params = state.matches, state.params
        key, start_key, pilot_key = jax.random.split(state.key, 3)
        pilot_keys = jax.random.split(pilot_key, self.matches)
        after = self.play(before, [actions[:, seat] for seat in SEATS], params, pilot_keys)
        if starts is None:
            starts = self._fresh_starts(start_key, after, params)
        else:
            starts = started_with(starts, params)
        matches = restarted(after, starts, after.playing)

        flown = jnp.arange(self.matches) < self.own_matches
        lasts = self.reward.lasts
        active = by_seat([lasts(before, 0), lasts(before, 1) & flown])
        transition = Transition(
            observation=observe(matches, params, self.fields_for(params)),
            reward=by_seat([self.reward.paid(before, after, seat, params) for seat in SEATS]),
            active=active,
            done=active & by_seat([~lasts(after, seat) for seat in SEATS]),
            match_done=~after.playing,
            final_observation=observe(after, params, self.fields_for(params)),
            final_state=after,
        )
        if self.control is Control.INTENTS:
            is_wrong = is_no_move(actions).any(-1)
            spoilt = ("observation", "reward", "final_observation")
            transition = transition._replace(
                **{name: nan_where(is_wrong, getattr(transition, name)) for name in spoilt}
            )
        return EnvState(matches, params, key), transition

    def _fresh_starts(self, key: Array, after: State, params: Params) -> State:
        """Each match that has ended gets a start from a key of its own."""

        def draw(indices: Array, params: Params) -> State:
            return start_each(self.start, counted_on(key, indices), params)

        indices = jnp.arange(self.matches, dtype=jnp.int32)
        handful = max(self.matches // _MATCHES_FOR_A_START, _LEAST_HANDFUL)
        has_terrain = params.arena is not None and params.arena.terrain is not None
        if not has_terrain or self.matches <= 2 * handful:
            return draw(indices, params)
        # Terrain is slow to draw, so it is drawn only for the matches that need it.
        blank = jax.tree.map(jnp.zeros_like, after)
        return by_handfuls(draw, ~after.playing, (indices, params), blank, handful)

    def tree_flatten(self) -> tuple[Any, _Layout]:
        return self.opponents, self._layout

    @classmethod
    def tree_unflatten(cls, layout: _Layout, opponents: Any) -> Self:
        env = object.__new__(cls)
        env.opponents, env._layout = tuple(opponents), layout
        return env


def by_seat(values: Sequence[Array]) -> Array:
    return jnp.stack(values, axis=-1)


def _joined(blocks: Iterable[Any]) -> Any:
    return jax.tree.map(lambda *leaves: jnp.concatenate(leaves), *blocks)
