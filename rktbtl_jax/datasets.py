"""A rollout's trajectories as one seat's decisions, for imitation and offline learning."""

import functools
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from rktbtl_jax.core.batch import sliced
from rktbtl_jax.core.game import Game
from rktbtl_jax.pilots.pilot import Pilot, Script, period_of
from rktbtl_jax.pilots.policy import Description, Policy
from rktbtl_jax.pilots.view import View
from rktbtl_jax.pilots.wrapping import Wrapped
from rktbtl_jax.promotion import usual_promotion
from rktbtl_jax.rewards import Reward


class Dataset(NamedTuple):
    """[matches, decisions], in the seat's own view. The names are those of a `Transition`."""

    observation: Array
    action: Array  # what it held from then on; -1 if its control has no such action
    reward: Array
    next_observation: Array
    active: Array  # this decision is part of the episode; learn from no other
    done: Array  # the episode ended in it


class Interface(NamedTuple):
    """How a pilot observes and acts. None stands for the game's default."""

    period: int
    fields: tuple[str, ...] | None = None
    control: str | None = None
    view: View = View()

    @classmethod
    def of(cls, pilot: Pilot) -> Self:
        inner = pilot.fly if isinstance(pilot, Script) else pilot
        about = inner.description if isinstance(inner, Policy) else inner
        if not isinstance(about, Description | Wrapped):
            return cls(period_of(pilot))
        return cls(about.period, about.fields, about.control, about.view._replace(noise=0.0))


@functools.partial(jax.jit, static_argnames=("seat", "interface", "reward"))
@usual_promotion()
def decisions(
    states: Any, params: Game, seat: int, interface: Interface, reward: Reward
) -> Dataset:
    """From [matches, ticks + 1] states and [matches] parameters."""
    period, fields, control, view = interface

    def of_a_match(states: Any, game: Game) -> Dataset:
        ticks = len(states.tick) - 1
        starts = np.arange(0, ticks, period)
        edges = jax.tree.map(lambda leaf: leaf[np.append(starts, ticks)], states)
        before, after = sliced(edges, slice(-1)), sliced(edges, slice(1, None))
        held = states.last_action(seat)[starts + 1]
        seen = view.observe_one(game, edges, seat, fields or game.default_fields, None)
        lasts = reward.lasts(edges, seat, game)
        return Dataset(
            observation=seen[:-1],
            action=game.each_match(functools.partial(_choice, seat, control), before, held),
            reward=reward.paid(before, after, seat, game),
            next_observation=seen[1:],
            active=lasts[:-1],
            done=lasts[:-1] & ~lasts[1:],
        )

    return jax.vmap(of_a_match)(states, params)


def _choice(seat: int, name: str | None, game: Game, state: Any, held: Array) -> Array:
    """The first choice that gives the real action `held`."""
    control, batch = game.control(name), state.tick.shape
    if control.is_continuous:
        return control.action(held, state, seat)  # a mirror is its own inverse

    def try_one(index: Array, found: Array) -> Array:
        action = game.as_actions(control.action(jnp.full(batch, index), state, seat), batch)
        fits = (action == held).all(-1) if game.has_throttle else action == held
        return jnp.where(fits & (found < 0), index, found)

    return lax.fori_loop(
        jnp.int32(0), jnp.int32(control.choices), try_one, jnp.full(batch, -1, jnp.int32)
    )
