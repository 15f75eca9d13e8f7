"""Batches of matches, with one set of parameters for all or one for each."""

import functools
from collections.abc import Callable
from numbers import Integral

import jax
import jax.numpy as jnp
from jax import Array

from rktbtl_jax.errors import InputError
from rktbtl_jax.game.omission import started_with
from rktbtl_jax.game.params import Params
from rktbtl_jax.game.state import State
from rktbtl_jax.physics.cluster import for_each
from rktbtl_jax.physics.fusion import one_loop
from rktbtl_jax.physics.vector import Tree, select

Start = Callable[[Array, Params], State]

MAX_MATCHES = 2**26
_LEAVES_IN_A_LOOP = 12


def check_count(name: str, value: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= value <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}")
    return int(value)


def params_axes(params: Params) -> Params:
    """The `in_axes` that map each match to its own parameters, where it has any."""
    return jax.tree.map(lambda leaf: 0 if jnp.ndim(leaf) else None, params)


def start_each(start: Start, keys: Array, params: Params) -> State:
    return started_with(jax.vmap(start, (0, params_axes(params)))(keys, params), params)


def sliced(batch: Tree, block: slice) -> Tree:
    """Some matches of a batch. A single number is shared by all, and so stays."""
    return jax.tree.map(lambda leaf: leaf[block] if jnp.ndim(leaf) else leaf, batch)


def restarted(matches: State, starts: State, goes_on: Array) -> State:
    """`matches` where they go on, and elsewhere each one's own one of `starts`."""
    choose = functools.partial(one_loop(select), goes_on)
    tick, outcome, has_default_params = choose(
        *((each.tick, each.outcome, each.has_default_params) for each in (matches, starts))
    )
    return State(
        rockets=tuple(map(choose, matches.rockets, starts.rockets)),
        tick=tick,
        outcome=outcome,
        arena=chosen(goes_on, matches.arena, starts.arena),
        craft=chosen(goes_on, matches.craft, starts.craft),
        has_default_params=has_default_params,
    )


def chosen(condition: Array, if_true: Tree, if_false: Tree) -> Tree:
    """`select`, in as few loops as a tree of any size allows. A leaf may have a module's axis."""
    (leaves, structure), others = jax.tree.flatten(if_true), jax.tree.leaves(if_false)
    differing = [index for index, leaf in enumerate(leaves) if leaf is not others[index]]
    for has_modules in (False, True):
        alike = [i for i in differing if (leaves[i].ndim > condition.ndim) == has_modules]
        for first in range(0, len(alike), _LEAVES_IN_A_LOOP):
            part = alike[first : first + _LEAVES_IN_A_LOOP]
            a, b = ([each[index] for index in part] for each in (leaves, others))
            picked = one_loop(select)(for_each(condition) if has_modules else condition, a, b)
            for index, leaf in zip(part, picked, strict=True):
                leaves[index] = leaf
    return jax.tree.unflatten(structure, leaves)


def broadcast(state: State, batch: tuple[int, ...]) -> State:
    """One match as a batch of that shape. A batch stays as it is."""
    own = jnp.ndim(state.tick)
    return jax.tree.map(lambda a: jnp.broadcast_to(a, batch + jnp.shape(a)[own:]), state)


def counted_on(key: Array, count: Array) -> Array:
    """A key for each count, as unlike as those of different seeds. `fold_in` would cost a hash."""
    data = jax.random.key_data(key) + count.astype(jnp.uint32)[..., None]
    return jax.random.wrap_key_data(data, impl=jax.random.key_impl(key))
