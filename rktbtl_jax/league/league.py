"""`League`: self-play as one environment, for any learning algorithm."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from rktbtl_jax.core.batch import MAX_MATCHES, check_count, joined, key_from, sliced
from rktbtl_jax.core.buttons import Control
from rktbtl_jax.core.game import Game
from rktbtl_jax.league.chance import seeds_for
from rktbtl_jax.league.conditions import Conditions
from rktbtl_jax.league.lineup import Lineup
from rktbtl_jax.league.pool import Pool
from rktbtl_jax.league.resolving import resolve_worlds
from rktbtl_jax.league.settings import LeagueSettings
from rktbtl_jax.league.sides import lineups_of
from rktbtl_jax.league.state import Clock, LeagueState, Step, WorldState
from rktbtl_jax.league.world import Act, LeagueWorld
from rktbtl_jax.pilots.actor import Actor
from rktbtl_jax.pilots.home_world import check_all_play
from rktbtl_jax.pilots.lineage import met_in_training
from rktbtl_jax.pilots.loading import bundled_names, label_of, load_bundled, load_pilot
from rktbtl_jax.pilots.pilot import Pilot
from rktbtl_jax.pilots.policy import Policy
from rktbtl_jax.runtime.devices import varying_like
from rktbtl_jax.sim.own_code import try_own_code
from rktbtl_jax.speed.kernel_choice import insisting
from rktbtl_jax.util.errors import InputError, InputTypeError
from rktbtl_jax.util.promotion import usual_promotion
from rktbtl_jax.util.trees import as_arrays, first_change_of_type
from rktbtl_jax.worlds.registry import params_for
from rktbtl_jax.worlds.tables import World


class _Options(NamedTuple):
    """The static part of a league."""

    pool_size: int
    exploiters: int
    fused: bool
    sides: tuple[int, ...]  # by world: how many of `League.worlds` it takes up
    axis_name: str | None = None  # with `parts`, set by `League.part`
    parts: int = 1


@jax.tree_util.register_pytree_node_class
class League:
    """Matches against the learner itself, its past snapshots and fixed pilots, with aids that fade.

    An *agent* is one seat that learns, in one match. Observations, actions and rewards all have a
    row for each agent, and a match that ends restarts by itself. Every method is pure.

    `act(weights, key, observation) -> actions` flies the snapshots, and must treat each row by
    itself. `weights` is any pytree. With `memory`, which is one seat's as an episode starts, it is
    `act(weights, key, observation, memory) -> (actions, memory)`.

    `worlds` lists further parameters of the same game to play at once. Each may also be a dict
    of `params` and that world's own settings. `randomise` maps a parameter's name to the range
    from which each match draws it, and `schedule` a name to the values or ranges through which it
    moves over the run. `settings` are those of `LeagueSettings`, such as `opponents`,
    `past_share`, `shaping`, `reward` and `fields`. Any that is left out is the game's default.
    """

    def __init__(
        self,
        params: Game | None = None,
        matches: int | None = None,
        *,
        act: Act,
        memory: Any = None,
        worlds: Sequence[Game | Mapping[str, Any]] = (),
        randomise: Mapping[str, Sequence[float]] | None = None,
        schedule: Mapping[str, Sequence[Any]] | None = None,
        **settings: Any,
    ) -> None:
        given = settings | {"matches": matches}
        each = resolve_worlds(
            params_for((), params), worlds, randomise or {}, schedule or {}, given
        )
        is_default = settings.get("opponents") is None
        lineups = [
            lineups_of(
                own, _load(own.opponents, own.params, is_default), _load(own.frozen, own.params)
            )
            for own in each
        ]
        self._build(each, lineups, act, memory)

    @classmethod
    def of(
        cls, worlds: Sequence[LeagueSettings], lineups: Sequence[Sequence[Lineup]], act: Act
    ) -> Self:
        """Return the league of settings that are checked already, with each world's lineups."""
        league = object.__new__(cls)
        league._build(worlds, lineups, act, None)
        return league

    def _build(
        self,
        worlds: Sequence[LeagueSettings],
        lineups: Sequence[Sequence[Lineup]],
        act: Act,
        memory: Any,
    ) -> None:
        if not callable(act):
            raise InputTypeError(
                f"act must be a function of (weights, key, observation), not {act!r:.80}"
            )
        blank = act.init_memory() if memory is None and isinstance(act, Actor) else memory
        blank = as_arrays(() if blank is None else blank)
        act = act if isinstance(act, Hashable) else functools.partial(act)
        sides = [(own, side) for own, each in zip(worlds, lineups, strict=True) for side in each]
        self.worlds = tuple(
            LeagueWorld(side, Conditions.of(own), blank, act) for own, side in sides
        )
        first, counts = worlds[0], tuple(map(len, lineups))
        self._options = _Options(first.pool_size, first.exploiters, first.fused, counts)
        for own, side in sides:
            try_own_code(side.pilots, side.stepper.reward, own.params, ranges=own.ranges)

    # The loop.

    def reset(self, key: Array, weights: Any) -> tuple[LeagueState, Array]:
        """Return the first state, whose pool holds only `weights`, and the first observation."""
        state = self._reset(key, weights)
        return state, state.observation

    def step(
        self, state: LeagueState, actions: Any, memory: Any = None
    ) -> tuple[LeagueState, Step]:
        """Hold each agent's action for one period. Return the next state, and what that led to.

        In a league with a memory, give the agents' next one. It comes back as `state.memory`,
        blank again wherever a match has restarted.
        """
        if not isinstance(state, LeagueState):
            raise InputTypeError("step takes the state alone, and reset gives (state, observation)")
        held = self._control.as_choices(actions, (self.agents,))
        self._control.check(actions)
        # The pools stay out of the compiled program, which would copy them.
        rivals = [pool.rival_weights for pool in state.pools]
        worlds, clock, step = self._step(state.worlds, rivals, state.clock, held, memory)
        return state._replace(worlds=worlds, clock=clock), step

    @jax.jit
    @usual_promotion()
    def update(self, state: LeagueState, weights: Any, progress: Array | float) -> LeagueState:
        """End a round: keep a snapshot, draw rivals, and fade the aids.

        `progress` is the share of the run that is done, from 0 to 1.
        """
        progress = jnp.clip(jnp.asarray(progress, jnp.float32), 0, 1)
        clock = state.clock._replace(rounds=state.clock.rounds + 1, progress=progress)
        size, worlds, pools = self._options.pool_size, [], []
        newest = jnp.maximum(jnp.ceil(progress * size) - 1, 0).astype(jnp.int32)
        key, draw_key = jax.random.split(key_from(state.key))
        for index, (world, own, pool) in enumerate(
            zip(self._worlds_at(clock), state.worlds, state.pools, strict=True)
        ):
            own = world.skipping_landings(own, clock)
            if world.lineup.rivals:
                played, won = self._summed(world.results_by_rival(own, pool.rivals >= size))
                before, own_key = pool.rivals, jax.random.fold_in(draw_key, index)
                pool = pool.holding(_fitting(weights, pool), newest)
                pool = pool.after_a_round(own_key, played, won, size)
                own = world.with_new_rivals(own, pool.rivals != before)
            worlds.append(own)
            pools.append(pool)
        return LeagueState(tuple(worlds), tuple(pools), clock, jax.random.key_data(key))

    # What an algorithm may want to know.

    @property
    def agents(self) -> int:
        """The number of seats that learn, over all matches."""
        return self.agent_blocks[-1].stop

    @property
    def agent_blocks(self) -> list[slice]:
        """The agents of each world."""
        return _blocks(sum(side.lineup.agents for side in each) for each in self._by_world)

    @property
    def agent_seats(self) -> np.ndarray:
        """Each agent's seat, as int32[agents]. With roles, `params.roles[seat]` is its role."""
        counts = [pair for world in self.worlds for pair in world.lineup.learning.items()]
        return np.repeat(*np.array(counts, np.int32).T)

    @property
    def choices(self) -> int:
        """The number of actions or, with a throttle, of levels in an action."""
        return self._control.choices

    @property
    def fields(self) -> tuple[str, ...]:
        """The names of an observation's columns. A picture has none."""
        return self.worlds[0].lineup.stepper.fields or ()

    def agent_keys(self, state: LeagueState) -> Array:
        """Return a new key for each agent, which does not depend on the number of devices."""
        each = zip(self.worlds, state.worlds, strict=True)
        return joined(world.agent_keys(own, state.clock) for world, own in each)

    def with_mates(self, observation: Array) -> Array:
        """Return each agent's row of [..., agents, fields], followed by those of its mates."""
        each = zip(self.worlds, self._side_blocks, strict=True)
        rows = [world.lineup.with_mates(observation[..., block, :]) for world, block in each]
        if len({own.shape[-1] for own in rows}) > 1:
            raise InputError("with_mates needs the largest team to be of one size in all worlds")
        return jnp.concatenate(rows, -2)

    def blank_policy(self, network: nn.Module | None = None, **options: Any) -> Policy:
        """Return `Policy.blank` with this league's fields, control, period and worlds."""
        first, *others = (sides[0].conditions.params for sides in self._by_world)
        stepper = self.worlds[0].lineup.stepper
        shared: dict[str, Any] = {
            "fields": stepper.fields,
            "control": stepper.control,
            "period": stepper.period,
        }
        policy = Policy.blank(first, network, **options, **shared, **stepper.spec._asdict())
        worlds = tuple(map(World.of, others))
        description = dataclasses.replace(policy.description, other_worlds=worlds)
        return Policy(
            policy.weights, description, trained_against=met_in_training(self.opponents, [])
        )

    # Exploiters, and several devices.

    @jax.jit
    def with_exploiter(self, state: LeagueState, weights: Any) -> LeagueState:
        """Add a best response to the first world's pool. Once all places are full, none joins."""
        size, first = self._options.pool_size, state.pools[: self._options.sides[0]]
        if all(len(pool.filled) <= size for pool in first):
            raise InputError(
                "this league has no place for an exploiter: give it exploiters=N, and rivals"
            )
        pools = [p.holding(_fitting(weights, p), size + p.filled[size:].sum()) for p in first]
        return state._replace(pools=(*pools, *state.pools[len(pools) :]))

    @property
    def groups(self) -> int:
        """The most equal shares into which the matches against every opponent can be cut."""
        return math.gcd(*(size for world in self.worlds for size in world.lineup.block_sizes))

    def part(self, parts: int, axis_name: str) -> Self:
        """Return one device's league, for a `shard_map` over an axis of `parts` devices.

        Given the same key and weights on each, they together play what this one would.
        """
        if self.groups % check_count("parts", parts, MAX_MATCHES):
            raise InputError(
                f"these matches form {self.groups} equal groups, which {parts} devices cannot "
                f"share: give round_to = {parts}"
            )
        worlds = [dataclasses.replace(w, lineup=w.lineup.part(parts)) for w in self.worlds]
        return self.tree_unflatten(self._options._replace(axis_name=axis_name, parts=parts), worlds)

    # For the trainer.

    @property
    def opponents(self) -> tuple[Pilot, ...]:
        """The fixed pilots of all worlds, and the frozen ones."""
        return tuple(pilot for world in self.worlds for pilot in world.lineup.pilots)

    def with_opponents(self, opponents: Sequence[Pilot]) -> Self:
        """Return this league with the weights of these fixed pilots, shaped as its own are."""
        structure = jax.tree.structure([world.lineup for world in self.worlds])
        return self._with(lineup=jax.tree.unflatten(structure, jax.tree.leaves(opponents)))

    def with_conditions(self, conditions: Sequence[Conditions]) -> Self:
        """Return this league with other numbers in each world, as for one run of a sweep."""
        each = zip(conditions, self._options.sides, strict=True)
        return self._with(conditions=[own for own, sides in each for _ in range(sides)])

    @jax.jit
    def refreshed(self, state: LeagueState) -> LeagueState:
        """Return the state with its observations and its rivals' weights worked out again."""
        each = zip(self._worlds_at(state.clock), state.worlds, strict=True)
        worlds = tuple(world.observed(own, state.clock) for world, own in each)
        return state._replace(worlds=worlds, pools=tuple(p.fielding(p.rivals) for p in state.pools))

    def tree_flatten(self) -> tuple[Any, _Options]:
        return self.worlds, self._options

    @classmethod
    def tree_unflatten(cls, options: _Options, worlds: Any) -> Self:
        league = object.__new__(cls)
        league.worlds, league._options = tuple(worlds), options
        return league

    def _with(self, **by_world: Sequence[Any]) -> Self:
        ((name, values),) = by_world.items()
        each = zip(self.worlds, values, strict=True)
        return self.tree_unflatten(
            self._options, [dataclasses.replace(w, **{name: v}) for w, v in each]
        )

    @property
    def _by_world(self) -> list[tuple[LeagueWorld, ...]]:
        return [self.worlds[block] for block in _blocks(self._options.sides)]

    @property
    def _side_blocks(self) -> list[slice]:
        return _blocks(world.lineup.agents for world in self.worlds)

    def _worlds_at(self, clock: Clock) -> list[LeagueWorld]:
        return [world.at(clock) for world in self.worlds]

    @property
    def _control(self) -> Control:
        return self.worlds[0].conditions.params.control(self.worlds[0].lineup.stepper.control)

    def _summed(self, own: Array) -> Array:
        return lax.psum(own, self._options.axis_name) if self._options.axis_name else own

    @jax.jit
    @usual_promotion()
    def _reset(self, key: Array, weights: Any) -> LeagueState:
        pool_size, exploiters, _, _, axis_name, parts = self._options
        clock, weights = (
            Clock(jnp.uint32(0), jnp.uint32(0), jnp.float32(0)),
            jax.tree.map(jnp.asarray, weights),
        )
        (pool_key, match_key), device = (
            jax.random.split(key),
            lax.axis_index(axis_name) if axis_name else 0,
        )
        worlds, pools = [], []
        for index, world in enumerate(self._worlds_at(clock)):
            # The devices take the matches in turn, so each has the same mix of opponents.
            places = jnp.arange(world.lineup.matches, dtype=jnp.int32) * parts + device
            seeds = seeds_for(jax.random.fold_in(match_key, index), places)
            worlds.append(varying_like(world.reset(seeds, clock), seeds))
            size = pool_size + exploiters if world.lineup.rivals else 1
            pools.append(varying_like(Pool.of(weights, size, world.lineup.rivals), key))
        return LeagueState(
            tuple(worlds), tuple(pools), clock, jax.random.bits(pool_key, (2,), jnp.uint32)
        )

    @jax.jit
    @usual_promotion()
    def _step(
        self,
        states: Sequence[WorldState],
        rivals: Sequence[Any],
        clock: Clock,
        actions: Array,
        memory: Any,
    ) -> tuple[tuple[WorldState, ...], Clock, Step]:
        kept = joined(own.memory for own in states)
        memory = as_arrays(kept if memory is None else memory)
        if change := first_change_of_type(kept, memory):
            raise InputError(
                f"the memory must be shaped as state.memory is, but this turns {change}"
            )
        clock = clock._replace(decisions=clock.decisions + 1)
        each = zip(self._worlds_at(clock), states, rivals, self._side_blocks, strict=True)
        with insisting(self._options.fused):
            results = [
                world.step(own, weights, clock, actions[block], sliced(memory, block))
                for world, own, weights, block in each
            ]
        return tuple(own for own, _ in results), clock, joined(step for _, step in results)


def _load(sources: Sequence[Any], params: Game, are_the_games: bool = False) -> list[Pilot]:
    pilots = [
        load_bundled(source, params)
        if are_the_games and source in bundled_names(params)
        else load_pilot(source, game=params)
        for source in sources
    ]
    check_all_play(zip(map(label_of, sources), pilots, strict=True), params)
    return pilots


def _blocks(sizes: Iterable[int]) -> list[slice]:
    return [slice(*ends) for ends in itertools.pairwise(itertools.accumulate(sizes, initial=0))]


def _fitting(weights: Any, pool: Pool) -> Any:
    """Return the weights, if they are shaped as those that the league was reset with."""
    weights = jax.tree.map(jnp.asarray, weights)
    if change := first_change_of_type(jax.tree.map(lambda leaf: leaf[0], pool.members), weights):
        raise InputError(f"the weights must keep their shapes and dtypes, but this turns {change}")
    return weights
