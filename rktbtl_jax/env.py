"""The batched environment for reinforcement learning."""

import dataclasses
import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.core.batch import (
    MAX_MATCHES,
    Actions,
    check_count,
    check_index,
    chosen,
    counted_on,
    sliced,
)
from rktbtl_jax.core.fields import check_fields
from rktbtl_jax.core.game import Game, Start
from rktbtl_jax.core.omission import unless_omitted
from rktbtl_jax.errors import InputError
from rktbtl_jax.own_code import try_own_code
from rktbtl_jax.pilots.home_world import without_worlds
from rktbtl_jax.pilots.loading import PilotSource, label_of, load_pilot
from rktbtl_jax.pilots.memory import first_memory
from rktbtl_jax.pilots.pilot import MAX_PERIOD, Pilot, ask, check_plays
from rktbtl_jax.pilots.view import View
from rktbtl_jax.promotion import usual_promotion
from rktbtl_jax.registry import params_for
from rktbtl_jax.rewards import Reward, RewardSource, load_reward
from rktbtl_jax.speed.fusion import joined_up
from rktbtl_jax.speed.kernel_choice import in_a_kernel, insisting
from rktbtl_jax.speed.kernels.per_match import per_match
from rktbtl_jax.speed.sparing import by_handfuls, where_needed
from rktbtl_jax.speed.tiles import in_tiles
from rktbtl_jax.stepping import (
    observation_fields,
    play_tick,
    reset,
    solo_start,
    start_each,
)

_MATCHES_FOR_A_START, _LEAST_HANDFUL = 64, 16


class EnvState(NamedTuple):
    matches: Any  # [n]
    params: Any  # the `Game`: [] or [n]
    key: Array
    memory: Any = ()  # of the opponents: by block, and then by seat; last, any delayed actions


class Transition(NamedTuple):
    """What one decision led to, in n matches."""

    observation: Array  # float32[n, seats, fields]: to decide on next, so of any new match
    reward: Array  # float32[n, seats]: by default 1 for a win, else 0
    active: Array  # bool[n, seats]: this step is part of an episode; learn from no other
    done: Array  # bool[n, seats]: this seat's episode ended
    match_done: Array  # bool[n]: the match has been replaced by a new one
    final_observation: Array  # float32[n, seats, fields]: before any replacement
    final_state: Any  # [n]: before any replacement, with the outcome and causes of death


@dataclasses.dataclass(frozen=True)
class _Layout:
    matches: int
    period: int
    fields: tuple[str, ...] | None
    start: Start
    own_matches: int  # the first ones, in which the caller flies every seat
    seats: tuple[int, ...] | None  # the caller's, in the other matches
    fused: bool
    reward: Reward
    control: str | None
    view: View


