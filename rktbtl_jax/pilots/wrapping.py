"""Policies that were trained elsewhere, on observations, as pilots."""

import functools
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.core.batch import check_count
from rktbtl_jax.core.buttons import Control
from rktbtl_jax.core.engine import as_actions
from rktbtl_jax.core.fields import check_fields
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState
from rktbtl_jax.pilots.memory import split_memory, unchanged
from rktbtl_jax.pilots.network import batch_of
from rktbtl_jax.pilots.observation_spec import ObservationSpec
from rktbtl_jax.pilots.pilot import (
    MAX_PERIOD,
    Decider,
    Decision,
    Interface,
    Pilot,
    Script,
    check_flies,
)
from rktbtl_jax.pilots.roles import control_for
from rktbtl_jax.util.errors import InputError, InputTypeError
from rktbtl_jax.util.trees import first_misfit, is_traced, named

_SOME_ROWS = 3
# Each device calls back on a thread of its own, and most models are not thread-safe. One lock
# serves all wrappers, since two of them may hold the same model.
_ONE_AT_A_TIME = threading.RLock()


def wrap_policy(
    act: Callable[..., Any],
    *,
    period: int = 4,
    fields: Sequence[str] | None = None,
    control: str | None = None,
    role: str = "",
    init_memory: Callable[[Game], Any] | None = None,
    noise: float = 0.0,
    delay: int = 0,
    sight: float = math.inf,
    pixels: int = 0,
) -> Pilot:
    """Return a pilot from a JAX function `act(key, observation) -> action`, in the seat's own view.

    Give the options of the `Env` or adapter that it was trained with. With `init_memory(params)`,
    here or as its own method, it is `act(key, observation, memory) -> (action, memory)`.
    With a `role`, it flies only those seats, and has that role's own fields and choices.
    """
    return Script(
        Wrapped(
            act,
            period,
            fields,
            control,
            init_memory,
            ObservationSpec(noise, delay, sight, pixels),
            role,
        )
    )


def wrap_numpy_policy(
    predict: Callable[..., Any],
    *,
    period: int = 4,
    fields: Sequence[str] | None = None,
    control: str | None = None,
    role: str = "",
    init_memory: Callable[[Game], Any] | None = None,
    noise: float = 0.0,
    delay: int = 0,
    sight: float = math.inf,
    pixels: int = 0,
) -> Pilot:
    """Return a pilot from any Python function of [n, fields] observations to [n] actions.

    With memory it is `predict(observations, memory) -> (actions, memory)`, with n rows in each.
    """
    return Script(
        _WrappedNumpy(
            predict,
            period,
            fields,
            control,
            init_memory,
            ObservationSpec(noise, delay, sight, pixels),
            role,
        )
    )


