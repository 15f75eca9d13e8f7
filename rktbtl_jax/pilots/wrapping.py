"""Policies that were trained elsewhere, on observations, as pilots."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rktbtl_jax.errors import InputError, InputTypeError
from rktbtl_jax.game.batch import check_count
from rktbtl_jax.game.control import Control
from rktbtl_jax.game.observation import OBSERVATION_FIELDS, check_fields, read_fields
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import State
from rktbtl_jax.game.step import check_actions
from rktbtl_jax.physics.fusion import as_rows
from rktbtl_jax.pilots.pilot import MAX_PERIOD, Pilot, Script

_SOME_ROWS = 3
# Each device calls back on a thread of its own, and most models are not thread-safe. One lock
# serves all wrappers, since two of them may hold the same model.
_ONE_AT_A_TIME = threading.RLock()


def wrap_policy(
    act: Callable[[Array, Array], Array],
    *,
    period: int = 4,
    fields: Sequence[str] = OBSERVATION_FIELDS,
    control: str = Control.THRUSTERS,
) -> Pilot:
    """A pilot from a JAX function `act(key, observation) -> action`, in the mirrored view.

    Give the `period`, `fields` and `control` that it was trained with.
    """
    if not callable(act):
        raise InputTypeError(f"a policy to wrap must be a function, not a {type(act).__name__}")
    period = check_count("period", period, MAX_PERIOD)
    return Script(_Wrapped(act, period, check_fields(fields), Control.named(control)))


def wrap_numpy_policy(
    predict: Callable[[np.ndarray], np.ndarray],
    *,
    period: int = 4,
    fields: Sequence[str] = OBSERVATION_FIELDS,
    control: str = Control.THRUSTERS,
) -> Pilot:
    """As `wrap_policy`, for any Python function from [n, fields] observations to [n] actions."""
    if not callable(predict):
        raise InputTypeError(f"a policy to wrap must be a function, not a {type(predict).__name__}")

    def on_the_host(observations: Array) -> np.ndarray:
        rows = np.array(observations).reshape(-1, observations.shape[-1])
        with _ONE_AT_A_TIME:
            actions = np.array(predict(rows))
        if actions.shape != (len(rows),) or actions.dtype.kind not in "iu":
            raise InputError(
                f"a policy must turn {rows.shape} observations into integers of shape "
                f"({len(rows)},), not {actions.dtype} of shape {actions.shape}"
            )
        Control.named(control).check(actions)
        return actions.astype(np.int32).reshape(observations.shape[:-1])

    def act(key: Array, observation: Array) -> Array:
        action = jax.ShapeDtypeStruct((), jnp.int32)
        return jax.pure_callback(on_the_host, action, observation, vmap_method="expand_dims")

    # Now, because an error inside a compiled program is hard to read.
    on_the_host(jnp.zeros((_SOME_ROWS, len(check_fields(fields)))))
    return wrap_policy(act, period=period, fields=fields, control=control)


@dataclass(frozen=True)
class _Wrapped:
    act: Callable[[Array, Array], Array]
    period: int
    fields: tuple[str, ...]
    control: Control

    def __call__(self, key: Array, state: State, seat: int, params: Params) -> Array:
        action = self.act(key, as_rows(read_fields(state, seat, params, self.fields)))
        choice = check_actions(action, (), "a policy's action")
        self.control.check(action)
        return self.control.action(choice, state, seat, params)
