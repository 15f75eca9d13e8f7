"""The batched environment for reinforcement learning."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.batch import (
    MAX_MATCHES,
    Actions,
    check_count,
    chosen,
    counted_on,
)
from rktbtl_jax.core.engine import each_match, started
from rktbtl_jax.core.fields import check_fields
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.omission import unless_omitted
from rktbtl_jax.core.rules import Start
from rktbtl_jax.core.state import GameState
from rktbtl_jax.pilots.home_world import without_worlds
from rktbtl_jax.pilots.loading import PilotSource, label_of, load_pilot
from rktbtl_jax.pilots.observation_spec import ObservationSpec
from rktbtl_jax.pilots.pilot import MAX_PERIOD, check_flies, check_plays
from rktbtl_jax.sim.opponents import Opponents
from rktbtl_jax.sim.own_code import try_own_code
from rktbtl_jax.sim.paying import RewardSource, load_reward
from rktbtl_jax.sim.restarts import with_fresh_starts
from rktbtl_jax.sim.stepper import Stepper
from rktbtl_jax.sim.stepping import (
    reset,
    solo_start,
    start_each,
)
from rktbtl_jax.speed.kernel_choice import insisting
from rktbtl_jax.speed.kernels.per_match import per_match
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.worlds.registry import params_for


class EnvState(NamedTuple):
    """All that `Env.step` carries from one decision to the next."""

    matches: GameState  # [n]
    params: Game  # [] or [n]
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
    final_state: GameState  # [n]: before any replacement, with the outcome and causes of death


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
        pilots = without_worlds(tuple(map(load_pilot, opponents)))
        own_matches = matches - (round(opponent_share * matches) if opponents else 0)
        self.start, self._fused = start, fused
        self.stepper = Stepper(
            Opponents(pilots, matches, own_matches, None if seats is None else tuple(seats)),
            period=check_count("period", period, MAX_PERIOD),
            fields=None if fields is None else check_fields(fields),
            reward=load_reward(reward),
            control=control,
            spec=ObservationSpec(noise, delay, sight, pixels).checked(fields),
        )

    @property
    def matches(self) -> int:
        return self.stepper.opponents.matches

    @property
    def period(self) -> int:
        return self.stepper.period

    @property
    def fields(self) -> tuple[str, ...]:
        """The fields that were asked for, or else the default game's. See `fields_for`."""
        return self.fields_for(None)

    def fields_for(self, params: Game | None) -> tuple[str, ...]:
        """Return the fields that were asked for, or else the game's. A picture has none."""
        return self.stepper.fields_for(params)

    def choices(self, params: Game | None = None) -> int:
        """Return how many actions there are or, with a throttle, how many levels in an action."""
        return (params or params_for((), None)).control(self.stepper.control).choices

    def reset(self, key: Array, params: Game | None = None) -> tuple[EnvState, Array]:
        """Return new matches, and their observation. The state carries `params` from here on."""
        own = params_for((self.matches,), params)
        own.control(self.stepper.control)
        self.stepper.spec.check_suits(own)
        try_own_code(self.stepper.opponents.pilots, self.stepper.reward, params)
        state, observation = self._reset(key, own)
        matches, observation = unless_omitted((state.matches, observation), state.matches, params)
        return state._replace(matches=matches), observation

    def step(
        self,
        state: EnvState,
        actions: Actions,
        starts: GameState | None = None,
        *,
        learners: Any = None,
    ) -> tuple[EnvState, Transition]:
        """Hold `actions`, int[n, seats] or a throttle's float[n, seats, buttons], for one period.

        A match that ends gives way to its own one of `starts`, which are drawn afresh if left out.
        With `learners`, bool[n, seats], only those seats are active, and a match gives way as soon
        as their episodes are over.
        """
        control = state.params.control(self.stepper.control)
        held = control.as_choices(actions, (self.matches, len(state.params.teams)))
        control.check(actions)
        # The parameters stay out of the compiled program's results, where each would be copied.
        (matches, memory), key, transition = self._step(state, held, starts, learners)
        return EnvState(matches, state.params, key, memory), transition

    @jax.jit
    def _reset(self, key: Array, params: Game) -> tuple[EnvState, Array]:
        for pilot in self.stepper.opponents.pilots:
            check_plays(pilot, params, label := f"the opponent {label_of(pilot)}")
            check_flies(pilot, self.stepper.opponents.flown_seats(params), params, label)
        key, start_key = jax.random.split(key)
        matches = start_each(self.start, keys := jax.random.split(start_key, self.matches), params)
        state = EnvState(matches, params, key, self.stepper.first_memory(params))
        return state, self.stepper.observe(params, matches, keys)

    @jax.jit
    @usual_promotion()
    def _step(
        self, state: EnvState, actions: Array, starts: Any, learners: Any
    ) -> tuple[Any, Array, Transition]:
        key, start_key, pilot_key = jax.random.split(state.key, 3)
        keys, places = (
            jax.random.split(pilot_key, self.matches),
            jnp.arange(self.matches, dtype=jnp.int32),
        )
        carried = state.matches, self.stepper.memory_or_first(state.params, state.memory)
        given = self, state.params, start_key, actions, starts, learners, keys, places
        with insisting(self._fused):
            carried, transition = per_match(
                (self.matches,), _decide, carried, *given, shared=self, updates=True
            )
        return carried, key, transition

    def tree_flatten(self) -> tuple[Any, Any]:
        return [self.stepper], (self.start, self._fused)

    @classmethod
    def tree_unflatten(cls, static: Any, children: Any) -> Self:
        env = object.__new__(cls)
        (env.stepper,), (env.start, env._fused) = children, static
        return env


def _decide(
    carried: tuple[GameState, Any],
    env: Env,
    params: Game,
    start_key: Array,
    actions: Array,
    starts: Any,
    learners: Any,
    keys: Array,
    places: Array,
) -> tuple[tuple[GameState, Any], Transition]:
    """Play one decision and restart the matches that end, all as one kernel where there can be."""
    (before, memory), stepper = carried, env.stepper
    after, memory, reward = stepper.advance(params, before, memory, actions, keys, places)
    active, done, goes_on = stepper.judge(params, before, after, learners, places)
    if starts is None:
        draw, given = (
            functools.partial(start_each, env.start),
            (counted_on(start_key, places), params),
        )
        is_closure = env.start not in (reset, solo_start)  # a user's may close over traced values
        matches = with_fresh_starts(params, draw, given, goes_on, after, is_closure)
    else:
        matches = chosen(goes_on, after, each_match(params, started, starts))

    def observed(matches: GameState) -> Array:
        observation = stepper.observe(params, matches, keys)
        return params.control(stepper.control).nan_if_invalid(actions, observation)

    transition = Transition(
        observed(matches), reward, active, done, ~goes_on, observed(after), after
    )
    return (matches, stepper.forgetting(params, memory, goes_on)), transition
