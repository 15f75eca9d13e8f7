"""The contract between a game and everything that plays, trains, judges or draws it."""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.core.batch import check_actions, check_index, chosen, params_axes, refuse_non_masks
from rktbtl_jax.core.buttons import Control
from rktbtl_jax.core.canvas import Canvas
from rktbtl_jax.core.fields import Observed, as_columns
from rktbtl_jax.core.look import Look
from rktbtl_jax.core.raster import Raster
from rktbtl_jax.core.record import Record, number
from rktbtl_jax.core.state import GameState, Outcome, win_code
from rktbtl_jax.core.throttle import THROTTLE, as_levels, check_levels, released_if_nan
from rktbtl_jax.errors import InputError, InputTypeError, unknown_name
from rktbtl_jax.physics.vector import Vec
from rktbtl_jax.promotion import usual_promotion
from rktbtl_jax.speed.compiling import Effort
from rktbtl_jax.trees import as_arrays, first_change_of_type, same_structure

Start = Callable[[Array, Any], Any]


class Cause(NamedTuple):
    """A way in which a seat is put out."""

    name: str  # for tables and JSON
    phrase: str  # follows a player's name


class StartMix(NamedTuple):
    """The trainer's settings for its starts, as far as they have not faded."""

    easy: Array  # the chance of a start that is close to a win
    scattered: Array  # of the others, the chance of one that is anywhere
    wild_share: float  # of those, the chance of one that is fast or tumbling
    solo: bool


