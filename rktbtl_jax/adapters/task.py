"""What every adapter wraps: episodes with no automatic reset, since each library has its own."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypedDict, Unpack

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.core.batch import check_index, key_from
from rktbtl_jax.core.buttons import Control
from rktbtl_jax.core.engine import each_match
from rktbtl_jax.core.fields import OBSERVATION_LIMIT, check_fields
from rktbtl_jax.core.game import Game, params_or_defaults
from rktbtl_jax.core.look import Look
from rktbtl_jax.core.rules import Start
from rktbtl_jax.core.state import GameState
from rktbtl_jax.pilots.loading import PilotSource, label_of, load_pilot
from rktbtl_jax.pilots.observation_spec import ObservationSpec
from rktbtl_jax.pilots.pilot import check_flies, check_plays
from rktbtl_jax.pilots.roles import default_control, masks_of
from rktbtl_jax.sim.env import Env
from rktbtl_jax.sim.paying import RewardSource
from rktbtl_jax.sim.stepping import reset, solo_start, start_each
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.trees import STATIC
from rktbtl_jax.worlds.registry import DEFAULT_GAME, GameSource, load_game, params_for


class Options(TypedDict, total=False):
    """What every adapter takes. All but the first four are as for `Env`."""

    game: GameSource
    params: Game | Mapping[str, float] | None
    arena: str | Mapping[str, Any]
    craft: Any
    control: str
    period: int
    fields: Sequence[str]
    reward: RewardSource
    start: Start
    noise: float
    delay: int
    sight: float
    pixels: int


class OneSeatOptions(Options, total=False):
    seat: int  # the one that learns


class Agent(NamedTuple):
    """One seat's own spaces, within those of the whole game. Only roles make them differ."""

    name: str
    role: str
    columns: tuple[int, ...] | None  # of the observation; None for all of it
    masks: tuple[int, ...] | None  # the action that each of its choices is; None if they are all

    def own(self, observation: Any) -> Any:
        return observation if self.columns is None else observation[..., np.array(self.columns)]

    def control(self, whole: Control) -> Control:
        return whole if self.masks is None else whole._replace(choices=len(self.masks))


class TaskState(NamedTuple):
    """All that a `Task` carries from one decision to the next."""

    state: GameState
    memory: Any = ()  # the opponent's, and any delayed actions
    noise_key: Any = ()  # as plain numbers, if the observations are noisy


