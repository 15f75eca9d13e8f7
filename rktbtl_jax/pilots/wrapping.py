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
    begin = _memory_of(act, init_memory)

    def act_in(_: Control, *arguments: Any) -> Any:
        with unchanged(act, is_traced(arguments)):
            return act(*arguments)

    return _wrapped(act_in, period, fields, control, begin)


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
    begin = _memory_of(predict, init_memory)

    def on_the_host(control: Control | None, observations: Any, *memory: Any) -> Any:
        batch = observations.shape[:-1]
        rows, *old = jax.tree.map(
            lambda leaf: np.array(leaf).reshape(-1, *leaf.shape[len(batch) :]),
            (observations, *memory),
        )
        with _ONE_AT_A_TIME:
            result = predict(rows, *old)
            if old and not (isinstance(result, tuple | list) and len(result) == 2):
                raise InputTypeError("a policy with an init_memory must return (actions, memory)")
            actions, *new = (
                (np.array(result[0]), jax.tree.map(np.array, result[1]))
                if old
                else [np.array(result)]
            )
        if actions.shape != (len(rows),) or actions.dtype.kind not in "iu":
            raise InputError(
                f"a policy must turn {rows.shape} observations into integers of shape "
                f"({len(rows)},), not {actions.dtype} of shape {actions.shape}"
            )
        if first_misfit(named(old), named(new)):
            raise InputError(
                "a policy must keep the shapes of its memory, with a row for each match"
            )
        if control:
            control.check(actions)
        new = jax.tree.map(lambda a, like: a.astype(like.dtype).reshape(like.shape), new, [*memory])
        actions = actions.astype(np.int32).reshape(batch)
        return (actions, *new) if new else actions

    def act(control: Control, key: Array, observation: Array, *memory: Any) -> Any:
        call = functools.partial(on_the_host, control)
        # Tried while tracing, because an error inside a compiled program is hard to read.
        call(
            *jax.tree.map(
                lambda a: np.zeros((_SOME_ROWS, *a.shape), a.dtype), (observation, *memory)
            )
        )
        action, *kept = jax.tree.map(
            lambda a: jax.ShapeDtypeStruct(a.shape, a.dtype), (np.int32(0), *memory)
        )
        results = (action, *kept) if kept else action
        return jax.pure_callback(call, results, observation, *memory, vmap_method="broadcast_all")

    if fields is not None and not begin:
        on_the_host(None, np.zeros((_SOME_ROWS, len(check_fields(fields))), np.float32))
    return _wrapped(act, period, fields, control, begin)


def _memory_of(function: Any, init_memory: Any) -> Any:
    if not callable(function):
        raise InputTypeError(
            f"a policy to wrap must be a function, not a {type(function).__name__}"
        )
    return init_memory or getattr(function, "init_memory", None)


def _wrapped(
    act: Any, period: int, fields: Sequence[str] | None, control: str | None, begin: Any
) -> Pilot:
    names = None if fields is None else check_fields(fields)

    def pilot(key: Array, state: Any, seat: int, params: Game, *memory: Any) -> Any:
        # By default the fields that every world of the game has, so that it can fly in them all.
        plain = params.with_unchecked(**dict.fromkeys(params.parts))
        own, observation = (
            params.control(control),
            params.read(state, seat, names or plain.default_fields),
        )
        result = act(own, key, as_rows(observation), *memory)
        choice, *kept = split_memory(result, *memory) if memory else [result]
        action = own.action(check_actions(choice, (), "a policy's action"), state, seat)
        own.check(choice)
        return (action, *kept) if kept else action

    vars(pilot)["period"] = check_count("period", period, MAX_PERIOD)
    vars(pilot).update({"init_memory": begin} if begin else {})
    return Script(pilot)
