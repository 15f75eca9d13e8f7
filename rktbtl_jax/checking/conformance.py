"""`rk.check_game`: whether a game keeps the promises that everything else relies on."""

import collections
import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from rktbtl_jax.core.batch import MAX_MATCHES, check_count, sliced
from rktbtl_jax.core.declarations import check_declarations, check_traceable
from rktbtl_jax.core.engine import advance, blank_state, started
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.state import GameState
from rktbtl_jax.pilots.loading import load_bundled
from rktbtl_jax.replays.recording import Recording
from rktbtl_jax.replays.verifying import RELATIVE_TOLERANCE, TOLERANCE, first_difference
from rktbtl_jax.sim.own_code import try_own_code
from rktbtl_jax.sim.stepping import play_tick, reset, start_each
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.util.importing import blaming
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.util.trees import as_arrays, named
from rktbtl_jax.watching.animation import frames_of
from rktbtl_jax.worlds.registry import GameSource, make, params_for

_MOST_TICKS = 3600  # of each match that is played
_HOLD = 12  # ticks for which the random player keeps its buttons down
_SIGMAS = 5.0  # by which two teams may differ; chance alone does that once in a million
# Of all ticks, the share in which a batch may differ: rounding can tip a contact either way.
_ROUNDING_SHARE = 1e-5


def check_game(params: Game | GameSource, matches: int = 512) -> None:
    """Play a game at random, and raise an `InputError` that names the first promise it breaks."""
    params = params_for((), params if isinstance(params, Game) else make(params))
    check_declarations(params)
    check_traceable(params)
    _check_purity(params)
    ticks = min(int(params.tick_limit), _MOST_TICKS)
    played = _play(
        jax.random.split(jax.random.key(0), check_count("matches", matches, MAX_MATCHES)),
        params,
        ticks,
    )
    states, faults, differences, lifetimes, final = jax.device_get(played)
    for promise, is_broken in faults.items():
        if is_broken.any():
            raise InputError(f"{params.name} breaks a promise: {promise}")
    _check_batches(params, differences, final)
    _check_fairness(params, final, lifetimes)
    _check_replay(Recording.of(jax.tree.map(lambda leaf: leaf[:, 0], states), params))
    scripts = [load_bundled(name, params) for name in params.pilots]
    try_own_code(scripts, None, params, always=True)


