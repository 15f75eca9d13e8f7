"""`rk.check_game`: whether a game keeps the promises that everything else relies on."""

import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from rktbtl_jax.core.batch import MAX_MATCHES, check_count
from rktbtl_jax.core.declarations import check_declarations, check_traceable
from rktbtl_jax.core.game import Game
from rktbtl_jax.errors import InputError
from rktbtl_jax.own_code import try_own_code
from rktbtl_jax.pilots.loading import load_bundled
from rktbtl_jax.promotion import usual_promotion
from rktbtl_jax.registry import GameSource, make, params_for
from rktbtl_jax.replays.recording import Recording
from rktbtl_jax.replays.verifying import first_difference
from rktbtl_jax.stepping import play_tick, reset, start_each
from rktbtl_jax.trees import as_arrays
from rktbtl_jax.watching.animation import frames_of

_MOST_TICKS = 3600  # of each match that is played
_HOLD = 12  # ticks for which the random player keeps its buttons down
_SIGMAS = 5.0  # by which two teams may differ; chance alone does that once in a million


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
    states, faults, lifetimes, final = jax.device_get(played)
    for promise, is_broken in zip(_PROMISES, faults, strict=True):
        if is_broken.any():
            raise InputError(f"{params.name} breaks a promise: {promise}")
    _check_fairness(params, final, lifetimes)
    _check_replay(Recording.of(jax.tree.map(lambda leaf: leaf[:, 0], states), params))
    scripts = [load_bundled(name, params) for name in params.pilots]
    try_own_code(scripts, None, params, always=True)


_PROMISES = (
    "a state stays finite",
    "an observation is never NaN",
    "the shaping stays finite",
    "a seat that is out stays out",
    "`death` is 0 for a seat that is alive, and a code in `causes` for one that is not",
    "a match is not over before its first tick",
    "a team that wins has a seat alive, since only such a team is rewarded",
    "`mirror_action` is its own inverse",
)


@functools.partial(jax.jit, static_argnames="ticks")
@usual_promotion()
def _play(keys: Array, params: Game, ticks: int) -> Any:
    """The states of one match, the faults and ticks alive in all of them, and how they ended."""
    seats, teams, choices = params.seats, range(params.team_count), 2 ** len(params.buttons)

    def faults(before: Any, after: Any) -> list[Array]:
        def anywhere(flags: Iterable[Array]) -> Array:
            return jnp.stack([jnp.any(each) for each in flags]).any()

        was, now = ([params.any_alive(each, [s]) for s in seats] for each in (before, after))
        deaths, codes = [params.death(after, s) for s in seats], jnp.array(list(params.causes))
        every = jnp.arange(choices)
        twice = (
            jax.vmap(lambda a, s=s: params.mirror_action(params.mirror_action(a, s), s))(every)
            for s in seats
        )
        return [
            anywhere(~jnp.isfinite(leaf) for leaf in jax.tree.leaves(after)),
            anywhere(
                jnp.isnan(v) for s in seats for v in params.read(after, s, params.default_fields)
            ),
            anywhere(~jnp.isfinite(params.shaping(before, after, s)) for s in seats),
            anywhere(now[s] & ~was[s] for s in seats),
            anywhere(jnp.where(now[s], deaths[s] != 0, (deaths[s] != codes).all()) for s in seats),
            (before.tick == 0)
            & anywhere([params.is_over(before), *(params.has_won(before, t) for t in teams)]),
            anywhere(after.won_by(t) & ~params.any_alive(after, params.seats_of(t)) for t in teams),
            anywhere(each != every for each in twice),
        ]

    def tick(carry: Any, _: None) -> tuple[Any, Any]:
        before, found, lifetimes = carry

        def one(key: Array, state: Any) -> tuple[Any, Array, Array]:
            held = jax.random.randint(
                jax.random.fold_in(key, state.tick // _HOLD), (len(seats),), 0, choices
            )
            after = play_tick(state, [params.mirror_action(held[s], s) for s in seats], params)
            alive = jnp.stack([params.any_alive(after, [seat]) & state.playing for seat in seats])
            return after, jnp.stack(faults(state, after)), alive

        after, new, alive = jax.vmap(one)(keys, before)
        return (after, found | new.any(0), lifetimes + alive), jax.tree.map(lambda a: a[:1], before)

    starts = start_each(reset, keys, params)
    first = starts, jnp.zeros(len(_PROMISES), bool), jnp.zeros((len(keys), len(seats)), jnp.int32)
    (final, found, lifetimes), states = lax.scan(tick, first, length=ticks)
    return states, found, lifetimes, final


@usual_promotion()
def _check_purity(params: Game) -> None:
    """Python's own chance, or a counter, would be frozen into the compiled program."""
    key, state = jax.random.key(0), params.blank_state()
    rules: dict[str, Callable[..., Any]] = {
        "reset": lambda game, key, _: game.started(game.reset(key)),
        "step": lambda game, _, state: game.advance(state, [state.tick] * len(game.teams)),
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


def _check_fairness(params: Game, final: Any, lifetimes: np.ndarray) -> None:
    """Teams of one size win as often as each other, and last as long, when all play alike."""
    for a, b in itertools.combinations(range(params.team_count), 2):
        seats = params.seats_of(a), params.seats_of(b)
        figures = {
            "wins a share of": [final.won_by(a), final.won_by(b)],
            "lasts, in ticks,": [lifetimes[:, each].mean(1) for each in seats],
        }
        for what, (first, second) in figures.items() if len(seats[0]) == len(seats[1]) else ():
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
