"""Whole matches between pilots, in one call."""

import functools
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh, PartitionSpec

from rktbtl_jax.core.batch import MAX_MATCHES, as_key, check_count, check_index
from rktbtl_jax.core.engine import blank_state, each_match
from rktbtl_jax.core.fields import check_fields
from rktbtl_jax.core.game import Game
from rktbtl_jax.core.omission import unless_omitted
from rktbtl_jax.core.rules import Start
from rktbtl_jax.core.state import GameState, Outcome, win_code
from rktbtl_jax.pilots.home_world import load_to_play
from rktbtl_jax.pilots.loading import PilotSource, label_of
from rktbtl_jax.pilots.memory import first_memory
from rktbtl_jax.pilots.pilot import (
    MAX_PERIOD,
    Decision,
    Interface,
    Pilot,
    ask,
    check_flies,
    interface_of,
)
from rktbtl_jax.pilots.scripted import SCRIPTED
from rktbtl_jax.pilots.usual import PERIOD
from rktbtl_jax.rewards import win
from rktbtl_jax.runtime.devices import AXIS, mesh_of, on_every_host, replicated, without_padding
from rktbtl_jax.sim.datasets import Choices, Dataset, decisions
from rktbtl_jax.sim.own_code import try_own_code
from rktbtl_jax.sim.paying import Reward, RewardSource, load_reward
from rktbtl_jax.sim.returns import Returns
from rktbtl_jax.sim.stepping import play_tick, reset, solo_start, start_each
from rktbtl_jax.speed.compiling import FEW_MATCHES, FEW_TICKS, Effort, big_program
from rktbtl_jax.speed.kernel_choice import insisting
from rktbtl_jax.speed.kernels.per_match import per_match
from rktbtl_jax.speed.lanes import repeat
from rktbtl_jax.util.errors import InputError, PilotWarning
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.util.serialising import serialisable
from rktbtl_jax.util.trees import STATIC, is_traced
from rktbtl_jax.worlds.registry import DEFAULT_RULES, params_for

MAX_TICKS = 2**31 - 1
_MAX_RECORDED_BYTES = 5 << 30