class Game(Record):
    """A frozen pytree whose fields are a game's parameters and whose methods are its rules.

    A game gives `rules`, `teams`, `buttons`, `reset`, `step`, `has_won` and `observe`, and all
    else has a default. Methods take one match, and `seat` and `team` are Python ints.
    """

    time_limit: Array = number(60.0, "s", 0.001, 1e6, "then the match ends")
    dt: Array = number(1 / 60, "s", 0.001, 0.1, "length of a tick")

    name: ClassVar[str] = ""
    is_batched: ClassVar[bool] = False
    has_slow_reset: Any = False  # if so, `Env` draws starts only for the matches that have ended
    effort_for_few: Any = Effort.FULL  # with which to compile for a few hundred matches

    def __init_subclass__(cls, name: str = "", batched: bool = False) -> None:
        """With `batched`, the methods also take whole batches, and so need no `vmap`."""
        super().__init_subclass__()
        cls.name, cls.is_batched = name or f"{cls.__module__}:{cls.__qualname__}", batched

    # What a game must give.

    rules: Any = None  # an id such as "sumo-v1", to be changed whenever matches play out otherwise
    teams: Any = ()  # each seat's team, counted from 0
    buttons: Any = ()  # a `Button` or a label for each bit of an action; "" skips a bit

    def reset(self, key: Array) -> Any:
        """The `GameState` in which a match starts."""
        raise InputError(f"{self.name} must define reset(self, key)")

    def step(self, state: Any, actions: Any) -> Any:
        """The state after one tick, in which each seat holds the buttons `actions[seat]`."""
        raise InputError(f"{self.name} must define step(self, state, actions)")

    def has_won(self, state: Any, team: int) -> Array:
        """That ends the match. If several teams win on the same tick, nobody does."""
        raise InputError(f"{self.name} must define has_won(self, state, team)")

    def observe(self, state: Any, seat: int) -> Observed:
        """What a seat sees, as a number of about -1 to 1 for each name."""
        raise InputError(f"{self.name} must define observe(self, state, seat)")

    # More rules.

    causes: Any = {1: Cause("OUT", "is out")}  # by the code that `death` gives  # noqa: RUF012
    has_throttle: Any = False  # if so, `step` gets a level from 0 to 1 for each button

    def is_alive(self, state: Any, seat: int) -> Array:
        """Whether the seat still plays. Once it is out, it stays out."""
        return jnp.ones_like(state.tick, bool)

    def is_over(self, state: Any) -> Array:
        """Whether the match ends without a winner, before its `time_limit`."""
        return ~self.any_alive(state, self.seats)

    def death(self, state: Any, seat: int) -> Array:
        """0 while the seat is alive, and then a code in `causes`."""
        return jnp.where(self.is_alive(state, seat), 0, 1).astype(jnp.int32)

    def reset_solo(self, key: Array) -> Any:
        """The start of a task for team 0 alone."""
        raise InputError(f"{self.name} has no solo task: give it an opponent")

    def mirror_action(self, action: Array, seat: int) -> Array:
        """The real buttons for those in the seat's view, if `observe` mirrors that."""
        return action

    def observe_within(self, state: Any, seat: int, sight: float) -> Observed:
        """`observe`, with nothing in it of what is farther from the seat than `sight`."""
        raise InputError(f"the game {self.name} cannot limit sight: it defines no observe_within")

    def draw_pixels(self, raster: Raster, state: Any, seat: int) -> None:
        """What the seat sees in `rk.pixels`. Unlike `draw`, it is written in JAX."""
        raise InputError(f"the game {self.name} gives no pixels: it defines no draw_pixels")

    def tallies(self, state: Any, team: int) -> Mapping[str, Array]:
        """What a team has scored, by name. Judging reports the means, and pictures the first."""
        return {}

    def rotated(self, teams: int) -> Self:
        """For judging: the game in which each team's equipment has moved on by this many teams."""
        return self

    def on_map(self, state: Any, key: Array) -> Any:
        """A start, moved to the map that this key draws."""
        return state

    def start_checks(self, state: Any) -> Iterable[tuple[str, Any, Any]]:
        """For verifying a replay: a name, the number in its first state, and what that must be."""
        return ()

    def played_with(self, state: Any) -> Self:
        """For reports: these parameters, with whatever this match drew in place of the draw."""
        return self

    # Pilots and training.

    pilots: ClassVar[Mapping[str, Callable[..., Any]]] = {}  # scripted ones, by name
    rewards: ClassVar[Mapping[str, Callable[..., Array]]] = {}  # its own sparse ones, by name
    training_opponents: ClassVar[tuple[str, ...]] = ("random",)
    eval_opponent: ClassVar[str] = "random"  # in the trainer's reports
    agent_name: ClassVar[str] = "player"  # for the adapters

    @property
    def controls(self) -> Mapping[str, Control]:
        """The action spaces that networks may use. The first is the default."""
        mirrored = Control(2 ** len(self.buttons), lambda a, _, seat: self.mirror_action(a, seat))
        return {"buttons": mirrored}

    @property
    def fields(self) -> tuple[str, ...]:
        """Every name that `observe` gives."""
        return _observed_names(jax.tree.structure(self), tuple(_types(self)))

    @property
    def default_fields(self) -> tuple[str, ...]:
        return self.fields

    def training_defaults(self, randomised: bool) -> dict[str, Any]:
        """Settings of the trainer that suit this game, with or without randomised parameters."""
        # Half the matches are self-play, since only there does the network fly the other teams.
        return {"opponent_share": 0.25, "past_share": 1 / 3}

    def shaping(self, before: Any, after: Any, seat: int) -> Array:
        """Reward for progress toward a win, between two states."""
        return jnp.zeros_like(after.tick, jnp.float32)

    def training_start(self, key: Array, start: Any, mix: StartMix) -> Any:
        """A start for training, which may be easier than the true one, `start`."""
        return start

    def shown_to_rival(self, state: Any, truce: Array, feint: Vec) -> Any:
        """The state that a past snapshot sees, so that it stops fighting or flies off its mark."""
        return state

    # The look. These get NumPy arrays, and need not be written in JAX.

    @property
    def look(self) -> Look:
        return Look(self)

    def draw(self, canvas: Canvas, state: Any) -> None:
        """Draw one frame."""
        canvas.list(self.read(state, 0, self.default_fields), self.default_fields)

    def gauges(self, state: Any, team: int) -> Mapping[str, float]:
        """Up to six bars beside the team's name, each from 0 to 1."""
        return {}

    def position(self, state: Any, seat: int) -> tuple[Any, Any]:
        """x and y, for plots. By default they are the first two fields."""
        x, y = self.read(state, seat, (self.default_fields * 2)[:2])
        return x, y

    # What the engine makes of all this.

    @property
    def seats(self) -> range:
        return range(len(self.teams))

    @property
    def team_count(self) -> int:
        return max(self.teams) + 1

    @property
    def button_bits(self) -> list[int]:
        """The bit of each button, in the order of a throttle's levels."""
        return [bit for bit, button in enumerate(self.buttons) if button]

    @property
    def button_mask(self) -> int:
        """The action that holds every button."""
        return sum(1 << bit for bit in self.button_bits)

    @property
    def throttle_control(self) -> Control:
        """A level for each button, in a seat's own view. Any that are left off the end are 0."""
        bits = self.button_bits

        def action(levels: Array, _: Any, seat: int) -> Array:
            mirrored = [self.mirror_action(jnp.int32(1 << bit), seat) for bit in bits]
            own = [*jnp.unstack(levels, axis=-1), *[jnp.zeros_like(levels[..., 0])] * len(bits)]
            real = [
                jnp.select([each == 1 << bit for each in mirrored], own[: len(bits)])
                for bit in bits
            ]
            return as_levels(jnp.stack(real, -1), bits)

        return Control(len(bits), action, is_continuous=True)

    @property
    def all_controls(self) -> Mapping[str, Control]:
        """With a throttle, that is the default one."""
        return {**({THROTTLE: self.throttle_control} if self.has_throttle else {}), **self.controls}

    @property
    def has_solo(self) -> bool:
        return type(self).reset_solo is not Game.reset_solo

    @property
    def tick_limit(self) -> Array:
        """`time_limit` in whole ticks."""
        return jnp.maximum(jnp.round(self.time_limit / self.dt), 1).astype(jnp.int32)

    @property
    def shape(self) -> tuple[int, ...]:
        """() for one set of parameters, (n,) for one in each of n matches."""
        return np.broadcast_shapes(*{jnp.shape(value) for value in jax.tree.leaves(self)})

    def seats_of(self, team: int) -> list[int]:
        return [seat for seat in self.seats if self.teams[seat] == team]

    def any_alive(self, state: Any, seats: Iterable[int]) -> Any:
        alive = (self.is_alive(state, seat) for seat in seats)
        return functools.reduce(
            operator.or_, (a if hasattr(a, "dtype") else np.bool_(a) for a in alive)
        )

    def phrase_of(self, death: int) -> str:
        return self.causes[death].phrase if death in self.causes else "is out"

    def control(self, name: str | None = None) -> Control:
        controls = self.all_controls
        if name == THROTTLE and name not in controls:
            raise InputError(
                "the control throttle needs a game with its throttle on: "
                "give --physics throttle=1, or throttle=True in params"
            )
        if name is not None and name not in list(controls):
            raise InputError(unknown_name("control", str(name), controls))
        return controls[name or next(iter(controls))]

    def as_actions(self, actions: Any, shape: tuple[int, ...], name: str = "actions") -> Array:
        """Checked: masks of this shape, or with a throttle, levels. There, masks still do."""
        refuse_non_masks(actions)
        if not self.has_throttle:
            return check_actions(actions, shape, name)
        try:
            given = check_actions(actions, shape, name)
        except InputError:
            given = check_levels(actions, (*shape, len(self.button_bits)), name)
        return as_levels(given, self.button_bits)

    def no_action(self, batch: tuple[int, ...] = ()) -> Array:
        """One seat's, with no button down."""
        return self.as_actions(jnp.zeros(batch, jnp.int32), batch)

    @classmethod
    def is_a(cls, name: str) -> bool:
        """Whether it is the game of that name, or a variant of it."""
        return any(same_game(vars(each).get("name", ""), name) for each in cls.__mro__)

    @classmethod
    def given(cls, params: Any, batch: tuple[int, ...] = ()) -> Any:
        """This game's defaults for None, or else `params`, which must suit a batch this shape."""
        if params is None:
            return _defaults(cast(Any, cls))
        if not isinstance(params, Game):
            found = (
                params.__name__ + " itself" if isinstance(params, type) else type(params).__name__
            )
            raise InputTypeError(f"params must be a Params, not {found} (any rk.Game will do)")
        if params.shape not in {(), batch}:
            matches = (
                f"the matches have shape {batch}" if batch else "there is one match; use jax.vmap"
            )
            raise InputError(f"params has shape {params.shape}, but {matches}")
        return params

    def check_state(self, state: Any) -> None:
        """Refuse a state that was made by another game, or with other features."""
        own, given = (each.replace(has_default_params=None) for each in (self.blank_state(), state))
        if not same_structure(own, given):
            raise InputError(
                f"this state is not of {self.name}: pass the params that it began with"
            )

    def blank_state(self) -> Any:
        """The shapes and dtypes of one match's state."""
        return _blank_state(jax.tree.structure(self), tuple(_types(self)))

    def each_match(self, function: Callable[..., Any], state: Any, *more: Any) -> Any:
        """`function(game, state, *more)`, for one match or for each of a batch."""
        if self.is_batched or not jnp.ndim(state.tick):
            return function(self, state, *more)
        return jax.vmap(
            lambda game, *own: game.each_match(function, *own),
            (params_axes(self), *[0] * (1 + len(more))),
        )(self, state, *more)

    def started(self, state: Any) -> Any:
        """What a `reset` gave, as arrays and with the engine's own fields."""
        if not isinstance(state, GameState):
            raise InputTypeError(f"a start must be an rk.GameState, not a {type(state).__name__}")
        if not state.actions:
            state = state.after_actions(
                [self.action_for_step(jnp.zeros_like(state.tick, jnp.int32))] * len(self.teams)
            )
        if self.teams != tuple(self.seats):
            state = state.replace(seat_teams=self.teams)
        return as_arrays(state)

    def advance(self, state: Any, actions: Sequence[Array]) -> Any:
        """`step`, and then the clock and the outcome. A match that has ended stays as it is."""
        actions = [self.action_for_step(each) for each in actions]
        after = self.step(state, actions if self.is_batched else jnp.stack(actions))
        if change := first_change_of_type(state, after := as_arrays(after)):
            raise InputError(f"step must keep the shapes and dtypes of a state, but turns {change}")
        return self.concluded(after.after_actions(actions), state)

    def concluded(self, after: Any, state: Any) -> Any:
        """What `step` made of `state`, with its clock and outcome."""
        after = after.replace(tick=state.tick, outcome=state.outcome)
        after = self.unless_ended(after, state).replace(tick=state.tick + state.playing)
        return after.replace(outcome=jnp.where(state.playing, self._outcome(after), state.outcome))

    def unless_ended(self, after: Any, before: Any) -> Any:
        """`after` where the match was still playing, and elsewhere `before`."""
        return chosen(before.playing, after, before)

    @usual_promotion()
    def read(
        self, state: Any, seat: int, fields: Sequence[str], sight: float = math.inf
    ) -> list[Array]:
        """One seat's observation, as an array for each field."""
        self.check_state(state)
        seat = check_index("seat", seat, len(self.teams))

        def columns(game: Game, match: Any) -> list[Array]:
            is_limited = sight < math.inf
            seen = (
                game.observe_within(match, seat, sight) if is_limited else game.observe(match, seat)
            )
            return as_columns(seen, fields, match.tick)

        return self.each_match(columns, state)

    def action_for_step(self, action: Array) -> Array:
        """One seat's action as `step` gets it: only real buttons, or levels from 0 to 1."""
        if self.has_throttle:
            return released_if_nan(as_levels(action, self.button_bits))
        return action & self.button_mask

    def _outcome(self, state: Any) -> Array:
        ends = jnp.logical_or(self.is_over(state), state.tick >= self.tick_limit)
        outcome = jnp.where(ends, Outcome.NO_WINNER.value, Outcome.PLAYING.value)
        won = [self.has_won(state, team) for team in range(self.team_count)]
        for team, wins in enumerate(won):
            code: Any = win_code(team)
            if team:
                is_tied = functools.reduce(jnp.logical_or, won[:team])
                code = jnp.where(is_tied, Outcome.NO_WINNER.value, code)
            outcome = jnp.where(wins, code, outcome)
        return outcome.astype(jnp.int32)


