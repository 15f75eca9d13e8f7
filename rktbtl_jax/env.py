"""The batched environment for reinforcement learning."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.batch import MAX_MATCHES, Start, check_count, start_batch
from rktbtl_jax.game.observation import OBSERVATION_FIELDS, check_fields, mirror_action, observe
from rktbtl_jax.game.params import RULES, Params, params_for
from rktbtl_jax.game.start import reset
from rktbtl_jax.game.state import SEATS, State
from rktbtl_jax.game.step import Actions, check_actions, step
from rktbtl_jax.physics.vector import select
from rktbtl_jax.pilots.loading import PilotSource, load_pilot
from rktbtl_jax.pilots.pilot import MAX_PERIOD, ask


class EnvState(NamedTuple):
    matches: State  # [n]
    params: Params  # [] or [n]
    key: Array


class Transition(NamedTuple):
    """What one decision led to, in n matches of 2 seats."""

    observation: Array  # float32[n, 2, fields]: to decide on next, so of a new match after an end
    reward: Array  # float32[n, 2]: 1 for a win, else 0
    active: Array  # bool[n, 2]: this action flew a living rocket; learn from no other
    done: Array  # bool[n, 2]: this pilot's episode ended, by its death or with the match
    match_done: Array  # bool[n]: the match ended, and has been replaced by a new one
    final_observation: Array  # float32[n, 2, fields]: before any replacement
    final_state: State  # [n]: before any replacement, with the outcome and causes of death


@dataclass(frozen=True)
class _Layout:
    matches: int
    period: int
    fields: tuple[str, ...]
    start: Start
    own_matches: int  # the first ones, in which the caller flies both seats


@jax.tree_util.register_pytree_node_class
class Env:
    """`matches` matches at once, with a decision every `period` ticks and automatic reset.

    Observations and actions are both in each seat's mirrored view, so one network can fly either.
    `start(key, params)` makes a new match: `reset_solo` gives the solo task. `opponents` are pilots
    that share out the last `opponent_share` of the matches, and fly seat 1 there.
    """

    rules = RULES

    def __init__(
        self,
        matches: int,
        *,
        period: int = 4,
        fields: Sequence[str] = OBSERVATION_FIELDS,
        start: Start = reset,
        opponents: Sequence[PilotSource] = (),
        opponent_share: float = 1.0,
    ) -> None:
        matches = check_count("matches", matches, MAX_MATCHES)
        if not isinstance(opponents, list | tuple):
            raise InputError(f"opponents must be a list of pilots, not {opponents!r}")
        if not 0 <= opponent_share <= 1:
            raise InputError(f"opponent_share must be from 0 to 1, not {opponent_share}")
        self.opponents = tuple(load_pilot(source) for source in opponents)
        self._layout = _Layout(
            matches=matches,
            period=check_count("period", period, MAX_PERIOD),
            fields=check_fields(fields),
            start=start,
            own_matches=matches - (round(opponent_share * matches) if opponents else 0),
        )

    @property
    def matches(self) -> int:
        return self._layout.matches

    @property
    def period(self) -> int:
        return self._layout.period

    @property
    def fields(self) -> tuple[str, ...]:
        return self._layout.fields

    @property
    def own_matches(self) -> int:
        """How many matches, from the first, have no opponent pilot."""
        return self._layout.own_matches

    def reset(self, key: Array, params: Params | None = None) -> tuple[EnvState, Array]:
        """New matches, and their observation. The state carries `params` from here on."""
        return self._reset(key, params_for((self.matches,), params))

    def step(
        self, state: EnvState, actions: Actions, starts: State | None = None
    ) -> tuple[EnvState, Transition]:
        """Hold `actions`, int[n, 2], for one period.

        A match that ends gives way to its own one of `starts`, which are drawn afresh if left out.
        """
        return self._step(state, check_actions(actions, (self.matches, len(SEATS))), starts)

    @jax.jit
    def _reset(self, key: Array, params: Params) -> tuple[EnvState, Array]:
        key, start_key = jax.random.split(key)
        matches = start_batch(self._layout.start, start_key, self.matches, params)
        return EnvState(matches, params, key), observe(matches, params, self.fields)

    @jax.jit
    def _step(
        self, state: EnvState, actions: Array, starts: State | None
    ) -> tuple[EnvState, Transition]:
        before, params = state.matches, state.params
        key, start_key, pilot_key = jax.random.split(state.key, 3)
        own = [mirror_action(actions[:, seat], seat) for seat in SEATS]

        def tick(matches: State, key: Array) -> tuple[State, None]:
            second = jnp.concatenate(
                [own[1][: self.own_matches], *self._opponents_actions(key, matches, params)]
            )
            return step(matches, jnp.stack([own[0], second], axis=-1), params), None

        after, _ = lax.scan(tick, before, jax.random.split(pilot_key, self.period))
        if starts is None:
            starts = start_batch(self._layout.start, start_key, self.matches, params)
        matches = select(after.playing, after, starts)

        flown = jnp.arange(self.matches) < self.own_matches
        active = _by_seat([before.rockets[0].alive, before.rockets[1].alive & flown])
        transition = Transition(
            observation=observe(matches, params, self.fields),
            reward=_by_seat([after.won_by(seat) for seat in SEATS]).astype(jnp.float32),
            active=active,
            done=active & _by_seat([~(rocket.alive & after.playing) for rocket in after.rockets]),
            match_done=~after.playing,
            final_observation=observe(after, params, self.fields),
            final_state=after,
        )
        return EnvState(matches, params, key), transition

    def _opponents_actions(self, key: Array, matches: State, params: Params) -> list[Array]:
        count, share = len(self.opponents), self.matches - self.own_matches
        edges = [self.own_matches + share * index // max(count, 1) for index in range(count + 1)]
        actions = []
        for index, (first, last) in enumerate(itertools.pairwise(edges)):
            block, block_params = _sliced((matches, params), slice(first, last))
            block_key = jax.random.fold_in(key, index)
            actions.append(ask(self.opponents[index], block_key, block, 1, block_params))
        return actions

    def tree_flatten(self) -> tuple[Any, _Layout]:
        return self.opponents, self._layout

    @classmethod
    def tree_unflatten(cls, layout: _Layout, opponents: Any) -> Self:
        env = object.__new__(cls)
        env.opponents, env._layout = tuple(opponents), layout
        return env


def _by_seat(values: Sequence[Array]) -> Array:
    return jnp.stack(values, axis=-1)


def _sliced(batch: Any, block: slice) -> Any:
    return jax.tree.map(lambda leaf: leaf[block] if leaf.ndim else leaf, batch)