class Score(NamedTuple):
    """One pilot's shares of all matches. With `unfinished`, they add up to 1."""

    wins: float
    losses: float
    no_winner: float
    rules: str = DEFAULT_RULES
    mean_return: float = math.nan  # of an episode of one of its seats

    @property
    def unfinished(self) -> float:
        """The share that `max_ticks` cut short."""
        # Rounded, so that it is exactly 0 when every match has ended.
        return abs(round(1 - self.wins - self.losses - self.no_winner, 12))


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Results:
    """How n matches ended."""

    final: GameState  # [n]
    trajectories: GameState | None  # [n, ticks + 1], from the start; an ended match repeats its end
    deaths: Array  # int32[n, seats]: 0, or a code among the game's `causes`
    diverged: Array  # bool[n, seats]: its pilot gave NaN while the seat was alive
    params: Game | None = None  # [n], beside the trajectories
    choices: Choices | None = None  # beside the trajectories
    paid: Array | None = None  # `returns`, for any reward but a win
    teams: tuple[int, ...] = field(default=(), metadata=STATIC)
    rules: str = field(default=DEFAULT_RULES, metadata=STATIC)
    # By seat, beside the trajectories.
    interfaces: tuple[Interface, ...] = field(default=(), metadata=STATIC)

    @property
    def outcome(self) -> Array:
        """Each match's `Outcome` code, as int32[n]."""
        return self.final.outcome

    @property
    def ticks(self) -> Array:
        """How long each match lasted, as int32[n]."""
        return self.final.tick

    @property
    def returns(self) -> Array:
        """The sum of each seat's rewards over its episode, as float32[n, seats]."""
        if self.paid is not None:
            return self.paid
        codes = np.array([win_code(team) for team in self.teams], np.int32)
        return (self.outcome[..., None] == codes).astype(np.float32)

    def score(self, seat: int = 0) -> Score:
        """Return the score of that seat's team. A loss is any other team's win."""
        own = win_code(team := self.teams[check_index("seat", seat, len(self.teams))])
        self.warn_of_divergence()
        counts = np.bincount(
            on_every_host(self.outcome).ravel(), minlength=max(own + 1, len(Outcome))
        )
        wins, no_winner = counts[own], counts[Outcome.NO_WINNER]
        losses = counts.sum() - wins - no_winner - counts[Outcome.PLAYING]
        wins, losses, no_winner = (float(each / counts.sum()) for each in (wins, losses, no_winner))
        if self.paid is None:
            return Score(wins, losses, no_winner, self.rules, wins)
        returns = on_every_host(self.paid)[..., np.equal(self.teams, team)]
        return Score(wins, losses, no_winner, self.rules, float(returns.mean(dtype=float)))

    def warn_of_divergence(self, names: Sequence[str] = ()) -> None:
        """Raise a `PilotWarning` for each team whose pilot diverged. `names` are by team."""
        diverged = on_every_host(self.diverged)
        for team in sorted(set(self.teams)):
            share = diverged[..., np.equal(self.teams, team)].any(-1).mean()
            warn_if_diverged(names[team] if names else f"the pilot of team {team}", share)

    def dataset(
        self, seat: int = 0, *, fields: Sequence[str] | None = None, reward: RewardSource = "win"
    ) -> Dataset:
        """Return what that seat's pilot saw and chose at each of its decisions."""
        states, params = recorded(self)
        own = self.interfaces[check_index("seat", seat, len(self.teams))]
        if fields is not None:
            own = own._replace(fields=check_fields(fields), spec=own.spec._replace(pixels=0))
        return decisions(states, self.choices, params, seat, own, load_reward(reward))


def rollout(
    pilot_0: PilotSource,
    pilot_1: PilotSource | None,
    matches: int = 1000,
    key: Array | int = 0,
    params: Game | None = None,
    *,
    team: int = 0,
    start: Start | None = None,
    reward: RewardSource = "win",
    period: int = PERIOD,
    trajectories: bool = False,
    max_ticks: int | None = None,
    fused: bool = False,
    devices: Sequence[Any] | None = None,
) -> Results:
    """Play `matches` matches to their ends. With None for `pilot_1`, they are the solo task.

    `pilot_0` flies every seat of `team`, and `pilot_1` all the other seats.

    `key` is a JAX key or a seed. `params` left out means the world that the pilots were trained
    in. `start(key, params)` makes each match's first state. A match that `max_ticks` cuts short is
    still PLAYING. `fused` insists on GPU kernels. The matches are shared out over `devices`, which
    are all of JAX's if left out. The results' returns are of `reward`, paid every `period` ticks.
    """
    matches = check_count("matches", matches, MAX_MATCHES)
    pilots, given = load_to_play(
        [pilot_0, SCRIPTED["idle"] if pilot_1 is None else pilot_1], params
    )
    params = params_for((matches,), given)
    team, pay = check_index("team", team, params.team_count), load_reward(reward)
    check_flies(pilots[0], params.seats_of(team), params, label_of(pilot_0))
    if pilot_1 is not None:
        check_flies(pilots[1], seats_against(params, team), params, label_of(pilot_1))
    try_own_code(pilots, pay, given)
    pilots = [pilots[each != team] for each in range(params.team_count)]
    own_start = start or (solo_start if pilot_1 is None and params.team_count > 1 else reset)
    if max_ticks is not None:
        max_ticks = check_count("max_ticks", max_ticks, MAX_TICKS)
    ticks = _ticks_to_record(params, matches, max_ticks) if trajectories else None
    arguments = pilots, as_key(key), params, np.int32(max_ticks or MAX_TICKS)
    devices = default_devices(matches, arguments) if devices is None else devices
    mesh = None if devices is None else mesh_of(devices)
    if mesh is not None:
        arguments = replicated(arguments, mesh)
    paying = None if pay.pay is win else (pay, check_count("period", period, MAX_PERIOD))
    results = play_padded(*arguments, Plan(own_start, matches, mesh, ticks, fused, paying))
    results = results if mesh is None else without_padding(results, matches, mesh)
    # Only a user's own start can bring other parameters in.
    return unless_omitted(results, results.final, given) if start else results


