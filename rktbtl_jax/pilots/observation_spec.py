"""What stands between a match and a network: noise, delay, a range of sight, or a camera."""

import functools
import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.batch import check_index
from rktbtl_jax.core.chance import normals_from
from rktbtl_jax.core.engine import no_action
from rktbtl_jax.core.fields import OBSERVATION_LIMIT
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.spaces import role_flag
from rktbtl_jax.core.state import GameState
from rktbtl_jax.physics.vector import clamp
from rktbtl_jax.pilots.pixels import check_sight, check_size, draw
from rktbtl_jax.speed.alike import MANY, map_alike
from rktbtl_jax.speed.fusion import as_rows
from rktbtl_jax.speed.kernels.per_match import per_match
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.promotion import usual_promotion

MAX_DELAY = 100
_NOISE_STREAM = 1 << 16  # far from those that a game draws from the same key


class ObservationSpec(NamedTuple):
    """How a seat observes and acts. `Env`, the adapters, `League` and a policy all use this."""

    noise: float = 0.0  # the standard deviation that is added to each field
    delay: int = 0  # decisions between a choice and its effect
    sight: float = math.inf  # in the game's unit of length
    pixels: int = 0  # the width of a picture that takes the place of the fields

    def checked(self, fields: Sequence[str] | None = None) -> Self:
        noise, delay, sight, pixels = self
        if (
            isinstance(noise, bool)
            or not isinstance(noise, Real)
            or not 0 <= noise <= OBSERVATION_LIMIT
        ):
            raise InputError(
                f"noise must be a plain number from 0 to {OBSERVATION_LIMIT:g}, not {noise!r}"
            )
        if (
            isinstance(delay, bool)
            or not isinstance(delay, Integral)
            or not 0 <= delay <= MAX_DELAY
        ):
            raise InputError(f"delay must be 0 to {MAX_DELAY} whole decisions, not {delay!r}")
        if pixels and (fields or noise):
            other = "fields" if fields else "noise"
            raise InputError(f"pixels and {other} cannot go together: a picture has no fields")
        return type(self)(
            float(noise),
            int(delay),
            check_sight(sight),
            check_size("pixels", pixels) if pixels else 0,
        )

    def changes(self) -> dict[str, float]:
        """Return the options that are not at their defaults."""
        return {name: v for name, v in self._asdict().items() if v != self._field_defaults[name]}

    def blank(self, fields: Sequence[str]) -> jax.ShapeDtypeStruct:
        """Return the shape and dtype of one seat's observation."""
        if self.pixels:
            return jax.ShapeDtypeStruct((self.pixels, self.pixels, 3), jnp.uint8)
        return jax.ShapeDtypeStruct((len(fields),), jnp.float32)

    def check_suits(self, params: Game) -> None:
        """Refuse a game that gives no pixels, or no range of sight, if that is asked for."""
        needed = "draw_pixels" if self.pixels else "observe_within" if self.sight < math.inf else ""
        if needed and getattr(type(params), needed) is getattr(Game, needed):
            getattr(params, needed)(None, None, None)

    @usual_promotion()
    def observe(
        self, params: Game, state: GameState, seats: Sequence[int], fields: Sequence[str], keys: Any
    ) -> Array:
        """Return [..., seats, fields] for one match or a batch. Noise needs a key for each match.

        A key gives other noise on each tick and to each seat.
        """
        if self.pixels:
            return draw(state, params, tuple(seats), self.pixels, self.sight)
        read = functools.partial(_read, self, tuple(seats), tuple(fields))
        return per_match(jnp.shape(state.tick), read, params, state, keys if self.noise else None)

    def observe_one(
        self, params: Game, state: GameState, seat: int, fields: Sequence[str], keys: Any
    ) -> Array:
        """Return what `observe` does for one seat, without the axis of seats."""
        seats = [check_index("seat", seat, len(params.teams))]
        return self.observe(params, state, seats, fields, keys).squeeze(jnp.ndim(state.tick))

    def first_queue(self, params: Game, batch: tuple[int, ...] = ()) -> Any:
        """Return the actions that wait, as a match starts: no button is down.

        It is () with no delay.
        """
        return no_action(params, (*batch, self.delay)) if self.delay else ()

    def delayed(self, queue: Any, action: Array) -> tuple[Array, Any]:
        """Return one seat's action that is due, and its queue with the new action in it."""
        if not self.delay:
            return action, queue
        return queue[0], jnp.concatenate([queue[1:], action[None]])


@functools.partial(jax.jit, static_argnums=(0, 1, 2), inline=True)
def _read(
    spec: ObservationSpec,
    seats: Sequence[int],
    fields: Sequence[str],
    params: Game,
    state: GameState,
    keys: Any,
) -> Array:
    """Return the observed fields. This is traced only once, however often a program observes."""

    def columns(seat: int) -> list[Array]:
        own = params.read(state, seat, fields, spec.sight)
        if not spec.noise:
            return own
        words = jax.random.key_data(keys)
        occasion = state.tick * len(params.teams) + seat
        noise = normals_from((words[..., 0], words[..., -1]), occasion, _NOISE_STREAM)
        exact = set(map(role_flag, params.role_names))  # they choose a role's network
        return [
            each if name in exact else clamp(each + spec.noise * next(noise), OBSERVATION_LIMIT)
            for name, each in zip(fields, own, strict=True)
        ]

    if len(seats) >= MANY:
        return jnp.stack(map_alike(lambda seat: as_rows(columns(seat)), seats), -2)
    rows = as_rows([column for seat in seats for column in columns(seat)])
    return rows.reshape(*jnp.shape(state.tick), len(seats), len(fields))
