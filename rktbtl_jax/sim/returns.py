"""Adding up each seat's rewards over a rollout, decision by decision, as `Env` pays them."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.core.batch import chosen
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState
from rktbtl_jax.sim.paying import Reward


class Returns(NamedTuple):
    """The rewards so far, in n matches."""

    totals: list[Array]  # by seat
    last_decision: list[Array | None]  # the leaves of its state, or None for those not read

    @classmethod
    def at_the_start(cls, reward: Reward, states: GameState, params: Game) -> Self:
        def pay(before: GameState) -> list[Array]:
            return [reward.paid(before, states, seat, params) for seat in params.seats]

        # A whole second state would slow every tick, and a reward reads little of it.
        program = jax.make_jaxpr(pay)(states).jaxpr
        read = {id(variable) for equation in program.eqns for variable in equation.invars}
        leaves = zip(jax.tree.leaves(states), program.invars, strict=True)
        kept = [leaf if id(variable) in read else None for leaf, variable in leaves]
        return cls([jnp.zeros_like(states.tick, jnp.float32) for _ in params.seats], kept)

    def after_a_tick(
        self, reward: Reward, period: int, was_playing: Array, states: GameState, params: Game
    ) -> Self:
        leaves, structure = jax.tree.flatten(states)
        pairs: list[Any] = list(zip(self.last_decision, leaves, strict=True))
        before = jax.tree.unflatten(structure, [new if old is None else old for old, new in pairs])
        is_due = was_playing & ((states.tick % period == 0) | ~states.playing)
        totals = [
            total + jnp.where(is_due, reward.paid(before, states, seat, params), 0)
            for seat, total in enumerate(self.totals)
        ]
        kept = [None if old is None else chosen(is_due, new, old) for old, new in pairs]
        return type(self)(totals, kept)