def seats_against(params: Game, team: int) -> list[int]:
    return [seat for seat in params.seats if params.teams[seat] != team]


def warn_if_diverged(name: str, share: float) -> None:
    if share:
        warnings.warn(
            f"{name} diverged in {100 * share:.3g}% of the matches: it gave NaN in place of an "
            "action, so the result does not show its skill",
            PilotWarning,
            stacklevel=3,
        )


def recorded(results: Results) -> tuple[Any, Game]:
    """Return the trajectories, and each match's physics."""
    if not isinstance(results, Results) or results.trajectories is None or results.params is None:
        raise InputError("this needs the results of rk.rollout(..., trajectories=True)")
    return results.trajectories, results.params


def default_devices(matches: int, arguments: Any) -> tuple[Any, ...] | None:
    """Return the devices for a rollout, or None to leave the choice to JAX.

    That is so with one device, and inside the caller's own `jit`.
    """
    is_worth_sharing = 1 < jax.device_count() <= matches
    return tuple(jax.devices()) if is_worth_sharing and not is_traced(arguments) else None


def effort_for(matches: int, params: Game) -> Effort:
    """Return the compiler's effort with which compiling and playing take least time together."""
    if matches > FEW_MATCHES or np.max(jax.device_get(params.tick_limit)) > FEW_TICKS:
        return Effort.FULL
    return params.effort_for_few


def _ticks_to_record(params: Game, matches: int, ticks: int | None) -> int:
    if ticks is None:
        with jax.ensure_compile_time_eval():
            limit = params.tick_limit.max()
        if isinstance(limit, jax.core.Tracer):
            raise InputError("trajectories need max_ticks when the time limit is traced")
        ticks = int(limit)
    state = blank_state(params)
    size = matches * (ticks + 1) * sum(a.size * a.dtype.itemsize for a in jax.tree.leaves(state))
    if size > _MAX_RECORDED_BYTES:
        raise InputError(
            f"trajectories hold at most {_MAX_RECORDED_BYTES >> 30} GiB, and {matches:,} matches "
            f"of {ticks:,} ticks take {size / 2**30:,.1f}: ask for fewer matches, or set max_ticks"
        )
    return ticks


class Plan(NamedTuple):
    """What a compiled rollout is made for."""

    start: Start
    matches: int
    mesh: Mesh | None
    recorded_ticks: int | None = None
    fused: bool = False
    paying: tuple[Reward, int] | None = None  # with its period; a win needs no adding up


@big_program("the matches", static_argnames="plan")
@usual_promotion()
def play_padded(
    pilots: Sequence[Pilot], key: Array, params: Game, max_ticks: Array, plan: Plan
) -> Results:
    """Play a rollout between pilots by team, with spare matches so that each device has as many."""
    # Each match draws from its own keys, so it does not matter which device plays it.
    share = 1 if plan.mesh is None else plan.mesh.size
    padding = -plan.matches % share
    start_keys, pilot_keys = (
        jax.random.split(each, plan.matches + padding) for each in jax.random.split(key)
    )
    params = jax.tree.map(lambda v: jnp.pad(v, (0, padding), "edge") if v.ndim else v, params)

    play = functools.partial(_play_on_one_device, plan)
    if plan.mesh is not None:
        each, whole = PartitionSpec(AXIS), PartitionSpec()
        specs = whole, each, each, jax.tree.map(lambda v: each if v.ndim else whole, params), whole
        play = jax.shard_map(play, mesh=plan.mesh, in_specs=specs, out_specs=each, check_vma=False)
    results = play(pilots, start_keys, pilot_keys, params, max_ticks)
    recorded_seats = () if plan.recorded_ticks is None else params.seats
    interfaces = tuple(interface_of(pilots[params.teams[s]], params, s) for s in recorded_seats)
    return replace(results, teams=params.teams, rules=params.rules, interfaces=interfaces)