def same_game(name: str, other: str) -> bool:
    """A user's game is known by its class, since its module can be imported under many names."""
    return name.rpartition(":")[2] == other.rpartition(":")[2]


@functools.cache
def _defaults(game: Any) -> Game:
    """Shared by the whole process, so they must never reach a caller, who might donate them."""
    return game()


def _types(game: Game) -> Iterator[jax.ShapeDtypeStruct]:
    return (jax.ShapeDtypeStruct((), jnp.result_type(leaf)) for leaf in jax.tree.leaves(game))


@functools.lru_cache(maxsize=64)
@usual_promotion()
def _blank_state(structure: Any, types: tuple[Any, ...]) -> Any:
    game = jax.tree.unflatten(structure, types)
    return jax.eval_shape(lambda game: game.started(game.reset(jax.random.key(0))), game)


@functools.lru_cache(maxsize=64)
@usual_promotion()
def _observed_names(structure: Any, types: tuple[Any, ...]) -> tuple[str, ...]:
    by_seat: list[tuple[str, ...]] = []  # a returned dict would come back sorted

    def note_names(game: Game, state: Any) -> None:
        by_seat.extend(tuple(game.observe(state, seat)) for seat in game.seats)

    game = jax.tree.unflatten(structure, types)
    jax.eval_shape(note_names, game, _blank_state(structure, types))
    for seat, names in enumerate(by_seat):
        if odd := sorted({*names} ^ {*by_seat[0]}):
            has, lacks = (seat, 0) if odd[0] in names else (0, seat)
            raise InputError(
                f"{game.name} gives the field {odd[0]!r} to seat {has}, and not to seat {lacks}: "
                "every seat needs the same fields, so give 0 where one does not apply"
            )
    return by_seat[0]