@functools.partial(jax.jit, static_argnames="ticks")
@usual_promotion()
def _play(keys: Array, params: Game, ticks: int) -> Any:
    """Play a match for each key, each by itself.

    Gives the states of the first, the promises that were broken, how often a batch differed, each
    seat's ticks alive, and the final states.
    """
    seats = params.seats

    def one_tick(key: Array, state: GameState) -> tuple[Any, list[Array], Any, Array]:
        key = jax.random.fold_in(key, state.tick // _HOLD)
        held = jax.random.randint(key, (len(seats),), 0, 2 ** len(params.buttons))
        actions = [params.mirror_action(held[s], s) for s in seats]
        after = play_tick(state, actions, params)
        alive = jnp.stack([params.is_alive(after, seat) & state.playing for seat in seats])
        return after, actions, _faults(params, state, after), alive

    def tick(carry: tuple[Any, Array], _: None) -> tuple[Any, Any]:
        before, lifetimes = carry
        after, actions, faults, alive = jax.vmap(one_tick)(keys, before)
        differences = (
            _batch_differences(params, before, actions, after) if params.is_batched else {}
        )
        found = sliced(before, slice(1)), jax.tree.map(jnp.any, faults), differences
        return (after, lifetimes + alive), found

    first = start_each(reset, keys, params), jnp.zeros((len(keys), len(seats)), jnp.int32)
    (final, lifetimes), found = lax.scan(tick, first, length=ticks)
    return *found, lifetimes, final


def _batch_differences(
    params: Game, before: GameState, actions: list[Array], after: GameState
) -> dict[str, Array]:
    """Count, for each result of a tick, the matches in which a whole batch gives another one."""

    def readings(before: GameState, after: GameState) -> dict[str, Any]:
        fields, seats = params.default_fields, params.seats
        return {
            "observe": [
                dict(zip(fields, params.read(after, s, fields), strict=True)) for s in seats
            ],
            "is_alive": [params.any_alive(after, [seat]) for seat in seats],
            "death": [params.death(after, seat) for seat in seats],
            "shaping": [params.shaping(before, after, seat) for seat in seats],
        }

    alone = named({"step": after, **jax.vmap(readings)(before, after)})
    with blaming(f"{params.name} has batched=True, so its methods must take a batch", params.name):
        batch = named({"step": play_tick(before, actions, params), **readings(before, after)})

        def count(own: Array, other: Array) -> Array:
            if own.dtype.kind == "f":
                agrees = jnp.isclose(other, own, RELATIVE_TOLERANCE, TOLERANCE, equal_nan=True)
            else:
                agrees = jnp.equal(other, own)
            return jnp.sum(~agrees.reshape(len(own), -1).all(1) & before.playing)

        return {name: count(own, batch[name]) for name, own in alone.items()}


def _check_batches(params: Game, differences: Mapping[str, np.ndarray], final: GameState) -> None:
    for name, counts in differences.items():
        if counts.sum() > _ROUNDING_SHARE * final.tick.sum():
            raise InputError(
                f"{params.name} breaks a promise: a batch plays as its single matches do; "
                f"{name} differs in {counts.sum():,} of {final.tick.sum():,} ticks"
            )


def _faults(params: Game, before: GameState, after: GameState) -> Mapping[str, Array]:
    """Return, for each promise, whether this tick breaks it."""
    seats, teams = params.seats, range(params.team_count)
    masks = jnp.arange(2 ** len(params.buttons)) & params.button_mask
    was, alive = ([params.any_alive(each, [s]) for s in seats] for each in (before, after))
    observed = [v for s in seats for v in params.read(after, s, params.default_fields)]
    ends_at_once = [params.is_over(before), *(params.has_won(before, team) for team in teams)]

    def has_a_wrong_code(seat: int) -> Array:
        death, codes = params.death(after, seat), jnp.array(list(params.causes))
        return jnp.where(alive[seat], death != 0, (death != codes).all())

    def mirrored_twice(seat: int) -> Array:
        return jax.vmap(lambda a: params.mirror_action(params.mirror_action(a, seat), seat))(masks)

    faults = {
        "a state stays finite": [~jnp.isfinite(leaf) for leaf in jax.tree.leaves(after)],
        "an observation is never NaN": map(jnp.isnan, observed),
        "the shaping stays finite": [
            ~jnp.isfinite(params.shaping(before, after, s)) for s in seats
        ],
        "a seat that is out stays out": [alive[s] & ~was[s] for s in seats],
        "death is 0 while a seat is alive, and then one of causes": map(has_a_wrong_code, seats),
        "a match is not over as it starts": [(before.tick == 0) & end for end in ends_at_once],
        "a team that wins has a seat alive, since only such a team is rewarded": [
            after.won_by_team(team) & ~params.any_alive(after, params.seats_of(team))
            for team in teams
        ],
        "mirror_action is its own inverse": [mirrored_twice(s) != masks for s in seats],
    }
    # A plain dict would come back from `jit` sorted.
    return collections.OrderedDict(
        (promise, jnp.stack([jnp.any(each) for each in flags]).any())
        for promise, flags in faults.items()
    )


@usual_promotion()
def _check_purity(params: Game) -> None:
    """Refuse a `reset` or a `step` that gives another program each time that it is traced.

    Python's own chance, or a counter, would be frozen into the compiled program.
    """
    key, state = jax.random.key(0), blank_state(params)
    rules: dict[str, Callable[..., Any]] = {
        "reset": lambda own, key, _: started(own, own.reset(key)),
        "step": lambda own, _, state: advance(own, state, [state.tick] * len(own.teams)),
    }
    for name, rule in rules.items():
        # A new function each time, since JAX remembers what it has traced.
        first, second = (
            jax.make_jaxpr(lambda *a, rule=rule: rule(*a))(params, key, state) for _ in range(2)
        )
        same = all(
            np.array_equal(a, b, equal_nan=True)
            for a, b in zip(*map(as_arrays, (first.consts, second.consts)), strict=False)
        )
        if str(first) != str(second) or not same:
            raise InputError(
                f"{params.name} breaks a promise: {name} is pure. "
                "For chance, keep a key in the state"
            )


def _check_fairness(params: Game, final: GameState, lifetimes: np.ndarray) -> None:
    """Teams of one size, and with the same roles, win as often and last as long, in random play."""
    for a, b in itertools.combinations(range(params.team_count), 2):
        seats = params.seats_of(a), params.seats_of(b)
        figures = {
            "wins a share of": [final.won_by_team(a), final.won_by_team(b)],
            "lasts, in ticks,": [lifetimes[:, each].mean(1) for each in seats],
        }
        roles = [sorted(map(params.role_of, each)) for each in seats]
        for what, (first, second) in figures.items() if roles[0] == roles[1] else ():
            gap = first.astype(float) - second
            if abs(gap.sum()) > _SIGMAS * np.sqrt(np.sum(gap**2)):
                raise InputError(
                    f"{params.name} breaks a promise: no side is favoured. "
                    f"In random play, team {a} {what} {first.mean():.3g}, "
                    f"and team {b} {second.mean():.3g}"
                )


def _check_replay(recording: Recording) -> None:
    if difference := first_difference(recording):
        raise InputError(
            f"{recording.params.name} breaks a promise: a replay verifies; {difference}"
        )
    frames_of(recording)