class _Playing(NamedTuple):
    states: GameState
    memory: list[Any]  # by seat
    diverged: list[Array]  # by seat
    returns: Returns | None


def _play_on_one_device(plan: Plan, pilots: Sequence[Pilot], keys: Array, *others: Any) -> Results:
    play = functools.partial(_play, plan)
    with insisting(plan.fused):
        if plan.recorded_ticks is not None:
            return play(pilots, keys, *others)
        return per_match(keys.shape[:1], play, pilots, keys, *others, shared=pilots)


def _play(
    plan: Plan,
    pilots: Sequence[Pilot],
    start_keys: Array,
    keys: Array,
    params: Game,
    max_ticks: Array,
) -> Results:
    by_seat, records = [pilots[team] for team in params.teams], plan.recorded_ticks is not None

    def tick(now: _Playing, keys: Array, params: Game) -> tuple[_Playing, tuple[Any, ...]]:
        """Play one tick. Also return each seat's choice."""
        states, seats, asked = now.states, params.seats, dict[int, Decision]()
        for team, pilot in enumerate(pilots):
            own = params.seats_of(team)
            answers = ask(pilot, keys, states, own, params, [now.memory[s] for s in own], records)
            asked.update(zip(own, answers, strict=True))
        actions, memory, choices, diverged = zip(*(asked[s] for s in seats), strict=True)
        alive = each_match(params, lambda own, s: [own.any_alive(s, [i]) for i in seats], states)
        so_far = [now.diverged[s] | (diverged[s] & alive[s] & states.playing) for s in seats]
        after, returns = play_tick(states, actions, params), now.returns
        if plan.paying and returns:
            returns = returns.after_a_tick(*plan.paying, states.playing, after, params)
        return _Playing(after, list(memory), so_far, returns), choices

    def results(end: _Playing, trajectories: GameState | None = None, **recorded: Any) -> Results:
        deaths = each_match(
            params,
            lambda own, s: [own.death(s, seat) for seat in own.seats],
            end.states,
        )
        by_match = jnp.stack(deaths, -1), jnp.stack(end.diverged, -1)
        paid = jnp.stack(end.returns.totals, -1) if end.returns else None
        return Results(end.states, trajectories, *by_match, paid=paid, **recorded)

    start = _Playing(
        first := start_each(plan.start, start_keys, params),
        [first_memory(pilot, params, len(keys)) for pilot in by_seat],
        [jnp.zeros(len(keys), bool) for _ in by_seat],
        Returns.at_the_start(plan.paying[0], first, params) if plan.paying else None,
    )
    if not records:
        return results(
            repeat(
                lambda now, inputs: tick(now, *inputs)[0],
                lambda now: now.states.playing,
                start,
                (keys, params),
                max_ticks,
            )
        )

    def recorded_tick(now: _Playing, _: None) -> tuple[_Playing, Any]:
        after, choices = tick(now, keys, params)
        return after, (now.states, choices)

    end, (history, choices) = lax.scan(recorded_tick, start, length=plan.recorded_ticks)
    return results(
        end,
        jax.tree.map(
            lambda a, b: jnp.concatenate([a, b[None]]).swapaxes(0, 1), history, end.states
        ),
        params=jax.tree.map(lambda a: jnp.broadcast_to(a, keys.shape[:1]), params),
        choices=Choices(tuple(each.swapaxes(0, 1) for each in choices), jax.random.key_data(keys)),
    )
