"""Training matches, with what is drawn for each at its start and lasts until its end."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

import rktbtl_jax as rk
from rktbtl_jax.game.batch import restarted
from rktbtl_jax.physics.vector import Vec, select
from training.recipe import Recipe
from training.starts import mixed_start

# A truce begins within this long. Half of them hold from the start.
_MAX_SECONDS_TO_A_TRUCE = 10.0
_MAX_FEINT = 3.5  # rocket heights, across and up
# Scattered starts and skipped landings fade over this last share of a run.
_SCATTERED_FADE = 0.2


class Bouts(NamedTuple):
    state: rk.State
    physics: dict[str, Array]  # the randomised parameters alone
    truce_tick: Array  # float32: from then on, a rival in seat 1 only flies to its pad

    def params(self, shared: rk.Params) -> rk.Params:
        return _with(shared, self.physics)

    def restarted(self, starts: "Bouts", goes_on: Array) -> "Bouts":
        drawn = select(goes_on, self[1:], starts[1:])
        return Bouts(restarted(self.state, starts.state, goes_on), *drawn)

    def seen_by_a_rival(self, feint: Vec) -> rk.State:
        """In a truce, a rival is shown its opponent as dead: so it stops fighting, and lands.

        In a feint it is shown itself elsewhere: so it flies well, but to where nobody would.
        """
        learner, rival = self.state.rockets
        rival = rival.replace(x=rival.x + feint.x, y=rival.y + feint.y)
        death = jnp.where(self.state.tick >= self.truce_tick, rk.Death.RAM.value, learner.death)
        return self.state.replace(rockets=(learner.replace(death=death), rival))


def aid_left(recipe: Recipe, progress: Array) -> Array:
    """The share of the shaping and the easy starts that has not yet faded."""
    return jnp.maximum(1 - progress / recipe.fade, 0)


def _variety_left(progress: Array) -> Array:
    return jnp.clip((1 - progress) / _SCATTERED_FADE, 0, 1)


def skipped_landings(bouts: Bouts, luck: Array, recipe: Recipe, progress: Array) -> Array:
    """A landing takes longer than a fight, and is learned sooner. So many are left to the value."""
    first, second = bouts.state.rockets
    return ~(first.alive & second.alive) & (luck < recipe.skip_landings * _variety_left(progress))


def feints(luck: Array, recipe: Recipe) -> Vec:
    """How far off each rival is shown itself. `luck` is [3, matches], from 0 to 1."""
    reach = jnp.where(luck[0] < recipe.feint_share, _MAX_FEINT * recipe.physics.height, 0)
    return Vec(*(reach * (2 * luck[1:] - 1)))


def start_bouts(keys: Array, recipe: Recipe, progress: Array) -> Bouts:
    easy = recipe.easy_starts * aid_left(recipe, progress)
    scattered = recipe.scattered_starts * _variety_left(progress)

    def start(key: Array) -> Bouts:
        start_key, own_key = jax.random.split(key)
        truce, delay, *shares = jax.random.uniform(
            own_key, (2 + len(recipe.randomise),), jnp.float32
        )
        ranges = zip(sorted(recipe.randomise.items()), shares, strict=True)
        physics = {name: low + share * (high - low) for (name, (low, high)), share in ranges}
        params = _with(recipe.physics, physics)
        state = mixed_start(start_key, params, easy, scattered, recipe.wild_share, recipe.solo)
        tick = state.tick + (2 * delay - 1) * _MAX_SECONDS_TO_A_TRUCE / params.dt
        return Bouts(state, physics, jnp.where(truce < recipe.truce_share, tick, jnp.inf))

    return jax.vmap(start)(keys)


def _with(shared: rk.Params, own: dict[str, Array]) -> rk.Params:
    """Unlike `replace`, this leaves the rest as single numbers, which cost less."""
    return jax.tree.map_with_path(lambda path, value: own.get(path[0].name, value), shared)