class Wrapped(Decider):
    def __init__(
        self,
        act: Any,
        period: int,
        fields: Sequence[str] | None,
        control: str | None,
        begin: Any,
        spec: ObservationSpec,
        role: str,
    ) -> None:
        if not callable(act):
            raise InputTypeError(f"a policy to wrap must be a function, not a {type(act).__name__}")
        self.act, self.role = act, role
        self.period = check_count("period", period, MAX_PERIOD)
        self.control, self.spec = control, spec.checked(fields)
        self.fields = None if fields is None else check_fields(fields)
        self._begin = begin or getattr(act, "init_memory", None)
        if self._begin or spec.delay:
            self.init_memory = self._with_a_queue if spec.delay else self._begin

    def _with_a_queue(self, params: Game) -> tuple[list[Any], Array]:
        return [self._begin(params)] if self._begin else [], self.spec.first_queue(params)

    def __call__(self, *arguments: Any) -> Any:
        return Script(self)(*arguments)

    def flies(self, seat: int, params: Game) -> bool:
        return not self.role or params.checked_role(self.role) == params.role_of(seat)

    def interface(self, params: Game, seat: int) -> Interface:
        # By default the fields that every world of the game has, so that it can fly in them all.
        fields = self.fields or params.with_unchecked(**dict.fromkeys(params.parts)).fields_of(
            self.role
        )
        return Interface(self.period, fields, self.spec, has_own_choices=True)

    def decide(
        self, key: Array, state: GameState, seat: int, params: Game, memory: Any
    ) -> Decision:
        own, queue = memory if self.spec.delay else ([memory] if self._begin else [], ())
        check_flies(self, [seat], params, f"the {self.role}'s policy")
        fields = self.interface(params, seat).fields
        observation = self.spec.observe_one(params, state, seat, fields, key)
        result = self.choose(params, key, observation, *own)
        given, *kept = split_memory(result, *own) if own else [result]
        control = self._control(params, _is_integer(given))
        choice = control.as_choices(given, (), "a policy's action")
        control.check(given)
        action = as_actions(params, control.action(choice, state, seat), ())
        action, queue = self.spec.delayed(queue, action)
        memory = (kept, queue) if self.spec.delay else kept[0] if kept else ()
        # An index past the table comes from no sound policy, and cannot be refused while traced.
        diverged = control.is_invalid(choice) if control.index_of else jnp.isnan(choice).any()
        return Decision(action, memory, choice, diverged)

    def _control(self, params: Game, is_discrete: bool) -> Control:
        """Return its action space. A discrete policy stays discrete in a game with a throttle."""
        discrete = control_for(params, self.role, next(iter(params.controls)))
        return params.control(self.control or (discrete if is_discrete else None))

    def choose(self, params: Game, key: Array, observation: Array, *memory: Any) -> Any:
        with unchanged(self.act, is_traced(observation)):
            return self.act(key, observation, *memory)


class _WrappedNumpy(Wrapped):
    def choose(self, params: Game, key: Array, observation: Array, *memory: Any) -> Any:
        given = observation, *memory
        # Tried while tracing, because an error inside a compiled program is hard to read.
        rows = jax.tree.map(lambda a: np.zeros((_SOME_ROWS, *a.shape), a.dtype), given)
        control = self._control(params, _is_integer(self._predicted(*rows)[0]))
        call = functools.partial(self._on_the_host, control)
        types = jax.tree.map(lambda a: jax.ShapeDtypeStruct(a.shape[1:], a.dtype), call(*rows))
        results = jax.pure_callback(call, types, *given, vmap_method="broadcast_all")
        return results if memory else results[0]

    def _predicted(self, rows: np.ndarray, *memory: Any) -> list[Any]:
        with _ONE_AT_A_TIME:
            result = self.act(rows, *memory) if memory else [self.act(rows)]
            if not isinstance(result, tuple | list) or len(result) != 1 + len(memory):
                raise InputTypeError("a policy with an init_memory must return (actions, memory)")
            return [np.array(result[0]), *jax.tree.map(np.array, list(result[1:]))]

    def _on_the_host(self, control: Control, observations: Any, *memory: Any) -> list[Any]:
        batch = batch_of(observations)
        rows, *old = jax.tree.map(
            lambda a: np.array(a).reshape(-1, *a.shape[len(batch) :]), (observations, *memory)
        )
        actions, *new = self._predicted(rows, *old)
        levels = (control.choices,) * control.is_continuous
        kind, dtype = ("floats", np.float32) if levels else ("integers", np.int32)
        if actions.shape != (len(rows), *levels) or _is_integer(actions) == control.is_continuous:
            raise InputError(
                f"a policy must turn {rows.shape} observations into {kind} of shape "
                f"{(len(rows), *levels)}, not {actions.dtype} of shape {actions.shape}"
            )
        if first_misfit(named(old), named(new)):
            raise InputError(
                "a policy must keep the shapes of its memory, with a row for each match"
            )
        control.check(actions)
        new = jax.tree.map(lambda a, like: a.astype(like.dtype).reshape(like.shape), new, [*memory])
        return [actions.astype(dtype).reshape((*batch, *levels)), *new]


def _is_integer(choice: Any) -> bool:
    return isinstance(choice, int) or getattr(choice, "dtype", np.dtype(float)).kind in "iu"
