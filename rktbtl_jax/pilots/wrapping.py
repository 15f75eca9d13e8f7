"""Policies that were trained elsewhere, on observations, as pilots."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax import Array

from rktbtl_jax.core.batch import check_actions, check_count
from rktbtl_jax.core.buttons import Control
from rktbtl_jax.core.fields import check_fields
from rktbtl_jax.core.game import Game
from rktbtl_jax.errors import InputError, InputTypeError
from rktbtl_jax.pilots.memory import split_memory, unchanged
from rktbtl_jax.pilots.pilot import MAX_PERIOD, Pilot, Script
from rktbtl_jax.speed.fusion import as_rows
from rktbtl_jax.trees import first_misfit, is_traced, named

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
    init_memory: Callable[[Game], Any] | None = None,
) -> Pilot:
    """A pilot from a JAX function `act(key, observation) -> action`, in the seat's own view.

    Give the `period`, `fields` and `control` that it was trained with. With `init_memory(params)`,
    here or as its own method, it is `act(key, observation, memory) -> (action, memory)`.
    """
    return Script(_Wrapped(act, period, fields, control, init_memory))


def wrap_numpy_policy(
    predict: Callable[..., Any],
    *,
    period: int = 4,
    fields: Sequence[str] | None = None,
    control: str | None = None,
    init_memory: Callable[[Game], Any] | None = None,
) -> Pilot:
    """As `wrap_policy`, for any Python function from [n, fields] observations to [n] actions.

    With memory it is `predict(observations, memory) -> (actions, memory)`, with n rows in each.
    """
    return Script(_WrappedNumpy(predict, period, fields, control, init_memory))


class _Wrapped:
    def __init__(
        self, act: Any, period: int, fields: Sequence[str] | None, control: str | None, begin: Any
    ) -> None:
        if not callable(act):
            raise InputTypeError(f"a policy to wrap must be a function, not a {type(act).__name__}")
        self.act = act
        self.period = check_count("period", period, MAX_PERIOD)
        self.control = control
        self.fields = None if fields is None else check_fields(fields)
        if begin := begin or getattr(act, "init_memory", None):
            self.init_memory = begin

    def __call__(self, key: Array, state: Any, seat: int, params: Game, *memory: Any) -> Any:
        # By default the fields that every world of the game has, so that it can fly in them all.
        fields = self.fields or params.with_unchecked(**dict.fromkeys(params.parts)).default_fields
        control = params.control(self.control)
        observation = as_rows(params.read(state, seat, fields))
        result = self.choose(control, key, observation, *memory)
        choice, *kept = split_memory(result, *memory) if memory else [result]
        action = control.action(check_actions(choice, (), "a policy's action"), state, seat)
        control.check(choice)
        return (action, *kept) if kept else action

    def choose(self, control: Control, key: Array, observation: Array, *memory: Any) -> Any:
        with unchanged(self.act, is_traced(observation)):
            return self.act(key, observation, *memory)


class _WrappedNumpy(_Wrapped):
    def choose(self, control: Control, key: Array, observation: Array, *memory: Any) -> Any:
        call, given = functools.partial(self._on_the_host, control), (observation, *memory)
        # Tried while tracing, because an error inside a compiled program is hard to read.
        call(*jax.tree.map(lambda a: np.zeros((_SOME_ROWS, *a.shape), a.dtype), given))
        types = jax.tree.map(
            lambda a: jax.ShapeDtypeStruct(a.shape, a.dtype), [np.int32(0), *memory]
        )
        results = jax.pure_callback(call, types, *given, vmap_method="broadcast_all")
        return results if memory else results[0]

    def _on_the_host(self, control: Control, observations: Any, *memory: Any) -> list[Any]:
        batch = observations.shape[:-1]
        rows, *old = jax.tree.map(
            lambda a: np.array(a).reshape(-1, *a.shape[len(batch) :]), (observations, *memory)
        )
        with _ONE_AT_A_TIME:
            result = self.act(rows, *old) if old else [self.act(rows)]
            if not isinstance(result, tuple | list) or len(result) != 1 + len(old):
                raise InputTypeError("a policy with an init_memory must return (actions, memory)")
            actions, new = np.array(result[0]), jax.tree.map(np.array, list(result[1:]))
        if actions.shape != (len(rows),) or actions.dtype.kind not in "iu":
            raise InputError(
                f"a policy must turn {rows.shape} observations into integers of shape "
                f"({len(rows)},), not {actions.dtype} of shape {actions.shape}"
            )
        if first_misfit(named(old), named(new)):
            raise InputError(
                "a policy must keep the shapes of its memory, with a row for each match"
            )
        control.check(actions)
        new = jax.tree.map(lambda a, like: a.astype(like.dtype).reshape(like.shape), new, [*memory])
        return [actions.astype(np.int32).reshape(batch), *new]