class Observation(NamedTuple):
    """What the seats that learn are told of n matches."""

    observation: Array  # [n, seats, fields], or pictures
    terminated: Array  # bool[n, seats]: the episode is over, and stays so
    won: Array  # bool[n, seats]
    death: Array  # int32[n, seats]
    outcome: Array  # int32[n]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Task:
    """A batch of episodes that never restart by themselves.

    Every method is pure, and takes a batch of `env.matches`.
    """

    env: Env
    params: Game
    seats: tuple[int, ...] = dataclasses.field(metadata=STATIC)  # those that learn
    # Whether each role keeps to its own fields, and to its own buttons.
    by_role: tuple[bool, bool] = dataclasses.field(default=(False, False), metadata=STATIC)

    @classmethod
    def for_all_seats(cls, matches: int, **options: Unpack[Options]) -> Self:
        params, rest = _params_and_rest(matches, **options)
        has_own_fields = not options.get("fields") and not options.get("pixels")
        has_own_buttons = not options.get("control") and default_control(params, "") == "buttons"
        by_role = bool(params.roles) and has_own_fields, bool(params.roles) and has_own_buttons
        return cls(Env(matches, **rest), params, tuple(params.seats), by_role)

    @classmethod
    def for_one_seat(
        cls, matches: int, opponent: PilotSource | None, seat: int = 0, **options: Unpack[Options]
    ) -> Self:
        """Return the task of one seat, while a pilot flies all the others.

        None gives the solo task.
        """
        params, rest = _params_and_rest(matches, **options)
        seats = (check_index("seat", seat, len(params.teams)),)
        if role := params.role_of(seat):
            rest.setdefault("control", default_control(params, role))
            if "fields" in rest and "fields" not in options:
                rest["fields"] = params.fields_of(role)
        if opponent is None:
            rest.setdefault("start", solo_start if params.team_count > 1 else reset)
            if rest["start"] is solo_start and not params.has_solo:
                raise InputError(f"{params.name} has no solo task: give it an opponent")
            return cls(Env(matches, **rest), params, seats)
        check_plays(pilot := load_pilot(opponent, game=params), params, label_of(opponent))
        check_flies(pilot, (s for s in params.seats if s != seat), params, label_of(opponent))
        return cls(Env(matches, opponents=[pilot], seats=seats, **rest), params, seats)

    @property
    def control(self) -> Control:
        return self.params.control(self.env.stepper.control)

    @property
    def observation(self) -> jax.ShapeDtypeStruct:
        return self.env.stepper.spec.blank(self.env.fields)

    @property
    def agents(self) -> tuple[Agent, ...]:
        params, (has_own_fields, has_own_buttons) = self.params, self.by_role

        def agent(seat: int) -> Agent:
            role = params.role_of(seat)
            name = (
                f"{role}_{params.roles[:seat].count(role)}"
                if role
                else f"{params.agent_name}_{seat}"
            )
            fields = params.fields_of(role) if has_own_fields else ()
            columns = tuple(map(self.env.fields.index, fields)) or None
            return Agent(
                name, role, columns, tuple(masks_of(params, role)) if has_own_buttons else None
            )

        return tuple(map(agent, self.seats))

    @property
    def title(self) -> str:
        return Look(self.params).title  # from the class, whatever its own look calls it

    @property
    def _columns(self) -> slice:
        return slice(self.seats[0], self.seats[-1] + 1)

    def reset(self, keys: Array) -> TaskState:
        return TaskState(
            start_each(self.env.start, keys, self.params),
            self.env.stepper.first_memory(self.params),
            jax.random.key_data(keys)[:, np.array([0, -1])] if self.env.stepper.spec.noise else (),
        )

    def step(self, keys: Array, before: TaskState, actions: Array) -> tuple[TaskState, Array]:
        """Hold [n, seats] for one period. Gives the matches, and float32[n, seats] of reward."""
        others = self.seats[0], len(self.params.teams) - self.seats[-1] - 1
        held = jnp.pad(actions, [others if axis == 1 else (0, 0) for axis in range(actions.ndim)])
        state, memory, reward = self.env.stepper.advance(
            self.params, before.state, before.memory, held, keys
        )
        return before._replace(state=state, memory=memory), reward[:, self._columns]

    def look(self, matches: TaskState) -> Observation:
        def each(of_seat: Callable[[int], Array]) -> Array:
            return jnp.stack([of_seat(seat) for seat in self.seats], axis=1)

        params, state, spec = self.params, matches.state, self.env.stepper.spec
        keys = key_from(matches.noise_key) if spec.noise else None
        return Observation(
            observation=spec.observe(params, state, self.seats, self.env.fields, keys),
            terminated=~self.env.stepper.in_episode(params, state)[:, self._columns],
            won=each(state.won_by),
            death=each(lambda seat: each_match(params, lambda g, s: g.death(s, seat), state)),
            outcome=state.outcome,
        )


def _params_and_rest(
    matches: int, game: Any = None, params: Any = None, **options: Any
) -> tuple[Game, dict[str, Any]]:
    kind, batch = load_game(game or DEFAULT_GAME), () if matches == 1 else (matches,)
    params = params_or_defaults(
        kind, kind(**params) if isinstance(params, Mapping) else params, batch
    )
    if game and not isinstance(params, kind):
        raise InputError(f"these params are of the game {params.name}, and not of {kind.name}")
    given = {name: options.pop(name, None) for name in {**DEFAULT_GAME.parts, **params.parts}}
    parts = {name: part for name, part in given.items() if part is not None}
    params = params_for(batch, params.replace(**parts))
    params.control(options.get("control"))
    spec = ObservationSpec(
        **{name: options[name] for name in ObservationSpec._fields if name in options}
    )
    spec.checked(options.get("fields")).check_suits(params)
    if spec.pixels:
        return params, options
    fields = check_fields(options.pop("fields", params.default_fields), params.fields)
    return params, options | {"fields": fields}


def jax_spaces(spaces: Any, task: Task, index: int = 0) -> tuple[Any, Any]:
    """Return an agent's observation space and action space, from gymnax's or JaxMARL's `spaces`."""
    agent = task.agents[index]
    blank, control = (
        agent.own(np.zeros(task.observation.shape, task.observation.dtype)),
        agent.control(task.control),
    )
    low, high = (0, 255) if blank.dtype == jnp.uint8 else (-OBSERVATION_LIMIT, OBSERVATION_LIMIT)
    levels = spaces.Box(0.0, 1.0, (control.choices,), jnp.float32)
    actions = levels if control.is_continuous else spaces.Discrete(control.choices)
    return spaces.Box(low, high, blank.shape, blank.dtype.type), actions


def for_one_match(method: Callable[..., Any], *arguments: Any) -> Any:
    """Call a method of a `Task` of one match without the batch's axis."""
    results = method(*jax.tree.map(lambda leaf: leaf[None], arguments))
    return jax.tree.map(lambda leaf: leaf[0], results)