@jax.tree_util.register_pytree_node_class
class Env:
    """`matches` matches of any game, with a decision every `period` ticks and automatic reset.

    Observations and actions are both in each seat's own view, so one network can fly any seat.
    `start(key, params)` makes a new match. `opponents` are pilots that share out the last
    `opponent_share` of the matches. There they fly all seats but `seats`, by default team 0's.
    `fused` insists on GPU kernels. `reward` is a name in `rewards`, or a function.
    `control` names one of the game's action spaces.

    The caller's seats see each field with normal `noise`, see nothing beyond `sight`, and act
    `delay` decisions late. With `pixels`, an observation is a picture that wide.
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
        seats: Sequence[int] | None = None,
        fused: bool = False,
        reward: RewardSource = "win",
        control: str | None = None,
        noise: float = 0.0,
        delay: int = 0,
        sight: float = math.inf,
        pixels: int = 0,
    ) -> None:
        matches = check_count("matches", matches, MAX_MATCHES)
        if not isinstance(opponents, list | tuple):
            raise InputError(f"opponents must be a list of pilots, not {opponents!r}")
        if not 0 <= opponent_share <= 1:
            raise InputError(f"opponent_share must be from 0 to 1, not {opponent_share}")
        if not isinstance(seats, list | tuple | None):
            raise InputError(f"seats must be a list of seats, not {seats!r}")
        self.opponents = without_worlds(tuple(map(load_pilot, opponents)))
        self._layout = _Layout(
            matches=matches,
            period=check_count("period", period, MAX_PERIOD),
            fields=None if fields is None else check_fields(fields),
            start=start,
            own_matches=matches - (round(opponent_share * matches) if opponents else 0),
            seats=None if seats is None else tuple(seats),
            fused=fused,
            reward=load_reward(reward),
            control=control,
            view=View(noise, delay, sight, pixels).checked(fields),
        )

    @property
    def matches(self) -> int:
        return self._layout.matches

    @property
    def period(self) -> int:
        return self._layout.period

    @property
    def fields(self) -> tuple[str, ...]:
        """Those that were asked for, or else the default game's. See `fields_for`."""
        return self.fields_for(None)

    def fields_for(self, params: Game | None) -> tuple[str, ...]:
        """Those that were asked for, or else the game's defaults. A picture has none."""
        return () if self.view.pixels else self._layout.fields or observation_fields(params)

    @property
    def start(self) -> Start:
        return self._layout.start

    @property
    def reward(self) -> Reward:
        return self._layout.reward

    @property
    def control(self) -> str | None:
        return self._layout.control

    @property
    def view(self) -> View:
        return self._layout.view

    def choices(self, params: Game | None = None) -> int:
        """How many actions there are or, with a throttle, how many levels in an action."""
        return (params or params_for((), None)).control(self.control).choices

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

    @property
    def _rows(self) -> list[slice]:
        """Where each block lies in the arrays. A kernel's one match may be of any block."""
        return [slice(0, 1) if in_a_kernel() else block for block in self.blocks]

    def part(self, parts: int) -> Self:
        """The environment of one of `parts` equal shares of every block."""
        matches, own = self.matches // parts, self.own_matches // parts
        layout = dataclasses.replace(self._layout, matches=matches, own_matches=own)
        return self.tree_unflatten(layout, self.opponents)

    def check_suits(self, params: Game) -> None:
        """Refuse a game that these options cannot play."""
        params.control(self.control)
        self.view.check_suits(params)

    def reset(self, key: Array, params: Game | None = None) -> tuple[EnvState, Array]:
        """New matches, and their observation. The state carries `params` from here on."""
        own = params_for((self.matches,), params)
        self.check_suits(own)
        try_own_code(self.opponents, self.reward, params)
        state, observation = self._reset(key, own)
        matches, observation = unless_omitted((state.matches, observation), state.matches, params)
        return state._replace(matches=matches), observation

    def step(
        self,
        state: EnvState,
        actions: Actions,
        starts: Any = None,
        *,
        learners: Any = None,
        keys: Array | None = None,
    ) -> tuple[EnvState, Transition]:
        """Hold `actions`, int[n, seats] or a throttle's float[n, seats, buttons], for one period.

        A match that ends gives way to its own one of `starts`, which are drawn afresh if left out.
        With `learners`, bool[n, seats], only those seats are active, and a match gives way as soon
        as their episodes are over. `keys` [n] take the place of those drawn for the opponents.
        """
        control = state.params.control(self.control)
        held = control.as_choices(actions, (self.matches, len(state.params.teams)))
        control.check(actions)
        after, transition = self._step(state, held, starts, learners, keys)
        # Given back by a compiled program, each of their numbers would be copied.
        return after._replace(params=state.params), transition

    @usual_promotion()
    def advance(
        self, state: EnvState, actions: Array, keys: Array, places: Array | None = None
    ) -> tuple[EnvState, Array]:
        """`step` with no restart. Also gives the reward. A kernel needs each match's place."""
        before, params, state = state.matches, state.params, self._with_memory(state)

        def real(game: Game, match: Any, choices: list[Array]) -> list[Array]:
            actions = [game.control(self.control).action(choices[s], match, s) for s in game.seats]
            return [game.as_actions(action, match.tick.shape) for action in actions]

        held = params.each_match(real, before, [actions[:, seat] for seat in params.seats])
        held, waiting = self._delayed(held, state)
        of_pilots = state._replace(memory=state.memory[: len(self.blocks)])
        after, memory = self._play(of_pilots, held, keys, places)
        reward = _by_seat([self.reward.paid(before, after, seat, params) for seat in params.seats])
        reward = params.control(self.control).nan_if_invalid(actions, reward)
        return state._replace(matches=after, memory=(*memory, *waiting)), reward

    def observe(self, matches: Any, params: Game, keys: Any = None) -> Array:
        """[n, seats, fields]. Noise needs a key for each match."""
        return self.view.observe(params, matches, params.seats, self.fields_for(params), keys)

    def _delayed(self, held: list[Array], state: EnvState) -> tuple[list[Array], list[Any]]:
        """The actions that are due, and the entry of the memory that holds the others."""
        if not self.view.delay:
            return held, []
        each = list(map(jax.vmap(self.view.delayed), state.memory[-1], held))
        return [action for action, _ in each], [[queue for _, queue in each]]

    @usual_promotion()
    def in_episode(self, matches: Any, params: Game) -> Array:
        """bool[n, seats]: whose episode goes on."""
        return _by_seat([self.reward.lasts(matches, seat, params) for seat in params.seats])

    def restart(self, state: EnvState, starts: Any, goes_on: Array) -> EnvState:
        """Replace each match that does not go on by its own one of `starts`."""
        return self._restarted(state, chosen(goes_on, state.matches, starts), goes_on)

    def _restarted(self, state: EnvState, matches: Any, goes_on: Array) -> EnvState:
        kept, fresh = self._with_memory(state).memory, self.first_memory(state.params)
        blocks = zip(self._rows + [slice(None)] * bool(self.view.delay), kept, fresh, strict=True)
        memory = tuple(chosen(goes_on[block], old, new) for block, old, new in blocks)
        return state._replace(matches=matches, memory=memory)

    @usual_promotion()
    def first_memory(self, params: Game) -> tuple[Any, ...]:
        """`EnvState.memory` for new matches."""
        of_pilots = tuple(
            [first_memory(p, sliced(params, block), block.stop - block.start) for p in pilots]
            for block, pilots in self._pilots_by_block(params)
        )
        queues = [self.view.first_queue(params, (self._rows[-1].stop,)) for _ in params.seats]
        return (*of_pilots, queues) if self.view.delay else of_pilots

    def _with_memory(self, state: EnvState) -> EnvState:
        """A state without any may have been built by hand, or by an `Env` with other opponents."""
        has_any = jax.tree.leaves(state.memory)
        return state if has_any else state._replace(memory=self.first_memory(state.params))

    def _pilots_by_block(self, params: Game) -> list[tuple[slice, list[Pilot | None]]]:
        """Who flies each seat. None is the caller."""
        own = [
            check_index("seat", s, len(params.teams))
            for s in self._layout.seats or params.seats_of(0)
        ]
        return [
            (block, [None if seat in own else pilot for seat in params.seats])
            for block, pilot in zip(self._rows, (None, *self.opponents), strict=True)
        ]

    def _play(
        self, state: EnvState, held: list[Array], keys: Array, places: Any
    ) -> tuple[Any, Any]:
        params, blocks = state.params, self._pilots_by_block(state.params)
        if not self.opponents:
            hold = functools.partial(_held_for, self.period)
            return in_tiles(hold, state.matches, (held, params)), state.memory
        flown = [seat for seat, pilot in enumerate(blocks[-1][1]) if pilot is not None]

        def tick(carry: tuple[Any, Any], _: Any) -> tuple[Any, None]:
            matches, memory = carry

            def answer(index: int) -> tuple[list[Array], list[Any]]:
                block, kept = blocks[index][0], [list(each) for each in memory]
                if not index:
                    return [held[seat][block] for seat in flown], kept
                own_keys, states, own_params = sliced((keys, matches, params), block)
                pilot, own = self.opponents[index - 1], [kept[index][seat] for seat in flown]
                decisions = ask(pilot, own_keys, states, flown, own_params, own)
                for seat, decision in zip(flown, decisions, strict=True):
                    kept[index][seat] = decision.memory
                return [decision.action for decision in decisions], kept

            answers, memory = self._by_block(answer, places)
            actions = dict(enumerate(held)) | dict(zip(flown, answers, strict=True))
            return (play_tick(matches, list(actions.values()), params), tuple(memory)), None

        return lax.scan(tick, (state.matches, state.memory), length=self.period)[0]

    def _by_block(self, answer: Any, places: Any) -> tuple[list[Array], list[Any]]:
        """Each seat's actions in all blocks, and the blocks' memories.

        `answer(block)` gives that block's actions by seat, and all memories with its own updated.
        """
        answers = [functools.partial(answer, index) for index in range(len(self.blocks))]
        if in_a_kernel():
            block = sum((places[0] >= each.start).astype(jnp.int32) for each in self.blocks[1:])
            return lax.switch(block, answers)
        actions, memories = zip(*(each() for each in answers), strict=True)
        by_seat = list(map(joined_up, zip(*actions, strict=True)))
        return by_seat, [kept[index] for index, kept in enumerate(memories)]

    @jax.jit
    def _reset(self, key: Array, params: Game) -> tuple[EnvState, Array]:
        for pilot in self.opponents:
            check_plays(pilot, params, f"the opponent {label_of(pilot)}")
        key, start_key = jax.random.split(key)
        matches = start_each(self.start, keys := jax.random.split(start_key, self.matches), params)
        state = EnvState(matches, params, key, self.first_memory(params))
        return state, self.observe(matches, params, keys)

    @jax.jit
    @usual_promotion()
    def _step(
        self, state: EnvState, actions: Array, starts: Any, learners: Any, keys: Array | None
    ) -> tuple[EnvState, Transition]:
        key, start_key, pilot_key = jax.random.split(state.key, 3)
        keys = jax.random.split(pilot_key, self.matches) if keys is None else keys
        state, transition = self.decide(
            state._replace(key=start_key), actions, starts, learners, keys, _as_it_is
        )
        return state._replace(params=None, key=key), transition

    @usual_promotion()
    def decide(
        self,
        state: EnvState,
        actions: Array,
        starts: Any,
        learners: Any,
        keys: Array,
        summarise: Callable[..., Any],
        *numbers: Any,
    ) -> tuple[EnvState, Any]:
        """`step` without its checks, as one kernel. The caller must give the state a new key.

        In place of the transition it gives `summarise(params, before, transition, *numbers)`, which
        is worked out in the same kernel, so that the old matches need not be kept.
        """

        def decide(carried: Any, env: Env, params: Game, key: Array, *others: Any) -> Any:
            (before, memory), (given, numbers) = carried, others
            after, transition = env._decide(EnvState(before, params, key, memory), *given)
            return (after.matches, after.memory), summarise(params, before, transition, *numbers)

        carried = state.matches, self._with_memory(state).memory
        given = actions, starts, learners, keys, jnp.arange(self.matches, dtype=jnp.int32)
        arguments = carried, self, state.params, state.key, given, numbers
        with insisting(self._layout.fused):
            (matches, memory), summary = per_match(
                (self.matches,), decide, *arguments, shared=self, updates=True
            )
        return state._replace(matches=matches, memory=memory), summary

    def _decide(
        self,
        state: EnvState,
        actions: Array,
        starts: Any,
        learners: Any,
        keys: Array,
        places: Array,
    ) -> tuple[EnvState, Transition]:
        before, params = state.matches, state.params
        state, reward = self.advance(state, actions, keys, places)
        after = state.matches
        lasts = self.in_episode(after, params)
        if learners is None:
            learners, goes_on = self._callers_seats(params, places), after.playing
        else:
            goes_on = functools.reduce(
                operator.or_, (lasts[:, s] & learners[:, s] for s in params.seats)
            )
        if starts is None:
            matches = self._with_fresh_starts(counted_on(state.key, places), after, goes_on, params)
        else:
            matches = chosen(goes_on, after, params.each_match(type(params).started, starts))
        state = self._restarted(state, matches, goes_on)

        def observed(matches: Any) -> Array:
            observation = self.observe(matches, params, keys)
            return params.control(self.control).nan_if_invalid(actions, observation)

        active = self.in_episode(before, params) & learners
        seen = observed(state.matches), reward, active, active & ~lasts
        return state, Transition(*seen, ~goes_on, observed(after), after)

    def _callers_seats(self, params: Game, places: Array) -> Array:
        _, pilots = self._pilots_by_block(params)[-1]
        return _by_seat([(places < self.own_matches) | (pilot is None) for pilot in pilots])

    def _with_fresh_starts(self, keys: Array, after: Any, goes_on: Array, params: Game) -> Any:
        """Each match that has ended gets a start from a key of its own."""
        draw, given = functools.partial(start_each, self.start), (keys, params)
        handful = max(len(keys) // _MATCHES_FOR_A_START, _LEAST_HANDFUL)
        if params.has_slow_reset and len(keys) > 2 * handful:
            return by_handfuls(draw, handful, ~goes_on, given, after)
        # A user's own start may close over traced values.
        if self.start in (reset, solo_start) or in_a_kernel():
            return where_needed(~goes_on, draw, given, after, handful=2 * handful)
        return chosen(goes_on, after, draw(*given))

    def tree_flatten(self) -> tuple[Any, _Layout]:
        return self.opponents, self._layout

    @classmethod
    def tree_unflatten(cls, layout: _Layout, opponents: Any) -> Self:
        env = object.__new__(cls)
        env.opponents, env._layout = tuple(opponents), layout
        return env


def _as_it_is(params: Game, before: Any, transition: Transition) -> Transition:
    return transition


def _held_for(ticks: int, matches: Any, inputs: tuple[list[Array], Game]) -> Any:
    return lax.scan(lambda m, _: (play_tick(m, *inputs), None), matches, length=ticks)[0]


def _by_seat(values: Sequence[Array]) -> Array:
    return jnp.stack(values, axis=-1)
